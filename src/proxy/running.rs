//! One proxy: its current settings, and what it does with each connection.

use std::collections::HashSet;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tracing::info;

use super::analysis::Analysis;
use super::breaker::Breaker;
use super::forward::Forward;
use super::inject::Inject;
use super::pairing::Pairing;
use super::plan::{Plan, check_fit};
use super::record::{Record, Setup};
use super::spec::ProxySpec;
use crate::playbook::Recover;
use crate::settings::Invalid;
use crate::telemetry::{Actor, ProxyMeters};
use crate::toxics::{Chaos, Installed, ToxicSpec, ToxicView};
use crate::traffic::Resources;
use crate::upstream::Address;

pub(crate) struct Proxy {
    pub(crate) name: Arc<str>,
    pub(super) resources: Arc<Resources>,
    pub(super) analysis: Arc<Analysis>,
    /// Each request takes one of these and keeps it, so a change never waits on traffic.
    pub(super) current: ArcSwap<Snapshot>,
    /// The admin API and a scenario may change it at once.
    changing: Mutex<()>,
    /// For `upstream: stdio`: the wrappers that have opened one of their two connections.
    pub(super) pairing: Pairing,
}

/// All that can change about a proxy.
#[derive(Clone)]
pub(super) struct Settings {
    /// With the address that was really bound, and without its toxics.
    pub(super) spec: ProxySpec,
    pub(super) plan: Plan,
    pub(super) toxics: Vec<Arc<Installed>>,
    pub(super) chaos: Chaos,
}

pub(super) struct Snapshot {
    pub(super) settings: Settings,
    /// The toxics that can fire now.
    pub(super) active: Arc<[Arc<Installed>]>,
    pub(super) meters: ProxyMeters,
    pub(super) superseded: CancellationToken,
    /// The stages of an HTTP request, in the order that it meets them. `None` for raw TCP.
    pub(super) stack: Option<Record<Breaker<Inject<Forward>>>>,
    pub(super) recover: Option<Recover>,
}

/// A proxy as the admin API shows it.
#[derive(JsonSchema, Serialize)]
pub(crate) struct ProxyView {
    #[serde(flatten)]
    spec: ProxySpec,
    /// Upstream toxics first, then downstream, each in the order that they were added.
    pub(crate) toxics: Vec<ToxicView>,
}

impl Snapshot {
    fn new(settings: Settings, analysis: &Arc<Analysis>) -> Self {
        let Settings {
            spec,
            plan,
            toxics,
            chaos,
        } = &settings;
        let upstream = Address::parse(&spec.upstream)
            .map(|address| address.to_string())
            .unwrap_or_default();
        let meters = analysis
            .telemetry
            .meters
            .for_proxy(&spec.name, &spec.listen, &upstream);
        for (name, r#type) in toxics.iter().flat_map(|toxic| toxic.identities()) {
            analysis
                .telemetry
                .meters
                .expect_toxic(&spec.name, name, r#type);
        }
        let active: Arc<[_]> = toxics
            .iter()
            .filter(|toxic| chaos.enabled && toxic.spec.enabled)
            .cloned()
            .collect();
        let mut stack = None;
        let mut recover = None;
        if let Plan::Http(plan) = plan {
            let setup = Setup {
                analysis: analysis.clone(),
                routes: plan.routes.clone(),
                bytes: meters.bytes.clone(),
            };
            let inject = Inject::new(active.clone(), *chaos, plan.clone(), Forward(plan.clone()));
            stack = Some(Record::new(setup, Breaker(inject)));
            recover = plan
                .playbook
                .clone()
                .map(|playbook| Recover::new(playbook, plan.routes.clone(), chaos.seed));
        }
        Self {
            settings,
            active,
            meters,
            superseded: CancellationToken::new(),
            stack,
            recover,
        }
    }
}

impl Proxy {
    pub(super) fn new(
        settings: Settings,
        resources: Arc<Resources>,
        analysis: Arc<Analysis>,
    ) -> Arc<Self> {
        let name = settings.spec.name.as_str().into();
        Arc::new(Self {
            name,
            resources,
            current: ArcSwap::from_pointee(Snapshot::new(settings, &analysis)),
            analysis,
            changing: Mutex::default(),
            pairing: Pairing::default(),
        })
    }

    /// The proxy's settings, without its toxics.
    pub(crate) fn spec(&self) -> ProxySpec {
        self.current.load().settings.spec.clone()
    }

    pub(crate) fn toxic(&self, name: &str) -> Option<Arc<Installed>> {
        self.current
            .load()
            .settings
            .toxics
            .iter()
            .find(|toxic| *toxic.name == *name)
            .cloned()
    }

