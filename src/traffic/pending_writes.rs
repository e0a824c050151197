//! Lets a reader wait for the files that finished requests are still being written to.

use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// A disk that hangs delays whoever waits for it no longer than this.
pub(crate) const MAX_WRITE_WAIT: Duration = Duration::from_secs(2);

/// A token for each write that may be unfinished. The writers' own queues bound their number.
#[derive(Default)]
pub(crate) struct PendingWrites {
    tokens: Mutex<Vec<CancellationToken>>,
    first_loss: OnceLock<String>,
}

impl PendingWrites {
    /// The writer cancels the token when the write is done, or is given up.
    pub(crate) fn begin(&self) -> CancellationToken {
        let write = CancellationToken::new();
        let mut pending = self.tokens.lock();
        pending.retain(|earlier| !earlier.is_cancelled());
        pending.push(write.clone());
        write
    }

    /// Notes that something which should have been written was not.
    pub(crate) fn note_loss(&self, cause: impl ToString) {
        self.first_loss.get_or_init(|| cause.to_string());
    }

    /// Why the files are not whole, if they are not.
    pub(crate) fn loss(&self) -> Option<&str> {
        self.first_loss.get().map(String::as_str)
    }

    /// Waits for the writes that have begun by now, and for no later one.
    pub(crate) async fn finished(&self) {
        let pending = self.tokens.lock().clone();
        let all = async {
            for write in pending {
                write.cancelled().await;
            }
        };
        let _ = tokio::time::timeout(MAX_WRITE_WAIT, all).await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_reader_waits_for_a_write_but_not_for_good() {
        let writes = PendingWrites::default();
        let write = writes.begin();
        let start = Instant::now();
        tokio::spawn(async move {
            sleep(Duration::from_millis(30)).await;
            write.cancel();
        });
        writes.finished().await;
        assert_eq!(start.elapsed(), Duration::from_millis(30));

        let _hung = writes.begin();
        let start = Instant::now();
        writes.finished().await;
        assert_eq!(start.elapsed(), MAX_WRITE_WAIT);
    }
}
