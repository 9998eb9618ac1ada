//! From what is seen of runners to one record for each job, and from records to a report.
//!
//! Facts about a runner come from several sources, in any order and any number of times. They are merged, and the
//! runner's records are derived anew from the whole, so no order gives another result.

mod advice;
mod derive;
mod ending;
mod facts;
mod fullness;
mod histogram;
mod jobs;
mod query;
mod record;
mod report;
#[cfg(test)]
mod tests;
mod usage;
mod wait;

pub use advice::{Advice, AdviceKind};
pub use ending::{Ending, Interruption};
pub use facts::{JobFacts, Note, PodFacts, RunnerFacts, Sighting, text, uncut};
pub use fullness::{FullPool, Fullness};
pub use histogram::Percentiles;
pub use query::{Coverage, Filter, Listing, Prices, RunAnswer};
pub use record::{JobPod, Peak, Record, Resources, Span};
pub use report::{Group, Period, PoolGroup, Report, Tally, Waits};
pub use usage::Usage;
pub use wait::{Delays, InitContainer, Phase, Phases};
