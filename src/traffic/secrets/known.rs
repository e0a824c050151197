//! The secrets that this process has been given. Like the log, they are the process's and not one
//! server's.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use arc_swap::ArcSwap;
use serde_json::Value;

use super::names::{
    MIN_SECRET_LEN, REDACTED, is_secret_name, is_secret_variable, looks_like_secret,
    looks_like_token,
};
use super::patterns;

/// Past this many, the oldest that came after the start is forgotten.
const MAX_KNOWN: usize = 1024;

/// Those of the environment and the command line.
static AT_START: LazyLock<Vec<String>> = LazyLock::new(|| {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let variables =
        std::env::vars_os().flat_map(|(name, value)| in_variable(&text(name), &text(value)));
    let arguments: Vec<_> = std::env::args_os().map(text).collect();
    variables
        .chain(in_arguments(&arguments))
        .flat_map(|secret| spellings(&secret))
        .collect()
});
/// Those of configs and of the admin API.
static ADDED: LazyLock<ArcSwap<Vec<String>>> = LazyLock::new(ArcSwap::default);

/// From now on, every copy of `secret` is blanked.
pub(crate) fn remember_secret(secret: &str) {
    for spelling in spellings(secret) {
        if ADDED.load().contains(&spelling) {
            continue;
        }
        ADDED.rcu(|known| {
            let mut known = known[known.len().saturating_sub(MAX_KNOWN - 1)..].to_vec();
            known.push(spelling.clone());
            known
        });
    }
}

/// Remembers the credentials in a URL that the user has configured.
pub(crate) fn remember_secrets_in_url(url: &str) {
    for secret in in_url(url) {
        remember_secret(secret);
    }
}

pub(super) fn for_each_known(mut visit: impl FnMut(&str)) {
    for secret in AT_START.iter().chain(ADDED.load().iter()) {
        visit(secret);
    }
}

/// A secret as it is, and as JSON and URLs escape it. Nothing for one so short that it may be an
/// ordinary word.
pub(super) fn spellings(secret: &str) -> Vec<String> {
    let secret = secret.trim();
    if (secret.len() < MIN_SECRET_LEN && !looks_like_secret(secret)) || secret.contains(REDACTED) {
        return Vec::new();
    }
    let quoted = Value::from(secret).to_string();
    let mut all = vec![
        secret.to_owned(),
        quoted[1..quoted.len() - 1].to_owned(),
        form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
    ];
    all.extend(
        percent_encoding::percent_decode_str(secret)
            .decode_utf8()
            .map(Cow::into_owned),
    );
    all.sort();
    all.dedup();
    all
}

fn in_variable(name: &str, value: &str) -> Vec<String> {
    let mut secrets: Vec<_> = in_url(value).into_iter().map(str::to_owned).collect();
    // A file's path, as in `SSH_AUTH_SOCK`, only says where a credential is. A key in base64 may
    // start with `/` too.
    let is_path = value.starts_with('/') && Path::new(value).exists();
    if is_secret_variable(name, value) && !is_path {
        secrets.push(value.to_owned());
        secrets.extend(value.strip_prefix("Bearer ").map(str::to_owned));
    }
    secrets
}

fn in_arguments(words: &[String]) -> Vec<String> {
    let mut secrets = Vec::new();
    let mut previous = "";
    for word in words {
        let is_flag_value = previous.starts_with('-')
            && !previous.contains('=')
            && is_secret_name(previous)
            && !word.starts_with('-');
        if (is_flag_value && !Path::new(word).exists()) || looks_like_token(word) {
            secrets.push(word.clone());
        }
        // curl takes `-u user:password`.
        if matches!(previous, "-u" | "--user") {
            secrets.extend(
                word.split_once(':')
                    .map(|(_, password)| password.to_owned()),
            );
        }
        if let Some((name, value)) = word
            .split_once('=')
            .filter(|(name, _)| !name.contains([' ', ':', '/']))
        {
            secrets.extend(in_variable(name, value));
        }
        secrets.extend(in_url(word).into_iter().map(str::to_owned));
        let recognised = [
            patterns::in_data(word.as_bytes()),
            patterns::in_prose(word.as_bytes()),
        ]
        .concat();
        secrets.extend(
            recognised
                .into_iter()
                .filter_map(|range| word.get(range))
                .map(str::to_owned),
        );
        previous = word;
    }
    secrets
}

/// A configured URL has no ids of single records in its path, so any long word that has a digit is
/// suspect there.
fn in_url(text: &str) -> Vec<&str> {
    let Some((_, rest)) = text.split_once("://").filter(|(scheme, _)| {
        scheme
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'+')
    }) else {
        return Vec::new();
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let mut secrets = Vec::new();
    if let Some((user, _)) = authority.rsplit_once('@') {
        secrets.push(user.split_once(':').map_or(user, |(_, password)| password));
    }
    if text.starts_with("http") {
        let is_long_run =
            |run: &str| run.len() >= 12 && run.bytes().any(|byte| byte.is_ascii_digit());
        let is_suspect = |word: &&str| {
            looks_like_token(word)
                || (word.len() >= 16 && word.split(['-', '_', '.']).any(is_long_run))
        };
        secrets.extend(path.split(['/', ':']).filter(is_suspect));
    }
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    secrets.extend(
        pairs
            .filter(|(name, _)| is_secret_name(name))
            .map(|(_, value)| value),
    );
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_secret_by_its_name_or_by_its_url() {
        assert_eq!(in_variable("NEXTAUTH_SECRET", "/k9+x"), ["/k9+x"]);
        assert_eq!(
            in_variable(
                "DATABASE_URL",
                "postgres://app:s3cr3t@db/orders?sslmode=require"
            ),
            ["s3cr3t"]
        );
        assert_eq!(
            in_variable("HOOK", "https://h.example/T01/x7Kp2QmZr9TbWc4N?sig=abc&v=2"),
            ["x7Kp2QmZr9TbWc4N", "abc"]
        );
        assert!(in_variable("KEY_VAULT_REGION", "germanywestcentral").is_empty());
        assert!(in_variable("AUTH_URL", "https://login.example.com").is_empty());
        assert!(in_variable("SSH_AUTH_SOCK", env!("CARGO_MANIFEST_DIR")).is_empty());
        assert!(
            in_variable(
                "MODEL_URL",
                "https://h.example/models/Meta-Llama-3-70B-Instruct"
            )
            .is_empty()
        );
    }

    #[test]
    fn a_command_line_gives_its_secrets_away_in_many_forms() {
        for command in [
            &["--api-key", "s3cr3t-value"][..],
            &["--token=s3cr3t-value"],
            &["env", "MY_TOKEN=s3cr3t-value"],
            &["-u", "me:s3cr3t-value"],
            &["-H", "X-Api-Key: s3cr3t-value"],
            &["Bearer s3cr3t-value"],
            &["sh", "-c", "agent --password s3cr3t-value | tee"],
        ] {
            let words: Vec<_> = command.iter().map(|word| word.to_string()).collect();
            assert!(
                in_arguments(&words).contains(&"s3cr3t-value".to_owned()),
                "{command:?}"
            );
        }
    }
}
