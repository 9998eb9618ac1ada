//! The logins of one process, which clients with the same credential share.

use std::sync::Arc;

use url::Url;

use super::{Account, Login};
use crate::net::{Route, Transport};
use crate::pool::Pool;
use crate::{ConfigUrl, Credential};

/// The route is part of each key, so that one scale set's broken proxy cannot fail another's login.
pub(crate) struct Logins {
    pub(crate) force_ghes: bool,
    pub(crate) accounts: Pool<(Url, Credential, Route), Account>,
    scopes: Pool<(ConfigUrl, Credential, Route), Login>,
}

impl Logins {
    pub(crate) fn new(force_ghes: bool) -> Self {
        Self { force_ghes, accounts: Pool::default(), scopes: Pool::default() }
    }

    pub(crate) fn get(
        &self,
        url: &ConfigUrl,
        credential: &Credential,
        transport: &Arc<Transport>,
    ) -> Arc<Login> {
        let account = self.account(&url.api(self.force_ghes), credential, transport);
        let key = (url.clone(), credential.clone(), transport.route.clone());
        self.scopes.get(key, || Login::new(url.clone(), account))
    }

    pub(crate) fn account(
        &self,
        api: &Url,
        credential: &Credential,
        transport: &Arc<Transport>,
    ) -> Arc<Account> {
        self.accounts.get((api.clone(), credential.clone(), transport.route.clone()), || {
            Account::new(api.clone(), credential.clone(), transport.clone())
        })
    }
}
