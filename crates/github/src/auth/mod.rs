//! Turns credentials into the short-lived tokens that calls carry.

mod account;
mod cached;
mod login;
mod logins;
mod vault;

pub(crate) use account::{Account, check_access};
pub(crate) use cached::{Cached, Fresh};
use jsonwebtoken::{EncodingKey, Header};
pub(crate) use login::{Admin, Login};
pub(crate) use logins::Logins;
use serde_json::Value;
pub(crate) use vault::{Vault, secret_life};

use crate::settings::Sensitive;

/// The error completes a sentence about where the key came from.
fn sign(header: &Header, claims: &Value, key: &EncodingKey) -> Result<Sensitive, &'static str> {
    jsonwebtoken::encode(header, claims, key).map(Sensitive::new).map_err(|_| "holds a key that cannot sign")
}
