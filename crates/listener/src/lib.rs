//! Turns the message sessions of all scale sets into runner counts.
