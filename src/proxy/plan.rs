//! Checks a proxy's settings, and builds all that it needs short of a listener.

use std::path::PathBuf;
use std::sync::Arc;

use http::{HeaderName, Uri};
use tokio_rustls::TlsAcceptor;

use super::spec::{ProxySpec, Tls, check_agent_header};
use crate::net::certs::CertFiles;
use crate::net::tls::{self, Connector};
use crate::net::{Client, Dialer, Workers};
use crate::playbook::Playbook;
use crate::settings::{Invalid, Within, check_name, check_unique};
use crate::toxics::Installed;
use crate::traffic::{Request, Resources, Routes};
use crate::upstream::{Address, Cassette, Live, Mock, Recorder, Upstream};

/// What all the proxies of one server share.
#[derive(Clone)]
pub(crate) struct Environment {
    pub(crate) resources: Arc<Resources>,
    /// Paths are relative to this.
    pub(crate) base: PathBuf,
    /// `None` when settings are only being checked.
    pub(crate) workers: Option<Arc<Workers>>,
}

#[derive(Clone)]
pub(super) enum Plan {
    Tcp(Arc<Dialer>),
    Http(Arc<HttpPlan>),
}

pub(super) struct HttpPlan {
    pub(super) routes: Arc<Routes>,
    pub(super) agent_header: HeaderName,
    pub(super) tls: Option<TlsAcceptor>,
    pub(super) recorder: Option<Recorder>,
    upstream: Upstream,
    /// By the position of the route.
    route_upstreams: Vec<Option<Upstream>>,
    pub(super) playbook: Option<Arc<Playbook>>,
    /// By the position of the playbook's rule.
    detours: Vec<Option<Upstream>>,
}

impl Environment {
    /// Finds what would stop a proxy from being made, but for a port in use.
    pub(crate) fn check(&self, spec: &ProxySpec) -> Result<(), Invalid> {
        let checking = Self {
            workers: None,
            ..self.clone()
        };
        checking.plan(spec)?;
        install_toxics(spec, None).map(drop)
    }

    /// Where `tls: auto` keeps its files.
    pub(crate) fn automatic_certs(&self) -> CertFiles {
        CertFiles::in_dir(&self.base.join("certs"))
    }

    pub(super) fn plan(&self, spec: &ProxySpec) -> Result<Plan, Invalid> {
        check_name(&spec.name)?;
        let address = Address::parse(&spec.upstream).within("upstream")?;
        spec.check_keys_apply()?;
        refuse_loop(&spec.listen, &address).within("upstream")?;
        if let Address::Tcp(origin) = address {
            return Ok(Plan::Tcp(Arc::new(self.dialer(origin))));
        }

        let mock = Arc::new(Mock::new(&spec.mock.clone().unwrap_or_default()).within("mock")?);
        let playbook = spec.playbook.as_ref().map(|file| {
            Playbook::load(file, &self.base)
                .map(Arc::new)
                .map_err(|error| error.to_string())
        });
        let playbook = spec
            .loaded_playbook
            .clone()
            .or(playbook.transpose().within("playbook")?);
        let detours = || {
            playbook
                .iter()
                .flat_map(|playbook| &playbook.spec.rules)
                .map(|rule| rule.upstream.as_deref())
        };
        let uses_https = spec.uses_https()
            || detours()
                .flatten()
                .any(|url| Address::parse_url(url).is_ok_and(|url| url.is_https()));
        let connector = uses_https
            .then(|| Connector::new(&spec.upstream_tls.clone().unwrap_or_default(), &self.base));
        let connector = connector.transpose().within("upstream_tls")?;
        let upstream = |text: &str| match Address::parse(text)? {
            Address::Mock => Ok(Upstream::Mock(mock.clone())),
            Address::Cassette(file) => {
                Cassette::load(&self.base.join(file), spec.is_for_replay).map(Upstream::Cassette)
            }
            Address::Tcp(_) => {
                Err("a route cannot lead to raw TCP: write it with http:// or https://".to_owned())
            }
            Address::Http(url) => {
                let dialer = self.dialer(url.origin.clone());
                let tls = connector.clone().filter(|_| url.is_https());
                let client = Client::new(dialer, tls, spec.upstream_protocol);
                Ok(Upstream::Live(Box::new(Live::new(
                    url,
                    client,
                    if spec.tls.is_some() { "https" } else { "http" },
                ))))
            }
        };
        let routes = spec.routes.iter().enumerate();
        let route_upstreams = routes.map(|(index, route)| {
            route
                .upstream
                .as_deref()
                .map(upstream)
                .transpose()
                .within("upstream")
                .within(index)
        });
        let detours = detours().enumerate().map(|(index, url)| {
            url.map(upstream)
                .transpose()
                .within("upstream")
                .within(index)
        });
        Ok(Plan::Http(Arc::new(HttpPlan {
            detours: detours
                .collect::<Result<_, _>>()
                .within("rules")
                .within("playbook")?,
            playbook: playbook.clone(),
            route_upstreams: route_upstreams.collect::<Result<_, _>>().within("routes")?,
            upstream: upstream(&spec.upstream).within("upstream")?,
            routes: Arc::new(Routes::new(spec.routes.clone(), spec.dialect).within("routes")?),
            agent_header: check_agent_header(spec.agent_header.as_deref().unwrap_or("x-agent-id"))?,
            recorder: spec
                .record
                .as_ref()
                .map(|file| Recorder::new(self.base.join(file), spec.is_for_replay))
                .transpose()
                .within("record")?,
            tls: self.acceptor(spec.tls.as_ref()).within("tls")?,
        })))
    }

