//! Headers that users write for a reply, and those that say how long to wait.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use http::header::{AsHeaderName, CONNECTION, CONTENT_LENGTH, RETRY_AFTER, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::settings::Invalid;
use crate::units::MAX_DURATION;

/// Refuses whatever could break out of its header, or make the message's framing untrue.
pub(crate) fn reply_headers(written: &BTreeMap<String, String>) -> Result<HeaderMap, Invalid> {
    const MAX_COUNT: usize = 100;
    if written.len() > MAX_COUNT {
        return Err(Invalid::new(format!(
            "at most {MAX_COUNT} headers can be set"
        )));
    }
    let mut headers = HeaderMap::new();
    for (name, value) in written {
        let refuse = |message| Invalid::new(message).at(name.as_str());
        let header =
            HeaderName::try_from(name).map_err(|_| refuse("is not a valid header name"))?;
        if [CONTENT_LENGTH, TRANSFER_ENCODING, CONNECTION].contains(&header) {
            return Err(refuse(
                "is set by the proxy, to match the message: remove it",
            ));
        }
        headers.insert(
            header,
            HeaderValue::try_from(value).map_err(|_| {
                refuse("a header value is ASCII, with no line ends or control characters")
            })?,
        );
    }
    Ok(headers)
}

fn number<T: std::str::FromStr>(headers: &HeaderMap, name: impl AsHeaderName) -> Option<T> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}

/// The shorter wait, if a reply gives two: a client may know either header.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |seconds: f64| Duration::try_from_secs_f64(seconds).ok();
    let date = || {
        httpdate::parse_http_date(headers.get(RETRY_AFTER)?.to_str().ok()?)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    let standard = number(headers, RETRY_AFTER).and_then(seconds).or_else(date);
    let precise =
        number(headers, "retry-after-ms").and_then(|millis: f64| seconds(millis / 1000.0));
    standard
        .into_iter()
        .chain(precise)
        .min()
        .map(|wait| wait.min(MAX_DURATION))
}
