//! Sends notices to webhooks. Traffic never waits for one.

use std::collections::HashMap;
use std::time::Duration;

use http::{Method, StatusCode};
use metrics::Counter;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;
use tracing::warn;

use crate::telemetry::{Headers, Notice};
use crate::upstream::JsonClient;

const TIMEOUT: Duration = Duration::from_secs(5);
/// A notice is tried again after each of these pauses, in seconds.
const PAUSES: [u64; 4] = [1, 2, 4, 8];
/// Past this many notices on their way, further ones are dropped.
const MAX_WAITING: usize = 256;

pub(crate) struct Webhooks {
    tasks: TaskTracker,
    /// For each address, what ends when its latest notice is done. The next one waits for that, so
    /// that an end never overtakes its start.
    latest: Mutex<HashMap<String, oneshot::Receiver<()>>>,
    failures: Counter,
}

/// Why a message did not arrive.
pub(super) struct Undelivered {
    pub(super) reason: String,
    pub(super) is_transient: bool,
}

impl Webhooks {
    pub(super) fn new(failures: Counter) -> Self {
        let tasks = TaskTracker::new();
        tasks.close();
        Self {
            tasks,
            latest: Mutex::default(),
            failures,
        }
    }

    pub(crate) fn send(&self, notice: Notice) {
        let failures = self.failures.clone();
        if self.tasks.len() >= MAX_WAITING {
            failures.increment(1);
            return warn!(
                subject = notice.subject,
                "dropped a notice: too many wait for webhooks"
            );
        }
        let (done, is_done) = oneshot::channel();
        let mut latest = self.latest.lock();
        latest.retain(|_, is_done| is_done.try_recv() == Err(oneshot::error::TryRecvError::Empty));
        let earlier = latest.insert(notice.webhook.url.clone(), is_done);
        self.tasks.spawn(async move {
            let _done = done;
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            deliver(&notice, &failures).await;
        });
    }

    /// Waits for the notices that are on their way, but not through all their retries.
    pub(super) async fn flush(&self) {
        let _ = tokio::time::timeout(TIMEOUT, self.tasks.wait()).await;
    }
}

async fn deliver(notice: &Notice, failures: &Counter) {
    let webhook = &notice.webhook;
    let client = JsonClient::new(&webhook.url);
    let mut pauses = PAUSES.into_iter();
    loop {
        let sent = match &client {
            Ok(client) => post(client, "", &webhook.headers, &notice.body).await,
            Err(reason) => Err(Undelivered {
                reason: reason.clone(),
                is_transient: false,
            }),
        };
        let Err(error) = sent else { return };
        failures.increment(1);
        let pause = pauses.next().filter(|_| error.is_transient);
        warn!(
            subject = notice.subject,
            error = error.reason,
            will_retry = pause.is_some(),
            "the webhook did not take a notice"
        );
        let Some(pause) = pause else { return };
        tokio::time::sleep(Duration::from_secs(pause)).await;
    }
}

pub(super) async fn post(
    client: &JsonClient,
    path: &str,
    headers: &Headers,
    body: &Value,
) -> Result<(), Undelivered> {
    let headers: Vec<_> = headers
        .iter()
        .map(|(name, value)| (&**name, &**value))
        .collect();
    let sent = client
        .send(Method::POST, path, &headers, Some(body), TIMEOUT)
        .await;
    let reply = sent.map_err(|reason| Undelivered {
        reason,
        is_transient: true,
    })?;
    let status = reply.status();
    if status.is_success() {
        return Ok(());
    }
    Err(Undelivered {
        reason: format!("it answered {status}"),
        is_transient: status.is_server_error()
            || matches!(
                status,
                StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
            ),
    })
}
