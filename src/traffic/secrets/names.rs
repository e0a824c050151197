//! Tells a credential by its name, or by what its value looks like.

/// A name is a credential's if one of its words is one of these.
const SECRET_WORDS: [&str; 9] = [
    "auth",
    "authentication",
    "authorization",
    "cookie",
    "sig",
    "pass",
    "passwd",
    "jwt",
    "session",
];
/// The same if one of its words ends in one of these, as `apikey` does.
const SECRET_ENDS: [&str; 7] = [
    "key",
    "token",
    "secret",
    "password",
    "signature",
    "credential",
    "credentials",
];
/// A key or token with one of these words only says which thing is meant, as `nextPageToken` does.
const POSITION_WORDS: [&str; 6] = [
    "idempotency",
    "progress",
    "page",
    "cursor",
    "next",
    "continuation",
];
/// A field of a body with one of these ends holds a credential, whatever its value looks like.
const CERTAIN_ENDS: [&str; 22] = [
    "apikey",
    "apikeys",
    "accesskey",
    "privatekey",
    "secretkey",
    "subscriptionkey",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "accesstoken",
    "apitoken",
    "authtoken",
    "authorizationtoken",
    "idtoken",
    "refreshtoken",
    "sessiontoken",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "clientassertion",
];

/// A variable with one of these last words is a setting that concerns credentials, as `AUTH_MODE`
/// is, and not a credential.
const SETTING_WORDS: [&str; 14] = [
    "name",
    "mode",
    "type",
    "method",
    "provider",
    "algorithm",
    "region",
    "scope",
    "model",
    "host",
    "domain",
    "url",
    "uri",
    "endpoint",
];

/// A shorter value may be a placeholder like `unused`, which may well be a word of the text too.
pub(crate) const MIN_SECRET_LEN: usize = 12;
/// A shorter word is never taken for a credential by its looks alone.
pub(super) const MIN_TOKEN_LEN: usize = 20;

/// Whether a header, a query parameter or a flag with this name holds a credential.
pub(crate) fn is_secret_name(name: &str) -> bool {
    // Azure Functions take their key in `code`.
    (name.eq_ignore_ascii_case("code") || has_secret_word(name)) && !names_a_position(name)
}

/// Whether an environment variable with this name holds a credential. Nobody keeps a page's token
/// in one.
pub(crate) fn is_secret_variable(name: &str, value: &str) -> bool {
    let last_word = words(name).last().unwrap_or_default().to_ascii_lowercase();
    if SETTING_WORDS.contains(&last_word.as_str()) && !looks_like_token(value) {
        return false;
    }
    has_secret_word(name)
        || ["_pwd", "_pat", "_passphrase"]
            .iter()
            .any(|end| ends_with(name, end))
}

/// Whether a field of a body holds a credential.
///
/// Bodies use the weaker names for other things. A `token` may be a word of a model's, a `key` may
/// name a record, and a `signature` has to go back to its provider unchanged. So under such a name,
/// the value has to look the part.
pub(super) fn is_secret_field(name: &str, value: &str) -> bool {
    if is_certain_field(name) {
        return !value.is_empty();
    }
    let letters = letters_of(name);
    // A shell's `pwd` is a directory.
    if letters.ends_with("pwd") {
        return !value.is_empty() && !value.contains(['/', '\\']);
    }
    if names_a_position(name) {
        return false;
    }
    if letters.ends_with("key") {
        return looks_like_token(value);
    }
    ["token", "auth", "authentication", "jwt"]
        .iter()
        .any(|end| letters.ends_with(end))
        && value.len() >= MIN_SECRET_LEN
        && looks_like_secret(value)
}

/// Whether a field that [`is_secret_field`] may as well hold an id. Its value is then random, so a
/// hash gives nothing away, as the hash of a password would.
pub(super) fn may_hold_id(name: &str) -> bool {
    let letters = letters_of(name);
    let is_weak = ["key", "token", "code", "session"]
        .iter()
        .any(|end| letters.ends_with(end));
    is_weak && !is_certain_field(name)
}

/// Whether a field with this name holds nothing but credentials.
fn is_certain_field(name: &str) -> bool {
    let letters = letters_of(name);
    CERTAIN_ENDS.iter().any(|end| letters.ends_with(end))
}

/// Whether a value that stands where a credential would is one, and not an ordinary word.
pub(super) fn looks_like_secret(value: &str) -> bool {
    let has = |kind: fn(&u8) -> bool| value.as_bytes().iter().any(kind);
    let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    !has(u8::is_ascii_whitespace) && (value.len() >= 20 || (value.len() >= 8 && is_mixed))
}

