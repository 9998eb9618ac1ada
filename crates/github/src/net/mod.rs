//! Sends one request: through the right proxy, with the right roots, within deadlines and rate limits.

mod call;
mod limits;
mod reply;
mod retry;
mod tls;
mod transport;
mod window;

pub(crate) use call::{Call, below};
pub(crate) use limits::{Budget, Lane, Registrations};
pub use limits::{DEFAULT_REGISTRATION_LIMIT, Quota};
pub(crate) use reply::{Exception, Reply};
pub use transport::Exchange;
pub(crate) use transport::{Route, Transport};
pub(crate) use window::{Reservation, Window};
