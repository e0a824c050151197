//! The upstream of the benchmark and the soak. It reads each request to its end, and does as little
//! else as it can.
//!
//! `?events=N` asks for a stream of that many events, a millisecond apart. `?hold` asks for one
//! that stays open, and `?bytes=N` for a reply whose text is that long.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Incoming;
use hyper::{Request, Response};
use serde_json::json;

type Body = UnsyncBoxBody<Bytes, Infallible>;

const EVENT: &str = concat!(
    r#"data: {"id":"chatcmpl-9f3c1a7e5b2d4c6e8a0b1d3f","object":"chat.completion.chunk","created":1767225600,"#,
    r#""model":"gpt-4o-mini","choices":[{"index":0,"delta":{"content":" 125"},"logprobs":null,"finish_reason":null}]}"#,
    "\n\n"
);
const END: &str = "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";

fn completion(length: usize) -> Bytes {
    let sentence =
        "Order 4417 left the depot on Monday, and it should reach you within a few days. ";
    let message = json!({"role": "assistant", "content": sentence.repeat(length.div_ceil(sentence.len())), "refusal": null});
    let choices =
        json!([{"index": 0, "message": message, "logprobs": null, "finish_reason": "stop"}]);
    let usage = json!({"prompt_tokens": 250, "completion_tokens": 160, "total_tokens": 410});
    json!({"id": "chatcmpl-9f3c1a7e5b2d4c6e8a0b1d3f", "object": "chat.completion", "created": 1_767_225_600, "model": "gpt-4o-mini", "choices": choices, "usage": usage}).to_string().into()
}

async fn answer(
    mut request: Request<Incoming>,
    whole: &[(usize, Bytes)],
) -> Result<Response<Body>, http::Error> {
    while let Some(Ok(_)) = request.body_mut().frame().await {}
    let query = request.uri().query().unwrap_or_default();
    let number = |name: &str| query.strip_prefix(name)?.parse::<usize>().ok();
    let frame = |text: &'static str| Ok(Frame::data(Bytes::from_static(text.as_bytes())));
    let streamed = Response::builder().header("content-type", "text/event-stream");
    if query == "hold" {
        return streamed.body(Body::new(StreamBody::new(
            stream::iter([frame(EVENT)]).chain(stream::pending()),
        )));
    }
    if let Some(count) = number("events=") {
        let events = stream::iter(0..count).then(move |index| async move {
            tokio::time::sleep(Duration::from_micros(1)).await;
            frame(if index + 1 == count { END } else { EVENT })
        });
        return streamed.body(Body::new(StreamBody::new(events)));
    }
    let (_, body) = whole
        .iter()
        .find(|(length, _)| Some(*length) == number("bytes="))
        .unwrap_or(&whole[0]);
    Response::builder()
        .header("content-type", "application/json")
        .body(Body::new(Full::new(body.clone())))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    rlimit::increase_nofile_limit(1 << 20)?;
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(
        std::env::args()
            .nth(1)
            .as_deref()
            .unwrap_or("127.0.0.1:0")
            .parse()?,
    )?;
    let listener = socket.listen(8192)?;
    let whole: &[_] =
        Vec::from([700, 100_000, 1_000_000, 10_000_000].map(|length| (length, completion(length))))
            .leak();
    println!("{}", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let service = hyper::service::service_fn(move |request| answer(request, whole));
        tokio::spawn(
            hyper::server::conn::http1::Builder::new()
                .serve_connection(hyper_util::rt::TokioIo::new(stream), service),
        );
    }
}
