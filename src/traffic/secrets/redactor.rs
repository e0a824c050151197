//! Blanks credentials in whatever is written.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use http::header::{COOKIE, SET_COOKIE};
use http::request::Parts;
use http::{HeaderMap, HeaderName};
use memchr::memmem;
use serde_json::Value;

use super::known::{for_each_known, spellings};
use super::names::{
    MIN_SECRET_LEN, REDACTED, is_secret_field, is_secret_name, is_secret_variable,
    looks_like_secret,
};
use super::patterns;
use crate::traffic::sigv4;

/// A redactor learns no more than this many secrets, which keeps its work linear in the text.
const MAX_LEARNED: usize = 256;
/// This many bytes in a row of a credential give it away.
const STRETCH: usize = 6;

/// The default redactor blanks what the process knows, and what it recognises. One that is made for
/// a request, or that has learned from a body, also blanks copies of those credentials.
#[derive(Clone, Default)]
pub(crate) struct Redactor {
    /// Some are short. Those are blanked only in an excerpt, where a lost word costs little.
    learned: Vec<String>,
}

impl Redactor {
    /// Knows the credentials in a request's headers and query.
    pub(crate) fn for_request(head: &Parts) -> Self {
        let mut redactor = Self::default();
        redactor.learn_headers(&head.headers);
        let pairs = head
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| pair.split_once('='));
        for (_, value) in pairs.filter(|(name, _)| is_secret_name(name)) {
            redactor.learn(value);
        }
        redactor
    }

    pub(crate) fn learn_headers(&mut self, headers: &HeaderMap) {
        let credentials = headers
            .iter()
            .filter(|(name, _)| is_secret_name(name.as_str()));
        for (name, value) in credentials {
            let value = String::from_utf8_lossy(value.as_bytes());
            let words = secret_parts(name, &value)
                .into_iter()
                .flat_map(|part| part.split([' ', ';', ',', '=', '"']))
                .filter(|word| !word.eq_ignore_ascii_case("bearer"));
            for word in words {
                self.learn(word);
            }
        }
    }

    /// Learns the credentials that it recognises in a body, since a reply may quote them with no
    /// name beside them.
    pub(crate) fn learn_body(&mut self, body: &[u8]) {
        for range in patterns::in_data(body) {
            self.learn(&String::from_utf8_lossy(&body[range]));
        }
    }

    /// Learns the tokens in a request's path.
    pub(crate) fn learn_path(&mut self, path: &str) {
        for range in patterns::in_path(path) {
            self.learn(&path[range]);
        }
    }

    pub(crate) fn learn_from(&mut self, other: &Self) {
        for secret in &other.learned {
            self.add(secret);
        }
    }

    pub(crate) fn has_learned(&self, secret: &[u8]) -> bool {
        self.learned.iter().any(|known| known.as_bytes() == secret)
    }

    /// For text that people read: a log, a report, the terminal.
    pub(crate) fn text(&self, text: &str) -> String {
        let mut found = self.find(text.as_bytes());
        found.extend(patterns::in_prose(text.as_bytes()));
        found.extend(self.starts_in(text.as_bytes()));
        lossy(blank(text.as_bytes(), found))
    }

    /// For data that is used again, as a cassette's is. It blanks only what is sure to be a
    /// credential.
    pub(crate) fn data(&self, data: &[u8]) -> Vec<u8> {
        blank(data, self.find(data))
    }

    /// Like [`Self::data`] for every string of a document, which stays valid JSON.
    pub(crate) fn json(&self, value: &mut Value) {
        self.json_member("", value, false);
    }

    /// For the path of a request, which has no query.
    pub(crate) fn path<'a>(&self, path: &'a str) -> Cow<'a, str> {
        let mut found = self.copies_in(path.as_bytes());
        found.extend(patterns::in_path(path));
        if found.is_empty() {
            Cow::Borrowed(path)
        } else {
            lossy(blank(path.as_bytes(), found)).into()
        }
    }

    /// For a path and a canonical query, which has no parameter that is named like a credential.
    pub(crate) fn target(&self, target: &str) -> String {
        let mut found = self.copies_in(target.as_bytes());
        found.extend(patterns::prefixed_keys(target.as_bytes()));
        lossy(blank(target.as_bytes(), found))
    }

    /// Blanks only the copies of the secrets that it knows.
    pub(crate) fn copies(&self, text: &str) -> String {
        lossy(blank(text.as_bytes(), self.copies_in(text.as_bytes())))
    }

    /// For the start of a body. A credential there may have been cut short, split over events, or
    /// changed by a toxic.
    pub(crate) fn excerpt(&self, start: &[u8]) -> String {
        lossy(blank(start, self.find_in_excerpt(start)))
    }

    /// Like [`Self::excerpt`] for a part of a text. The text around the part is read too, so that a
    /// credential across either of its ends is still recognised.
    pub(crate) fn part(&self, text: &str, part: Range<usize>) -> String {
        /// A private key in PEM is shorter.
        const MARGIN: usize = 8 << 10;
        let bytes = text.as_bytes();
        let start = part.start.saturating_sub(MARGIN);
        let end = bytes.len().min(part.end + MARGIN);
        let within_part = |at: usize| (start + at).clamp(part.start, part.end) - part.start;
        let found = self.find_in_excerpt(&bytes[start..end]).into_iter();
        let found = found.map(|range| within_part(range.start)..within_part(range.end));
        let found = found.filter(|range| !range.is_empty()).collect();
        lossy(blank(&bytes[part], found))
    }

    fn find_in_excerpt(&self, start: &[u8]) -> Vec<Range<usize>> {
        let mut found = self.find(start);
        found.extend(patterns::in_prose(start));
        found.extend(self.stretches_in(start));
        found.extend(self.starts_in(start));
        for_each_known(|secret| {
            let cut = (STRETCH..secret.len())
                .rfind(|length| start.ends_with(&secret.as_bytes()[..*length]));
            found.extend(cut.map(|length| start.len() - length..start.len()));
        });
        found
    }

    /// Whether a value that a toxic has changed is, or is a telling part of, a credential.
    pub(crate) fn gives_away(&self, value: &str) -> bool {
        if value.len() < STRETCH {
            return false;
        }
        let mut is_known = false;
        for_each_known(|secret| is_known |= secret.contains(value) || value.contains(secret));
        is_known || !self.stretches_in(value.as_bytes()).is_empty()
    }

    fn learn(&mut self, secret: &str) {
        if secret.len() >= STRETCH && secret != REDACTED {
            self.add(secret);
        }
        // Most credentials have nothing to escape, and this runs for every request that a toxic
        // edits.
        if !secret
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        {
            self.learn_spellings(secret);
        }
    }

    fn learn_spellings(&mut self, secret: &str) {
        let decoded: String = form_urlencoded::parse(secret.as_bytes())
            .map(|(text, _)| text)
            .collect();
        let spelled = spellings(secret);
        let long_spellings = spelled
            .iter()
            .chain([&decoded])
            .filter(|text| text.len() >= STRETCH);
        for spelling in long_spellings {
            self.add(spelling);
        }
    }

    fn add(&mut self, secret: &str) {
        if self.learned.len() < MAX_LEARNED
            && !REDACTED.contains(secret)
            && self.learned.iter().all(|known| known != secret)
        {
            self.learned.push(secret.to_owned());
        }
    }

    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = self.copies_in(text);
        found.extend(patterns::in_data(text));
        found
    }

    fn copies_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut search = |secret: &str| {
            if secret.len() <= text.len() {
                found.extend(
                    memmem::find_iter(text, secret).map(|start| start..start + secret.len()),
                );
            }
        };
        for_each_known(&mut search);
        let learned = self
            .learned
            .iter()
            .filter(|secret| secret.len() >= MIN_SECRET_LEN || looks_like_secret(secret));
        for secret in learned {
            search(secret);
        }
        found
    }

    /// A fault may cut a reply in the middle of a credential, and the agent may print what it got.
    fn starts_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut search = |secret: &str| {
            let Some(start) = secret.as_bytes().get(..MIN_SECRET_LEN) else {
                return;
            };
            for at in memmem::find_iter(text, start) {
                let pairs = text[at..].iter().zip(secret.as_bytes());
                found.push(at..at + pairs.take_while(|(one, other)| one == other).count());
            }
        };
        for_each_known(&mut search);
        for secret in &self.learned {
            search(secret);
        }
        found
    }

    fn stretches_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        /// A text this short has so few stretches that comparing each costs less than making a set.
        const WORD: usize = 16;
        let stretches = || {
            self.learned
                .iter()
                .flat_map(|secret| secret.as_bytes().windows(STRETCH))
                .map(outline)
        };
        let set: Option<HashSet<_>> = (text.len() > WORD).then(|| stretches().collect());
        let is_secret = |own| match &set {
            Some(set) => set.contains(&own),
            None => stretches().any(|stretch| stretch == own),
        };
        let found = text
            .windows(STRETCH)
            .enumerate()
            .filter(|(_, window)| is_secret(outline(window)));
        found.map(|(start, _)| start..start + STRETCH).collect()
    }

    /// `is_in_head` says that the member is one of a map of headers or query parameters, as a
    /// matcher has.
    fn json_member(&self, name: &str, value: &mut Value, is_in_head: bool) {
        match value {
            Value::String(text)
                if is_secret_field(name, text) || (is_in_head && is_secret_name(name)) =>
            {
                *text = REDACTED.to_owned();
            }
            Value::String(text) => *text = lossy(self.data(text.as_bytes())),
            Value::Array(items) => {
                for item in items {
                    self.json_member(name, item, is_in_head);
                }
            }
            Value::Object(members) => {
                let variables = members.iter_mut().filter(|_| name == "env");
                for (name, member) in variables {
                    if member
                        .as_str()
                        .is_some_and(|text| !text.contains('{') && is_secret_variable(name, text))
                    {
                        *member = REDACTED.into();
                    }
                }
                let is_head = matches!(name, "header" | "headers" | "set_headers" | "query");
                for (name, member) in members {
                    self.json_member(name, member, is_head);
                }
            }
            _ => {}
        }
    }
}

