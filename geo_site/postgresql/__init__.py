"""The PostgreSQL backend: fewer round trips, and a web server that fails fast while the database is down."""
