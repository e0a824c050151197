//! Bedrock has the model and the choice of a stream in the path: `/model/ID/OPERATION`.

use http::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::dialect::shape::{Operation, Shape};

pub(in crate::dialect) fn chat_shape(target: &Uri) -> Shape {
    Shape {
        operation: Operation::Chat,
        model: model(target),
        streaming: is_streaming(target),
        ..Shape::default()
    }
}

/// An id may be an ARN, whose slashes not every client encodes.
pub(in crate::dialect) fn model(target: &Uri) -> Option<String> {
    let (_, rest) = target.path().trim_end_matches('/').split_once("/model/")?;
    let (id, _) = rest.rsplit_once('/')?;
    Some(percent_decode_str(id).decode_utf8_lossy().into_owned())
}

pub(super) fn is_streaming(target: &Uri) -> bool {
    target.path().trim_end_matches('/').ends_with("-stream")
}

/// The same path for another model. `None` if it is none of Bedrock's.
pub(crate) fn with_bedrock_model(path: &str, model: &str) -> Option<String> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let (start, rest) = path.split_once("/model/")?;
    let (_, operation) = rest.rsplit_once('/')?;
    let id = utf8_percent_encode(model, RESERVED);
    let is_bedrock = operation.starts_with("converse") || operation.starts_with("invoke");
    is_bedrock.then(|| format!("{start}/model/{id}/{operation}"))
}
