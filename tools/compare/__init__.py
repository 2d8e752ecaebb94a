"""`tools/run compare`: weft beside its peers, or beside an earlier build of itself. See docs/benchmarks.md."""
