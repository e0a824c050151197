//! What the fuzz targets in `fuzz/` run. Each takes any bytes, and panics if a promise about them
//! is broken.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::codec::{Framer, Framing, aws_events};
use crate::dialect::{DialectName, REPLY_KEYS};
use crate::json::{JsonError, JsonScanner, Node, Validity};
use crate::net::body::{self, Response};
use crate::settings;
use crate::toxics::{Chaos, Installed, Level, parse_shorthand};
use crate::traffic::{BodyForm, Classification, Redactor, RequestContext, canonical_body};
use crate::units::{Millis, Rate, Seconds, Size, Span};
use crate::upstream::{Cassette, Miss, Mock, MockSpec};

/// A stream has the same events wherever it is split, and they and the rest are all of its bytes.
pub fn framers(input: &[u8]) {
    let [step, bytes @ ..] = input else { return };
    let step = usize::from(*step) + 1;
    for framing in [Framing::Sse, Framing::Lines, Framing::AwsEvents] {
        assert_eq!(
            payloads(framing, bytes, step),
            payloads(framing, bytes, usize::MAX)
        );
    }
    // Random bytes hardly ever have the right checksums, so these are given them.
    let (headers, payload) = bytes.split_at(step.min(bytes.len()));
    let frames = [
        aws_events::frame(headers, payload),
        aws_events::event("chunk", payload),
    ];
    let stream = [&frames[0], &frames[1], bytes].concat();
    let found = payloads(Framing::AwsEvents, &stream, step);
    assert!(found.len() >= frames.len());
    assert_eq!(found, payloads(Framing::AwsEvents, &stream, usize::MAX));
}

fn payloads(framing: Framing, stream: &[u8], step: usize) -> Vec<Vec<u8>> {
    let mut framer = Framer::new(framing.codec(), usize::MAX);
    let mut payloads = Vec::new();
    let mut all = Vec::new();
    let mut chunks = stream.chunks(step);
    for chunk in &mut chunks {
        let pushed = framer.push(chunk, |event| {
            payloads.extend(event.payload().map(|data| data.into_owned()));
            all.extend_from_slice(event.bytes);
            event.write_with("{}", &mut Vec::new());
        });
        if pushed.is_err() {
            assert!(!framing.is_text());
            break;
        }
    }
    all.extend(framer.rest());
    all.extend(chunks.flatten());
    assert_eq!(all, stream);
    payloads
}

/// No reply makes a toxic panic, and an edit that is meant to leave valid JSON does.
pub fn edits(input: &[u8]) {
    use DialectName::*;
    const DIALECTS: [DialectName; 13] = [
        OpenaiCompletions,
        BedrockAnthropic,
        BedrockConverse,
        GeminiInteractions,
        Cohere,
        OpenaiChat,
        OpenaiResponses,
        Anthropic,
        Gemini,
        OllamaChat,
        OllamaGenerate,
        Mcp,
        Json,
    ];
    const TOXICS: [&str; 6] = [
        "hallucination",
        "bad_tool_call",
        "bad_completion",
        "odd_stream",
        "malformed_json",
        "broken_stream",
    ];
    let [dialect, toxic, seed, bytes @ ..] = input else {
        return;
    };
    let name = DIALECTS[usize::from(dialect >> 1) % DIALECTS.len()];
    let is_stream = dialect & 1 != 0;
    let index = usize::from(*toxic) % 6;
    let dialect = name.dialect();
    let root = Node::parse(bytes);
    let scanner = JsonScanner::of(bytes, REPLY_KEYS);
    assert!(
        root.is_err()
            || bytes.starts_with("\u{feff}".as_bytes())
            || scanner.validity() == Validity::Whole
    );
    let _ = (
        dialect.flaw(&scanner, true),
        dialect.usage(&scanner),
        canonical_body(BodyForm::guess(bytes), bytes),
        Redactor::default().excerpt(bytes),
    );
    let _ = dialect.model().zip(root.ok()).map(|(model, root)| {
        model
            .prompt(root)
            .map(|prompt| (prompt.unpaired(), prompt.groups()))
    });

    let toxic = parse_shorthand(&format!("{}:mode=any", TOXICS[index]))
        .and_then(|spec| Installed::new(spec, None));
    let toxic = Arc::new(toxic.expect("it is a toxic"));
    let context = Arc::new(RequestContext::new(
        Arc::default(),
        Classification::assumed(name, None),
    ));

    let activation = toxic
        .draw(
            Chaos {
                enabled: true,
                level: Level::default(),
                seed: (*seed).into(),
            },
            "p",
            None,
            &context,
        )
        .expect("it always fires");
    let framing = dialect
        .replies()
        .map_or(Framing::Sse, |replies| replies.framing());
    let media_type = match framing {
        _ if !is_stream => "application/json",
        Framing::Sse => "text/event-stream",
        Framing::Lines => "application/x-ndjson",
        Framing::AwsEvents => aws_events::MEDIA_TYPE,
    };
    // Each line becomes an event, so that the fuzzer need not find the framing too.
    let framed = |line: &[u8]| match framing {
        Framing::Sse => [b"data: ", line, b"\n\n"].concat(),
        Framing::Lines => [line, b"\n"].concat(),
        Framing::AwsEvents => aws_events::chunk(line),
    };
    let content: Bytes = if is_stream {
        bytes
            .split(|byte| *byte == b'\n')
            .flat_map(framed)
            .collect()
    } else {
        Bytes::copy_from_slice(bytes)
    };
    let mut reply = Response::new(body::full(content));
    reply.headers_mut().insert(
        http::header::CONTENT_TYPE,
        http::HeaderValue::from_static(media_type),
    );
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .expect("a runtime starts");
    let edited = runtime.block_on(async {
        let action = toxic
            .action
            .on_reply(&activation)
            .expect("it edits replies");
        // Released at its first pause, so that no stall is waited out.
        let collecting =
            std::pin::pin!(async { action.apply(activation, reply).await.collect().await });
        let releasing = std::pin::pin!(async {
            toxic.release();
            std::future::pending::<()>().await;
        });
        match futures_util::future::select(collecting, releasing).await {
            futures_util::future::Either::Left((collected, _)) => {
                collected.ok().map(|all| all.to_bytes())
            }
            futures_util::future::Either::Right(_) => None,
        }
    });
    if let Some(edited) = edited.filter(|_| !is_stream && index < 3 && root.is_ok()) {
        assert!(
            !matches!(Node::parse(&edited), Err(JsonError::NotJson)),
            "{}",
            String::from_utf8_lossy(&edited)
        );
    }
}

