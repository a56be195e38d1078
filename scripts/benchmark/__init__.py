"""The driver behind `scripts/bench`; docs/performance.md describes the method."""
