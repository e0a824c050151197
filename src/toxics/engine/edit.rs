//! Runs a toxic's transform over a reply, whole or streamed, compressed or not.
//!
//! An edited reply leaves uncompressed, with headers that say so. A whole reply that is not edited
//! leaves exactly as it came.

use futures_util::FutureExt;
use http::StatusCode;
use http_body::Body as _;

use super::activation::Activation;
use super::stream::transform_stream;
use super::transform::{EventTransform, Scope};
use crate::codec::Framing;
use crate::net::body::{self, Response};
use crate::traffic::{Skip, read_content};

pub(crate) async fn transform_reply<T: EventTransform>(
    mut activation: Activation,
    mut reply: Response,
    mut transform: T,
) -> Response {
    if let Err(reason) = check_scope(T::SCOPE, &activation, &reply) {
        activation.skip(reason);
        return reply;
    }
    if let Some(framing) = Framing::of(body::media_type(reply.headers())) {
        return transform_stream(activation, reply, framing, transform);
    }
    if let Err(reason) = transform_whole(&mut activation, &mut reply, &mut transform).await {
        activation.skip(reason);
    }
    reply
}

fn check_scope(scope: Scope, activation: &Activation, reply: &Response) -> Result<(), Skip> {
    let status = reply.status();
    if !status.is_success() && scope != Scope::Any {
        return Err(Skip::NotSuccess);
    }
    let media_type = body::media_type(reply.headers());
    let is_stream = Framing::of(media_type).is_some();
    if scope == Scope::Streams {
        return if is_stream {
            Ok(())
        } else {
            Err(Skip::NotStream)
        };
    }
    if status == StatusCode::PARTIAL_CONTENT || reply.body().is_end_stream() {
        return Err(Skip::NotSuccess);
    }
    // Downloads and endless text streams are not held up just to find that they are no JSON.
    let may_be_mislabelled = (media_type.is_empty() || media_type.starts_with("text/"))
        && body::declared_length(reply.headers()).is_some();
    let may_be_json = body::is_json(media_type)
        || may_be_mislabelled
        || activation.context.dialect().replies().is_some();
    if scope == Scope::Json && !is_stream && !may_be_json {
        return Err(Skip::NotJson);
    }
    Ok(())
}

async fn transform_whole(
    activation: &mut Activation,
    reply: &mut Response,
    transform: &mut impl EventTransform,
) -> Result<(), Skip> {
    let memory = activation.context.memory().clone();
    let mut source = std::mem::take(reply.body_mut());
    let released = || activation.released().map(|()| None);
    let content = read_content(reply.headers(), &mut source, &memory, released).await;
    *reply.body_mut() = source;

    let edited = transform.whole(activation, &content?, reply.headers_mut())?;
    body::describe_new_body(reply.headers_mut(), Some(edited.len()));
    *reply.body_mut() = body::full(memory.charge(edited));
    Ok(())
}