/// A toxic that is accepted is accepted again as the admin API shows it.
pub fn toxic_specs(input: &[u8]) {
    let Ok(toxic) = parse_shorthand(&String::from_utf8_lossy(input))
        .and_then(|spec| Installed::new(spec, None))
    else {
        return;
    };
    let again = settings::read(&json!(toxic.spec)).and_then(|spec| Installed::new(spec, None));
    assert_eq!(again.map(|again| json!(again.spec)), Ok(json!(toxic.spec)));
}

/// A value that is accepted is accepted again as it is printed.
pub fn units(input: &[u8]) {
    fn round_trip<T: DeserializeOwned + Serialize>(value: &Value) {
        if let Ok(read) = settings::read::<T>(value) {
            assert!(settings::read::<T>(&json!(read)).is_ok(), "{value}");
        }
    }
    let value = settings::typed(&String::from_utf8_lossy(input));
    for check in [
        round_trip::<Span>,
        round_trip::<Seconds>,
        round_trip::<Millis>,
        round_trip::<Rate>,
        round_trip::<Size>,
    ] {
        check(&value);
    }
}

/// A cassette loads, or is refused by name.
pub fn cassettes(input: &[u8]) {
    let file = tempfile::NamedTempFile::new().expect("a temporary file can be made");
    std::fs::write(
        file.path(),
        [b"{\"toxiagent_cassette\":1}\n", input].concat(),
    )
    .expect("it can be written");
    let mock = Mock::new(&MockSpec::default()).expect("the default mock is valid");
    if let Err(error) = Cassette::load(file.path(), "", Miss::Refuse, mock) {
        assert!(error.contains(&*file.path().to_string_lossy()), "{error}");
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(300))]

        #[test]
        fn every_target_takes_words_of_its_dictionary_in_any_order(
            head: [u8; 3],
            picks in prop::collection::vec(any::<prop::sample::Index>(), 0..12),
        ) {
            let words: Vec<String> = include_str!("../fuzz/words.dict")
                .lines()
                .filter_map(|line| serde_json::from_str(&line.replace("\\x", "\\u00")).ok())
                .collect();
            let text: String = picks.iter().map(|pick| pick.get(&words).as_str()).collect();
            for target in [super::framers, super::edits] {
                target(&[&head, text.as_bytes()].concat());
            }
            for target in [super::toxic_specs, super::units, super::cassettes] {
                target(text.as_bytes());
            }
        }
    }
}
