//! Where replies come from: a live server, the mock, a cassette, or an MCP server on standard
//! input.

mod address;
mod cassette;
mod hosts;
mod json_client;
mod live;
mod mock;
mod real_hosts;
mod stdio;

use std::sync::Arc;

use crate::traffic::{Reply, Request};

pub(crate) use address::{Address, Url};
pub(crate) use cassette::{
    Cassette, Miss, NOT_IN_CASSETTE, Recorded, Recorder, ToolTag, check_replaceable,
    recorded_tools, write_cassette,
};
pub(crate) use hosts::{HostPattern, HostRule, HostTable};
pub(crate) use json_client::JsonClient;
pub(crate) use live::Live;
pub(crate) use mock::{CallTools, Mock, MockSpec, upgrade_required};
pub(crate) use real_hosts::RealHosts;
pub(crate) use stdio::{Piped, SERVER_ENDED, StdioServer};

#[derive(Clone)]
pub(crate) enum Upstream {
    Live(Arc<Live>),
    Mock(Arc<Mock>),
    Cassette(Arc<Cassette>),
    Stdio,
}

impl Upstream {
    pub(crate) async fn send(&self, request: Request) -> Reply {
        match self {
            Self::Live(live) => live.send(request).await,
            Self::Cassette(cassette) => Box::pin(cassette.answer(request)).await,
            Self::Mock(mock) => Box::pin(mock.answer(request)).await,
            Self::Stdio => Box::pin(StdioServer::answer(request)).await,
        }
    }

    /// Closes connections that have been idle for too long.
    pub(crate) fn sweep(&self) {
        if let Self::Live(live) = self {
            live.sweep();
        }
    }
}
