//! The parts of a request that are new in each run: times, dates and UUIDs.

use std::sync::LazyLock;

use regex::Regex;

/// A model's API may be recorded under one base path and played under another.
const MODEL_ENDPOINTS: [&str; 4] = [
    "/chat/completions",
    "/responses",
    "/embeddings",
    "/v1/messages",
];

static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    let colon = "(?::|%3a)";
    let zone = format!(r"(?:z|(?:[+-]|%2b)\d\d{colon}?\d\d)");
    let time = format!(r"\d?\d{colon}\d\d(?:{colon}\d\d(?:[.,]\d+)?)?(?: ?[ap]m\b)?{zone}?");
    let weekday = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? +)?";
    let month = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?";
    let day = r"\d?\d(?:st|nd|rd|th)?";
    let forms = [
        r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}".to_owned(),
        // Without its dashes, only its version and variant tell a UUID from a digest.
        r"[\da-f]{12}[147][\da-f]{3}[89ab][\da-f]{15}".to_owned(),
        format!(r"{weekday}\d{{4}}[-/]\d\d[-/]\d\d(?:[t +]{time})?"),
        r"20\d{6}[t_-]\d{6}z?".to_owned(),
        format!(r"{weekday}{month} +{day}(?: {time})?,? \d{{4}}"),
        format!(r"{weekday}{day} {month},? \d{{4}}"),
        r"\d?\d[./]\d?\d[./]\d{4}".to_owned(),
        time,
        // These are the seconds from 2017 to 2039, or their thousandths and so on.
        r"(?:\b|_)(?:1[5-9]|2[01])\d{8}(?:\d{3}){0,3}(?:\.\d+)?\b".to_owned(),
    ];
    // The pattern is fixed, and the tests below compile it.
    Regex::new(&format!("(?i-u){}", forms.join("|"))).expect("the pattern is valid")
});

/// A request's key without what is new in each run.
pub(super) fn steady_key(key: &str) -> String {
    let (method, rest) = key.split_once(' ').unwrap_or_default();
    let path = rest.split([' ', '?']).next().unwrap_or_default();
    let endpoint = MODEL_ENDPOINTS.iter().find(|end| path.ends_with(**end));
    let rest = &rest[endpoint.map_or(0, |end| path.len() - end.len())..];
    format!("{method} {}", VOLATILE.replace_all(rest, "*"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(text: &str) -> String {
        steady_key(&format!(r#"POST /ask {{"text":"Now:\n{text}."}}"#))
    }

    #[test]
    fn the_usual_forms_of_a_time_or_a_uuid_make_no_difference() {
        for (one, other) in [
            ("2026-03-09T08:15:02.118Z", "2027-11-30T23:59:59Z"),
            (
                "2026-03-09 08:15:02.118204+01:00",
                "2026-07-10 18:00:00+02:00",
            ),
            ("at=2026-03-09T08%3A15%3A02", "at=2026-03-10T09%3A16%3A03"),
            ("Mon Mar  9 08:15:02 2026", "Tue Dec 29 13:47:05 2026"),
            (
                "Monday, March 9, 2026 at 8:15 AM",
                "Sunday, May 31st, 2026 at 11:02 PM",
            ),
            (
                "Mon, 09 Mar 2026 08:15:02 GMT",
                "Tue, 29 Dec 2026 13:47:05 GMT",
            ),
            ("Mon Mar 09 2026", "Tue Dec 29 2026"),
            ("3/9/2026", "12/29/2026"),
            ("run_20260309_081502", "run_20261229_134705"),
            (" 1773044102.118", " 1798552025123"),
            (
                "550e8400-e29b-41d4-a716-446655440000",
                "01890A5D-AC96-774B-BCCE-B302099A8057",
            ),
            (
                "550e8400e29b41d4a716446655440000",
                "9f1c2d3e4b5a4c6d8e7f0a1b2c3d4e5f",
            ),
        ] {
            assert_eq!(key(one), key(other), "{one}");
        }
    }

    #[test]
    fn ids_amounts_and_words_do() {
        for (one, other) in [
            ("order 4417", "order 4418"),
            ("19.90", "29.90"),
            ("card 4242424242424242", "card 4000000000000002"),
            ("it may rain", "it may snow"),
            ("port 8080", "port 8081"),
        ] {
            assert_ne!(key(one), key(other), "{one}");
        }
    }

    #[test]
    fn only_a_models_base_path_is_left_out() {
        let at = |path: &str| steady_key(&format!("POST {path} {{}}"));
        assert_eq!(
            at("/openai/v1/chat/completions"),
            at("/v1/chat/completions")
        );
        assert_ne!(at("/eu/charges"), at("/us/charges"));
    }
}
