use std::hash::{Hash, Hasher};

use secrecy::{ExposeSecret, SecretString};

/// A secret that can be part of a cache key. It is redacted in `Debug` output and wiped when dropped.
#[derive(Clone, Debug)]
pub(crate) struct Sensitive(SecretString);

impl Sensitive {
    pub(crate) fn new(text: impl Into<SecretString>) -> Self {
        Self(text.into())
    }

    /// A token, if it can be sent in a header.
    pub(crate) fn token(text: &str) -> Option<Self> {
        (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())).then(|| Self::new(text))
    }

    pub(crate) fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl PartialEq for Sensitive {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

impl Eq for Sensitive {}

impl Hash for Sensitive {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.expose().hash(state);
    }
}
