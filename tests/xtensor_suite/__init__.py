"""Runs xtensor's own tests against a namespace of <ndcuda/port.hpp>. See docs/building.md."""
