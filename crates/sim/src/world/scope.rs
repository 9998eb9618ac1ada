//! What a runner is registered to.

use base64::prelude::*;

/// `org`, `owner/repo` or `enterprises/name`, in lower case because GitHub ignores case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scope(String);

impl Scope {
    pub fn from_path(path: &str) -> Option<Self> {
        let path = path.trim_matches('/').to_lowercase();
        let is_name = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        // GitHub lets no repository's name end in `.git`, so a client must strip it.
        let valid = path.split('/').count() <= 2
            && path.split('/').all(is_name)
            && path.strip_suffix(".git").is_none();
        valid.then_some(Self(path))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_enterprise(&self) -> bool {
        self.0.starts_with("enterprises/")
    }

    pub fn is_repository(&self) -> bool {
        self.0.contains('/') && !self.is_enterprise()
    }

    /// Whether `path`, in lower case, is this scope or its owner.
    pub fn is_within(&self, path: &str) -> bool {
        self.0 == path || self.0.split('/').next() == Some(path)
    }

    /// Whether this scope's runners may serve `repository`. Every organisation belongs to every enterprise.
    pub fn covers(&self, repository: &str) -> bool {
        self.is_enterprise() || self.0 == repository || repository.split('/').next() == Some(&self.0)
    }

    /// The path of this scope's Actions service.
    pub fn tenant_path(&self) -> String {
        format!("/tenant/{}", BASE64_URL_SAFE_NO_PAD.encode(&self.0))
    }
}
