//! The credentials that a request carries, so that they can be kept out of whatever is recorded.

use std::collections::HashSet;

use http::request::Parts;

/// A name is taken for a credential's if one of its words is among the first, or ends in one of the second.
const TELLING_WORDS: [&str; 8] = [
    "auth",
    "authorization",
    "cookie",
    "sig",
    "pass",
    "passwd",
    "jwt",
    "session",
];
const TELLING_ENDS: [&str; 7] = [
    "key",
    "token",
    "secret",
    "password",
    "signature",
    "credential",
    "credentials",
];
/// Keys and tokens that only say which thing is meant.
const HARMLESS: [&str; 5] = ["idempotency", "page", "cursor", "next", "continuation"];
/// Shorter values would blank ordinary words and numbers.
const SHORTEST: usize = 6;
/// Shorter ones are placeholders like `unused`, which may well be words of the text.
const SHORTEST_REAL: usize = 12;

#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) const REDACTED: &str = "[redacted]";

    pub(crate) fn of(head: &Parts) -> Self {
        let mut secrets = Vec::new();
        for (_, value) in head
            .headers
            .iter()
            .filter(|(name, _)| Self::is_secret_name(name.as_str()))
        {
            let value = String::from_utf8_lossy(value.as_bytes());
            let words = value
                .split([' ', ';', ',', '=', '"'])
                .filter(|word| !word.eq_ignore_ascii_case("bearer"));
            secrets.extend(words.map(str::to_owned));
        }
        for pair in head
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| is_secret_pair(pair))
        {
            secrets.extend(pair.split_once('=').map(|(_, encoded)| encoded.to_owned()));
            secrets.extend(
                form_urlencoded::parse(pair.as_bytes()).map(|(_, value)| value.into_owned()),
            );
        }
        secrets.retain(|secret| secret.len() >= SHORTEST);
        Self(secrets)
    }

    /// The values of this process's variables that are named like credentials.
    pub(crate) fn of_environment() -> Self {
        let secret =
            std::env::vars_os().filter(|(name, _)| Self::is_secret_name(&name.to_string_lossy()));
        // A path, as in `SSH_AUTH_SOCK`, only says where a credential is.
        Self(
            secret
                .filter_map(|(_, value)| value.into_string().ok())
                .filter(|value| !value.starts_with('/'))
                .collect(),
        )
    }

    pub(crate) fn is_secret_name(name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let tells = |word: &str| {
            TELLING_WORDS.contains(&word) || TELLING_ENDS.iter().any(|end| word.ends_with(end))
        };
        // Azure Functions take their key in `code`.
        (name == "code" || name.split(|c: char| !c.is_ascii_alphanumeric()).any(tells))
            && !HARMLESS.iter().any(|part| name.contains(part))
    }

    /// Tells callers apart by their API key, wherever its provider puts it, without keeping it.
    pub(crate) fn api_key_hash(head: &Parts) -> u128 {
        let in_header = ["authorization", "x-api-key", "api-key", "x-goog-api-key"]
            .iter()
            .find_map(|name| head.headers.get(*name));
        let in_query = || {
            head.uri
                .query()?
                .split('&')
                .find(|pair| is_secret_pair(pair))
                .map(str::as_bytes)
        };
        xxhash_rust::xxh3::xxh3_128(
            in_header
                .map(|value| value.as_bytes())
                .or_else(in_query)
                .unwrap_or_default(),
        )
    }

    /// The query as it tells requests apart. A long credential is left out. A short one may be no credential
    /// at all, as in `?code=FR`, so a hash of it stays.
    pub(crate) fn identifying_query(query: &str) -> String {
        let pairs = query.split('&').filter_map(|pair| {
            match pair.split_once('=').filter(|_| is_secret_pair(pair)) {
                None => Some(pair.to_owned()),
                Some((_, value)) if value.len() >= SHORTEST_REAL => None,
                Some((name, value)) => Some(format!(
                    "{name}=~{:08x}",
                    xxhash_rust::xxh3::xxh3_64(value.as_bytes()) >> 32
                )),
            }
        });
        pairs.collect::<Vec<_>>().join("&")
    }

    /// The query without its credentials.
    pub(crate) fn public_query(query: &str) -> String {
        query
            .split('&')
            .filter(|pair| !is_secret_pair(pair))
            .collect::<Vec<_>>()
            .join("&")
    }

    /// Blanks whatever shares a telling stretch with a credential. Looking for whole ones would miss
    /// a copy that was cut short, or in which a toxic changed a digit.
    pub(crate) fn scrub(&self, text: &str) -> String {
        let stretches: HashSet<_> = self.stretches().collect();
        let (mut scrubbed, mut blank_until) = (String::with_capacity(text.len()), None);
        for (start, c) in text.char_indices() {
            if text
                .as_bytes()
                .get(start..start + SHORTEST)
                .is_some_and(|stretch| stretches.contains(&outline(stretch)))
            {
                scrubbed.push_str(if blank_until.is_some_and(|end| start <= end) {
                    ""
                } else {
                    Self::REDACTED
                });
                blank_until = Some(start + SHORTEST);
            }
            scrubbed.extend(blank_until.is_none_or(|end| start >= end).then_some(c));
        }
        scrubbed
    }

    /// Blanks only whole credentials, for text that is to be used again and not just read.
    pub(crate) fn blank_copies(&self, text: &str) -> String {
        let real = self.0.iter().filter(|secret| secret.len() >= SHORTEST_REAL);
        real.fold(text.to_owned(), |text, secret| {
            text.replace(secret, Self::REDACTED)
        })
    }

    /// Whether `text` holds a telling part of a credential.
    pub(crate) fn overlap(&self, text: &str) -> bool {
        /// A word has so few stretches that comparing each costs less than making a set.
        const WORD: usize = 16;
        if text.len() > WORD {
            return self.scrub(text) != text;
        }
        text.as_bytes()
            .windows(SHORTEST)
            .map(outline)
            .any(|own| self.stretches().any(|stretch| stretch == own))
    }

    fn stretches(&self) -> impl Iterator<Item = [u8; SHORTEST]> {
        self.0
            .iter()
            .flat_map(|secret| secret.as_bytes().windows(SHORTEST))
            .map(outline)
    }
}

