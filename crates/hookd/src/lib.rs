//! Turns a runner pod's job hooks into its runner's status.
