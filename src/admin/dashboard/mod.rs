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
    file!("dom.js", "text/javascript"),
    file!("editor.js", "text/javascript"),
    file!("main.js", "text/javascript"),
    file!("slos.js", "text/javascript"),
    file!("toxics.js", "text/javascript"),
    file!("traffic.js", "text/javascript"),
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
