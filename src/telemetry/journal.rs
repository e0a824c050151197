//! The most recent exchanges, and the JSON Lines file and live feed that get all of them.

use std::collections::VecDeque;
use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::broadcast;
use tracing::error;

use crate::traffic::Exchange;
use crate::units::Size;

/// How far the file, and a reader of the live feed, may fall behind before they miss exchanges.
const FILE_BACKLOG: usize = 16_384;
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

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct JournalQuery {
    pub(crate) proxy: Option<String>,
    since: Option<Since>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
enum Since {
    Id(u64),
    Time(Timestamp),
}

pub(crate) struct Journal {
    /// How much of each body to keep; 0 for none.
    pub(crate) body_size: usize,
    size: usize,
    state: Mutex<State>,
    feed: broadcast::Sender<Arc<Exchange>>,
    unwritten: Arc<AtomicU64>,
}

struct State {
    recent: VecDeque<Arc<Exchange>>,

    file: Option<(SyncSender<Arc<Exchange>>, JoinHandle<()>)>,
}

impl Journal {
    pub(super) fn new(spec: &JournalSpec, base: &Path) -> io::Result<Self> {
        let unwritten = Arc::<AtomicU64>::default();
        let file = spec.file.as_ref().map(|path| {
            let path = base.join(path);
            let file = open(&path).map_err(|error| {
                io::Error::other(format!(
                    "cannot open the journal file {}: {error}",
                    path.display()
                ))
            })?;
            let (sender, receiver) = sync_channel(FILE_BACKLOG);
            let unwritten = unwritten.clone();
            let writer = std::thread::Builder::new()
                .name("journal".to_owned())
                .spawn(move || write(file, &receiver, &unwritten))?;
            io::Result::Ok((sender, writer))
        });
        let state = Mutex::new(State {
            recent: VecDeque::new(),

            file: file.transpose()?,
        });
        let body_size = if spec.bodies { spec.body_size.0 } else { 0 };
        Ok(Self {
            body_size,
            size: spec.size,
            state,
            feed: broadcast::Sender::new(FEED_BACKLOG),
            unwritten,
        })
    }

    /// Exchanges must come in the order of their ids.
    pub(super) fn append(&self, exchange: Exchange) -> Arc<Exchange> {
        let mut state = self.state.lock();
        // The oldest record's memory is used again, which spares the allocator a round trip for
        // each request.
        let exchange = if state.recent.len() >= self.size
            && let Some(mut oldest) = state.recent.pop_front()
            && let Some(place) = Arc::get_mut(&mut oldest)
        {
            *place = exchange;
            oldest
        } else {
            Arc::new(exchange)
        };
        if let Some((sender, _)) = &state.file
            && sender.try_send(exchange.clone()).is_err()
        {
            self.unwritten.fetch_add(1, Relaxed);
        }
        if self.feed.receiver_count() > 0 {
            let _ = self.feed.send(exchange.clone());
        }
        if self.size > 0 {
            state.recent.push_back(exchange.clone());
        }
        exchange
    }

    /// Notes an exchange that will never be appended.
    pub(super) fn miss(&self) {
        if self.state.lock().file.is_some() {
            self.unwritten.fetch_add(1, Relaxed);
        }
    }

    pub(crate) fn read(&self, query: &JournalQuery) -> Vec<Arc<Exchange>> {
        query.select(&self.state.lock().recent)
    }

    /// Forgets what is in memory, of one proxy or of all. Ids go on, and the file is left alone.
    pub(crate) fn clear(&self, proxy: Option<&str>) {
        self.state
            .lock()
            .recent
            .retain(|exchange| proxy.is_some_and(|proxy| *exchange.proxy != *proxy));
    }

    /// What the query asks for of the past, if anything, and a feed that goes on from exactly
    /// there.
    pub(crate) fn follow(
        &self,
        query: &JournalQuery,
    ) -> (Vec<Arc<Exchange>>, broadcast::Receiver<Arc<Exchange>>) {
        let state = self.state.lock();
        let asks_for_past = query.since.is_some() || query.limit.is_some();
        (
            if asks_for_past {
                query.select(&state.recent)
            } else {
                Vec::new()
            },
            self.feed.subscribe(),
        )
    }

    /// Waits until the file has everything.
    pub(crate) fn close(&self) {
        let file = self.state.lock().file.take();
        if let Some((sender, writer)) = file {
            drop(sender);
            let _ = writer.join();
        }
    }

    /// How many exchanges the file has missed.
    pub(super) fn unwritten(&self) -> u64 {
        self.unwritten.load(Relaxed)
    }
}

impl JournalQuery {
    /// Oldest first. `limit` keeps the newest, or with `since`, the first after it, so that a
    /// reader can page on.
    fn select(&self, exchanges: &VecDeque<Arc<Exchange>>) -> Vec<Arc<Exchange>> {
        let wanted = |exchange: &&Arc<Exchange>| {
            self.proxy
                .as_deref()
                .is_none_or(|proxy| *exchange.proxy == *proxy)
                && self.since.as_ref().is_none_or(|since| match since {
                    Since::Id(id) => exchange.id > *id,
                    Since::Time(time) => exchange.time >= *time,
                })
        };
        let mut found: Vec<_> = exchanges.iter().filter(wanted).cloned().collect();
        let limit = self.limit.unwrap_or(usize::MAX);
        if self.since.is_none() {
            found.drain(..found.len().saturating_sub(limit));
        }
        found.truncate(limit);
        found
    }
}

impl TryFrom<String> for Since {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let since = text
            .parse()
            .map(Self::Id)
            .or_else(|_| text.replace(' ', "+").parse().map(Self::Time));
        since.map_err(|_| "expected an exchange's id, or a time like 2026-01-31T09:30:00Z")
    }
}

fn open(path: &Path) -> io::Result<File> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    OpenOptions::new().create(true).append(true).open(path)
}

fn write(file: File, exchanges: &Receiver<Arc<Exchange>>, unwritten: &AtomicU64) {
    let mut file = BufWriter::new(file);
    while let Ok(first) = exchanges.recv() {
        let batch: Vec<_> = std::iter::once(first)
            .chain(exchanges.try_iter().take(FILE_BACKLOG))
            .collect();
        let written = batch
            .iter()
            .try_for_each(|exchange| writeln!(file, "{}", serde_json::to_string(exchange)?));
        if let Err(error) = written.and_then(|()| file.flush())
            && unwritten.fetch_add(batch.len() as u64, Relaxed) == 0
        {
            error!(%error, "cannot write the journal file");
        }
    }
}
