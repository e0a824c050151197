//! Where replies come from: a live server, the mock, or a cassette.

mod address;
mod cassette;
mod json_client;
mod live;
mod mock;

use std::sync::Arc;

use crate::traffic::{Reply, Request};

pub(crate) use address::Address;
pub(crate) use cassette::{Cassette, Recorder};
pub(crate) use json_client::JsonClient;
pub(crate) use live::Live;
pub(crate) use mock::{CallTools, Mock, MockSpec};

pub(crate) enum Upstream {
    Live(Box<Live>),
    Mock(Arc<Mock>),
    Cassette(Cassette),
}

impl Upstream {
    pub(crate) async fn send(&self, request: Request) -> Reply {
        match self {
            Self::Live(live) => live.send(request).await,
            Self::Cassette(cassette) => Box::pin(cassette.answer(request)).await,
            Self::Mock(mock) => Box::pin(mock.answer(request)).await,
        }
    }

    pub(crate) fn is_mock(&self) -> bool {
        matches!(self, Self::Mock(_))
    }

    /// Closes connections that have been idle for too long.
    pub(crate) fn sweep(&self) {
        if let Self::Live(live) = self {
            live.sweep();
        }
    }
}
