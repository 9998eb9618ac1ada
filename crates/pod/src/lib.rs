//! Runner pods and their placeholders: making them from a template, and reading their status.

mod admission;
pub mod classic;
mod job_hooks;
pub mod job_pod;
mod observe;
pub mod placeholder;
pub mod quota;
mod render;
mod resources;
mod template;
mod tracking;
pub mod work_folder;

pub use admission::{exceeds_quota, refusal, try_out, unknown_fields};
pub use observe::{RunnerPod, is_pooled, sign_of_lost_node};
pub use render::render;
pub use template::Template;
pub use tracking::is_tracking;
