//! Reads autoscalers and their targets for the engine. The controller and the webhook server have to agree
//! on both, so they share this. Nothing here does I/O.

pub mod ledger;
mod target;
pub mod warm;

pub use target::{Target, follows_jobs};
