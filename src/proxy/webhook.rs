//! Tells an SLO's webhook of a change. It is sent once, and traffic never waits for it.

use std::time::Duration;

use http::Method;
use tracing::warn;

use crate::telemetry::Notice;
use crate::upstream::JsonClient;

const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) async fn send(notice: Notice) {
    let sending = async {
        JsonClient::new(&notice.url)?
            .send(Method::POST, "", &[], Some(&notice.body), TIMEOUT)
            .await
    };
    // The address may be a secret, so it stays out of the log.
    match sending.await {
        Ok(reply) if reply.status().is_success() => {}
        Ok(reply) => warn!(
            slo = notice.slo,
            status = reply.status().as_u16(),
            "the webhook refused a notice"
        ),
        Err(error) => warn!(slo = notice.slo, error, "the webhook was not reached"),
    }
}