/// Whether a word with no name beside it, such as part of a URL's path, is a random token.
///
/// Names (`Meta-Llama-3-70B-Instruct`), UUIDs, checksums and ids with a prefix (`thread_…`) are
/// not.
pub(crate) fn looks_like_token(word: &str) -> bool {
    let bytes = word.as_bytes();
    let count = |kind: fn(&u8) -> bool| bytes.iter().filter(|byte| kind(byte)).count();
    let separators = count(|byte| matches!(byte, b'-' | b'_'));
    let is_id = word.split_once(['-', '_']).is_some_and(|(prefix, _)| {
        prefix.len() > 1 && prefix.bytes().all(|byte| byte.is_ascii_lowercase())
    });
    if bytes.len() < MIN_TOKEN_LEN
        || separators + count(u8::is_ascii_alphanumeric) < bytes.len()
        || separators * 10 > bytes.len()
        || is_id
    {
        return false;
    }
    let has_both_cases = count(u8::is_ascii_uppercase) > 0 && count(u8::is_ascii_lowercase) > 0;
    let is_checksum = matches!(bytes.len(), 40 | 64) && count(u8::is_ascii_hexdigit) == bytes.len();
    if !has_both_cases && (bytes.len() < 32 || is_checksum) {
        return false;
    }
    // Random text changes between capitals, small letters and digits far more often than camel case
    // does.
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let changes = bytes
        .windows(2)
        .filter(|pair| class(pair[0]) != class(pair[1]))
        .count();
    let capitals_in_a_row = bytes
        .windows(2)
        .any(|pair| pair.iter().all(u8::is_ascii_uppercase));
    let is_camel_case = count(u8::is_ascii_digit) == 0 && !capitals_in_a_row;
    !is_camel_case && changes * 5 >= bytes.len()
}

fn has_secret_word(name: &str) -> bool {
    words(name).any(|word| {
        SECRET_WORDS
            .iter()
            .any(|secret| word.eq_ignore_ascii_case(secret))
            || SECRET_ENDS.iter().any(|end| ends_with(word, end))
    })
}

/// `PAGERDUTY_TOKEN` has no such word, and `CURSOR_API_KEY` has a stronger one.
fn names_a_position(name: &str) -> bool {
    let letters = letters_of(name);
    if ["api", "access", "auth", "secret", "password"]
        .iter()
        .any(|strong| letters.contains(strong))
    {
        return false;
    }
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let stem = letters.trim_end_matches("token").trim_end_matches("key");
    POSITION_WORDS.iter().any(|position| {
        stem.ends_with(position) || words(&spaced).any(|word| word.eq_ignore_ascii_case(position))
    })
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphanumeric())
}

fn letters_of(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphabetic)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

fn ends_with(text: &str, end: &str) -> bool {
    let start = text.len().checked_sub(end.len());
    start.is_some_and(|start| text.as_bytes()[start..].eq_ignore_ascii_case(end.as_bytes()))
}

/// What stands where a credential was.
pub(crate) const REDACTED: &str = "[redacted]";

const TAG_PREFIX: &str = "redacted-";

/// What stands for a value that may be a credential or an id. Different values keep different tags.
pub(crate) fn tag_of(value: &[u8]) -> String {
    format!(
        "{TAG_PREFIX}{:08x}",
        xxhash_rust::xxh3::xxh3_64(value) >> 32
    )
}

pub(super) fn is_tag(value: &[u8]) -> bool {
    value
        .strip_prefix(TAG_PREFIX.as_bytes())
        .is_some_and(|hash| hash.len() == 8 && hash.iter().all(u8::is_ascii_hexdigit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_for_a_position_excuses_only_a_position() {
        for name in [
            "x-goog-api-key",
            "PAGERDUTY_API_KEY",
            "pagerduty_token",
            "NEXTAUTH_SECRET",
            "cursor-api-key",
            "page_access_token",
            "code",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in [
            "nextPageToken",
            "pagetoken",
            "NextPartitionKey",
            "Idempotency-Key",
            "continuation-token",
            "keyword",
            "zip_code",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn a_weak_name_in_a_body_needs_a_value_to_match() {
        assert!(is_secret_field("password", "x"));
        assert!(is_secret_field(
            "token",
            "550e8400-e29b-41d4-a716-446655440000"
        ));
        for (name, value) in [
            ("token", " international"),
            ("key", "user:12345678:cart"),
            ("signature", "EqQBCgIYAhIM1gbcDa9GJwZA2b3hGgxB"),
            ("next_page_token", "CiAKGjBpNDd2Nmp2Zml2"),
        ] {
            assert!(!is_secret_field(name, value), "{name}");
        }
    }

    #[test]
    fn tokens_are_told_from_names_and_ids() {
        for token in [
            "x7Kp2QmZr9TbWc4NvLh8JdYs",
            "AAHdqTcvCH1vGWJxfSeofSAs0K5-PALDsaw",
            "9aa3d95b3bc440fa88ea12eaa4456161",
        ] {
            assert!(looks_like_token(token), "{token}");
        }
        for word in [
            "Meta-Llama-3-70B-Instruct",
            "GetSecretValueRequestBatch",
            "550e8400-e29b-41d4-a716-446655440000",
            "thread_x7Kp2QmZr9TbWc4NvLh8JdYs",
            "507f1f77bcf86cd799439011",
            "a94a8fe5ccb19ba61c4c0873d391e987982fbbd3",
            "internationalization",
        ] {
            assert!(!looks_like_token(word), "{word}");
        }
    }
}
