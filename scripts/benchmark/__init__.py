"""The driver behind `scripts/bench`; docs/operating/performance.md describes the method."""
