use serde_json::{Value, json};
use url::Url;

use super::{Proxy, is_plain_name, server_url};
use crate::InvalidSetting;
use crate::json::Fields;

/// An Azure Key Vault, and the client certificate that logs in to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KeyVault {
    pub(crate) url: Url,
    pub(crate) tenant_id: String,
    pub(crate) client_id: String,
    pub certificate_path: String,
    pub proxy: Option<Proxy>,
}

impl KeyVault {
    /// The certificate is read at each login, so it need not exist yet and may be replaced.
    pub fn new(
        url: &str,
        tenant_id: &str,
        client_id: &str,
        certificate_path: &str,
        proxy: Option<Proxy>,
    ) -> Result<Self, InvalidSetting> {
        let id = |setting: &str, value: &str| {
            is_plain_name(value.trim()).then(|| value.trim().to_owned()).ok_or_else(|| {
                InvalidSetting::new(format!(
                    "the vault's {setting} is empty or not an ID; copy it from the app registration in Azure"
                ))
            })
        };
        if certificate_path.trim().is_empty() {
            return Err(InvalidSetting::new(
                "the vault's certificatePath is empty; name the file that is mounted in Paddock's pods",
            ));
        }
        Ok(Self {
            url: server_url(url, "the vault's url", "https://NAME.vault.azure.net")?,
            tenant_id: id("tenantId", tenant_id)?,
            client_id: id("clientId", client_id)?,
            certificate_path: certificate_path.trim().to_owned(),
            proxy,
        })
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "certificatePath": self.certificate_path,
            "clientId": self.client_id,
            "proxy": self.proxy.as_ref().map(Proxy::to_json),
            "tenantId": self.tenant_id,
            "url": self.url.as_str(),
        })
    }

    pub(super) fn from_json(object: &Value) -> Result<Self, InvalidSetting> {
        let [url, tenant_id, client_id, certificate_path] =
            ["url", "tenantId", "clientId", "certificatePath"].map(|key| object.text(key));
        let proxy = object.field("proxy").map(Proxy::from_json).transpose()?;
        Self::new(&url, &tenant_id, &client_id, &certificate_path, proxy)
    }
}
