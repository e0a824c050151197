//! Whether sending a request twice can do its work twice, and the key that would stop that.

use http::Method;
use http::request::Parts;
use xxhash_rust::xxh3::xxh3_64;

use crate::dialect::Operation;
use crate::json::{Edits, Node};

/// A key is looked for this many objects and lists deep, which reaches the arguments of an MCP call.
const MAX_DEPTH: usize = 4;

/// What is known about the work that a request does.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Risk {
    Harmless,
    /// A POST, a PATCH or an MCP tool, which may as well be a search.
    MayWrite,
    Writes,
}

impl Risk {
    /// `idempotent` is what its route or its MCP tool declares.
    pub(crate) fn of(operation: Operation, method: &Method, idempotent: Option<bool>) -> Self {
        match (operation, idempotent) {
            (Operation::Chat | Operation::Embeddings | Operation::Mcp, _) | (_, Some(true)) => {
                Self::Harmless
            }
            _ if method.is_safe() => Self::Harmless,
            (_, Some(false)) => Self::Writes,
            (_, None) if method.is_idempotent() => Self::Harmless,
            (_, None) => Self::MayWrite,
        }
    }
}

/// A hash of the idempotency key in a request's headers or query.
pub(crate) fn key_in_head(head: &Parts) -> Option<u64> {
    let header = head
        .headers
        .iter()
        .find(|(name, value)| is_key_name(name.as_str()) && !value.is_empty());
    header
        .map(|(_, value)| xxh3_64(value.as_bytes()))
        .or_else(|| Some(split_pairs(head.uri.query()?)?.0))
}

/// A hash of the key in a JSON or form body, or a query, and the text without it.
pub(crate) fn split_key(content: &[u8]) -> Option<(u64, String)> {
    // Most bodies have none, and are spared the parsing.
    let hints = [
        "dempoten",
        "DEMPOTEN",
        "lientToken",
        "lient_token",
        "equestToken",
        "equest_token",
        "edup",
    ];
    hints
        .iter()
        .find_map(|hint| memchr::memmem::find(content, hint.as_bytes()))?;
    let Ok(root) = Node::parse(content) else {
        return split_pairs(str::from_utf8(content).ok()?);
    };
    let ((holder, key), mut edits) = (find_key(root, MAX_DEPTH)?, Edits::new(content));
    edits.retain(holder, |_, value| !value.contains(key));
    Some((xxh3_64(key.raw().as_bytes()), edits.apply()))
}

/// The same for a multipart body, whose boundary is taken out in any case.
pub(crate) fn split_parts(text: &str, boundary: &str) -> (Option<u64>, String) {
    let key_in = |part: &str| {
        let (head, value) = part.split_once("\r\n\r\n")?;
        let name = head.split_once(" name=")?.1.split([';', '\r']).next()?;
        is_key_name(name).then(|| xxh3_64(value.as_bytes()))
    };
    let parts = text.split(boundary);
    (
        parts.clone().find_map(key_in),
        parts.filter(|part| key_in(part).is_none()).collect(),
    )
}

fn find_key(object: Node<'_>, depth: usize) -> Option<(Node<'_>, Node<'_>)> {
    let (members, depth) = (object.object().0, depth.checked_sub(1)?);
    let is_key = |name: Node<'_>, value: Node<'_>| {
        is_key_name(&name.as_text()) && !matches!(value.raw(), "null" | "\"\"" | "true" | "false")
    };
    let own = members
        .iter()
        .find(|member| is_key(member.key, member.value))
        .map(|member| (object, member.value));
    own.or_else(|| {
        object
            .children()
            .into_iter()
            .find_map(|child| find_key(child, depth))
    })
}

fn split_pairs(text: &str) -> Option<(u64, String)> {
    let is_key = |pair: &&str| {
        pair.split_once('=')
            .is_some_and(|(name, value)| is_key_name(name) && !value.is_empty())
    };
    let key = text.split('&').find(is_key)?;
    Some((
        xxh3_64(key.as_bytes()),
        text.split('&')
            .filter(|pair| !is_key(pair))
            .collect::<Vec<_>>()
            .join("&"),
    ))
}

/// `x-request-id` is not one: it is for tracing, and no server promises to act on it once.
fn is_key_name(name: &str) -> bool {
    const OTHERS: [&str; 4] = [
        "clienttoken",
        "clientrequesttoken",
        "paypalrequestid",
        "repeatabilityrequestid",
    ];
    let letters: String = name
        .chars()
        .filter(char::is_ascii_alphabetic)
        .map(|c| c.to_ascii_lowercase())
        .collect();
    let is_dedup_key =
        letters.contains("dedup") && (letters.ends_with("id") || letters.ends_with("key"));
    letters.contains("idempoten") || is_dedup_key || OTHERS.contains(&letters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_and_taken_out() {
        let rest = |text: &str| split_key(text.as_bytes()).map(|(_, rest)| rest);
        assert_eq!(
            rest(r#"{"a":1,"idempotency_key":"x"}"#).unwrap(),
            r#"{"a":1}"#
        );
        assert_eq!(
            rest(r#"{"params":{"arguments":{"ClientToken":"x"}}}"#).unwrap(),
            r#"{"params":{"arguments":{}}}"#
        );
        assert_eq!(
            rest(r#"{"batch":[{"a":1,"idempotency_key":"x"}]}"#).unwrap(),
            r#"{"batch":[{"a":1}]}"#
        );
        assert_eq!(rest("a=1&idempotencyKey=x").unwrap(), "a=1");
        assert_eq!(
            rest(r#"{"note":"idempotency_key","idempotency_key":null}"#),
            None
        );
    }
}
