//! Openacre's benchmarks, each beside its baseline.
