//! The most recent exchanges, and the JSON Lines file and live feed that get all of them.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::broadcast;

use super::journal_query::JournalQuery;
use super::line_file::{LineFile, tail};
use crate::traffic::Exchange;
use crate::units::Size;

/// How far a reader of the live feed may fall behind before it misses exchanges.
const FEED_BACKLOG: usize = 1024;

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct JournalSpec {
    /// How many exchanges are kept in memory.
    size: usize,
    /// A JSON Lines file to append every exchange to.
    pub(crate) file: Option<PathBuf>,
    /// Keep the start of each body, less the request's credentials.
    bodies: bool,
    body_size: Size,
}

impl Default for JournalSpec {
    fn default() -> Self {
        Self {
            size: 10_000,
            file: None,
            bodies: false,
            body_size: Size(16 << 10),
        }
    }
}

pub(crate) struct Journal {
    /// How much of each body to keep; 0 for none.
    pub(crate) body_size: usize,
    /// How many exchanges it keeps.
    pub(crate) size: usize,
    recent: Mutex<VecDeque<Arc<Exchange>>>,
    feed: broadcast::Sender<Arc<Exchange>>,
    pub(super) file: Option<LineFile<Exchange>>,
}

impl Journal {
    pub(super) fn new(spec: &JournalSpec, base: &Path) -> io::Result<Self> {
        let open = |path| LineFile::open(base.join(path), "journal");
        Ok(Self {
            body_size: if spec.bodies { spec.body_size.0 } else { 0 },
            size: spec.size,
            recent: Mutex::default(),
            feed: broadcast::Sender::new(FEED_BACKLOG),
            file: spec.file.as_ref().map(open).transpose()?,
        })
    }

    /// The highest id at the end of the file, where even a torn line shows its own.
    pub(crate) fn last_filed_id(&self) -> u64 {
        /// The end of the file is read in these sizes, until it has a whole line.
        const SIZES: [u64; 3] = [1 << 20, 16 << 20, 256 << 20];
        let id_of = |line: &[u8]| {
            let rest = line.strip_prefix(br#"{"id":"#)?;
            let digits = rest.split(|byte| *byte == b',').next()?;
            // No real id comes near the limit, so that counting on cannot overflow.
            let id = str::from_utf8(digits).ok()?.parse::<i64>().ok()?;
            u64::try_from(id).ok()
        };
        let highest_in = |size| {
            let end = tail(&self.file.as_ref()?.path, size);
            end.split(|byte| *byte == b'\n').filter_map(id_of).max()
        };
        SIZES.into_iter().find_map(highest_in).unwrap_or(0)
    }

    /// Exchanges must come in the order of their ids.
    pub(super) fn append(&self, exchange: Exchange) -> Arc<Exchange> {
        let mut recent = self.recent.lock();
        // The oldest record's memory is used again, which spares the allocator a round trip for
        // each request.
        let exchange = if recent.len() >= self.size
            && let Some(mut oldest) = recent.pop_front()
            && let Some(place) = Arc::get_mut(&mut oldest)
        {
            *place = exchange;
            oldest
        } else {
            Arc::new(exchange)
        };
        if let Some(file) = &self.file {
            file.append(exchange.clone());
        }
        if self.feed.receiver_count() > 0 {
            let _ = self.feed.send(exchange.clone());
        }
        if self.size > 0 {
            recent.push_back(exchange.clone());
        }
        exchange
    }

    pub(crate) fn read(&self, query: &JournalQuery) -> Vec<Arc<Exchange>> {
        // A search reads every text, and the judge's thread must not wait for that.
        let found = if query.has_text() {
            let all = self.recent.lock().clone();
            query.select(&all)
        } else {
            query.select(&self.recent.lock())
        };
        found.into_iter().map(|each| query.view_of(each)).collect()
    }

    /// Forgets what is in memory, of one proxy or of all. Ids go on, and the file is left alone.
    pub(crate) fn clear(&self, proxy: Option<&str>) {
        self.recent
            .lock()
            .retain(|exchange| proxy.is_some_and(|proxy| *exchange.proxy != *proxy));
    }

    /// What the query asks for of the past, if anything, and a feed that goes on from exactly
    /// there.
    pub(crate) fn follow(
        &self,
        query: &JournalQuery,
    ) -> (Vec<Arc<Exchange>>, broadcast::Receiver<Arc<Exchange>>) {
        let recent = self.recent.lock();
        let mut past = Vec::new();
        if query.asks_for_past() {
            past = query.select(&recent);
        }
        (past, self.feed.subscribe())
    }
}
