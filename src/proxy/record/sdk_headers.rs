//! The headers in which a client says something about itself.

use http::{HeaderMap, HeaderValue};

use crate::traffic::TraceParent;

#[derive(Default)]
pub(super) struct SdkHeaders {
    /// How many times an official SDK says that it has sent this request before.
    pub(super) retry: Option<u32>,
    /// How long it says that it will wait, in seconds.
    pub(super) timeout: Option<f64>,
    pub(super) trace: Option<TraceParent>,
}

impl SdkHeaders {
    /// One pass over the names costs less than hashing these five.
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let mut found = Self::default();
        for (name, value) in headers {
            match name.as_str() {
                // OpenAI's and Anthropic's SDKs send these three.
                "x-stainless-retry-count" => found.retry = number(value).or(found.retry),
                "x-stainless-read-timeout" => found.timeout = number(value).or(found.timeout),
                "x-stainless-timeout" => found.timeout = found.timeout.or(number(value)),
                "amz-sdk-request" => found.retry = found.retry.or(aws_retry(value)),
                "traceparent" => {
                    let trace = value.to_str().ok().and_then(TraceParent::parse);
                    found.trace = found.trace.or(trace);
                }
                _ => {}
            }
        }
        found
    }
}

fn number<T: std::str::FromStr>(value: &HeaderValue) -> Option<T> {
    value.to_str().ok()?.trim().parse().ok()
}

/// AWS's SDKs number their attempts from 1, as in `attempt=2; max=5`.
fn aws_retry(value: &HeaderValue) -> Option<u32> {
    let mut fields = value.to_str().ok()?.split(';');
    let attempt = fields.find_map(|field| field.trim().strip_prefix("attempt="))?;
    attempt.parse::<u32>().ok()?.checked_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_more_exact_header_wins_in_either_order() {
        let mut pairs = [
            ("x-stainless-timeout", "600"),
            ("x-stainless-read-timeout", "30"),
            ("amz-sdk-request", "attempt=5; max=5"),
            ("x-stainless-retry-count", "2"),
        ];
        for _ in 0..2 {
            let headers =
                pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            let found = SdkHeaders::of(&HeaderMap::from_iter(headers));
            assert_eq!((found.retry, found.timeout), (Some(2), Some(30.0)));
            pairs.reverse();
        }
    }
}
