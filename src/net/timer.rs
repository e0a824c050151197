//! A timer that is not a millisecond late.
//!
//! Tokio's rounds up to its next tick, and so does the wait in the kernel, which makes a 50 ms
//! delay nearly 52. So on Linux it sleeps until just before the time, and a `timerfd` does the
//! rest.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep_until};

/// More than tokio's timer is ever late by, on a machine that is not overloaded.
const LAST_STRETCH: Duration = Duration::from_millis(3);

pub(crate) struct Timer {
    due: Instant,
    coarse: Pin<Box<Sleep>>,
    /// Only during the last stretch, so that many long delays take no descriptors.
    fine: Option<fine::Fine>,
}

impl Timer {
    pub(crate) fn at(due: Instant) -> Self {
        Self {
            due,
            coarse: Box::pin(sleep_until(early(due))),
            fine: None,
        }
    }

    pub(crate) fn reset(&mut self, due: Instant) {
        if std::mem::replace(&mut self.due, due) != due {
            self.coarse.as_mut().reset(early(due));
            self.fine = None;
        }
    }

    /// It is never early. The coarse timer runs on, for a paused clock and for when no descriptor
    /// can be had.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while Instant::now() < self.due {
            if self.fine.take_if(|fine| fine.poll(cx).is_ready()).is_some() {
                continue;
            }
            if self.coarse.deadline() == self.due || self.due > Instant::now() + LAST_STRETCH {
                ready!(self.coarse.as_mut().poll(cx));
            }
            self.coarse.as_mut().reset(self.due);
            self.fine = fine::Fine::after(self.due.saturating_duration_since(Instant::now()));
        }
        self.fine = None;
        Poll::Ready(())
    }
}

fn early(due: Instant) -> Instant {
    due.checked_sub(LAST_STRETCH).unwrap_or(due)
}

#[cfg(target_os = "linux")]
mod fine {
    use std::task::{Context, Poll};
    use std::time::Duration;

    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
        timerfd_settime,
    };
    use tokio::net::unix::pipe::Receiver;

    /// Tokio takes a descriptor without `unsafe` only as a pipe. It is never read, only waited on.
    pub(super) struct Fine(Receiver);

    impl Fine {
        pub(super) fn after(wait: Duration) -> Option<Self> {
            let timer = timerfd_create(
                TimerfdClockId::Monotonic,
                TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC,
            )
            .ok()?;
            let once = Itimerspec {
                it_interval: Timespec::default(),
                it_value: wait.try_into().ok()?,
            };
            timerfd_settime(&timer, TimerfdTimerFlags::empty(), &once).ok()?;
            Receiver::from_owned_fd_unchecked(timer).ok().map(Self)
        }

        pub(super) fn poll(&self, cx: &mut Context<'_>) -> Poll<()> {
            self.0.poll_read_ready(cx).map(drop)
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod fine {
    pub(super) enum Fine {}

    impl Fine {
        pub(super) fn after(_: std::time::Duration) -> Option<Self> {
            None
        }

        pub(super) fn poll(&self, _: &mut std::task::Context<'_>) -> std::task::Poll<()> {
            match *self {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn it_is_never_early() {
        let mut timer = Timer::at(Instant::now());
        for micros in [0, 1, 300, 2900, 3100, 9000] {
            let due = Instant::now() + Duration::from_micros(micros);
            timer.reset(due);
            std::future::poll_fn(|cx| timer.poll(cx)).await;
            assert!(Instant::now() >= due);
        }
    }
}
