"""Times the layout suite on ndcuda and on Python's array libraries. See docs/benchmarks.md."""
