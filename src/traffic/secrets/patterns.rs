//! Recognises credentials in text that may be cut short, so that nothing here can rely on parsing
//! it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::names::{
    MIN_SECRET_LEN, MIN_TOKEN_LEN, is_secret_field, is_secret_name, is_tag, looks_like_secret,
    looks_like_token, may_hold_id,
};

/// A name that ends in one of these may be a credential's. The functions in `names` decide.
const NAME_ENDS: [&str; 20] = [
    "key",
    "keys",
    "token",
    "secret",
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "auth",
    "authorization",
    "authentication",
    "cookie",
    "credential",
    "credentials",
    "assertion",
    "jwt",
    "sig",
    "signature",
    "code",
    "session",
];
/// Every match of [`INTRODUCED`] has one of these.
const INTRODUCERS: [&str; 3] = ["bearer ", "basic ", "@"];

/// Up to the opening quote of a member's text. JSON inside a JSON string has backslashes before its
/// quotes. The text may be the first of a list, or be wrapped as in `{"value": "…"}`.
static JSON_MEMBER: LazyLock<Regex> =
    LazyLock::new(|| compile(r#""({NAME})(\\*)"\s*:\s*(?:\[\s*|\{\s*\\*"value\\*"\s*:\s*)?\\*""#));
/// A pair of a form, a query or a fragment. Rails and PHP nest names, as in `user[password]`.
static FORM_PAIR: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?:^|[?&#]|&amp;)(?:[\w\[\]%]*(?:\[|%5[Bb]))?({NAME})(?:\]|%5[Dd])?=([^&\s"'\\<>#]+)"#,
    )
});
static XML_ELEMENT: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"<(?:\w+:)?({NAME})>([^<\s"\\]+)</"#));
static MULTIPART_FIELD: LazyLock<Regex> =
    LazyLock::new(|| compile(r#" name="({NAME})"\r\n(?:[^\r\n]+\r\n)*\r\n([^\r\n]+)"#));
/// A scheme of HTTP authentication, the password in a URL, or a URL's user if it has no password.
static INTRODUCED: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"(?:[Bb]earer|Basic) ([\w.~+/=-]+)|://[^/\s:@"]*:([^/\s@"\\]+)@|://(\w+)@"#)
});
/// The lines of a private key in PEM, which may have been cut short, or be inside a JSON string.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\[nr])*((?:[\w+/=\r\n]|\\[nr])+)")
});
/// The prefixes that providers give their keys so that scanners can find them.
static PREFIXED: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\b(?:sk-|[sr]k_(?:live|test)_|xox[abps]-|gh[pousr]_|github_pat_|AIza)[\w-]{20,}")
});
/// A header, a variable, a flag or a keyword argument, as programs print them.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"(?:(--{NAME}) +|({NAME})['"]? *[=:] *)['"]?([^\s'"\\,;&<>()\[\]]+)"#)
});
static URL_PATH: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"https?://[^/\s"'<>\\]+(/[^?\s"'<>\\]+)"#));

/// Where `text` has credentials, going only by signs that are sure enough for a body that will be
/// used again.
pub(crate) fn in_data(text: &[u8]) -> Vec<Range<usize>> {
    if is_plain(text) {
        return Vec::new();
    }
    let mut found: Vec<_> = secret_fields(text).map(|field| field.value).collect();
    for groups in INTRODUCED.captures_iter(text) {
        let password = groups.get(2);
        let token = groups
            .get(1)
            .or(groups.get(3))
            .filter(|token| looks_like_secret(&String::from_utf8_lossy(token.as_bytes())));
        found.extend(password.or(token).map(|secret| secret.range()));
    }
    found.extend(prefixed_keys(text));
    found
}

/// Those of [`in_data`] that may as well be ids, since their fields have names like `key` and
/// `token`. They are in order, and do not overlap.
pub(crate) fn in_ambiguous_fields(text: &[u8]) -> Vec<Range<usize>> {
    let mut found: Vec<_> = secret_fields(text)
        .filter(|field| field.may_be_id)
        .map(|field| field.value)
        .collect();
    found.sort_by_key(|range| range.start);
    found.dedup_by(|later, earlier| later.start < earlier.end);
    found
}

/// Where `text` has keys that start with a provider's prefix.
pub(super) fn prefixed_keys(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    PREFIXED.find_iter(text).map(|key| key.range())
}

/// Where `text` has further credentials, going by signs that would too often spoil a prompt or a
/// program.
pub(super) fn in_prose(text: &[u8]) -> Vec<Range<usize>> {
    if is_plain(text) {
        return Vec::new();
    }
    let keys = PRIVATE_KEY.captures_iter(text).filter_map(|key| key.get(1));
    let mut found: Vec<_> = keys.map(|lines| lines.range()).collect();
    for assignment in ASSIGNMENT.captures_iter(text) {
        let (Some(name), Some(value)) =
            (assignment.get(1).or(assignment.get(2)), assignment.get(3))
        else {
            continue;
        };
        let value_text = String::from_utf8_lossy(value.as_bytes());
        if looks_like_secret(&value_text)
            && is_secret_field(&String::from_utf8_lossy(name.as_bytes()), &value_text)
        {
            found.push(value.range());
        }
    }
    for path in URL_PATH.captures_iter(text).filter_map(|url| url.get(1)) {
        let tokens = in_path(str::from_utf8(path.as_bytes()).unwrap_or_default());
        found.extend(tokens.map(|token| path.start() + token.start..path.start() + token.end));
    }
    found
}

