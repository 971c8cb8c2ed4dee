// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Each client's spelling of a client id and scopes.

use house_model::{Auth, ProxySettings};
use serde_json::Value;

use super::{Importer, text};
use crate::restrictions::items;

impl Importer<'_> {
    pub(super) fn oauth(&mut self, proxy: &mut ProxySettings) -> Result<(), String> {
        if self.entry.declines_oauth() {
            self.take("oauth");
            return Ok(());
        }
        if let Some((key, id)) = self.first(["oauth.clientId", "oauth.client_id", "auth.CLIENT_ID"])
        {
            proxy.oauth.client_id = Some(self.setting(key, id)?);
        }
        if let Some((key, listed)) = self.first(["oauth.scopes", "auth.scopes", "scopes"]) {
            let mut scopes = Vec::new();
            for item in items(listed) {
                scopes.extend(self.setting(key, item)?.split_whitespace().map(str::to_owned));
            }
            proxy.oauth.scopes = Some(scopes);
        }
        if let Some((key, port)) = self.first(["oauth.callbackPort", "oauth.callback_port"]) {
            // A client that was registered by hand is known under this redirect.
            let host = if key == "oauth.callbackPort" { "localhost" } else { "127.0.0.1" };
            let port = text(key, port)?.trim().trim_end_matches(".0").parse::<u16>();
            let port = port.map_err(|_| format!("its `{key}` is not a port"))?;
            proxy.oauth.redirect_uri = Some(format!("http://{host}:{port}/callback"));
        }
        let says_so = self.entry.field("auth").is_some_and(|auth| auth == "oauth");
        if says_so {
            self.take("auth");
        }
        if says_so || proxy.oauth != Default::default() {
            proxy.auth = Auth::Oauth;
        }
        let secrets = ["/auth/CLIENT_SECRET", "/oauth/clientSecret", "/oauth/client_secret"];
        if secrets.iter().any(|pointer| self.entry.fields.pointer(pointer).is_some()) {
            self.notes.push("give its client secret to `login` in HOUSEKEY_CLIENT_SECRET".into());
        }
        Ok(())
    }

    /// A value that is no secret, with its variables read now.
    fn setting(&mut self, key: &str, value: &Value) -> Result<String, String> {
        let value = self.variables.in_value(&text(key, value)?, &mut self.secrets)?;
        self.resolve(&value).map_err(|name| format!("its `{key}` needs `{name}` set"))
    }
}
