//! Sends each exchange to a collector as a span, from a thread of its own.

use std::sync::Arc;
use std::time::Duration;

use metrics::Counter;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use super::webhook::post;
use crate::telemetry::{OtlpSpec, TrafficListener, export_request};
use crate::traffic::{Exchange, Traits, unique_id};
use crate::upstream::JsonClient;

/// Past this many exchanges that wait for the collector, further ones are dropped and counted.
const BACKLOG: usize = 8192;
const BATCH_SIZE: usize = 512;
/// A batch that is not full waits this long for more.
const LINGER: Duration = Duration::from_millis(200);
/// A server that stops waits this long at most for its last spans to leave.
const LAST_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Exporter {
    queue: mpsc::Sender<Arc<Exchange>>,
    dropped: Counter,
    closing: CancellationToken,
    /// Cancelled when the thread has ended.
    ended: CancellationToken,
}

struct Worker {
    spec: OtlpSpec,
    client: JsonClient,
    queue: mpsc::Receiver<Arc<Exchange>>,
    dropped: Counter,
    closing: CancellationToken,
}

impl Exporter {
    pub(super) fn start(spec: &OtlpSpec, dropped: Counter) -> Result<Self, String> {
        let (sender, queue) = mpsc::channel(BACKLOG);
        let closing = CancellationToken::new();
        let worker = Worker {
            spec: spec.clone(),
            client: JsonClient::new(&spec.endpoint)?,
            queue,
            dropped: dropped.clone(),
            closing: closing.clone(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let ended = CancellationToken::new();
        let running = ended.clone().drop_guard();
        std::thread::Builder::new()
            .name("spans".to_owned())
            .spawn(move || {
                let _running = running;
                runtime.block_on(worker.run());
            })
            .map_err(|error| error.to_string())?;
        Ok(Self {
            queue: sender,
            dropped,
            closing,
            ended,
        })
    }

    /// Sends what is waiting, and then nothing more.
    pub(super) async fn close(&self) {
        self.closing.cancel();
        let _ = tokio::time::timeout(LAST_WAIT, self.ended.cancelled()).await;
    }
}

impl TrafficListener for Exporter {
    /// An exchange that the judge was spared has no id to make a span's from.
    fn exchange(&self, exchange: &Arc<Exchange>, _: &Traits) {
        let is_sampled = exchange.trace.is_none_or(|parent| parent.is_sampled);
        if is_sampled && (exchange.id == 0 || self.queue.try_send(exchange.clone()).is_err()) {
            self.dropped.increment(1);
        }
    }
}

impl Worker {
    async fn run(mut self) {
        let salt = unique_id();
        let mut is_failing = false;
        let mut batch = Vec::new();
        loop {
            if self.queue.len() < BATCH_SIZE {
                let _ = tokio::time::timeout(LINGER, self.closing.cancelled()).await;
            }
            let is_last = self.closing.is_cancelled() || self.queue.is_closed();
            batch.clear();
            batch.extend(std::iter::from_fn(|| self.queue.try_recv().ok()).take(BATCH_SIZE));
            match batch.len() {
                0 if is_last => return,
                0 => continue,
                _ => {}
            }

            let body = export_request(batch.iter().map(Arc::as_ref), salt);
            let path = self.spec.missing_path();
            let sent = post(&self.client, path, &self.spec.headers, &body).await;
            match &sent {
                Err(error) if !is_failing => warn!(error = error.reason, "cannot export spans"),
                Ok(()) if is_failing => info!("spans are exported again"),
                _ => {}
            }
            is_failing = sent.is_err();
            if is_failing {
                self.dropped.increment(batch.len() as u64);
            }
        }
    }
}
