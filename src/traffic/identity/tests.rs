use http::request::Parts;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::body::{BodyForm, Canonicalizer, canonical_body};
use super::caller::Caller;
use super::key::IdempotencyKey;
use super::target::{Target, canonical_query, public_query};
use crate::dialect::DialectName;
use crate::json::{Edits, Node};

fn head(target: &str, headers: &[(&str, &str)]) -> Parts {
    let mut request = http::Request::post(target);
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    request.body(()).unwrap().into_parts().0
}

/// The canonical body and its key, which must not depend on the size of the chunks.
fn canonical(
    dialect: DialectName,
    content_type: &str,
    body: &str,
) -> (String, Option<IdempotencyKey>) {
    let headers = head("/", &[("content-type", content_type)]).headers;
    let in_chunks = |size| {
        let mut canonicalizer = Canonicalizer::new(BodyForm::of(&headers, dialect));
        let mut output = Vec::new();
        for chunk in body.as_bytes().chunks(size) {
            canonicalizer.push(chunk, &mut output);
        }
        let key = canonicalizer.finish(&mut output);
        (String::from_utf8(output).unwrap(), key)
    };
    let whole = in_chunks(usize::MAX);
    for size in [1, 2, 7, 1000] {
        assert_eq!(in_chunks(size), whole, "in chunks of {size}");
    }
    whole
}

