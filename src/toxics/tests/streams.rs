//! The toxics that act on streams, on a paused clock and under every way of splitting the input.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::time::Instant;

use crate::dialect::view::{Completion, ToolCall, ToolKind};
use crate::dialect::{DialectName, Shape};
use crate::net::Body;
use crate::net::body::Response;
use crate::toxics::engine::{Action, Chaos, Level};
use crate::toxics::installed::Installed;
use crate::toxics::shorthand::parse_shorthand;
use crate::traffic::{Classification, RequestContext};

const DIALECTS: [DialectName; 9] = [
    DialectName::BedrockAnthropic,
    DialectName::BedrockConverse,
    DialectName::GeminiInteractions,
    DialectName::Cohere,
    DialectName::OpenaiChat,
    DialectName::OpenaiResponses,
    DialectName::Anthropic,
    DialectName::Gemini,
    DialectName::OllamaChat,
];

fn written(dialect: DialectName) -> (http::response::Parts, Bytes) {
    let calls = vec![ToolCall {
        id: "1".into(),
        name: "f".into(),
        arguments: r#"{"n":12}"#.into(),
        kind: ToolKind::Function,
    }];
    let completion = Completion {
        thought: None,
        serial: 1,
        model: "m",
        text: Some("Café: 125 €".into()),
        calls,
        cut_short: false,
        input_tokens: 1,
        output_tokens: 1,
        stream_usage: false,
    };
    let (head, events) = dialect
        .dialect()
        .model()
        .unwrap()
        .write_stream(&completion)
        .into_parts();
    (
        head,
        events.into_iter().flat_map(|event| event.bytes).collect(),
    )
}

async fn apply(
    toxic: &Installed,
    dialect: DialectName,
    head: &http::response::Parts,
    body: Body,
) -> Response {
    let toxic = toxic.renewed(true);
    let shape = Shape {
        streaming: true,
        ..Shape::default()
    };
    let context = Arc::new(RequestContext::new(
        Arc::default(),
        Classification::assumed(dialect, Some(shape)),
    ));
    let activation = toxic
        .draw(
            Chaos {
                enabled: true,
                level: Level::default(),
                seed: 1,
            },
            "p",
            None,
            &context,
        )
        .unwrap();
    let Action::Reply(action) = &*toxic.action else {
        panic!("it does not act on replies")
    };
    action
        .apply(activation, Response::from_parts(head.clone(), body))
        .await
}

/// Each frame with the millisecond at which it came. A cut is an empty frame.
async fn play(
    toxic: &Installed,
    dialect: DialectName,
    head: &http::response::Parts,
    chunks: Vec<Bytes>,
) -> Vec<(u128, Bytes)> {
    let body = StreamBody::new(stream::iter(
        chunks.into_iter().map(|chunk| Ok(Frame::data(chunk))),
    ));
    let start = Instant::now();
    let mut frames = Vec::new();
    let mut reply = apply(toxic, dialect, head, Body::new(body)).await;
    while let Some(frame) = reply.frame().await {
        frames.push((
            start.elapsed().as_millis(),
            frame
                .map(|frame| frame.into_data().unwrap())
                .unwrap_or_default(),
        ));
    }
    frames
}

fn toxic(spec: &str) -> Installed {
    Installed::new(parse_shorthand(spec).unwrap(), None).unwrap()
}

