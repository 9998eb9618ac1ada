//! The subcommands of `paddock-sim`.

pub mod docker;
mod fault;
pub mod remote;
pub mod serve;
pub mod update_status;
