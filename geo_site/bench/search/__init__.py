"""The benchmarks of search: its speed, its ranking and its floor of evidence."""
