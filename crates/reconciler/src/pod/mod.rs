//! Runner pods: making them from a template, and reading their status.

mod admission;
mod job_hooks;
mod observe;
mod render;
mod template;

pub use admission::{dry_run, refusal};
pub use observe::RunnerPod;
pub use render::render;
pub use template::Template;
