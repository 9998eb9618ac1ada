//! The simulator as its users meet it: over HTTP, through the library and on the command line.
#![expect(clippy::disallowed_methods, reason = "these tests run on the real clock")]
#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail by panicking")]

mod api_server;
mod auth;
mod classic;
mod cli;
mod faults;
mod network;
mod protocol;
mod rest;
mod runner;
mod support;
mod webhooks;
