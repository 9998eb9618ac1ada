use serde_json::{Value, json};

use super::{CaBundle, ConfigUrl, Credential, KeyVault, Proxy, address};
use crate::InvalidSetting;
use crate::json::{self, Fields};

/// Where the credential comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "there is only one per scale set")]
pub enum CredentialSource {
    Given(Credential),
    KeyVault { vault: KeyVault, secret_name: String },
}

/// Everything needed to call GitHub for one scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub url: ConfigUrl,
    pub credential: CredentialSource,
    /// Without one, the process's proxy variables apply.
    pub proxy: Option<Proxy>,
    pub ca: Option<CaBundle>,
    pub granted: Option<Granted>,
}

/// Marks a credential that is the operator's and not the pool's. The proxy and the CA are then the operator's too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Granted {
    /// The name under which its grant is kept.
    pub by: String,
    pub runner_group: String,
}

impl Access {
    /// The pool's own proxies, if they are able to answer in GitHub's place. Such answers prove nothing to other pools.
    pub fn intermediaries(&self) -> Vec<String> {
        let can_be_read = self.ca.is_some() || self.url.server().scheme() != "https";
        let proxy = self.proxy.iter().filter(|_| can_be_read && self.granted.is_none());
        proxy.flat_map(Proxy::addresses).map(str::to_owned).collect()
    }

    /// Whether `other` must believe what GitHub has answered to this access.
    pub fn is_credible_to(&self, other: &Self) -> bool {
        let intermediaries = self.intermediaries();
        intermediaries.is_empty() || intermediaries == other.intermediaries()
    }

    /// A shared credential is stored beside the ID of the one scale set that it was accepted for.
    pub fn may_reach(&self, scale_set_id: i64, stored_id: Option<&[u8]>) -> bool {
        self.granted.is_none() || stored_id == Some(scale_set_id.to_string().as_bytes())
    }

    /// The addresses that the pool has chosen for Paddock to call, as `HOST:PORT`.
    pub fn chosen_addresses(&self) -> Vec<String> {
        let of_vault = match &self.credential {
            CredentialSource::KeyVault { vault, .. } => vault.proxy.as_ref(),
            CredentialSource::Given(_) => None,
        };
        let proxies = self.proxy.iter().filter(|_| self.granted.is_none()).chain(of_vault);
        [address(self.url.server())]
            .into_iter()
            .chain(proxies.flat_map(Proxy::addresses).map(str::to_owned))
            .collect()
    }

    /// The form in which it is stored, secrets included. Other versions of Paddock read it, so only add to
    /// it.
    pub fn to_json(&self) -> Vec<u8> {
        let credential = match &self.credential {
            CredentialSource::Given(credential) => credential.to_json(),
            CredentialSource::KeyVault { vault, secret_name } => {
                json!({ "azureKeyVault": vault.to_json(), "secretName": secret_name })
            }
        };
        let mut stored = json!({
            "ca": self.ca.as_ref().map(CaBundle::pem),
            "credential": credential,
            "proxy": self.proxy.as_ref().map(Proxy::to_json),
            "url": self.url.to_string(),
        });
        if let (Some(Granted { by, runner_group }), Some(fields)) = (&self.granted, stored.as_object_mut()) {
            fields.insert("granted".into(), json!({ "by": by, "runnerGroup": runner_group }));
        }
        stored.to_string().into_bytes()
    }

    /// Reads what [`Self::to_json`] wrote, and checks every setting again.
    pub fn from_json(bytes: &[u8]) -> Result<Self, InvalidSetting> {
        let stored =
            json::parse(bytes).ok_or_else(|| InvalidSetting::new("the stored settings are not JSON"))?;
        let source = stored.field("credential").unwrap_or(&Value::Null);
        let credential = match source.field("azureKeyVault") {
            Some(vault) => CredentialSource::KeyVault {
                vault: KeyVault::from_json(vault)?,
                secret_name: source.text("secretName"),
            },
            None => CredentialSource::Given(Credential::from_json(source)?),
        };
        Ok(Self {
            url: stored.text("url").parse()?,
            credential,
            proxy: stored.field("proxy").map(Proxy::from_json).transpose()?,
            ca: stored.field("ca").and_then(Value::as_str).map(CaBundle::from_pem).transpose()?,
            granted: stored
                .field("granted")
                .map(|it| Granted { by: it.text("by"), runner_group: it.text("runnerGroup") }),
        })
    }
}