/// Where a URL's path has random tokens, as those of webhooks and bots do.
pub(crate) fn in_path(path: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let words = path.as_bytes().split(move |byte| !is_in_word(byte));
    words
        .filter(|word| word.len() >= MIN_TOKEN_LEN)
        .filter_map(|word| str::from_utf8(word).ok())
        .filter(|word| looks_like_token(word) || PREFIXED.is_match(word.as_bytes()))
        .map(move |word| {
            let start = word.as_ptr().addr() - path.as_ptr().addr();
            start..start + word.len()
        })
}

struct SecretField {
    value: Range<usize>,
    /// See [`may_hold_id`].
    may_be_id: bool,
}

impl SecretField {
    fn new(name: &str, value: Range<usize>) -> Self {
        Self {
            value,
            may_be_id: may_hold_id(name),
        }
    }
}

fn secret_fields(text: &[u8]) -> impl Iterator<Item = SecretField> {
    let mut found = in_json_members(text);
    // The names in a form are those of a query, where more of them are credentials.
    for (pattern, is_form) in [
        (&FORM_PAIR, true),
        (&MULTIPART_FIELD, true),
        (&XML_ELEMENT, false),
    ] {
        for pair in pattern.captures_iter(text) {
            let Some(value) = pair.get(2) else { continue };
            let name = String::from_utf8_lossy(&pair[1]);
            if is_secret_field(&name, &String::from_utf8_lossy(value.as_bytes()))
                || (is_form && is_secret_name(&name) && value.len() >= MIN_SECRET_LEN)
            {
                found.push(SecretField::new(&name, value.range()));
            }
        }
    }
    found
        .into_iter()
        .filter(|field| !(field.may_be_id && is_tag(&text[field.value.clone()])))
}

fn in_json_members(text: &[u8]) -> Vec<SecretField> {
    let mut found = Vec::new();
    let mut position = 0;
    while let Some(member) = JSON_MEMBER.captures_at(text, position) {
        let start = member.get_match().end();
        position = start + string_length(&text[start..], member[2].len());
        let name = String::from_utf8_lossy(&member[1]);
        if is_secret_field(&name, &String::from_utf8_lossy(&text[start..position])) {
            found.push(SecretField::new(&name, start..position));
        }
    }
    found
}

/// The length of the JSON string's text that `rest` starts with. Its own quotes have `depth`
/// backslashes before them.
fn string_length(rest: &[u8], depth: usize) -> usize {
    // Each level of nesting doubles the backslashes that stand for one.
    let period = 2 * (depth + 1);
    for end in memchr::memchr2_iter(b'"', b'\n', rest) {
        let backslashes = rest[..end]
            .iter()
            .rev()
            .take_while(|byte| **byte == b'\\')
            .count();
        match backslashes % period {
            _ if rest[end] == b'\n' => return end,
            remainder if remainder == period - 1 => {}
            remainder => return end - remainder,
        }
    }
    rest.len()
}

/// Whether a short text has nothing that any pattern needs. The arguments and the banner of most
/// servers are such texts, so those servers start without compiling a pattern.
fn is_plain(text: &[u8]) -> bool {
    const SHORT: usize = 1024;
    if text.len() > SHORT {
        return false;
    }
    let text = String::from_utf8_lossy(text);
    let lowercase = text.to_ascii_lowercase();
    let has_sign = NAME_ENDS
        .iter()
        .chain(&INTRODUCERS)
        .any(|sign| lowercase.contains(sign));
    !has_sign && in_path(&text).next().is_none()
}

/// `{NAME}` in the pattern stands for a name that may be a credential's.
fn compile(pattern: &str) -> Regex {
    let name = format!(r"[\w.-]*(?i:{})", NAME_ENDS.join("|"));
    RegexBuilder::new(&pattern.replace("{NAME}", &name))
        .unicode(false)
        .build()
        .expect("the patterns are constants, which the tests compile")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn a_short_text_has_the_credentials_that_it_has_when_long(
            parts in prop::collection::vec(prop::sample::select(vec![
                "PassWord", "api_KEY", "name", "=", ":", " ", "\"", "--", "/", "@", "Bearer ", "Basic ",
                "http://h/", "://u:", "sk-", "x7Kp2QmZr9TbWc4NvLh8JdYs", "aaaaaaaaaaaaaaaaaaaa",
            ]), 0..7),
        ) {
            let short = parts.concat();
            let long = short.clone() + &"\n".repeat(2000);
            prop_assert_eq!(in_data(short.as_bytes()), in_data(long.as_bytes()));
            prop_assert_eq!(in_prose(short.as_bytes()), in_prose(long.as_bytes()));
        }
    }
}
