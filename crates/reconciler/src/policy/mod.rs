//! RunnerPolicy: which one governs a pool, and what it says.

mod cache;
mod checked;
mod claim;
mod marks;

#[allow(unused_imports)]
pub use cache::{Policies, of, watch};
pub use checked::Policy;
