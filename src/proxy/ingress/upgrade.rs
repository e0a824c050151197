//! A request that may turn its connection into a tunnel, such as a WebSocket.

use std::sync::Arc;

use http::Extensions;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::relay::{Handshake, relay};
use crate::proxy::inject::HandshakeDraws;
use crate::proxy::plan::Plan;
use crate::proxy::record::TunnelRecord;
use crate::proxy::running::Proxy;
use crate::traffic::Request;

pub(super) struct Upgrade {
    proxy: Arc<Proxy>,
    client: Option<OnUpgrade>,
    request: Request,
}

impl Upgrade {
    pub(super) fn prepare(proxy: Arc<Proxy>, request: &mut Request) -> Self {
        Self {
            proxy,
            client: request.head.extensions.remove(),
            request: request.head_only(),
        }
    }

    /// `reply` has the extensions of the reply that switches protocols.
    pub(super) fn open(self, reply: &mut Extensions) {
        let Self {
            proxy,
            client,
            mut request,
        } = self;
        let upstream: Option<OnUpgrade> = reply.remove();
        let draws: HandshakeDraws = reply.remove().unwrap_or_default();
        let drawn = std::mem::take(&mut *draws.0.lock());
        let record: Option<TunnelRecord> = reply.remove();
        let connection = request.connection.clone();
        let tasks = connection.stop.tasks.clone();
        let closed = connection.stop.closed.clone();
        tasks.spawn(closed.run_until_cancelled_owned(async move {
            let (client, upstream) = tokio::try_join!(client?, upstream?).ok()?;
            let snapshot = proxy.current.load_full();
            let _open = snapshot.meters.open_connection();
            if let Plan::Http(plan) = &snapshot.settings.plan {
                let path = request.public_path();
                plan.routes.identify(&mut request, &path).await;
            }
            drop(snapshot);
            // A playbook's retry has a context of its own.
            if let Some(record) = &record {
                request.context = record.context();
            }
            let handshake = Handshake {
                request,
                drawn,
                is_recorded: record.is_some(),
            };
            let mut client = TokioIo::new(client);
            let mut upstream = TokioIo::new(upstream);
            let delivered = relay(
                &proxy,
                &connection,
                Some(handshake),
                &mut client,
                &mut upstream,
            )
            .await;
            record?.finish(delivered);
            Some(())
        }));
    }
}