/// A stretch with its digits made alike, unless it is all digits, which would make it like any number.
fn outline(stretch: &[u8]) -> [u8; SHORTEST] {
    let is_number = stretch.iter().all(u8::is_ascii_digit);
    std::array::from_fn(|index| {
        if stretch[index].is_ascii_digit() && !is_number {
            b'0'
        } else {
            stretch[index]
        }
    })
}

fn is_secret_pair(pair: &str) -> bool {
    Secrets::is_secret_name(pair.split('=').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_blanked_even_when_cut_changed_or_decoded() {
        let request = http::Request::get("/a?page=1234567&api_key=one%2Btwo")
            .header("authorization", "Bearer sk-abcd3efgh");
        let secrets = Secrets::of(&request.body(()).unwrap().into_parts().0);
        let text = "Bearer sk-abcd7efgh one+two one%2Btwo 1234567 sk-abcd";
        assert_eq!(
            secrets.scrub(text),
            "Bearer [redacted] [redacted] [redacted] 1234567 [redacted]"
        );
        for (text, overlaps) in [
            ("abcd9e", true),
            ("abcd9", false),
            ("Monday", false),
            ("a longer text, with one+two", true),
        ] {
            assert_eq!(secrets.overlap(text), overlaps, "{text}");
        }
        assert_eq!(
            Secrets::public_query("keyword=1&KEY=x&zip_code=2&accessToken=y"),
            "keyword=1&zip_code=2"
        );
    }
}
