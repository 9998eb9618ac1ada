//! Tells the history service what only GitHub's messages say of a job.

use paddock_clock as clock;
use paddock_engine::history::{FullPool, Fullness, JobFacts, Note, text};
use paddock_engine::naming::workflow_file;
use paddock_github::{Job, JobStage, Message, Statistics};
use paddock_service::Outbox;

use crate::config::ListenerConfig;

/// The notes of one scale set.
#[derive(Default)]
pub(crate) struct Notes {
    fullness: Fullness,
}

impl Notes {
    pub(crate) fn counted(&mut self, config: &ListenerConfig, statistics: Option<Statistics>) {
        if let Some(statistics) = statistics {
            self.fullness.update(statistics.assigned_jobs, Some(config.limits().max), clock::now());
        }
    }

    pub(crate) fn heard(&mut self, outbox: &Outbox, config: &ListenerConfig, message: &Message) {
        // An offer may go to another scale set.
        for (stage, job) in message.jobs.iter().filter(|(stage, _)| *stage != JobStage::Available) {
            // A message that comes again finds the pool filled by its own jobs.
            let was_full_before_it = |it: &FullPool| {
                *stage == JobStage::Assigned && job.assigned_at.is_none_or(|at| it.since < at)
            };
            let facts = JobFacts {
                pool: text(&config.listener.spec.autoscaling_runner_set_name),
                full_pool: self.fullness.just_before(clock::now()).filter(was_full_before_it),
                ..facts(job)
            };
            outbox.send(&Note {
                namespace: text(config.set_namespace()),
                runner: text(&job.runner_name),
                job: facts,
            });
        }
        self.counted(config, message.statistics);
    }
}

fn facts(job: &Job) -> JobFacts {
    JobFacts {
        id: JobFacts::id_from(&job.id, job.request_id),
        repository: text(&job.repository).and_then(|name| text(&format!("{}/{name}", job.owner))),
        workflow: text(workflow_file(&job.workflow_ref)),
        name: text(&job.display_name),
        run_id: Some(job.workflow_run_id).filter(|id| *id > 0),
        queued_at: job.queued_at,
        assigned_at: job.assigned_at,
        started_at: job.started_at,
        finished_at: job.finished_at,
        result: JobFacts::result_from(&job.result),
        ..JobFacts::default()
    }
}