#[tokio::test(start_paused = true)]
async fn the_result_is_the_same_wherever_the_stream_is_split() {
    let broken = [
        "end",
        "reset",
        "error",
        "drop",
        "duplicate",
        "swap",
        "stall,duration=1s",
        "pings,duration=2s",
    ]
    .map(|mode| format!("broken_stream:mode={mode}"));
    let odd = [
        "split",
        "comments",
        "crlf",
        "control_fields",
        "empty_chunks",
        "coalesce",
    ]
    .map(|mode| format!("odd_stream:mode={mode}"));
    let others = [
        "slow_stream",
        "early_finish",
        "interleaved_calls",
        "odd_stream:mode=no_done",
        "odd_reply:mode=repeated_finish",
        "bad_answer:mode=wrong_types",
        "hallucination:severity=1",
        "malformed_json",
        "patch:replace.regex=m,replace.text=n",
    ]
    .map(str::to_owned);
    let calls = [
        "truncated_arguments",
        "invalid_json",
        "unknown_tool",
        "missing_argument",
        "wrong_type",
        "duplicate",
        "same_id",
        "same_index",
        "as_text",
    ]
    .map(|mode| format!("bad_tool_call:mode={mode}"));
    let completions = [
        "empty",
        "length",
        "refusal",
        "content_filter",
        "fenced_json",
        "repeat",
        "no_choices",
        "no_usage",
    ]
    .map(|mode| format!("bad_completion:mode={mode}"));
    let every_spec = broken
        .iter()
        .chain(&odd)
        .chain(&others)
        .chain(&calls)
        .chain(&completions);
    for spec in every_spec {
        for dialect in DIALECTS {
            let toxic = toxic(spec);
            let (head, bytes) = written(dialect);
            let result = async |chunks| {
                let frames = play(&toxic, dialect, &head, chunks).await;
                (
                    frames.iter().any(|(_, frame)| frame.is_empty()),
                    frames
                        .into_iter()
                        .flat_map(|(_, frame)| frame)
                        .collect::<Vec<_>>(),
                )
            };
            let whole = result(vec![bytes.clone()]).await;
            // One byte at a time is every split at once. Single splits also try long chunks that
            // end anywhere.
            assert!(
                result((0..bytes.len()).map(|at| bytes.slice(at..=at)).collect()).await == whole,
                "{spec} {dialect:?}"
            );
            for at in (1..bytes.len()).step_by(211) {
                assert!(
                    result(vec![bytes.slice(..at), bytes.slice(at..)]).await == whole,
                    "{spec} {dialect:?} {at}"
                );
            }
        }
    }
}

