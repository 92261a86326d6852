"""Each module with a `main` is run as `python -m benchmarks.NAME` and prints Markdown tables."""
