//! AWS Bedrock's runtime API. Claude's own format on it is in `anthropic`.

mod converse;
pub(super) mod errors;
pub(super) mod path;

use bytes::Bytes;
use http::{Response, Uri};

use super::error::ApiError;
use super::plain::Plain;
use super::shape::Shape;
use super::traits::Dialect;
use crate::json::JsonScanner;

pub(super) use converse::Converse;

/// A call of another maker's model in that model's own format. Only its errors are known.
pub(super) struct BedrockInvoke;

impl Dialect for BedrockInvoke {
    fn shape(&self, target: &Uri, _: &JsonScanner) -> Option<Shape> {
        // A tool may have such a path too. Bedrock's ids are `maker.model`, or ARNs.
        let model = path::model(target).filter(|id| id.contains('.') || id.starts_with("arn:"))?;
        Some(Shape {
            model: Some(model),
            streaming: path::is_streaming(target),
            ..Shape::default()
        })
    }

    fn flaw(&self, body: &JsonScanner, labelled_json: bool) -> Option<&'static str> {
        Plain.flaw(body, labelled_json)
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        errors::write(error)
    }

    fn sdk_without_retry_after(&self) -> Option<&'static str> {
        Some(errors::SDK)
    }
}
