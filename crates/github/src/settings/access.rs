use serde_json::{Value, json};

use super::{CaBundle, ConfigUrl, Credential, KeyVault, Proxy};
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
}

impl Access {
    /// The form in which it is stored, secrets included. Other versions of Paddock read it, so only add to
    /// it.
    pub fn to_json(&self) -> Vec<u8> {
        let credential = match &self.credential {
            CredentialSource::Given(credential) => credential.to_json(),
            CredentialSource::KeyVault { vault, secret_name } => {
                json!({ "azureKeyVault": vault.to_json(), "secretName": secret_name })
            }
        };
        let stored = json!({
            "ca": self.ca.as_ref().map(CaBundle::pem),
            "credential": credential,
            "proxy": self.proxy.as_ref().map(Proxy::to_json),
            "url": self.url.to_string(),
        });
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
        })
    }
}
