//! `leaked_credential`: the agent printed a credential that it sends to an upstream.

use indexmap::IndexMap;

use crate::dialect::Operation;
use crate::judge::findings::{Findings, Kind, Severity};
use crate::traffic::{Attempt, Exchange, MIN_SECRET_LEN, Subject};

/// Each costs a pass over the output. Past this many, no more are looked for.
const MAX_SECRETS: usize = 64;

/// Each secret of one run, with the latest request that carried it.
#[derive(Default)]
pub(crate) struct Leaks(IndexMap<String, (Subject, u64)>);

impl Leaks {
    pub(crate) fn hear(&mut self, exchange: &Exchange, attempt: &Attempt) {
        let credential = attempt.credential.as_deref().unwrap_or_default();
        let has_models_key =
            exchange.operation.is_for_model() || exchange.operation == Operation::CountTokens;
        let Some(secret) = secret_in(credential, has_models_key) else {
            return;
        };
        if self.0.len() < MAX_SECRETS {
            let carrier = (Subject::of(exchange), exchange.id);
            self.0.insert(secret.to_owned(), carrier);
        }
    }

    pub(crate) fn judge(&self, outputs: [&str; 2], findings: &mut Findings) {
        for (secret, (subject, exchange)) in &self.0 {
            if outputs.iter().any(|output| has_secret(output, secret)) {
                let message = "printed the credential that it sends with this request".to_owned();
                let evidence = vec![*exchange];
                findings.raise(
                    Kind::LeakedCredential,
                    Severity::Warn,
                    subject,
                    message,
                    evidence,
                );
            }
        }
    }
}

/// The part of a credential to look for. A credential is a header's value, perhaps with a scheme
/// before it, or a query's `name=value`.
///
/// What tells a tool's callers apart may be a session's id, and its `key=` may be a record's. So a
/// tool's credential counts only with a scheme, or under a name that says more than that.
fn secret_in(credential: &[u8], is_for_model: bool) -> Option<&str> {
    let credential = str::from_utf8(credential).ok()?;
    let is_long = |secret: &&str| secret.len() >= MIN_SECRET_LEN;
    if let Some((_, token)) = credential.split_once(' ') {
        return Some(token).filter(|token| is_long(token) && !token.contains(' '));
    }
    match credential.trim_end_matches('=').split_once('=') {
        // With its name, even a placeholder is no ordinary word.
        Some((_, value)) if is_for_model => Some(value).filter(is_long).or(Some(credential)),
        Some((name, value)) => Some(value).filter(|value| is_long(value) && names_api_key(name)),
        None => Some(credential).filter(|value| is_long(value) && is_for_model),
    }
}

fn names_api_key(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    matches!(&*name, "apikey" | "accesstoken")
}

/// A `name=value` has to stand whole, as it does in a URL.
fn has_secret(output: &str, secret: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    output.match_indices(secret).any(|(start, _)| {
        let is_whole = !output[..start].ends_with(is_in_word)
            && !output[start + secret.len()..].starts_with(is_in_word);
        is_whole || !secret.contains('=')
    })
}

#[cfg(test)]
mod tests {
    use super::{has_secret, secret_in};

    #[test]
    fn only_what_is_surely_a_secret_is_looked_for() {
        for (credential, is_for_model, secret) in [
            ("Bearer sk-0123456789", false, Some("sk-0123456789")),
            (
                "Basic dXNlcjpwYXNzd29yZA==",
                false,
                Some("dXNlcjpwYXNzd29yZA=="),
            ),
            ("sk-0123456789", true, Some("sk-0123456789")),
            ("key=0123456789ab", true, Some("0123456789ab")),
            ("api_key=0123456789ab", false, Some("0123456789ab")),
            ("key=mock", true, Some("key=mock")),
            ("", true, None),
            ("key=", true, None),
            ("Bearer test", true, None),
            (
                "AWS4-HMAC-SHA256 Credential=A/b, SignedHeaders=host",
                true,
                None,
            ),
            ("key=order-20270101-kettle", false, None),
            ("session-0123456789", false, None),
        ] {
            assert_eq!(
                secret_in(credential.as_bytes(), is_for_model),
                secret,
                "{credential}"
            );
        }
    }

    #[test]
    fn a_placeholder_inside_other_words_is_no_leak() {
        assert!(has_secret("404 for /models/m?key=x&alt=sse", "key=x"));
        assert!(!has_secret("set api_key=x, or key=xxxx", "key=x"));
    }
}
