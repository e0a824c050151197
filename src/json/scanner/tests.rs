use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::json::node::{Kind, Node};

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f32>().prop_map(Value::from),
        "[a\"\\\\{},:é\n]{0,6}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("model|[a\"]{0,3}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn tells_damage_from_what_real_servers_send() {
    let validity = |text: &str| JsonScanner::of(text.as_bytes(), Keys::NONE).validity();
    for whole in ["\u{feff}{}", "{\"a\": NaN}", "{}\n{}\n", "12", "\"a\""] {
        assert_eq!(validity(whole), Validity::Whole, "{whole}");
    }
    for broken in [
        "{\"a\":1,}",
        "{'a':1}",
        "<html>",
        "[1 2]",
        "[}",
        "{}}",
        "[None]",
        "[\"\\q\"]",
        "{\"a\" 1}",
    ] {
        assert_eq!(validity(broken), Validity::Broken, "{broken}");
    }
    assert_eq!(validity(" \n"), Validity::Empty);
}

#[test]
fn of_a_repeated_key_the_last_counts_and_nothing_grows() {
    let text = format!(
        r#"{{"a":"first","b":[1],{}"c":3}}"#,
        r#""a":"again","#.repeat(10_000)
    );
    let scanner = JsonScanner::of(text.as_bytes(), &const { Keys::new(&["a", "b", "c", "d"]) });
    let found = ["a", "b", "c", "d"]
        .map(|key| scanner.get(key).map(|value| str::from_utf8(value).unwrap()));
    assert_eq!(
        (found, scanner.kept.len()),
        ([Some(r#""again""#), Some("[1]"), Some("3"), None], 11)
    );
}

proptest! {
    #![proptest_config(crate::seeded_cases(128))]

    #[test]
    fn finds_a_top_level_key_wherever_the_input_is_split(
        before in any_json(),
        after in any_json(),
    ) {
        let text = format!("{:#}", json!({"x": before, "model": "gpt-\"é", "y": after}));
        for split in 1..text.len() {
            let mut scanner = JsonScanner::of(&text.as_bytes()[..split], &const { Keys::new(&["model"]) });
            prop_assert_eq!(scanner.validity(), Validity::Cut);
            scanner.push(&text.as_bytes()[split..]);
            prop_assert_eq!(scanner.validity(), Validity::Whole);
            prop_assert_eq!(scanner.text_of("model"), Some("gpt-\"é".to_owned()));
        }
    }

    #[test]
    fn haste_finds_the_same_keys(
        history in prop::collection::vec(any_json(), 0..12),
        after in any_json(),
    ) {
        let text = json!({"messages": history, "x": after, "model": "m"}).to_string();
        let careful = JsonScanner::of(text.as_bytes(), &const { Keys::new(&["model", "messages"]) });
        for split in 0..text.len() {
            let mut scanner = JsonScanner::unvalidated(&const { Keys::new(&["model", "messages"]) });
            scanner.push(&text.as_bytes()[..split]);
            scanner.push(&text.as_bytes()[split..]);
            prop_assert_eq!(
                (scanner.validity(), scanner.get("model")),
                (Validity::Whole, careful.get("model"))
            );
            prop_assert_eq!(scanner.has_items("messages"), careful.has_items("messages"));
        }
    }

    #[test]
    fn a_walk_finds_what_a_parser_does(
        document in any_json(),
        is_pretty: bool,
        padding in 0..64_usize,
    ) {
        fn rebuilt(node: Node<'_>) -> Value {
            match node.kind() {
                Kind::Object => node
                    .object()
                    .0
                    .iter()
                    .map(|each| (each.key.as_text(), rebuilt(each.value)))
                    .collect(),
                Kind::Array => node.items().into_iter().map(rebuilt).collect(),
                _ => node.to_value(),
            }
        }
        let document = json!([["x".repeat(padding) + "\\\\\"", document]]);
        let text = if is_pretty {
            format!("{document:#}")
        } else {
            document.to_string()
        };
        prop_assert_eq!(rebuilt(Node::parse(text.as_bytes()).unwrap()), document);
    }

    #[test]
    fn never_blames_what_a_strict_parser_accepts(text in "[\\[\\]{}\",:1a \\\\]{0,10}") {
        let validity = JsonScanner::of(text.as_bytes(), &const { Keys::new(&["a"]) }).validity();
        prop_assert!(serde_json::from_str::<Value>(&text).is_err() || validity == Validity::Whole);
    }
}
