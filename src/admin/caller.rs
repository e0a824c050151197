//! Who has made a call, and what their token allows.

use axum::extract::FromRequestParts;
use http::StatusCode;
use http::request::Parts;
use serde::Serialize;
use serde_json::{Value, json};

use super::reply::Refused;
use crate::config::Role;
use crate::settings::OneOrMany;
use crate::telemetry::{Actor, blank_secrets};
use crate::toxics::Owner;

/// An extension of every request that has been let in.
#[derive(Clone)]
pub(super) struct Caller {
    pub(super) actor: Actor,
    pub(super) role: Role,
    /// `None` for all.
    pub(super) proxies: Option<OneOrMany<String>>,
}

impl Caller {
    pub(super) fn require(&self, role: Role) -> Result<(), Refused> {
        if self.role >= role {
            return Ok(());
        }
        let needed: &str = role.into();
        let own: &str = self.role.into();
        let name = &self.actor.name;
        Err(Refused::denied(format!(
            "this needs the role `{needed}`, and `{name}` has the role `{own}`"
        )))
    }

    /// For a change to one proxy's toxics or records. With `None`, it is to the whole server's.
    pub(super) fn require_proxy(&self, proxy: Option<&str>) -> Result<(), Refused> {
        let Some(proxy) = proxy else {
            return self.require(Role::Admin);
        };
        self.require(Role::Operate)?;
        if self
            .proxies
            .as_ref()
            .is_none_or(|own| own.iter().any(|name| name == proxy))
        {
            return Ok(());
        }
        Err(self.lacks(&format!("the proxy `{proxy}`")))
    }

    pub(super) fn require_proxies(&self, proxies: &[String]) -> Result<(), Refused> {
        proxies
            .iter()
            .try_for_each(|proxy| self.require_proxy(Some(proxy)))
    }

    pub(super) fn require_every_proxy(&self) -> Result<(), Refused> {
        match self.proxies {
            None => self.require(Role::Operate),
            Some(_) => Err(self.lacks("every proxy")),
        }
    }

    /// Settings as this caller may see them. Only one who may post a proxy back needs its credentials.
    pub(super) fn view_of(&self, settings: &impl Serialize) -> Value {
        let mut view = json!(settings);
        if self.role != Role::Admin {
            blank_secrets(&mut view);
        }
        view
    }

    pub(super) fn as_owner(&self) -> Owner {
        Owner::Caller(self.actor.name.clone())
    }

    fn lacks(&self, what: &str) -> Refused {
        let name = &self.actor.name;
        Refused::denied(format!(
            "this needs the role `operate` on {what}, or the role `admin`, and `{name}` has neither"
        ))
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = StatusCode;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let caller = head.extensions.get::<Self>();
        caller.cloned().ok_or(StatusCode::UNAUTHORIZED)
    }
}