    pub(crate) fn has_fired(&self) -> bool {
        self.current
            .load()
            .active
            .iter()
            .any(|toxic| toxic.has_fired())
    }

    pub(crate) fn view(&self) -> ProxyView {
        let Settings {
            spec, mut toxics, ..
        } = self.settings();
        toxics.sort_by_key(|toxic| toxic.direction);
        ProxyView {
            spec,
            toxics: toxics.iter().map(|toxic| toxic.view()).collect(),
        }
    }

    /// Adds a toxic at the end, or replaces the one that has its name. `ignored` is as for
    /// [`Installed::new`].
    pub(crate) fn put_toxic(
        &self,
        spec: ToxicSpec,
        ignored: Option<&mut Vec<Invalid>>,
    ) -> Result<Arc<Installed>, Invalid> {
        let mut toxic = Installed::new(spec, ignored)?;
        check_fit(&toxic, &self.spec())?;
        if let Some(earlier) = self.toxic(&toxic.name).filter(|earlier| {
            (earlier.r#type, earlier.direction) == (toxic.r#type, toxic.direction)
        }) {
            toxic = toxic.succeeding(&earlier);
        }
        let toxic = Arc::new(toxic);
        self.change(|settings| {
            match settings
                .toxics
                .iter_mut()
                .find(|earlier| earlier.name == toxic.name)
            {
                Some(earlier) => *earlier = toxic.clone(),
                None => settings.toxics.push(toxic.clone()),
            }
        });
        Ok(toxic)
    }

    pub(crate) fn remove_toxic(&self, name: &str) {
        self.change(|settings| settings.toxics.retain(|toxic| *toxic.name != *name));
    }

    /// Puts a toxic that was removed back at `position`, with its counts, its owner and its clock.
    pub(crate) fn restore_toxic(
        &self,
        removed: &Installed,
        position: usize,
    ) -> Result<Arc<Installed>, Invalid> {
        check_fit(removed, &self.spec())?;
        let toxic = Arc::new(removed.renewed(false));
        self.change(|settings| {
            let position = position.min(settings.toxics.len());
            settings.toxics.insert(position, toxic.clone());
        });
        Ok(toxic)
    }

    /// In the order that they were added.
    pub(crate) fn toxics(&self) -> Vec<Arc<Installed>> {
        self.current.load().settings.toxics.clone()
    }

    /// Whether the master switch lets its toxics fire.
    pub(crate) fn has_chaos(&self) -> bool {
        let chaos = self.current.load().settings.chaos;
        chaos.enabled && chaos.level.0 > 0.0
    }

    /// The settings of its toxics, in the order that they were added.
    pub(crate) fn toxic_specs(&self) -> Vec<ToxicSpec> {
        let toxics = &self.current.load().settings.toxics;
        toxics.iter().map(|toxic| toxic.spec.clone()).collect()
    }

    pub(super) fn remove_expired_toxics(&self) {
        let has_expired =
            |toxic: &Arc<Installed>| toxic.time_left().is_some_and(|left| left.is_zero());
        if !self.current.load().settings.toxics.iter().any(has_expired) {
            return;
        }
        self.change(|settings| {
            for toxic in settings.toxics.extract_if(.., |toxic| has_expired(toxic)) {
                info!(
                    proxy = &*self.name,
                    toxic = &*toxic.name,
                    "removed a toxic: its ttl is over"
                );
                let target = format!("proxies/{}/toxics/{}", self.name, toxic.name);
                let audit = &self.analysis.telemetry.audit;
                audit.record_change(
                    &Actor::own("ttl"),
                    "toxic",
                    &target,
                    json!(toxic.spec),
                    Value::Null,
                );
            }
        });
    }

    pub(super) fn settings(&self) -> Settings {
        self.current.load().settings.clone()
    }

    /// Publishes changed settings, and releases whatever the toxics that are gone were holding.
    pub(super) fn change(&self, edit: impl FnOnce(&mut Settings)) {
        let _alone = self.changing.lock();
        let mut settings = self.settings();
        edit(&mut settings);
        let snapshot = Arc::new(Snapshot::new(settings, &self.analysis));
        let staying: HashSet<_> = snapshot.settings.toxics.iter().map(Arc::as_ptr).collect();
        let earlier = self.current.swap(snapshot);
        earlier.superseded.cancel();
        for toxic in &earlier.settings.toxics {
            if !staying.contains(&Arc::as_ptr(toxic)) {
                toxic.release();
            }
        }
    }
}
