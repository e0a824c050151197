//! Joins the two connections that `toxiagent mcp` opens: one for its server, and then one for its
//! client. With a connection each, neither side can block the other.

use std::collections::VecDeque;
use std::time::Duration;

use hyper::upgrade::OnUpgrade;
use parking_lot::Mutex;
use tokio::time::Instant;

/// Past this many first connections, or after this long, the oldest is closed.
const MAX_WAITING: usize = 1024;
const MAX_WAIT: Duration = Duration::from_secs(30);

/// With the oldest first.
#[derive(Default)]
pub(super) struct Pairing(Mutex<VecDeque<(String, Instant, OnUpgrade)>>);

impl Pairing {
    pub(super) fn put(&self, session: String, connection: OnUpgrade) {
        let mut waiting = self.0.lock();
        if waiting.len() >= MAX_WAITING {
            waiting.pop_front();
        }
        waiting.push_back((session, Instant::now(), connection));
    }

    pub(super) fn take(&self, session: &str) -> Option<OnUpgrade> {
        let mut waiting = self.0.lock();
        let position = waiting.iter().position(|(other, ..)| other == session)?;
        waiting.remove(position).map(|(.., connection)| connection)
    }

    pub(super) fn sweep(&self) {
        self.0
            .lock()
            .retain(|(_, since, _)| since.elapsed() < MAX_WAIT);
    }
}
