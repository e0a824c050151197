//! All the upstreams of one HTTP proxy, and which of them answers a request.

use std::borrow::Cow;
use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::Uri;

use super::spec::ProxySpec;
use crate::net::tls::Connector;
use crate::net::{Client, Dialer, Failure, NetLimits, Side, Workers};
use crate::playbook::Playbook;
use crate::settings::{Invalid, Within};
use crate::traffic::{Destination, Request};
use crate::upstream::{
    Address, Cassette, HostPattern, HostRule, HostTable, Live, Mock, RealHosts, Upstream,
};

pub(super) struct Upstreams {
    /// `None` for a forward proxy, which has `hosts` in its place.
    own: Option<Upstream>,
    hosts: HostTable<Upstream>,
    pub(super) real: RealHosts,
    /// By the position of the route.
    of_routes: Vec<Option<Upstream>>,
    /// By the position of the playbook's rule.
    detours: Vec<Option<Upstream>>,
}

/// What a server lends to the upstreams of its proxies.
pub(super) struct Site<'a> {
    /// Paths are relative to this.
    pub(super) base: &'a Path,
    pub(super) limits: NetLimits,
    pub(super) workers: Option<Arc<Workers>>,
}

impl Site<'_> {
    pub(super) fn dialer(&self, origin: Uri) -> Dialer {
        Dialer::new(origin, self.limits, self.workers.clone())
    }
}

impl Upstreams {
    pub(super) fn new(
        spec: &ProxySpec,
        playbook: Option<&Playbook>,
        site: Site<'_>,
    ) -> Result<Self, Invalid> {
        let rules = playbook.iter().flat_map(|playbook| &playbook.spec.rules);
        let detours: Vec<_> = rules.map(|rule| rule.upstream.as_deref()).collect();
        let is_https = |url: &&str| Address::parse_url(url).is_ok_and(|url| url.is_https());
        let uses_https = spec.uses_https() || detours.iter().flatten().any(is_https);
        let connector = (uses_https && spec.plays.is_none())
            .then(|| Connector::new(&spec.upstream_tls.clone().unwrap_or_default(), site.base));
        let mut builder = Builder {
            spec,
            mock: Arc::new(Mock::new(&spec.mock.clone().unwrap_or_default()).within("mock")?),
            connector: connector.transpose().within("upstream_tls")?,
            cassettes: HashMap::new(),
            site,
        };

        let own = match (
            Address::parse(&spec.upstream).within("upstream")?,
            &spec.plays,
        ) {
            (Address::Forward, _) => None,
            (Address::Stdio, None) => Some(Ok(Upstream::Stdio)),
            (Address::Stdio, Some(file)) => Some(builder.cassette(file)),
            (address, _) => Some(builder.build(address)),
        };
        let own = own.transpose().within("upstream")?;
        let hosts = HostTable::new(&spec.hosts, |rule| builder.host_rule(rule)).within("hosts")?;
        let of_routes = spec.routes.iter().map(|route| route.upstream.as_deref());
        let of_routes = builder.build_each(of_routes).within("routes")?;
        let detours = builder.build_each(detours.into_iter());
        let detours = detours.within("rules").within("playbook")?;
        let Builder {
            connector, site, ..
        } = builder;
        Ok(Self {
            own,
            hosts,
            real: RealHosts::new(connector, spec.upstream_protocol, site.limits, site.workers),
            of_routes,
            detours,
        })
    }

    /// What a forward proxy does with a destination. `None` if it is not listed.
    pub(super) fn rule_for(&self, destination: &Destination) -> Option<&HostRule<Upstream>> {
        let matches =
            |pattern: &HostPattern| pattern.matches(destination.name(), destination.port());
        self.hosts.find(matches).map(|(_, rule)| rule)
    }

