//! Headers that the config or the admin API asks the proxy to send.

use std::collections::BTreeMap;

use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::settings::Invalid;

/// Refuses whatever could break out of its header, or make the message's framing untrue.
pub(crate) fn reply_headers(written: &BTreeMap<String, String>) -> Result<HeaderMap, Invalid> {
    const MOST: usize = 100;
    if written.len() > MOST {
        return Err(Invalid::new(format!("at most {MOST} headers can be set")));
    }
    let mut headers = HeaderMap::new();
    for (name, value) in written {
        let refuse = |message| Invalid::new(message).at(name.as_str());
        let header = HeaderName::try_from(name).map_err(|_| refuse("is not a valid header name"))?;
        if [CONTENT_LENGTH, TRANSFER_ENCODING, CONNECTION].contains(&header) {
            return Err(refuse("is set by the proxy, to match the message: remove it"));
        }
        headers.insert(
            header,
            HeaderValue::try_from(value)
                .map_err(|_| refuse("a header value has no line ends or control characters"))?,
        );
    }
    Ok(headers)
}
