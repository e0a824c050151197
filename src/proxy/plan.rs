//! Checks a proxy's settings, and builds all that it needs short of a listener.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use http::HeaderName;
use tokio_rustls::TlsAcceptor;

use super::interception::{Interception, TrustFiles, write_bundle};
use super::spec::{ProxySpec, Tls, Websocket, check_agent_header};
use super::upstreams::{Site, Upstreams};
use crate::net::certs::CertFiles;
use crate::net::{Dialer, Workers, tls};
use crate::playbook::Playbook;
use crate::settings::{Invalid, Within, check_addressable_name, check_unique};
use crate::toxics::Installed;
use crate::traffic::{Request, Resources, Routes, SigV4};
use crate::upstream::{Address, Recorder, Signer, Upstream};

/// What all the proxies of one server share.
#[derive(Clone)]
pub(crate) struct Environment {
    pub(crate) resources: Arc<Resources>,
    /// Paths are relative to this.
    pub(crate) base: PathBuf,
    /// `None` when settings are only being checked.
    pub(crate) workers: Option<Arc<Workers>>,
    /// An experiment's CA. With none, forward proxies keep theirs under `certs/`.
    pub(crate) interception: Option<Arc<Interception>>,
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
    pub(super) upstreams: Upstreams,
    pub(super) signer: Option<Signer>,
    pub(super) playbook: Option<Arc<Playbook>>,
    pub(super) websocket: Websocket,
    pub(super) ingress: Ingress,
}

impl HttpPlan {
    /// Whether a request's own AWS signature goes to a server that may check it.
    pub(super) fn passes_signature_on(&self, request: &Request) -> bool {
        let is_live = |upstream: Cow<'_, Upstream>| matches!(*upstream, Upstream::Live(_));
        self.signer.is_none()
            && SigV4::of(&request.head.headers).is_some()
            && self.upstreams.for_request(request).is_ok_and(is_live)
    }
}

/// How requests reach an HTTP proxy.
#[derive(Clone)]
pub(super) enum Ingress {
    Reverse,
    /// It has no CA while its settings are only being checked.
    Forward(Option<Arc<Interception>>),
    Stdio,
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

    /// The system's roots with the CA of `tls: auto`, for clients that trust only one file.
    pub(crate) fn automatic_bundle(&self) -> PathBuf {
        self.base.join("certs").join("bundle.pem")
    }

    /// The files by which clients come to trust the forward proxies.
    pub(crate) fn trust_files(&self) -> TrustFiles {
        match &self.interception {
            Some(interception) => interception.files.clone(),
            None => TrustFiles::in_folder(&self.base.join("certs")),
        }
    }

    pub(super) fn plan(&self, spec: &ProxySpec) -> Result<Plan, Invalid> {
        check_addressable_name(&spec.name)?;
        let address = Address::parse(&spec.upstream).within("upstream")?;
        spec.check_keys_apply()?;
        refuse_loop(&spec.listen, &address).within("upstream")?;
        let site = Site {
            base: &self.base,
            limits: self.resources.limits.net(),
            workers: self.workers.clone(),
        };
        if let Address::Tcp(origin) = address {
            return Ok(Plan::Tcp(Arc::new(site.dialer(origin))));
        }

        let playbook = spec.playbook.as_ref().map(|file| {
            Playbook::load(file, &self.base)
                .map(Arc::new)
                .map_err(|error| error.to_string())
        });
        let playbook = spec
            .loaded_playbook
            .clone()
            .or(playbook.transpose().within("playbook")?);
        // A config may be checked on a machine that has no credentials.
        let sign = spec.sign.filter(|_| self.workers.is_some());
        let signer = sign
            .map(|_| Signer::from_environment())
            .transpose()
            .within("sign")?;
        Ok(Plan::Http(Arc::new(HttpPlan {
            signer,
            upstreams: Upstreams::new(spec, playbook.as_deref(), site)?,
            playbook,
            websocket: spec.websocket,
            routes: Arc::new(Routes::new(spec.routes.clone(), spec.dialect).within("routes")?),
            agent_header: check_agent_header(spec.agent_header.as_deref().unwrap_or("x-agent-id"))?,
            recorder: spec
                .record
                .as_ref()
                .map(|file| Recorder::new(self.base.join(file), spec.records_whole))
                .transpose()
                .within("record")?,
            tls: self.acceptor(spec.tls.as_ref()).within("tls")?,
            ingress: self.ingress(&address).within("upstream")?,
        })))
    }

    fn ingress(&self, upstream: &Address) -> Result<Ingress, String> {
        Ok(match (upstream, &self.interception) {
            (Address::Stdio, _) => Ingress::Stdio,
            // Checking writes nothing.
            (Address::Forward, None) if self.workers.is_some() => {
                let stored = Interception::stored(self.trust_files(), &self.automatic_certs().ca);
                let stored = stored.map_err(|error| error.to_string())?;
                Ingress::Forward(Some(Arc::new(stored)))
            }
            (Address::Forward, given) => Ingress::Forward(given.clone()),
            _ => Ingress::Reverse,
        })
    }

    pub(crate) fn acceptor(&self, settings: Option<&Tls>) -> Result<Option<TlsAcceptor>, String> {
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
                if self.workers.is_some() {
                    // The folder may be read-only. Clients are then not pointed at a bundle.
                    let _ = write_bundle(&self.automatic_bundle(), &automatic.ca);
                }
                (automatic.cert, automatic.key)
            }
        };
        tls::acceptor(&cert, &key).map(Some)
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
        Err(
            "is the proxy's own address, so requests would loop: change the upstream or \
             `listen`"
                .to_owned(),
        )
    } else {
        Ok(())
    }
}
