//! A forward proxy's connections to the hosts that its clients ask for.

use std::net::SocketAddr;
use std::sync::Arc;

use http::Uri;
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::address::Url;
use super::live::Live;
use crate::net::tls::Connector;
use crate::net::{Client, Dialer, NetLimits, Protocol, Workers};

/// Past this many origins, the pool that was used longest ago is closed once its requests end.
const MAX_POOLS: usize = 256;

pub(crate) struct RealHosts {
    connector: Option<Connector>,
    protocol: Protocol,
    limits: NetLimits,
    workers: Option<Arc<Workers>>,
    /// With the one that was used last at the end.
    pools: Mutex<IndexMap<Uri, Arc<Live>>>,
}

impl RealHosts {
    /// With no `connector`, no request can be sent over TLS.
    pub(crate) fn new(
        connector: Option<Connector>,
        protocol: Protocol,
        limits: NetLimits,
        workers: Option<Arc<Workers>>,
    ) -> Self {
        Self {
            connector,
            protocol,
            limits,
            workers,
            pools: Mutex::default(),
        }
    }

    /// `listener` is the proxy's own address.
    pub(crate) fn dialer(&self, origin: &Uri, listener: SocketAddr) -> Dialer {
        Dialer::new(origin.clone(), self.limits, self.workers.clone()).forwarding_for(listener)
    }

    /// `None` for an `https://` origin if there is no connector.
    pub(crate) fn live(&self, origin: &Uri, listener: SocketAddr) -> Option<Arc<Live>> {
        let mut pools = self.pools.lock();
        let live = match pools.shift_remove(origin) {
            Some(live) => live,
            None => {
                let url = Url::of_origin(origin.clone());
                let tls = if url.is_https() {
                    Some(self.connector.clone()?)
                } else {
                    None
                };
                let client = Client::new(self.dialer(origin, listener), tls, self.protocol);
                Arc::new(Live::new(url, client, "http"))
            }
        };
        if pools.len() >= MAX_POOLS {
            pools.shift_remove_index(0);
        }
        pools.insert(origin.clone(), live.clone());
        Some(live)
    }

    pub(crate) fn sweep(&self) {
        for live in self.pools.lock().values() {
            live.sweep();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::traffic::Limits;

    #[test]
    fn pools_are_capped_and_one_in_use_stays() {
        let hosts = RealHosts::new(None, Protocol::Auto, Limits::default().net(), None);
        let live = |name: &str| {
            let origin = format!("http://{name}.test").parse().unwrap();
            hosts.live(&origin, ([127, 0, 0, 1], 1).into()).unwrap()
        };
        let busy = live("busy");
        for number in 0..MAX_POOLS + 10 {
            live(&format!("host{number}"));
            assert!(Arc::ptr_eq(&busy, &live("busy")));
        }
        assert_eq!(hosts.pools.lock().len(), MAX_POOLS);
    }
}
