//! RunnerPolicy: what each says, and which one governs a pool.

mod cache;
mod checked;
mod selection;
mod timetable;

pub use cache::Policies;
pub use checked::Policy;
pub use selection::Selection;
