//! Azure OpenAI: the same bodies, with the model in the path and errors of its own.

use bytes::Bytes;
use http::{HeaderValue, Response, Uri};
use serde_json::json;

use crate::dialect::error::{ApiError, ErrorKind, JSON, response, uuid_of, whole_seconds};
use crate::dialect::shape::Shape;
use crate::dialect::traits::{Dialect, Embedder, ModelDialect};
use crate::dialect::usage::Usage;
use crate::json::{JsonScanner, Node};

pub(in crate::dialect) struct Azure<D>(pub(in crate::dialect) D);

impl<D: Dialect> Dialect for Azure<D> {
    fn shape(&self, target: &Uri, body: &JsonScanner) -> Option<Shape> {
        let deployment = target
            .path()
            .split_once("/deployments/")
            .and_then(|(_, rest)| rest.split('/').next());
        self.0.shape(target, body).map(|shape| Shape {
            model: deployment.map(str::to_owned).or(shape.model),
            ..shape
        })
    }

    fn flaw(&self, body: &JsonScanner, labelled_json: bool) -> Option<&'static str> {
        self.0.flaw(body, labelled_json)
    }

    fn usage(&self, body: &JsonScanner) -> Usage {
        self.0.usage(body)
    }

    /// What its gateway refuses has an envelope of its own. What the model refuses is worded as
    /// OpenAI's.
    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        let openai = self.0.error(error);
        let gateway = |code: &str, message: &str| {
            json!({"error": {"code": code, "message": error.message.unwrap_or(message)}})
                .to_string()
                .into()
        };
        let seconds = error.retry_after.map_or(1, whole_seconds);
        let body: Bytes = match error.kind {
            ErrorKind::RateLimit => gateway(
                "429",
                &format!(
                    "Requests to this deployment have exceeded the call rate limit of your \
                     current pricing tier. Please retry after {seconds} seconds."
                ),
            ),
            ErrorKind::Auth => gateway(
                "401",
                "Access denied due to invalid subscription key or wrong API endpoint.",
            ),
            ErrorKind::Forbidden => gateway(
                "403",
                "Access denied due to Virtual Network/Firewall rules.",
            ),
            ErrorKind::NotFound => gateway(
                "DeploymentNotFound",
                "The API deployment for this resource does not exist.",
            ),
            ErrorKind::ContentFilter => {
                let message = error.message.unwrap_or(
                    "The response was filtered due to the prompt triggering Azure OpenAI's \
                     content management policy.",
                );
                let inner = json!({
                    "code": "ResponsibleAIPolicyViolation",
                    "content_filter_result": {
                        "violence": {"filtered": true, "severity": "medium"},
                    },
                });
                let body = json!({
                    "message": message,
                    "type": null,
                    "param": "prompt",
                    "code": "content_filter",
                    "status": 400,
                    "innererror": inner,
                });
                json!({"error": body}).to_string().into()
            }
            _ => openai.body().clone(),
        };
        let mut reply = response(openai.status(), JSON, body);
        if let Ok(id) = HeaderValue::try_from(uuid_of(error.serial)) {
            reply.headers_mut().insert("apim-request-id", id);
        }
        reply
    }

    fn model(&self) -> Option<&dyn ModelDialect> {
        self.0.model()
    }

    fn embed(
        &self,
        request: Node<'_>,
        embedder: Embedder,
    ) -> Option<Result<Response<Bytes>, String>> {
        self.0.embed(request, embedder)
    }
}
