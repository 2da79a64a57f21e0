"""PostgreSQL that a web server does not wait for while it is down."""
