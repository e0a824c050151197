//! `credentials_expire`: the credential in use gets 401 from now on, and any other still works.

use std::sync::OnceLock;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::refuse;
use crate::dialect::{ApiError, ErrorKind};
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::traffic::{Request, Skip, api_key, api_key_hash};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CredentialsExpire {}

/// A hash of the credential of the first request that the toxic fired on.
#[derive(Default)]
struct Expired(OnceLock<u128>);

impl Toxic for CredentialsExpire {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::<Expired>::default()))
    }
}

impl RequestToxic for Expired {
    fn acts_on_handshake(&self) -> bool {
        true
    }

    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            if api_key(&request.head).is_none() {
                activation.skip(Skip::NothingToChange);
                return Flow::Continue(request);
            }
            self.0.get_or_init(|| api_key_hash(&request.head));
            if !self.insists(&request) {
                activation.dismiss();
                return Flow::Continue(request);
            }
            let error = ApiError {
                kind: ErrorKind::Auth,
                ..ApiError::default()
            };
            refuse(activation, request, error).await
        })
    }

    fn insists(&self, request: &Request) -> bool {
        self.0.get() == Some(&api_key_hash(&request.head))
    }
}
