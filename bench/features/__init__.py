"""pytest-benchmark timings of corymb's own features."""
