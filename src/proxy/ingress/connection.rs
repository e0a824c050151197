//! Serves each new connection as its kind of proxy asks.

use std::sync::Arc;

use tracing::warn;

use super::{connect, relay, stdio};
use crate::net::{Dialer, Socket, serve_http};
use crate::proxy::plan::{Ingress, Plan};
use crate::proxy::running::Proxy;

impl Proxy {
    pub(crate) async fn serve(self: Arc<Self>, socket: Socket) {
        let snapshot = self.current.load_full();
        let plan = snapshot.settings.plan.clone();
        let _open = snapshot.meters.open_connection();
        // A connection may last for days, and must not keep old settings alive.
        drop(snapshot);
        let (ingress, tls) = match plan {
            Plan::Tcp(dialer) => return Box::pin(self.serve_tcp(socket, &dialer)).await,
            Plan::Http(plan) => (plan.ingress.clone(), plan.tls.clone()),
        };
        match ingress {
            Ingress::Reverse => {
                let limits = self.resources.limits.net();
                serve_http(socket, tls, limits, move |request, connection| {
                    self.handle(request, connection, None)
                })
                .await;
            }
            Ingress::Forward(Some(interception)) => {
                Box::pin(connect::serve(self, interception, socket)).await;
            }
            // Such a plan is only checked, and never listens.
            Ingress::Forward(None) => {}
            Ingress::Stdio => Box::pin(stdio::serve(self, socket)).await,
        }
    }

    async fn serve_tcp(&self, mut client: Socket, dialer: &Dialer) {
        let mut upstream = match dialer.in_time(dialer.dial()).await {
            Ok(dialled) => dialled,
            Err(error) => {
                return warn!(
                    proxy = &*self.name,
                    %error,
                    "closed a connection: its upstream cannot be reached"
                );
            }
        };
        let connection = client.connection.clone();
        relay::relay(self, &connection, None, &mut client, &mut upstream).await;
        if connection.will_reset() {
            upstream.reset_on_close();
        } else {
            upstream.deliver_before_close();
        }
    }
}