    fn dialer(&self, origin: Uri) -> Dialer {
        Dialer::new(origin, self.resources.limits.net(), self.workers.clone())
    }

    fn acceptor(&self, settings: Option<&Tls>) -> Result<Option<TlsAcceptor>, String> {
        let automatic = self.automatic_certs();
        let (cert, key) = match settings {
            None => return Ok(None),
            Some(Tls::Files(files)) => (self.base.join(&files.cert), self.base.join(&files.key)),
            // Checking writes nothing.
            Some(Tls::Auto) if !automatic.exist() && self.workers.is_none() => return Ok(None),
            Some(Tls::Auto) => {
                if !automatic.exist() {
                    automatic.write(&[])?;
                }
                (automatic.cert, automatic.key)
            }
        };
        tls::acceptor(&cert, &key).map(Some)
    }
}

impl HttpPlan {
    pub(super) fn upstream_for(&self, request: &Request) -> &Upstream {
        let of_route = || self.route_upstreams.get(request.route.index?)?.as_ref();
        request
            .detour
            .and_then(|rule| self.detours.get(rule)?.as_ref())
            .or_else(of_route)
            .unwrap_or(&self.upstream)
    }

    pub(super) fn sweep(&self) {
        let others = self.route_upstreams.iter().chain(&self.detours).flatten();
        for upstream in others.chain([&self.upstream]) {
            upstream.sweep();
        }
    }
}

/// `ignored` is as for [`Installed::new`].
pub(super) fn install_toxics(
    spec: &ProxySpec,
    mut ignored: Option<&mut Vec<Invalid>>,
) -> Result<Vec<Arc<Installed>>, Invalid> {
    let mut toxics = Vec::new();
    for (index, toxic) in spec.toxics.iter().enumerate() {
        let toxic = Installed::new(toxic.clone(), ignored.as_deref_mut());
        let toxic = toxic
            .and_then(|toxic| check_fit(&toxic, spec).map(|()| toxic))
            .within(index)
            .within("toxics")?;
        toxics.push(Arc::new(toxic));
    }
    check_unique(toxics.iter().map(|toxic| &*toxic.name)).within("toxics")?;
    Ok(toxics)
}

pub(super) fn check_fit(toxic: &Installed, proxy: &ProxySpec) -> Result<(), Invalid> {
    if proxy.is_tcp() {
        toxic.check_for_tcp()
    } else {
        Ok(())
    }
}

/// A proxy that leads to itself would use up every descriptor on its first request.
fn refuse_loop(listen: &str, upstream: &Address) -> Result<(), String> {
    let Some(origin) = upstream.origin() else {
        return Ok(());
    };
    let Some((host, port)) = listen.rsplit_once(':') else {
        return Ok(());
    };
    let is_local = |host| matches!(host, "localhost" | "127.0.0.1" | "0.0.0.0" | "");
    let same_host = origin
        .host()
        .is_some_and(|theirs| theirs == host || (is_local(theirs) && is_local(host)));
    if same_host && port != "0" && origin.port().is_some_and(|theirs| theirs.as_str() == port) {
        Err("is the proxy's own address: change it, or `listen`".to_owned())
    } else {
        Ok(())
    }
}
