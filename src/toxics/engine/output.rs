//! What a client is to get next of a stream: bytes, pauses, and its end.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use http_body::Frame;
use tokio::time::Instant;

use crate::net::{Cut, Failure};
use crate::units::MAX_DURATION;

/// What the client is to get next.
#[derive(Default)]
pub(crate) struct OutputQueue {
    pub(super) steps: VecDeque<Step>,
    pub(super) has_ended: bool,
}

pub(super) enum Step {
    Send(Vec<u8>),
    Pause {
        until: Instant,
        ping: Option<&'static [u8]>,
    },
    Rest(Duration),
    /// The trailers or failure that it ends with, if any.
    End(Option<Result<Frame<Bytes>, Failure>>),
}

impl OutputQueue {
    /// The bytes that leave together next.
    pub(crate) fn bytes(&mut self) -> &mut Vec<u8> {
        if !matches!(self.steps.back(), Some(Step::Send(_))) {
            self.steps.push_back(Step::Send(Vec::new()));
        }
        match self.steps.back_mut() {
            Some(Step::Send(bytes)) => bytes,
            _ => unreachable!("a step that sends was just made the last"),
        }
    }

    pub(crate) fn send(&mut self, bytes: &[u8]) {
        self.bytes().extend_from_slice(bytes);
    }

    pub(crate) fn wait_until(&mut self, until: Instant) {
        self.steps.push_back(Step::Pause { until, ping: None });
    }

    /// Unlike [`Self::wait_until`], it counts from when its turn comes.
    pub(crate) fn rest(&mut self, duration: Duration) {
        self.steps.push_back(Step::Rest(duration));
    }

    /// Sends nothing but `ping`, for `duration` or else until the toxic is released.
    pub(crate) fn stall(&mut self, duration: Option<Duration>, ping: Option<&'static [u8]>) {
        self.steps.push_back(Step::Pause {
            until: Instant::now() + duration.unwrap_or(MAX_DURATION),
            ping,
        });
    }

    /// Ends the stream here: cleanly, or with a cut.
    pub(crate) fn end(&mut self, cut: Option<Cut>) {
        self.end_with(cut.map(|cut| Err(Failure::injected(cut))));
    }

    pub(super) fn end_with(&mut self, last: Option<Result<Frame<Bytes>, Failure>>) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.steps.push_back(Step::End(last));
        }
    }
}
