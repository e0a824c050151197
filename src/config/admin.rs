//! The `admin` part of the config.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use strum::IntoStaticStr;

use crate::net::Listener;
use crate::proxy::{Environment, Tls};
use crate::settings::{Invalid, OneOrMany, Within, check_name, check_unique};
use crate::traffic::remember_secret;

pub(crate) const DEFAULT_ADMIN: &str = "127.0.0.1:8474";

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AdminSpec {
    pub(crate) listen: String,
    /// A bearer token with the role and the name `admin`.
    pub(crate) token: Option<String>,
    /// More tokens, each with a name and a role.
    pub(crate) tokens: Vec<TokenSpec>,
    /// Allow listening beyond loopback with no token.
    pub(crate) open: bool,
    /// More host names by which the API may be called.
    pub(crate) hosts: Vec<String>,
    pub(crate) tls: Option<Tls>,
    /// A JSON Lines file to append the audit trail to.
    pub(crate) audit_file: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct TokenSpec {
    /// What the audit trail calls its holder.
    pub(crate) name: String,
    pub(crate) token: String,
    pub(crate) role: Role,
    /// For `operate`: the names of the proxies that it may break. By default, all.
    pub(crate) proxies: Option<OneOrMany<String>>,
}

/// Each may do all that the ones before it may.
#[derive(Clone, Copy, Debug, Deserialize, IntoStaticStr, JsonSchema, PartialEq, PartialOrd)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Role {
    Read,
    Operate,
    Admin,
}

impl Default for AdminSpec {
    fn default() -> Self {
        Self {
            listen: DEFAULT_ADMIN.to_owned(),
            token: None,
            tokens: Vec::new(),
            open: false,
            hosts: Vec::new(),
            tls: None,
            audit_file: None,
        }
    }
}

impl AdminSpec {
    /// `token` comes first, unless it is blank.
    pub(crate) fn all_tokens(&self) -> Vec<TokenSpec> {
        let token = self.token.clone().filter(|token| !token.trim().is_empty());
        let first = token.map(|token| TokenSpec {
            name: "admin".to_owned(),
            token,
            role: Role::Admin,
            proxies: None,
        });
        first.into_iter().chain(self.tokens.clone()).collect()
    }

    /// From now on, the tokens are blanked.
    pub(super) fn check(&self, environment: &Environment) -> Result<(), Invalid> {
        let all = self.all_tokens();
        for spec in &all {
            remember_secret(&spec.token);
        }
        Listener::check(&self.listen).within("listen")?;
        environment.acceptor(self.tls.as_ref()).within("tls")?;
        check_unique(self.tokens.iter().map(|spec| spec.name.as_str())).within("tokens")?;
        for (index, spec) in self.tokens.iter().enumerate() {
            spec.check(&all).within(index).within("tokens")?;
        }
        Ok(())
    }

    /// Lets the variables override the file.
    pub(crate) fn read_environment(&mut self) -> Result<(), String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        self.token = variable("TOXIAGENT_ADMIN_TOKEN").or(self.token.take());
        self.open = match variable("TOXIAGENT_ADMIN_OPEN")
            .map(|value| value.to_ascii_lowercase())
            .as_deref()
        {
            None => self.open,
            Some("1" | "true" | "yes" | "on") => true,
            Some("0" | "false" | "no" | "off") => false,
            Some(_) => return Err("TOXIAGENT_ADMIN_OPEN must be 1 or 0".to_owned()),
        };
        Ok(())
    }
}

impl TokenSpec {
    fn check(&self, all: &[Self]) -> Result<(), Invalid> {
        check_name(&self.name)?;
        let token = self.token.trim();
        if token.is_empty() {
            return Err(Invalid::new("is empty").at("token"));
        }
        if all
            .iter()
            .filter(|other| other.token.trim() == token)
            .count()
            > 1
        {
            return Err(Invalid::new(
                "is the same as another token: give each user a different token",
            )
            .at("token"));
        }
        if self.proxies.is_some() && self.role != Role::Operate {
            return Err(Invalid::new("is only for the role `operate`").at("proxies"));
        }
        Ok(())
    }
}
