//! Paddock's decisions, as pure functions of a snapshot and a time.
