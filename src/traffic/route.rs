//! Routes: the names that requests are counted under.

use std::cell::RefCell;
use std::sync::Arc;

use http::Method;

use super::destination::Destination;
use super::names::shared_name;

/// Paths are cut to this in route names, which become metric labels.
const MAX_ROUTE_LEN: usize = 200;

#[derive(Clone, Default)]
pub(crate) struct Route {
    /// A declared route's name, or else [`folded_route`].
    pub(crate) name: Arc<str>,
    /// The declared route's position in its proxy's list.
    pub(crate) index: Option<usize>,
    /// No toxic touches it.
    pub(crate) exempt: bool,
    /// Whether the route declares that its requests are safe to repeat.
    pub(crate) idempotent: Option<bool>,
}

/// The route of a request that names its destination: `POST pay.example.com/orders/{id}`, or for an
/// MCP server on standard input, `stdio NAME`.
pub(super) fn route_to(destination: &Destination, method: &Method, path: &Arc<str>) -> Arc<str> {
    let host = &destination.host;
    let route = if destination.is_stdio() {
        format!("stdio {host}")
    } else {
        folded_route(method, path).replacen(' ', &format!(" {host}"), 1)
    };
    shared_name(&route, MAX_ROUTE_LEN)
}

/// The method and the path with its ids folded: `POST /orders/{id}/refund`.
pub(crate) fn folded_route(method: &Method, path: &Arc<str>) -> Arc<str> {
    /// A method and a path, with their route.
    type Folded = (Method, Arc<str>, Arc<str>);
    thread_local! {
        /// Most requests go where the one before them went.
        static LATEST: RefCell<Option<Folded>> = const { RefCell::new(None) };
    }
    let recall = |latest: &RefCell<Option<Folded>>| {
        let mut latest = latest.borrow_mut();
        latest
            .take_if(|(known_method, known_path, _)| known_method != method || known_path != path);
        let (.., route) =
            latest.get_or_insert_with(|| (method.clone(), path.clone(), fold(method, path)));
        route.clone()
    };
    // An exchange may end as its thread does.
    LATEST
        .try_with(recall)
        .unwrap_or_else(|_| fold(method, path))
}

fn fold(method: &Method, path: &str) -> Arc<str> {
    let mut route = String::with_capacity(method.as_str().len() + 1 + path.len());
    route.push_str(method.as_str());
    let mut start = 0;
    let segment_ends = path
        .bytes()
        .enumerate()
        .filter_map(|(at, byte)| (byte == b'/').then_some(at))
        .chain([path.len()]);
    for end in segment_ends {
        let segment = &path[start..end];
        route.push(if start == 0 { ' ' } else { '/' });
        route.push_str(if is_id(segment) { "{id}" } else { segment });
        start = end + 1;
    }
    shared_name(&route, MAX_ROUTE_LEN)
}

/// Numbers, UUIDs, addresses, `[redacted]` and tokens such as `ch_3Nk9x` are ids.
/// `v1`, `oauth2` and `gpt-4o-mini` are words.
fn is_id(segment: &str) -> bool {
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    if digits == 0 {
        return segment.bytes().any(|byte| matches!(byte, b'@' | b'['));
    }
    let is_number = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_version = segment
        .strip_prefix('v')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        && digits < 4;
    let looks_random = |word: &str| {
        let inner_digit = word
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .contains(|c: char| c.is_ascii_digit());
        word.len() >= 5 && inner_digit || word.bytes().filter(u8::is_ascii_digit).count() >= 3
    };
    let words = || segment.split(['-', '_', '.', ':']);
    !is_version
        && (segment.contains(['@', '['])
            || segment.contains("%40")
            || words().next_back().is_some_and(is_number)
            || words().any(looks_random))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_fold_and_words_stay() {
        for id in [
            "7",
            "ord_12",
            "A-100",
            "SKU123",
            "ch_3Nk9x",
            "550e8400-e29b-41d4-a716-446655440000",
            "a@example.com",
            "a%40b",
            "a1@b",
        ] {
            assert_eq!(
                &*folded_route(&Method::POST, &format!("/orders/{id}/refund").into()),
                "POST /orders/{id}/refund",
                "{id}"
            );
        }
        for path in [
            "/",
            "/v1/chat/completions",
            "/v1beta1/oauth2/s3",
            "/v2.1/models/gpt-4o-mini",
            "/i18n/",
        ] {
            assert_eq!(
                *folded_route(&Method::GET, &path.into()),
                format!("GET {path}")
            );
        }
    }
}