    pub(super) fn for_request(&self, request: &Request) -> Result<Cow<'_, Upstream>, Failure> {
        let of_route = || self.of_routes.get(request.route.index?)?.as_ref();
        let detour = request
            .detour
            .and_then(|rule| self.detours.get(rule)?.as_ref());
        if let Some(upstream) = detour.or_else(of_route).or(self.own.as_ref()) {
            return Ok(Cow::Borrowed(upstream));
        }
        let by_host = || {
            let destination = request.destination.as_deref()?;
            if let HostRule::StandIn(upstream) = self.rule_for(destination)? {
                return Some(Cow::Borrowed(upstream));
            }
            let origin = destination.origin.as_ref()?;
            let live = self.real.live(origin, request.connection.listen)?;
            Some(Cow::Owned(Upstream::Live(live)))
        };
        // The ingress has let the request in, but a playbook's retry may come after a change.
        by_host().ok_or_else(|| {
            Failure::new(
                Side::Proxy,
                "unlisted_host",
                "the proxy no longer serves this host",
            )
        })
    }

    /// Closes connections that have been idle for too long.
    pub(super) fn sweep(&self) {
        let others = self.of_routes.iter().chain(&self.detours).flatten();
        for upstream in others.chain(&self.own) {
            upstream.sweep();
        }
        for (_, rule) in self.hosts.rules() {
            if let HostRule::StandIn(upstream) = rule {
                upstream.sweep();
            }
        }
        self.real.sweep();
    }
}

struct Builder<'a> {
    spec: &'a ProxySpec,
    site: Site<'a>,
    mock: Arc<Mock>,
    connector: Option<Connector>,
    /// Many hosts may share one cassette, which is read once.
    cassettes: HashMap<PathBuf, Arc<Cassette>>,
}

impl Builder<'_> {
    fn build(&mut self, address: Address) -> Result<Upstream, String> {
        let spec = self.spec;
        match (address, &spec.plays) {
            (Address::Tcp(_) | Address::Forward | Address::Stdio, _) => Err(
                "a route can lead only to `mock`, a cassette, or a URL with http:// or https://"
                    .to_owned(),
            ),
            (_, Some(file)) => self.cassette(file),
            (Address::Cassette(file), None) => self.cassette(&file),
            (Address::Mock, None) => Ok(Upstream::Mock(self.mock.clone())),
            (Address::Http(url), None) => {
                let mut dialer = self.site.dialer(url.origin.clone());
                if spec.is_forward() {
                    dialer = dialer.forwarding_for(listener_of(spec));
                }
                let tls = self.connector.clone().filter(|_| url.is_https());
                let client = Client::new(dialer, tls, spec.upstream_protocol);
                let own_scheme = if spec.tls.is_some() { "https" } else { "http" };
                let provider = spec.provider_at(&Address::Http(url.clone()));
                let live = Live::new(url, client, own_scheme).serving(provider);
                Ok(Upstream::Live(Arc::new(live)))
            }
        }
    }

    fn build_each<'t>(
        &mut self,
        texts: impl Iterator<Item = Option<&'t str>>,
    ) -> Result<Vec<Option<Upstream>>, Invalid> {
        let mut upstreams = Vec::new();
        for (index, text) in texts.enumerate() {
            let built = text.map(|text| self.build(Address::parse(text)?));
            upstreams.push(built.transpose().within("upstream").within(index)?);
        }
        Ok(upstreams)
    }

    fn host_rule(&mut self, rule: HostRule) -> Result<HostRule<Upstream>, String> {
        match (rule, &self.spec.plays) {
            (HostRule::Pass, _) => Ok(HostRule::Pass),
            (HostRule::Real, None) => Ok(HostRule::Real),
            (HostRule::Real, Some(file)) => self.cassette(file).map(HostRule::StandIn),
            (HostRule::StandIn(address), _) => self.build(address).map(HostRule::StandIn),
        }
    }

    fn cassette(&mut self, file: &Path) -> Result<Upstream, String> {
        let path = self.site.base.join(file);
        if let Some(cassette) = self.cassettes.get(&path) {
            return Ok(Upstream::Cassette(cassette.clone()));
        }
        let spec = self.spec;
        let understudy = Mock::new(&spec.mock.clone().unwrap_or_default());
        let understudy = understudy.map_err(|invalid| invalid.to_string())?;
        let cassette = Arc::new(Cassette::load(&path, &spec.name, spec.on_miss, understudy)?);
        self.cassettes.insert(path, cassette.clone());
        Ok(Upstream::Cassette(cassette))
    }
}

/// A proxy is planned before it listens, so a host's name is taken for any address of this machine.
fn listener_of(spec: &ProxySpec) -> SocketAddr {
    let port = spec
        .listen
        .rsplit(':')
        .next()
        .and_then(|port| port.parse().ok());
    let anywhere = SocketAddr::from((Ipv4Addr::UNSPECIFIED, port.unwrap_or(0)));
    spec.listen.parse().unwrap_or(anywhere)
}
