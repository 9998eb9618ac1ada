//! What a piece of news is about.

use paddock_engine::history::{Note, Record, RunnerFacts};

/// No Kubernetes name has this.
const WAITING: char = '#';

/// A runner, or a job that has none yet. In this order, what places a piece of news is stored before it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    WaitingJob {
        namespace: String,
        id: String,
    },
    Runner {
        namespace: String,
        name: String,
    },
    /// A webhook names only the runner, which may not be in this cluster at all.
    RunnerNamed(String),
}

impl Subject {
    pub fn runner(namespace: &str, name: &str) -> Self {
        Self::Runner { namespace: namespace.into(), name: name.into() }
    }

    pub fn of(note: &Note) -> Option<Self> {
        match (note.namespace.clone(), note.runner.clone().filter(|it| !it.starts_with(WAITING))) {
            (Some(namespace), Some(name)) => Some(Self::Runner { namespace, name }),
            (Some(namespace), None) => Some(Self::WaitingJob {
                namespace,
                id: note.job.id.clone().or(note.job.number.map(|it| it.to_string()))?,
            }),
            (None, name) => name.map(Self::RunnerNamed),
        }
    }

    /// Its name and its namespace in the table `runners`.
    pub fn key(&self) -> (String, Option<&str>) {
        match self {
            Self::WaitingJob { namespace, id } => (format!("{WAITING}{id}"), Some(namespace)),
            Self::Runner { namespace, name } => (name.clone(), Some(namespace)),
            Self::RunnerNamed(name) => (name.clone(), None),
        }
    }

    pub fn records(&self, namespace: &str, facts: &RunnerFacts) -> Vec<Record> {
        match self {
            Self::WaitingJob { .. } => facts.records(namespace, None),
            Self::Runner { name, .. } | Self::RunnerNamed(name) => facts.records(namespace, Some(name)),
        }
    }
}
