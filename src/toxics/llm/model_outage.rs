//! `model_outage`: one model stays overloaded, and the provider's other models still work.

use std::sync::OnceLock;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dialect::{ApiError, ErrorKind};
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::toxics::http::error::refuse;
use crate::traffic::{Request, Skip};

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModelOutage {
    /// Picks the provider's own status and wording.
    kind: ErrorKind,
}

struct Built {
    kind: ErrorKind,
    /// The model of the first request that the toxic fired on.
    model: OnceLock<String>,
}

impl Default for ModelOutage {
    fn default() -> Self {
        Self {
            kind: ErrorKind::Overloaded,
        }
    }
}

impl Toxic for ModelOutage {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::new(Built {
            kind: self.kind,
            model: OnceLock::new(),
        })))
    }
}

impl RequestToxic for Built {
    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        mut request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            let model = match model_of(&mut request).await {
                Ok(model) => model,
                Err(reason) => {
                    activation.skip(reason);
                    return Flow::Continue(request);
                }
            };
            if *self.model.get_or_init(|| model.clone()) != model {
                activation.dismiss();
                return Flow::Continue(request);
            }
            let error = ApiError {
                kind: self.kind,
                ..ApiError::default()
            };
            refuse(activation, request, error).await
        })
    }
}

async fn model_of(request: &mut Request) -> Result<String, Skip> {
    if request.context.classification().expected.is_for_tools() {
        return Err(Skip::NotChat);
    }
    request.content().await?;
    request.context.model().ok_or(Skip::NotChat)
}
