//! The hosts and MCP servers whose traffic met no toxic, which an experiment has to report.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

/// Past this many entries for one reason, a list keeps no more.
const MAX_ENTRIES: usize = 256;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Unreached {
    /// A host, or the name of an MCP server.
    pub(crate) host: String,
    pub(crate) reason: Obstacle,
    /// What happened.
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, Deserialize, IntoStaticStr, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Obstacle {
    UnlistedHost,
    /// The user has asked for the host to be left alone.
    PassedHost,
    RejectedCertificate,
    /// The client left with no request. It may have rejected the certificate, or been ended.
    AbandonedTunnel,
    NotHttp,
    /// It did not start, flooded its output, or wrote a line that cannot be held.
    McpServer,
}

/// Keeps the first entry for each host and reason.
#[derive(Default)]
pub(crate) struct UnreachedList(Mutex<Vec<Unreached>>);

impl UnreachedList {
    /// Gives whether the entry is new.
    pub(crate) fn add(&self, host: &str, reason: Obstacle, message: &str) -> bool {
        let mut entries = self.0.lock();
        let is_same = |entry: &Unreached| entry.host == host && entry.reason == reason;
        // Many stray hosts must not crowd out the one that matters.
        let alike = entries.iter().filter(|entry| entry.reason == reason);
        if alike.count() >= MAX_ENTRIES || entries.iter().any(is_same) {
            return false;
        }
        entries.push(Unreached {
            host: host.to_owned(),
            reason,
            message: message.to_owned(),
        });
        true
    }

    pub(crate) fn entries(&self) -> Vec<Unreached> {
        self.0.lock().clone()
    }
}
