//! Embeddings.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::{Response, StatusCode, Uri};
use serde_json::{Value, json};

use crate::dialect::error::{ApiError, JSON, response};
use crate::dialect::scan::provider_flaw;
use crate::dialect::shape::{Operation, Shape};
use crate::dialect::traits::{Dialect, Embedder};
use crate::dialect::usage::{Counts, Usage};
use crate::dialect::view::estimate_tokens;
use crate::json::{JsonScanner, Kind, Node, Object};

/// The API's own limits, and the size of its usual model's vectors.
const MAX_INPUTS: usize = 2048;
const MAX_DIMENSIONS: u64 = 4096;
const USUAL_DIMENSIONS: u64 = 1536;

pub(in crate::dialect) struct Embeddings;

impl Dialect for Embeddings {
    fn shape(&self, _: &Uri, body: &JsonScanner) -> Option<Shape> {
        body.get("input")
            .map(|_| Shape::of(Operation::Embeddings, body))
    }

    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        provider_flaw(
            body,
            (!body.has_items("data")).then_some("the reply has no embeddings"),
        )
    }

    fn usage(&self, body: &JsonScanner) -> Usage {
        Usage {
            input: Counts::under(body, "usage").get("prompt_tokens"),
            cached: None,
            output: Some(0),
        }
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        super::errors::write(error)
    }

    fn embed(
        &self,
        request: Node<'_>,
        embedder: Embedder,
    ) -> Option<Result<Response<Bytes>, String>> {
        let request = request.object();
        // SDKs ask for base64 by themselves, and some misread a list in its place.
        let as_base64 = request
            .text("encoding_format")
            .is_some_and(|format| format == "base64");
        let encode = |vector: Vec<f32>| {
            if as_base64 {
                STANDARD
                    .encode(
                        vector
                            .into_iter()
                            .flat_map(f32::to_le_bytes)
                            .collect::<Vec<_>>(),
                    )
                    .into()
            } else {
                Value::from(vector)
            }
        };
        Some(inputs_of(&request).map(|(texts, dimensions)| {
            let data = texts.iter().enumerate().map(|(index, text)| {
                json!({
                    "object": "embedding",
                    "index": index,
                    "embedding": encode(embedder(text, dimensions)),
                })
            });
            let tokens: u64 = texts.iter().map(|text| estimate_tokens(text)).sum();
            let usage = json!({"prompt_tokens": tokens, "total_tokens": tokens});
            response(
                StatusCode::OK,
                JSON,
                json!({
                    "object": "list",
                    "data": data.collect::<Value>(),
                    "model": request.text("model"),
                    "usage": usage,
                })
                .to_string(),
            )
        }))
    }
}

/// The texts to embed, and the dimensions wanted. A list of token ids counts as one text.
pub(in crate::dialect) fn inputs_of(request: &Object<'_>) -> Result<(Vec<String>, usize), String> {
    let input = request
        .get("input")
        .ok_or("'input' is a required property.")?;
    let items = input.items();
    let is_one = input.kind() != Kind::Array
        || items
            .first()
            .is_some_and(|item| item.kind() == Kind::Number);
    let texts: Vec<_> = if is_one { vec![input] } else { items }
        .into_iter()
        .map(|node| node.as_text().into_owned())
        .collect();
    match request
        .get("dimensions")
        .map_or(Some(USUAL_DIMENSIONS), Node::count)
    {
        _ if !(1..=MAX_INPUTS).contains(&texts.len()) => {
            Err(format!("'input' must have from 1 to {MAX_INPUTS} items."))
        }
        Some(dimensions @ 1..=MAX_DIMENSIONS) => Ok((texts, dimensions as usize)),
        _ => Err(format!("'dimensions' must be from 1 to {MAX_DIMENSIONS}.")),
    }
}