#[test]
fn a_key_is_found_and_taken_out() {
    for (body, rest) in [
        (r#"{"a":1,"idempotency_key":"x"}"#, r#"{"a":1}"#),
        (
            r#"{ "idempotency_key": "x\"", "a": "\\" }"#,
            r#"{ "a": "\\" }"#,
        ),
        (
            r#"{"params":{"arguments":{"ClientToken":"x"}}}"#,
            r#"{"params":{"arguments":{}}}"#,
        ),
        (
            r#"{"batch":[{"a":1,"idempotency_key":"x"},{"dedup_id":7}]}"#,
            r#"{"batch":[{"a":1},{}]}"#,
        ),
        ("a=1&idempotencyKey=x", "a=1"),
    ] {
        let (found, key) = canonical(DialectName::Json, "text/plain", body);
        assert_eq!(found, rest);
        assert!(key.is_some(), "{body}");
    }
    let keyless = r#"{"id":1,"note":"idempotency_key","idempotency_key":null}"#;
    assert_eq!(
        canonical(DialectName::Json, "application/json", keyless),
        (keyless.to_owned(), None)
    );
}

#[test]
fn a_prompt_loses_its_own_key_but_not_one_in_its_history() {
    let body = r#"{"messages":[{"idempotency_key":"a"}],"metadata":{"idempotency_key":"b"}}"#;
    let (rest, _) = canonical(DialectName::OpenaiChat, "application/json", body);
    assert_eq!(
        rest,
        r#"{"messages":[{"idempotency_key":"a"}],"metadata":{}}"#
    );
}

#[test]
fn a_resent_rpc_message_is_the_same() {
    let of = |body: &str| canonical(DialectName::Mcp, "application/json", body);
    let call = |id, meta| {
        of(&format!(
            r#"{{"id":{id},"params":{{"name":"a"{meta}}},"jsonrpc":"2.0"}}"#
        ))
    };
    assert_eq!(
        call("1", ""),
        call(
            "\"x\"",
            r#","_meta":{"progressToken":2,"a":{"b":{"c":[1]}}}"#
        )
    );
    assert_eq!(
        of(r#"{"jsonrpc":"2.0","params":{"_meta":{}},"id":2}"#).0,
        r#"{"jsonrpc":"2.0"}"#
    );
    assert!(call("1", r#","_meta":{"idempotencyKey":"k"}"#).1.is_some());
}

#[test]
fn an_id_is_left_out_wherever_jsonrpc_stands_and_only_then() {
    let of = |body: &str| canonical(DialectName::Json, "application/json", body).0;
    for body in [
        r#"{"id": 1, "jsonrpc": "2.0", "method": "a"}"#,
        r#"{"jsonrpc": "2.0", "id": "x", "method": "a"}"#,
        r#"{"id": "x", "dedup_id": 2, "jsonrpc": "2.0", "method": "a"}"#,
    ] {
        assert_eq!(of(body), r#"{"jsonrpc": "2.0", "method": "a"}"#);
    }
    assert_eq!(
        of(r#"{"method":"a","id":7,"params":[1],"jsonrpc":"2.0"}"#),
        r#"{"method":"a","params":[1],"jsonrpc":"2.0"}"#
    );
    let record = r#"{"id":7,"about":{"jsonrpc":"2.0"}}"#;
    assert_eq!(of(record), record);
    let at_mcp = |body: &str| canonical(DialectName::Mcp, "application/json", body).0;
    assert_ne!(at_mcp(r#"{"id":1,"a":0}"#), at_mcp(r#"{"id":2,"a":0}"#));
}

#[test]
fn an_object_is_no_key_but_may_hold_one() {
    let of = |body: &str| canonical(DialectName::Json, "application/json", body);
    let settings = r#"{"idempotency_settings":{"ttl":60}}"#;
    assert_eq!(of(settings), (settings.to_owned(), None));
    let (rest, key) = of(r#"{"idempotency":{"key":"a","ttl":60}}"#);
    assert_eq!(rest, r#"{"idempotency":{"ttl":60}}"#);
    assert!(key.is_some());
    assert_eq!(of(r#"{"idempotency_key":{"value":"a"}}"#).1, key);
}

#[test]
fn a_boundary_is_guessed_after_an_empty_line() {
    let of = |boundary: &str| {
        let body = format!("\r\n--{boundary}\r\n\r\ntext\r\n--{boundary}--\r\n");
        canonical_body(BodyForm::guess(body.as_bytes()), body.as_bytes())
    };
    assert_eq!(of("aaaa"), of("bbbb"));
}

#[test]
fn a_large_body_is_the_same_with_any_boundary_and_key() {
    let file = "x&y\r\n".repeat(40_000);
    let upload = |boundary: &str, key: &str| {
        let part = |name, value| {
            format!(
                "--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n"
            )
        };
        let body = format!(
            "{}{}--{boundary}--\r\n",
            part("file", file.as_str()),
            part("idempotency_key", key)
        );
        canonical(
            DialectName::Json,
            &format!("multipart/form-data; boundary={boundary}"),
            &body,
        )
    };
    let first = upload("aaaa", "1");
    assert!(first.0.contains(&file));
    assert_eq!(upload("bbbbbb", "1"), first);
    assert_eq!(upload("bbbbbb", "2").0, first.0);
    assert_ne!(upload("aaaa", "2").1, first.1);

    let (rest, _) = canonical(
        DialectName::Json,
        "application/json",
        &json!({"text": file, "idempotency_key": "k"}).to_string(),
    );
    assert_eq!(rest, json!({"text": file}).to_string());
}

#[test]
fn credentials_change_the_caller_and_not_the_request() {
    let plain = head("/a?x=1", &[]);
    let identity = |head| Target::new("p", None, head).identity();
    let others = [
        head("/a?x=1&key=0123456789abcdef", &[]),
        head("/a?x=1", &[("x-goog-api-key", "k")]),
        head("/a?x=1", &[("cookie", "user=1")]),
        head("/a?x=1", &[("mcp-session-id", "1")]),
    ];
    for other in &others {
        assert_eq!(identity(other), identity(&plain));
        assert_ne!(Caller::of(None, other), Caller::of(None, &plain));
    }
    assert_ne!(Caller::of(Some("other"), &plain), Caller::of(None, &plain));
    assert_ne!(
        Target::new("other", None, &plain).identity(),
        identity(&plain)
    );
    let signed = head(
        "/a?x=1",
        &[
            ("x-signature", "1"),
            ("idempotency-key", "1"),
            ("x-user-request-id", "1"),
        ],
    );
    assert_eq!(Caller::of(None, &signed), Caller::of(None, &plain));
}

#[test]
fn a_query_keeps_what_tells_requests_apart() {
    assert_eq!(
        canonical_query("a=1&idempotency_key=x&api_key=0123456789abcdef&b"),
        "a=1&b"
    );
    assert_ne!(canonical_query("code=FR"), canonical_query("code=DE"));
    assert_eq!(
        public_query("keyword=1&KEY=x&zip_code=2&accessToken=y"),
        "keyword=1&zip_code=2"
    );
}

proptest! {
    #![proptest_config(crate::seeded_cases(256))]

    #[test]
    fn keys_leave_as_they_would_by_a_splice(
        names in prop::collection::vec(prop::sample::select(vec!["a", "b", "idempotency_key", "dedupId"]), 0..5),
    ) {
        let document: Value = names
            .iter()
            .map(|name| (*name, json!(["\\\"]", {"n": 1}])))
            .collect();
        let body = format!("{document:#}");
        let mut edits = Edits::new(body.as_bytes());
        edits.remove(
            Node::parse(body.as_bytes()).unwrap(),
            &["idempotency_key", "dedupId"],
        );
        prop_assert_eq!(
            canonical(DialectName::Json, "application/json", &body).0,
            edits.apply()
        );
    }

    #[test]
    fn a_body_with_nothing_to_leave_out_is_unchanged(
        body in "[\\[\\]{}\",:\\\\ a1=&\u{c}é]{0,40}",
    ) {
        prop_assert_eq!(
            canonical(DialectName::Json, "application/json", &body),
            (body, None)
        );
    }


    /// `canonical` itself asserts that the chunks make no difference.
    #[test]
    fn members_in_any_order_and_state_never_make_a_body_longer(
        parts in prop::collection::vec(prop::sample::select(vec![
            "{", "}", "[", "]", ",", ":", "1", "\"id\":1,", "\"id\"", "\"jsonrpc\"",
            "\"dedup_id\":2", "\"idempotency\":", "\"key\"", "\"params\":", "\"_meta\":",
        ]), 0..16),
    ) {
        let body = format!("{{{}", parts.concat());
        prop_assert!(canonical(DialectName::Json, "application/json", &body).0.len() <= body.len());
    }
}