/// Blanks credentials in text that people read, where there is no request to learn from.
pub(crate) fn redact(text: &str) -> String {
    Redactor::default().text(text)
}

/// The parts of a credential's header that are secret. A cookie's name is not, and nor are its
/// attributes, such as `Domain`, which a reply may well mention. Nor are the names of the headers
/// that an AWS signature covers.
fn secret_parts<'a>(name: &HeaderName, value: &'a str) -> Vec<&'a str> {
    let cookie_values = value
        .split(';')
        .map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    match *name {
        COOKIE => cookie_values.collect(),
        SET_COOKIE => cookie_values.take(1).collect(),
        _ => sigv4::secret_parts(value).unwrap_or_else(|| vec![value]),
    }
}

/// Replaces the ranges. Those that touch or overlap become one blank.
fn blank(text: &[u8], mut ranges: Vec<Range<usize>>) -> Vec<u8> {
    ranges.sort_by_key(|range| range.start);
    let mut blanked = Vec::with_capacity(text.len());
    let mut blank_end = None;
    for range in ranges {
        if blank_end.is_none_or(|end| end < range.start) {
            blanked.extend_from_slice(&text[blank_end.unwrap_or(0)..range.start]);
            blanked.extend_from_slice(REDACTED.as_bytes());
        }
        blank_end = blank_end.max(Some(range.end));
    }
    blanked.extend_from_slice(&text[blank_end.unwrap_or(0)..]);
    blanked
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// A stretch with its digits made alike, since a toxic may have changed one. A stretch that is all
/// digits stays as it is, or it would be like any number.
fn outline(stretch: &[u8]) -> [u8; STRETCH] {
    let is_number = stretch.iter().all(u8::is_ascii_digit);
    std::array::from_fn(|index| {
        if stretch[index].is_ascii_digit() && !is_number {
            b'0'
        } else {
            stretch[index]
        }
    })
}

/// Like [`redact`] for one word of a command line, where even a short value of `--password=` is no
/// ordinary word.
pub(crate) fn redact_argument(word: &str) -> String {
    match word.split_once('=') {
        Some((flag, _)) if flag.starts_with('-') && is_secret_name(flag) => {
            format!("{flag}={REDACTED}")
        }
        _ => redact(word),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn data(text: &str) -> String {
        lossy(Redactor::default().data(text.as_bytes()))
    }

    #[test]
    fn credentials_are_blanked_even_when_cut_changed_or_decoded() {
        let request = http::Request::get("/a?page=1234567&api_key=one%2Btwo")
            .header("authorization", "Bearer sk-abcd3efgh");
        let redactor = Redactor::for_request(&request.body(()).unwrap().into_parts().0);
        let text = "Bearer sk-abcd7efgh one+two one%2Btwo 1234567 sk-abcd";
        assert_eq!(
            redactor.excerpt(text.as_bytes()),
            "Bearer [redacted] [redacted] [redacted] 1234567 [redacted]"
        );
        for (text, gives_away) in [
            ("abcd9e", true),
            ("abcd9", false),
            ("Monday", false),
            ("a longer text, with one+two", true),
        ] {
            assert_eq!(redactor.gives_away(text), gives_away, "{text}");
        }
    }

    #[test]
    fn a_field_is_blanked_in_any_body_though_the_body_is_cut() {
        for (body, expected) in [
            (
                r#"{"a":[{"b":{"api_key": "k\"1", "n":"x"}}]}"#,
                r#"{"a":[{"b":{"api_key": "[redacted]", "n":"x"}}]}"#,
            ),
            (
                r#"{"auth":{"password":"hunter"#,
                r#"{"auth":{"password":"[redacted]"#,
            ),
            (
                "grant_type=x&client_secret=abc&scope=y",
                "grant_type=x&client_secret=[redacted]&scope=y",
            ),
            (
                "Content-Disposition: form-data; name=\"password\"\r\n\r\nabc\r\n--b",
                "Content-Disposition: form-data; name=\"password\"\r\n\r\n[redacted]\r\n--b",
            ),
            (
                "user[password]=a&u%5Bpassword%5D=b",
                "user[password]=[redacted]&u%5Bpassword%5D=[redacted]",
            ),
            (
                "/done#access_token=abc&n=1",
                "/done#access_token=[redacted]&n=1",
            ),
            (
                r#"{"client_secret":{"value":"a"},"pwd":"b"}"#,
                r#"{"client_secret":{"value":"[redacted]"},"pwd":"[redacted]"}"#,
            ),
            (
                "<SessionToken>abc</SessionToken>",
                "<SessionToken>[redacted]</SessionToken>",
            ),
            (
                "see redis://me:pw@host/0",
                "see redis://me:[redacted]@host/0",
            ),
        ] {
            assert_eq!(data(body), expected);
            assert_eq!(data(expected), expected);
        }
    }

    #[test]
    fn what_a_provider_needs_back_is_left_alone() {
        for body in [
            r#"{"type":"thinking","signature":"EqQBCgIYAhIM1gbcDa9GJwZA2b3hGgxB","max_tokens":5}"#,
            r#"{"properties":{"password":{"type":"string"}},"logprobs":[{"token":"Hello"}]}"#,
            r#"{"pwd":"/home/me"} <Key>reports/2026-01.pdf</Key>"#,
            "x; cache[key]=computeValue(x); click(button[data-key=submit-order])",
            "client = Client(api_key=os.environ['KEY']) # Basic understanding",
        ] {
            assert_eq!(data(body), body);
        }
    }

    #[test]
    fn only_the_values_of_cookies_are_secret() {
        let set_cookie =
            "__Secure-session-id=first-secret-1; Domain=shop.example.com; Path=/api/v1/orders";
        let request = http::Request::get("/")
            .header("set-cookie", set_cookie)
            .header("cookie", "preferred_language=en; sid=\"second-secret-2\"");
        let redactor = Redactor::for_request(&request.body(()).unwrap().into_parts().0);
        let public = "https://shop.example.com/api/v1/orders preferred_language";
        assert_eq!(redactor.copies(public), public);
        assert_eq!(
            redactor.copies("first-secret-1 second-secret-2"),
            "[redacted] [redacted]"
        );
    }

    #[test]
    fn a_log_loses_more_than_data_does() {
        let log = "POST https://h.example/hook/x7Kp2QmZr9TbWc4NvLh8JdYs with {'api_key': \
             'abc12345'}; admin.token: expected text";
        assert_eq!(
            redact(log),
            "POST https://h.example/hook/[redacted] with {'api_key': '[redacted]'}; admin.token: \
             expected text"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn json_stays_valid_at_any_depth_of_quoting(secret in "[a\"\\\\é\n]{1,6}", depth in 0..3) {
            let mut document = json!({"password": secret, "after": "kept"});
            let mut expected = json!({"password": REDACTED, "after": "kept"});
            for _ in 0..depth {
                document = json!({"arguments": document.to_string()});
                expected = json!({"arguments": expected.to_string()});
            }
            prop_assert_eq!(data(&document.to_string()), expected.to_string());
        }
    }
}
