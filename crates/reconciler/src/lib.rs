//! The controller: observes the cluster, asks the engine, and acts.
