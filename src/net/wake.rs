//! Lets a busy task wait for something rare at no cost.
//!
//! A task polls all that it waits on whenever anything wakes it. For a connection that is several
//! times a request, and polling a cancellation token or a timer takes locks.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

struct FlagWaker {
    was_woken: AtomicBool,
    task: Waker,
}

impl Wake for FlagWaker {
    fn wake(self: Arc<Self>) {
        self.was_woken.store(true, Ordering::Release);
        self.task.wake_by_ref();
    }
}

/// Polls `future` only when it has asked for that itself.
pub(super) async fn poll_when_woken<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let mut waker = None::<Arc<FlagWaker>>;
    std::future::poll_fn(|cx| {
        let same_task = waker
            .as_ref()
            .filter(|waker| waker.task.will_wake(cx.waker()));
        if same_task.is_some_and(|waker| !waker.was_woken.load(Ordering::Acquire)) {
            return Poll::Pending;
        }
        let new = waker.insert(Arc::new(FlagWaker {
            was_woken: false.into(),
            task: cx.waker().clone(),
        }));
        future
            .as_mut()
            .poll(&mut Context::from_waker(&new.clone().into()))
    })
    .await
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn it_is_polled_for_its_own_wakes_and_for_no_others() {
        let mut polls = 0;
        let mut timer = pin!(tokio::time::sleep(Duration::from_secs(1)));
        let counted = std::future::poll_fn(|cx| {
            polls += 1;
            timer.as_mut().poll(cx)
        });
        let busy = async {
            loop {
                tokio::time::sleep(Duration::from_millis(7)).await;
            }
        };
        tokio::select! {
            () = poll_when_woken(counted) => {}
            () = busy => {}
        }
        assert_eq!(polls, 2);
    }
}
