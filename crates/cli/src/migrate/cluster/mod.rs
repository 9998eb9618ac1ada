//! Reading the cluster and changing it, directly and through Helm.

pub mod edit;
pub mod helm;
pub mod release;
pub mod survey;
