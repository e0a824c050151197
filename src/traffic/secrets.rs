//! The credentials that a request carries, so that they can be kept out of whatever is recorded.

use http::request::Parts;

/// A header or query parameter with one of these in its name is taken for a credential.
const TELLS: [&str; 10] = ["auth", "key", "token", "secret", "cookie", "sig", "pass", "credential", "session", "code"];
/// Shorter values would blank ordinary words and numbers.
const SHORTEST: usize = 6;
const REDACTED: &str = "[redacted]";

#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn of(head: &Parts) -> Self {
        let mut secrets = Vec::new();
        for (_, value) in head.headers.iter().filter(|(name, _)| Self::is_secret_name(name.as_str())) {
            let value = String::from_utf8_lossy(value.as_bytes());
            let words = value.split([' ', ';', ',', '=', '"']).filter(|word| !word.eq_ignore_ascii_case("bearer"));
            secrets.extend(words.map(str::to_owned));
        }
        for pair in head.uri.query().unwrap_or_default().split('&').filter(|pair| is_secret_pair(pair)) {
            secrets.extend(pair.split_once('=').map(|(_, encoded)| encoded.to_owned()));
            secrets.extend(form_urlencoded::parse(pair.as_bytes()).map(|(_, value)| value.into_owned()));
        }
        secrets.retain(|secret| secret.len() >= SHORTEST);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub(crate) fn is_secret_name(name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        TELLS.iter().any(|tell| name.contains(tell))
    }

    /// The query without its credentials.
    pub(super) fn public_query(query: &str) -> String {
        query.split('&').filter(|pair| !is_secret_pair(pair)).collect::<Vec<_>>().join("&")
    }

    /// Blanks every credential in `text`, and the start of one at its end, where it may have been cut.
    pub(crate) fn scrub(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| {
            let text = text.replace(secret, REDACTED);
            let cut = (SHORTEST..secret.len()).rev().find_map(|length| text.strip_suffix(secret.get(..length)?));
            cut.map_or_else(|| text.clone(), |before| format!("{before}{REDACTED}"))
        })
    }

    /// Whether `text` holds a credential, or is a telling part of one.
    pub(crate) fn overlap(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret) || (text.len() >= SHORTEST && secret.contains(text)))
    }
}

fn is_secret_pair(pair: &str) -> bool {
    Secrets::is_secret_name(pair.split('=').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_blanked_even_when_cut_or_decoded() {
        let request =
            http::Request::get("/a?page=1234567&api_key=one%2Btwo").header("authorization", "Bearer sk-abcdefgh");
        let secrets = Secrets::of(&request.body(()).unwrap().into_parts().0);
        let text = "Bearer sk-abcdefgh one+two one%2Btwo 1234567 sk-abcde";
        assert_eq!(secrets.scrub(text), "Bearer [redacted] [redacted] [redacted] 1234567 [redacted]");
        assert_eq!(Secrets::public_query("page=1&KEY=x"), "page=1");
    }
}
