"""Each module has a `suite(run)` that measures, and yields the rows of its tables."""
