//! What each route needs of its caller, and which query parameters it takes.

use axum::extract::{MatchedPath, Request};
use axum::middleware::Next;
use http::Method;

use super::caller::Caller;
use super::reply::{Answer, Refused};
use crate::config::Role::{self, Admin, Operate, Read};
use crate::settings::unknown_name;

/// The least that a route needs. Its handler asks for more where that depends on the request.
pub(super) struct Rule {
    route: &'static str,
    role: Role,
    /// `None` for Toxiproxy's routes and for probes, which let any parameter pass.
    pub(super) query: Option<&'static [&'static str]>,
}

const fn own(route: &'static str, role: Role, query: &'static [&'static str]) -> Rule {
    Rule {
        route,
        role,
        query: Some(query),
    }
}

const fn lenient(route: &'static str, role: Role) -> Rule {
    Rule {
        route,
        role,
        query: None,
    }
}

const EXCHANGES: &[&str] = &[
    "proxy", "agent", "route", "outcome", "cause", "toxic", "failed", "injected", "text", "id",
    "call", "trace_id", "since", "until", "before", "limit", "bodies",
];
const FINDINGS: &[&str] = &[
    "proxy", "agent", "route", "severity", "kind", "before", "limit",
];

const RULES: &[Rule] = &[
    lenient("GET /proxies", Read),
    lenient("POST /proxies", Admin),
    lenient("POST /populate", Admin),
    lenient("GET /proxies/{proxy}", Read),
    lenient("POST /proxies/{proxy}", Admin),
    lenient("PATCH /proxies/{proxy}", Admin),
    lenient("DELETE /proxies/{proxy}", Admin),
    lenient("GET /proxies/{proxy}/toxics", Read),
    lenient("POST /proxies/{proxy}/toxics", Operate),
    lenient("GET /proxies/{proxy}/toxics/{toxic}", Read),
    lenient("POST /proxies/{proxy}/toxics/{toxic}", Operate),
    lenient("PATCH /proxies/{proxy}/toxics/{toxic}", Operate),
    lenient("DELETE /proxies/{proxy}/toxics/{toxic}", Operate),
    own("POST /proxies/{proxy}/toxics/{toxic}/restore", Operate, &[]),
    own("GET /server", Read, &[]),
    own("GET /owners", Read, &[]),
    own("GET /exports", Read, &[]),
    own("POST /reset", Operate, &["proxy", "to"]),
    own("GET /chaos", Read, &[]),
    own("PATCH /chaos", Operate, &[]),
    own("GET /slos", Read, &[]),
    own("POST /slos", Admin, &[]),
    own("GET /slos/{slo}", Read, &[]),
    own("DELETE /slos/{slo}", Admin, &[]),
    own("POST /slos/{slo}/reset", Admin, &[]),
    own("POST /slos/{slo}/events", Operate, &[]),
    own("GET /findings", Read, FINDINGS),
    own("DELETE /findings", Operate, &["proxy"]),
    own("GET /scenarios", Read, &[]),
    own("POST /scenarios", Operate, &[]),
    own("GET /scenarios/{scenario}", Read, &[]),
    own("DELETE /scenarios/{scenario}", Operate, &[]),
    own("POST /scenarios/{scenario}/start", Operate, &["proxy"]),
    own("POST /scenarios/{scenario}/stop", Operate, &[]),
    own("GET /journal", Read, EXCHANGES),
    own("DELETE /journal", Operate, &["proxy"]),
    own("GET /events", Read, EXCHANGES),
    own("GET /audit", Read, &["since", "before", "limit"]),
    own("GET /history", Read, &["since"]),
    own("GET /requests", Read, &["proxy", "limit"]),
    own("GET /metrics/chaos", Read, &[]),
    own("POST /attachments", Operate, &[]),
    own("POST /attachments/{attachment}", Operate, &[]),
    own("DELETE /attachments/{attachment}", Operate, &[]),
    own("GET /openapi.json", Read, &[]),
    lenient("GET /metrics", Read),
    lenient("GET /version", Read),
    lenient("GET /healthz", Read),
];

/// `route` is a method and a path's template.
pub(super) fn rule_for(route: &str) -> Option<&'static Rule> {
    RULES.iter().find(|rule| rule.route == route)
}

/// A route that has no rule is for `admin` alone, so one that is forgotten here is not left open.
pub(super) async fn authorize(
    path: MatchedPath,
    caller: Caller,
    request: Request,
    next: Next,
) -> Answer {
    // Toxiproxy answers any method there.
    let is_read = request.method() == Method::HEAD || path.as_str() == "/metrics";
    let method = if is_read {
        "GET"
    } else {
        request.method().as_str()
    };
    let rule = rule_for(&format!("{method} {}", path.as_str()));
    caller.require(rule.map_or(Admin, |rule| rule.role))?;
    if let Some(known) = rule.and_then(|rule| rule.query) {
        check_query(request.uri().query().unwrap_or_default(), known)?;
    }
    Ok(next.run(request).await)
}

/// To ignore a parameter that narrows an action would widen that action.
fn check_query(query: &str, known: &[&str]) -> Result<(), Refused> {
    let mut seen = Vec::new();
    for (name, _) in form_urlencoded::parse(query.as_bytes()) {
        let name = name.to_ascii_lowercase();
        let reason = if known.is_empty() {
            format!("unknown parameter `{name}`: this route takes none")
        } else if !known.contains(&name.as_str()) {
            unknown_name("parameter", &name, known)
        } else if seen.contains(&name) {
            format!("`{name}` is given twice")
        } else {
            seen.push(name);
            continue;
        };
        return Err(Refused::bad_request(format!("bad query: {reason}")));
    }
    Ok(())
}
