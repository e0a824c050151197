//! What an experiment's trials could not test: hosts and servers out of reach, and requests that a
//! cassette lacked.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::trial::Observations;
use crate::net::is_loopback;
use crate::traffic::{self, Obstacle, Unreached, UnreachedList};

#[derive(Default)]
pub(crate) struct Gaps {
    unreached: UnreachedList,
    /// The hosts and the MCP servers on standard input that have had a request.
    reached: Mutex<HashSet<Arc<str>>>,
    unrecorded: Mutex<Unrecorded>,
}

/// How many requests of all the trials a cassette lacked.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct Unrecorded {
    /// These were a model's.
    pub(crate) answered_by_mock: u64,
    /// These were a tool's, and got a 502.
    pub(crate) refused: u64,
}

impl Unrecorded {
    pub(super) fn in_trial(seen: &Observations) -> Self {
        let mut counts = Self::default();
        for (exchange, traits) in &seen.exchanges {
            match traits.unrecorded {
                Some(traffic::Unrecorded::AnsweredByMock) => counts.answered_by_mock += 1,
                // An MCP client's listening stream never ends, and so is never recorded.
                Some(traffic::Unrecorded::Refused) if exchange.operation.is_for_tool() => {
                    counts.refused += 1;
                }
                _ => {}
            }
        }
        counts
    }
}

impl Gaps {
    /// Gives the entries that are new, and that the user has yet to do something about.
    pub(super) fn add(&self, seen: &Observations, unreached: Vec<Unreached>) -> Vec<Unreached> {
        let hosts = seen
            .exchanges
            .iter()
            .filter_map(|(exchange, _)| exchange.host.clone());
        self.reached.lock().extend(hosts);
        let in_trial = Unrecorded::in_trial(seen);
        let mut unrecorded = self.unrecorded.lock();
        unrecorded.answered_by_mock += in_trial.answered_by_mock;
        unrecorded.refused += in_trial.refused;

        let mut new = Vec::new();
        for entry in unreached.into_iter().filter(|entry| self.stands(entry)) {
            let is_new = self
                .unreached
                .add(&entry.host, entry.reason, &entry.message);
            if is_new && entry.reason != Obstacle::PassedHost {
                new.push(entry);
            }
        }
        new
    }

    pub(super) fn unreached(&self) -> Vec<Unreached> {
        let mut entries = self.unreached.entries();
        entries.retain(|entry| self.stands(entry));
        entries
    }

    pub(super) fn unrecorded(&self) -> Unrecorded {
        *self.unrecorded.lock()
    }

    /// Whether some client has tried a host or a server of which `is_wanted` holds, with any result.
    pub(super) fn has_met(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let unreached = self.unreached.entries();
        let mut tried = unreached
            .iter()
            .filter(|entry| entry.reason != Obstacle::PassedHost);
        self.reached.lock().iter().any(|host| is_wanted(host))
            || tried.any(|entry| is_wanted(&entry.host))
    }

    fn stands(&self, entry: &Unreached) -> bool {
        match entry.reason {
            // A client that has got through elsewhere only left a connection unused.
            Obstacle::AbandonedTunnel => !self.reached.lock().contains(&*entry.host),
            // A trial's own proxies are among these.
            Obstacle::PassedHost => !is_loopback(entry.host.rsplit_once(':').unwrap_or_default().0),
            _ => true,
        }
    }
}

/// What to do about a host or a server that was not reached. `None` if the user has asked for that.
pub(crate) fn advice_on(entry: &Unreached) -> Option<String> {
    let host = &entry.host;
    Some(match entry.reason {
        Obstacle::PassedHost => return None,
        Obstacle::UnlistedHost => format!(
            "To fault it as a tool, give --tool-host {host}=URL for a stand-in, or --tool-host \
             {host} --live for the real one. To let it through untouched, give --pass-host {host}."
        ),
        Obstacle::RejectedCertificate | Obstacle::AbandonedTunnel => format!(
            "Have the client trust the file that SSL_CERT_FILE names, or take its URL from a \
             variable that --tool names. To leave it untested, give --pass-host {host}."
        ),
        Obstacle::NotHttp => format!("Only HTTP can be faulted here, so give --pass-host {host}."),
        Obstacle::McpServer => {
            "Run the server by itself to see why. Its errors may be in the trial's log.".to_owned()
        }
    })
}
