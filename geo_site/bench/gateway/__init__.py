"""The benchmark of the gateway, and the load and servers that other benchmarks borrow."""
