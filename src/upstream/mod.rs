//! Where replies come from: a live server, the mock, a cassette, or an MCP server on standard
//! input.

mod address;
mod cassette;
mod endpoint;
mod hosts;
mod json_client;
mod live;
mod mock;
mod provider;
mod real_hosts;
mod signer;
mod stdio;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::Either;

use crate::traffic::{Reply, Request};

pub(crate) use address::{Address, Url};
pub(crate) use cassette::{
    Cassette, Miss, NOT_IN_CASSETTE, Recorded, Recorder, ToolTag, check_cassette,
    check_replaceable, recorded_tools, write_cassette,
};
pub(crate) use hosts::{HostPattern, HostRule, HostTable};
pub(crate) use json_client::JsonClient;
pub(crate) use live::Live;
pub(crate) use mock::{Batching, CallHabits, CallTools, Mock, MockSpec, upgrade_required};
pub(crate) use provider::Provider;
pub(crate) use real_hosts::RealHosts;
pub(crate) use signer::{Sign, Signer};
pub(crate) use stdio::{Piped, SERVER_ENDED, StdioServer};

#[derive(Clone)]
pub(crate) enum Upstream {
    Live(Arc<Live>),
    Mock(Arc<Mock>),
    Cassette(Arc<Cassette>),
    Stdio,
}

impl Upstream {
    /// Only a live server checks a signature, so only its requests get one from `signer`.
    pub(crate) fn send<'a>(
        &'a self,
        request: Request,
        signer: Option<&'a Signer>,
    ) -> impl Future<Output = Reply> {
        let answer = match self {
            Self::Live(live) => return Either::Left(live.send(request, signer)),
            Self::Cassette(cassette) => cassette.answer(request).boxed(),
            Self::Mock(mock) => mock.answer(request).boxed(),
            Self::Stdio => StdioServer::answer(request).boxed(),
        };
        Either::Right(answer)
    }

    /// Closes connections that have been idle for too long.
    pub(crate) fn sweep(&self) {
        if let Self::Live(live) = self {
            live.sweep();
        }
    }
}
