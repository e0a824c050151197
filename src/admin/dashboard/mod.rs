//! The dashboard's files. They hold no data, so they need no token: the page asks for one when the
//! API does.

use axum::Router;
use axum::routing::get;
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};

/// No page may frame the dashboard, since that page could have its buttons clicked.
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; \
     form-action 'none'; frame-ancestors 'none'";

macro_rules! file {
    ($name:literal, $type:literal) => {
        (concat!("/dashboard/", $name), $type, include_str!($name))
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("index.html")),
    file!("style.css", "text/css"),
    file!("api.js", "text/javascript"),
    file!("changes.js", "text/javascript"),
    file!("chart.js", "text/javascript"),
    file!("compare.js", "text/javascript"),
    file!("dom.js", "text/javascript"),
    file!("editor.js", "text/javascript"),
    file!("exchange.js", "text/javascript"),
    file!("feedback.js", "text/javascript"),
    file!("findings.js", "text/javascript"),
    file!("format.js", "text/javascript"),
    file!("header.js", "text/javascript"),
    file!("history.js", "text/javascript"),
    file!("location.js", "text/javascript"),
    file!("main.js", "text/javascript"),
    file!("marks.js", "text/javascript"),
    file!("overview.js", "text/javascript"),
    file!("proxies.js", "text/javascript"),
    file!("requests.js", "text/javascript"),
    file!("rights.js", "text/javascript"),
    file!("scenarios.js", "text/javascript"),
    file!("server.js", "text/javascript"),
    file!("slos.js", "text/javascript"),
    file!("toxics.js", "text/javascript"),
    file!("traffic.js", "text/javascript"),
    file!("widgets.js", "text/javascript"),
];

pub(super) fn router() -> Router {
    FILES
        .iter()
        .fold(Router::new(), |router, &(path, media_type, content)| {
            let headers = [
                (CONTENT_TYPE, media_type),
                (CONTENT_SECURITY_POLICY, POLICY),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (CACHE_CONTROL, "no-cache"),
            ];
            router.route(path, get(async move || (headers, content)))
        })
}
