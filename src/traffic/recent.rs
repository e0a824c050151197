//! What the proxy remembers of earlier replies, for the requests that continue them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use indexmap::IndexMap;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_128;

use crate::dialect::DialectName;
use crate::dialect::view::Opening;

/// Past either cap, the entries that were used longest ago are forgotten.
const MAX_ENTRIES: usize = 4096;
const MAX_BYTES: usize = 64 << 20;

/// A toxic's edit of a prompt, to which the provider has bound a thinking block.
pub(crate) struct BoundEdit {
    pub(crate) origin: EditedPrompt,
    /// The turns that the provider got.
    pub(crate) opening: Opening,
}

/// An extension of a request whose prompt a toxic has edited.
#[derive(Clone)]
pub(crate) struct EditedPrompt {
    /// Of the turns that the client sent.
    pub(crate) digest: u128,
    pub(crate) toxic: Arc<str>,
    pub(crate) r#type: &'static str,
}

/// A reply that the provider has queued, and whose tokens are yet to be counted.
pub(crate) struct QueuedReply {
    pub(crate) dialect: DialectName,
    pub(crate) model: Option<Arc<str>>,
}

/// A map from a provider's ids or signatures, of which it keeps only hashes.
pub(crate) struct Recent<T> {
    /// Spares the lock to every request of a server that has never needed the map.
    is_in_use: AtomicBool,
    table: Mutex<Table<T>>,
}

struct Table<T> {
    /// Each value and its size, with the one that was used last at the end.
    entries: IndexMap<u128, (Arc<T>, usize)>,
    bytes: usize,
}

impl<T> Recent<T> {
    pub(crate) fn is_in_use(&self) -> bool {
        self.is_in_use.load(Acquire)
    }

    pub(crate) fn insert(&self, key: &str, value: T, size: usize) {
        let mut table = self.table.lock();
        table.take(key);
        table
            .entries
            .insert(xxh3_128(key.as_bytes()), (Arc::new(value), size));
        table.bytes += size;
        while table.entries.len() > MAX_ENTRIES || table.bytes > MAX_BYTES {
            let oldest = table.entries.shift_remove_index(0);
            table.bytes -= oldest.map_or(0, |(_, (_, size))| size);
        }
        self.is_in_use.store(true, Release);
    }

    pub(crate) fn get(&self, key: &str) -> Option<Arc<T>> {
        let entries = &mut self.table.lock().entries;
        let (index, _, (value, _)) = entries.get_full(&xxh3_128(key.as_bytes()))?;
        let value = value.clone();
        let last = entries.len() - 1;
        entries.move_index(index, last);
        Some(value)
    }

    pub(crate) fn remove(&self, key: &str) -> Option<Arc<T>> {
        self.table.lock().take(key)
    }
}

impl<T> Table<T> {
    fn take(&mut self, key: &str) -> Option<Arc<T>> {
        let (value, size) = self.entries.shift_remove(&xxh3_128(key.as_bytes()))?;
        self.bytes -= size;
        Some(value)
    }
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self {
            is_in_use: AtomicBool::new(false),
            table: Mutex::new(Table {
                entries: IndexMap::new(),
                bytes: 0,
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_that_was_used_longest_ago_goes_first() {
        let recent = Recent::default();
        recent.insert("used", 1, MAX_BYTES / 2);
        recent.insert("unused", 2, MAX_BYTES / 2);
        recent.get("used");
        recent.insert("new", 3, 1);
        let kept = ["used", "unused", "new"].map(|key| recent.get(key).is_some());
        assert_eq!(kept, [true, false, true]);

        for number in 0..MAX_ENTRIES {
            recent.insert(&number.to_string(), 0, 0);
        }
        assert!(recent.get("new").is_none() && recent.get("0").is_some());
    }
}
