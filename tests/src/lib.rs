//! Test clusters, the demo and the scenarios.