/// What a toxic makes of a stream of Chat Completions.
async fn chat_under(spec: &str, stream: String) -> String {
    let dialect = DialectName::OpenaiChat;
    let (head, _) = written(dialect);
    let frames = play(&toxic(spec), dialect, &head, vec![stream.into()]).await;
    String::from_utf8(frames.into_iter().flat_map(|(_, frame)| frame).collect()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn interleaved_calls_all_begin_first_and_lose_nothing() {
    let part = |index: u8, arguments: &str| {
        let call = format!(r#"{{"index":{index},"function":{{"arguments":"{arguments}"}}}}"#);
        format!("data: {{\"choices\":[{{\"delta\":{{\"tool_calls\":[{call}]}}}}]}}\n\n")
    };
    let in_turn = [part(0, "a"), part(0, "b"), part(1, "x"), part(1, "y")].concat();
    let mixed = [part(0, "a"), part(1, "x"), part(0, "b"), part(1, "y")].concat();
    for ending in ["", "data: [DONE]\n\n"] {
        let sent = chat_under("interleaved_calls", in_turn.clone() + ending).await;
        assert_eq!(sent, mixed.clone() + ending);
    }
}

#[tokio::test(start_paused = true)]
async fn an_early_finish_loses_nothing() {
    let sent = async |stream| chat_under("early_finish", stream).await;
    let chunk = |delta: &str, reason: &str| {
        format!("data: {{\"choices\":[{{\"delta\":{delta},\"finish_reason\":{reason}}}]}}\n\n")
    };
    let words = chunk(r#"{"content":"Hi"}"#, "null");
    let joined = chunk(r#"{"content":"Hi"}"#, r#""stop""#);
    assert_eq!(
        sent(words.clone() + &chunk("{}", r#""stop""#)).await,
        joined
    );

    let with_extra = |chunk: &str| chunk.replace("]}", r#"],"timings":{"ms":3}}"#);
    let ending = with_extra(&chunk(r#"{"content":""}"#, r#""stop""#));
    assert_eq!(sent(words.clone() + &ending).await, with_extra(&joined));

    let signed = chunk(r#"{"signature":"x"}"#, r#""stop""#);
    for ending in ["", "data: [DONE]\n\n", &signed, &joined] {
        let stream = words.clone() + ending;
        assert_eq!(sent(stream.clone()).await, stream);
    }
}

#[tokio::test(start_paused = true)]
async fn pauses_keep_their_times() {
    let (head, bytes) = written(DialectName::OpenaiChat);
    let times = async |spec| {
        let frames = play(
            &toxic(spec),
            DialectName::OpenaiChat,
            &head,
            vec![bytes.clone()],
        )
        .await;
        frames
            .into_iter()
            .map(|(time, frame)| {
                format!(
                    "{time}{}",
                    if frame.starts_with(b":") { ":ping" } else { "" }
                )
            })
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        times("broken_stream:mode=stall,duration=3s").await,
        "0 3000"
    );
    assert_eq!(
        times("broken_stream:mode=pings,duration=3s").await,
        "0 1000:ping 2000:ping 3000"
    );
    assert_eq!(
        times("slow_stream:first_token=1s").await,
        "0 1000 1000 1000 1000 1000"
    );
    assert_eq!(
        times("slow_stream:first_token=1s,tokens_per_second=10").await,
        "0 1000 1200 1300 1500 1600"
    );
    assert!(
        tokio::time::timeout(
            Duration::from_secs(86_400),
            times("broken_stream:mode=stall")
        )
        .await
        .is_err()
    );
}

#[tokio::test(start_paused = true)]
async fn an_edited_stream_gives_its_first_words_before_the_upstream_has_ended() {
    let specs = [
        "hallucination",
        "bad_tool_call",
        "bad_tool_call:mode=as_text",
        "bad_completion:mode=length",
        "bad_completion:mode=repeat",
    ];
    let cases = specs
        .into_iter()
        .flat_map(|spec| DIALECTS.map(|dialect| (spec, dialect)));
    for (spec, dialect) in cases {
        let (head, bytes) = written(dialect);
        let unfinished = stream::iter([Ok(Frame::data(bytes.slice(..bytes.len() - 20)))])
            .chain(stream::pending());
        let mut reply = apply(
            &toxic(spec),
            dialect,
            &head,
            Body::new(StreamBody::new(unfinished)),
        )
        .await;
        let first = reply.frame().await.unwrap().unwrap().into_data().unwrap();
        let mut has_words = false;
        let framing = dialect.dialect().replies().unwrap().framing();
        framing.edit_payloads(&first, |payload| {
            has_words |= String::from_utf8_lossy(payload).contains("\"C");
            None
        });
        assert!(has_words, "{spec} {dialect:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_responses_stream_with_no_output_index_is_edited_in_every_copy() {
    let (head, bytes) = written(DialectName::OpenaiResponses);
    let text = regex::Regex::new(r#""output_index":\d,|,"output_index":\d"#)
        .unwrap()
        .replace_all(str::from_utf8(&bytes).unwrap(), "");
    let text = text.replace(
        r#""output":[{"#,
        r#""output":[{"type":"reasoning","id":"rs_1"},{"#,
    );
    let edited = async |spec| {
        let frames = play(
            &toxic(spec),
            DialectName::OpenaiResponses,
            &head,
            vec![text.clone().into()],
        )
        .await;
        String::from_utf8(frames.into_iter().flat_map(|(_, frame)| frame).collect()).unwrap()
    };
    let emptied = edited("bad_completion").await;
    assert!(
        !emptied.contains("Caf") && !emptied.contains("arguments") && emptied.contains("rs_1"),
        "{emptied}"
    );
    let lie = edited("hallucination:severity=1").await;
    let copies: Vec<_> = regex::Regex::new(r#""text":"Caf[^"]*"#)
        .unwrap()
        .find_iter(&lie)
        .map(|copy| copy.as_str())
        .collect();
    assert!(
        copies.len() == 4
            && copies
                .iter()
                .all(|copy| *copy == copies[0] && !copy.contains("125")),
        "{copies:?}"
    );
}
