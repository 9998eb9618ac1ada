//! RunnerPolicy: what each says, and which one governs a pool.

mod cache;
mod checked;
mod claim;
mod timetable;

pub use cache::Policies;
pub use checked::Policy;
pub use claim::Claim;
