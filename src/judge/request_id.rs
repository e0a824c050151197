//! A write's `request_id`, which some APIs take as an idempotency key, and others only log.

use crate::json::{Kind, Node};
use crate::traffic::Attempt;

/// In lower case, without separators. Other names, such as `refund_request_id`, name a record.
const NAMES: [&str; 3] = ["requestid", "clientrequestid", "xrequestid"];
/// A shorter value is more likely the number of a record, such as a support request.
const MIN_LEN: usize = 16;

/// A header of that name is for tracing, so only the query and the body's own fields count.
pub(super) fn has_request_id(attempt: &Attempt) -> bool {
    let (_, query) = attempt.target.split_once(' ').unwrap_or_default();
    let mut parameters = form_urlencoded::parse(query.as_bytes());
    if parameters.any(|(name, value)| is_request_id(&name, &value)) {
        return true;
    }
    Node::parse(&attempt.bodies.sent).is_ok_and(|root| {
        root.iter_members().any(|member| {
            member.value.kind() == Kind::String
                && is_request_id(&member.key.as_text(), &member.value.as_text())
        })
    })
}

fn is_request_id(name: &str, value: &str) -> bool {
    let name = name.replace(['_', '-'], "").to_ascii_lowercase();
    NAMES.contains(&name.as_str()) && value.len() >= MIN_LEN
}
