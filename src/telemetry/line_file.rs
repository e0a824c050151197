//! A JSON Lines file that a thread of its own appends to, so that no caller waits for the disk.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use serde::Serialize;
use tracing::error;

/// How far the file may fall behind before it misses lines.
const BACKLOG: usize = 16_384;
/// Lines are written once they take this much, or when no more are waiting.
const BATCH_SIZE: usize = 64 << 10;

pub(super) struct LineFile<T> {
    pub(super) path: PathBuf,
    /// `None` once it is closed.
    writer: Mutex<Option<Writer<T>>>,
    shared: Arc<Shared>,
}

struct Writer<T> {
    /// `None` only wakes the thread.
    lines: SyncSender<Option<Arc<T>>>,
    thread: JoinHandle<()>,
}

#[derive(Default)]
struct Shared {
    unwritten: AtomicU64,
    wants_reopening: AtomicBool,
}

/// An open file. `is_torn` is true while its last line has no end.
struct Appender<W> {
    file: W,
    is_torn: bool,
}

impl<T: Serialize + Send + Sync + 'static> LineFile<T> {
    /// `what` names the file in messages.
    pub(super) fn open(path: PathBuf, what: &'static str) -> io::Result<Self> {
        let appender = Appender::open(&path).map_err(|error| {
            io::Error::other(format!(
                "cannot open the {what} file {}: {error}",
                path.display()
            ))
        })?;
        let (lines, waiting) = sync_channel(BACKLOG);
        let shared = Arc::<Shared>::default();
        let own = (path.clone(), shared.clone());
        let thread = std::thread::Builder::new()
            .name(what.to_owned())
            .spawn(move || write(appender, &own.0, what, &waiting, &own.1))?;
        Ok(Self {
            path,
            writer: Mutex::new(Some(Writer { lines, thread })),
            shared,
        })
    }

    pub(super) fn append(&self, line: Arc<T>) {
        if let Some(writer) = &*self.writer.lock()
            && writer.lines.try_send(Some(line)).is_err()
        {
            self.miss();
        }
    }

    /// Notes a line that will never be appended.
    pub(super) fn miss(&self) {
        self.shared.unwritten.fetch_add(1, Relaxed);
    }

    pub(super) fn unwritten(&self) -> u64 {
        self.shared.unwritten.load(Relaxed)
    }

    /// Opens the path again, for a file that has been rotated.
    pub(super) fn reopen(&self) {
        self.shared.wants_reopening.store(true, Relaxed);
        if let Some(writer) = &*self.writer.lock() {
            // With a full queue the thread is awake anyway.
            let _ = writer.lines.try_send(None);
        }
    }

    /// Waits until the file has everything.
    pub(super) fn close(&self) {
        let writer = self.writer.lock().take();
        if let Some(Writer { lines, thread }) = writer {
            drop(lines);
            let _ = thread.join();
        }
    }
}

/// The last `size` bytes of a file. A pipe or a device has none.
pub(super) fn tail(path: &Path, size: u64) -> Vec<u8> {
    let read = || {
        let mut bytes = Vec::new();
        let metadata = std::fs::metadata(path)?;
        if metadata.is_file() {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(metadata.len().saturating_sub(size)))?;
            file.take(size).read_to_end(&mut bytes)?;
        }
        io::Result::Ok(bytes)
    };
    read().unwrap_or_default()
}

fn write<T: Serialize>(
    mut appender: Appender<File>,
    path: &Path,
    what: &str,
    waiting: &Receiver<Option<Arc<T>>>,
    shared: &Shared,
) {
    let mut is_failing = false;
    while let Ok(first) = waiting.recv() {
        if shared.wants_reopening.swap(false, Relaxed) {
            match Appender::open(path) {
                Ok(reopened) => appender = reopened,
                Err(error) => error!(%error, "cannot reopen the {what} file: the old one stays"),
            }
        }
        let mut batch = Vec::new();
        for line in first.into_iter().chain(waiting.try_iter().flatten()) {
            // Our own types always serialise.
            let _ = serde_json::to_writer(&mut batch, &line);
            batch.push(b'\n');
            if batch.len() >= BATCH_SIZE {
                break;
            }
        }
        let written = appender.append(&batch);
        if let Err((error, lost)) = &written {
            shared.unwritten.fetch_add(*lost, Relaxed);
            if !is_failing {
                error!(%error, "cannot write the {what} file");
            }
        }
        is_failing = written.is_err();
    }
}

impl Appender<File> {
    fn open(path: &Path) -> io::Result<Self> {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        Ok(Self {
            file: OpenOptions::new().create(true).append(true).open(path)?,
            is_torn: tail(path, 1).first().is_some_and(|last| *last != b'\n'),
        })
    }
}

impl<W: Write> Appender<W> {
    /// `lines` are whole. An error comes with the number of lines that the file lacks.
    fn append(&mut self, lines: &[u8]) -> Result<(), (io::Error, u64)> {
        let mut rest = lines;
        let mut needs_break = self.is_torn;
        while !rest.is_empty() {
            let next = if needs_break { b"\n" } else { rest };
            let error = match self.file.write(next) {
                Ok(0) => io::ErrorKind::WriteZero.into(),
                Ok(count) => {
                    self.is_torn = next[count - 1] != b'\n';
                    if !std::mem::take(&mut needs_break) {
                        rest = &rest[count..];
                    }
                    continue;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => error,
            };
            // A line that lacks only its end can be read, and gets its end with the next one.
            let lost = memchr::memchr_iter(b'\n', &rest[1..]).count();
            return Err((error, lost as u64));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A disk with this much room.
    struct Disk(Vec<u8>, usize);

    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let count = bytes.len().min(self.1 - self.0.len());
            self.0.extend(&bytes[..count]);
            Ok(count)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn wherever_the_disk_fills_each_line_is_either_readable_or_counted() {
        for room in 0..=15 {
            let mut appender = Appender {
                file: Disk(Vec::new(), room),
                is_torn: false,
            };
            let mut lost = 0;
            for lines in ["[11]\n[22]\n[33]\n", "[44]\n"] {
                let written = appender.append(lines.as_bytes());
                lost += written.err().map_or(0, |(_, lost)| lost as usize);
            }
            appender.file.1 = usize::MAX;
            appender.append(b"[55]\n").unwrap();

            let text = String::from_utf8(appender.file.0).unwrap();
            let is_whole = |line: &&str| serde_json::from_str::<[u8; 1]>(line).is_ok();
            assert_eq!(text.lines().filter(is_whole).count() + lost, 5, "{text}");
            assert_eq!(text.lines().last(), Some("[55]"));
        }
    }
}
