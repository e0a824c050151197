//! Ends a listener and its connections, at once or after their requests.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Ends a listener and its connections.
#[derive(Clone)]
pub(crate) struct Stop {
    /// Cancelled when no new work may start.
    pub(crate) draining: CancellationToken,
    /// Cancelled when running work must end too.
    pub(crate) closed: CancellationToken,
    pub(crate) tasks: TaskTracker,
}

impl Stop {
    /// Stops listening, lets requests in progress finish for up to `grace`, then closes what is
    /// left.
    pub(crate) async fn shut_down(&self, grace: Duration) {
        /// Closing needs only a turn on each worker. This bounds the wait for a worker that is
        /// busy.
        const CLOSING: Duration = Duration::from_secs(2);
        self.tasks.close();
        if !grace.is_zero() {
            self.draining.cancel();
            let _ = tokio::time::timeout(grace, self.tasks.wait()).await;
        }
        self.closed.cancel();
        let _ = tokio::time::timeout(CLOSING, self.tasks.wait()).await;
    }

    /// Each connection polls tokens of its own, so that workers share no lock.
    pub(super) fn child(&self) -> Self {
        Self {
            draining: self.draining.child_token(),
            closed: self.closed.child_token(),
            tasks: self.tasks.clone(),
        }
    }
}
