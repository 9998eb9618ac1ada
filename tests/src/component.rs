//! Paddock's services.

use std::path::PathBuf;

use anyhow::Result;

use crate::checkout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Component {
    Controller,
    Listener,
    Hookd,
    Webhook,
    History,
}

impl Component {
    /// Those of a default installation.
    pub const ALL: [Self; 3] = [Self::Controller, Self::Listener, Self::Hookd];

    /// Those that a value switches on.
    pub const OPTIONAL: [Self; 2] = [Self::Webhook, Self::History];

    pub fn name(self) -> &'static str {
        match self {
            Self::Controller => "controller",
            Self::Listener => "listener",
            Self::Hookd => "hookd",
            Self::Webhook => "webhook",
            Self::History => "history",
        }
    }

    /// The names of its pods, when they are local processes.
    pub(crate) fn replica_names(self) -> [String; 2] {
        [self.name().to_owned(), format!("{}-second", self.name())]
    }

    pub(crate) fn binary(self) -> Result<PathBuf> {
        Ok(checkout::binaries()?.join(format!("paddock-{}", self.name())))
    }
}
