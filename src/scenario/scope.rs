//! The traffic that a run of a scenario is about, and which of it is kept free of faults.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::spec::Scenario;
use crate::proxy::{Proxy, Server};
use crate::settings::{self, Invalid, is_default};
use crate::telemetry::blank_secrets;
use crate::toxics::{Installed, ToxicSpec};
use crate::traffic::{Exchange, Lease, Matcher, Outcome, Request};

/// Past this many calls that have yet to succeed, all are forgotten, and their retries drawn anew.
const MAX_OPEN_CALLS: usize = 100_000;

/// A scope that is given at the start, beside the scenario's own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Narrowing {
    /// The name of the only proxy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) proxy: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) r#match: Matcher,
}

pub(super) struct Scope {
    /// A request has to match all of these.
    matchers: Vec<Matcher>,
    /// If there are any, it has to match one of these too. They are never on a proxy.
    toxics: Vec<Installed>,
    control: Option<Control>,
    /// In an experiment all traffic is one agent's, so a scenario that sets no scope measures it all.
    pub(super) is_everything: bool,
}

struct Control {
    share: f64,
    seed: u64,
    groups: Arc<Mutex<Groups>>,
}

#[derive(Default)]
struct Groups {
    calls: u64,
    /// Whether each request that has yet to succeed is in the control group, where its retries stay.
    open: HashMap<u128, bool>,
}

/// Ends a call's place in its group once it has succeeded.
struct Place(Arc<Mutex<Groups>>, u128);

impl Narrowing {
    /// As a report may show it, since a team may be told apart by its key.
    pub(super) fn without_secrets(&self) -> Self {
        let mut written = json!(self);
        blank_secrets(&mut written);
        settings::read(&written).unwrap_or_default()
    }
}

impl Scope {
    pub(super) fn new(
        scenario: &Scenario,
        narrowing: &Narrowing,
        seed: u64,
        is_trial: bool,
    ) -> Self {
        let goes_by_toxics = !is_trial && scenario.r#match.is_empty();
        let toxics = scenario.all_toxics().filter(|_| goes_by_toxics);
        let control = scenario.control.map(|share| Control {
            share: share.0,
            seed: xxh3_64_with_seed(scenario.name.as_bytes(), seed),
            groups: Arc::default(),
        });
        Self {
            matchers: matchers(scenario, narrowing),
            toxics: toxics
                .flat_map(|toxic| Installed::new(toxic.clone(), None))
                .collect(),
            control,
            is_everything: is_trial && !scenario.has_scope(),
        }
    }

    /// Whether a toxic's own `match` is not enough to keep it in the scope, on the run's proxies.
    pub(super) fn restrains_toxics(&self) -> bool {
        self.control.is_some() || self.matchers.iter().any(Matcher::needs_http)
    }

    pub(super) async fn contains(&self, request: &mut Request) -> bool {
        if request.route.exempt {
            return self.is_everything;
        }
        for matcher in &self.matchers {
            if !matcher.matches(request).await {
                return false;
            }
        }
        for toxic in &self.toxics {
            if toxic.selector().selects(request).await == Some(true) {
                return true;
            }
        }
        self.toxics.is_empty()
    }

    /// A new call takes a draw, and a retry stays in the group of its call.
    pub(super) async fn is_control(&self, request: &mut Request) -> bool {
        let Some(control) = &self.control else {
            return false;
        };
        let identity = request.seed().await;
        request
            .context
            .add_lease(Place(control.groups.clone(), identity));
        let groups = &mut *control.groups.lock();
        if groups.open.len() >= MAX_OPEN_CALLS {
            groups.open.clear();
        }
        *groups.open.entry(identity).or_insert_with(|| {
            groups.calls += 1;
            let draw = xxh3_64_with_seed(&groups.calls.to_le_bytes(), control.seed);
            (draw as f64) < control.share * u64::MAX as f64
        })
    }
}

impl Lease for Place {
    fn settle(self: Box<Self>, exchange: &Exchange) {
        if exchange.outcome == Outcome::Ok {
            self.0.lock().open.remove(&self.1);
        }
    }
}

/// The proxies whose traffic a run would break or measure. Each of its toxics has to suit one.
pub(super) fn proxies_in_scope(
    scenario: &Scenario,
    narrowing: &Narrowing,
    server: &Server,
    is_trial: bool,
) -> Result<Vec<Arc<Proxy>>, Invalid> {
    let matchers = matchers(scenario, narrowing);
    let needs_http = scenario.control.is_some() || matchers.iter().any(Matcher::needs_http);
    let is_in_scope = |proxy: &&Arc<Proxy>| {
        matchers
            .iter()
            .all(|matcher| matcher.reaches_proxy(&proxy.name))
            && !(needs_http && proxy.spec().is_tcp())
    };
    let mut proxies: Vec<_> = server.proxies().filter(is_in_scope).cloned().collect();
    if proxies.is_empty() && !matchers.is_empty() {
        return Err(Invalid::new(
            "no proxy is in the scenario's scope: check the scenario's `match`, and any \
             --proxy or --match",
        ));
    }
    let is_unsuited = |toxic: &&ToxicSpec| !proxies.iter().any(|proxy| suits(toxic, proxy));
    if let Some(toxic) = scenario.all_toxics().find(is_unsuited) {
        let kind = &toxic.r#type;
        return Err(Invalid::new(format!(
            "the scenario's `{kind}` toxic applies to no proxy: check the toxic's `match`, and \
             that an HTTP toxic has an HTTP proxy"
        )));
    }
    let goes_by_toxics = !is_trial && scenario.r#match.is_empty();
    if goes_by_toxics && scenario.all_toxics().next().is_some() {
        proxies.retain(|proxy| scenario.all_toxics().any(|toxic| suits(toxic, proxy)));
    }
    Ok(proxies)
}

pub(super) fn suits(toxic: &ToxicSpec, proxy: &Proxy) -> bool {
    Installed::new(toxic.clone(), None).is_ok_and(|toxic| {
        toxic.spec.reaches_proxy(&proxy.name)
            && (!proxy.spec().is_tcp() || toxic.check_for_tcp().is_ok())
    })
}

fn matchers(scenario: &Scenario, narrowing: &Narrowing) -> Vec<Matcher> {
    let given = [scenario.r#match.clone(), narrowing.r#match.clone()];
    let of_proxy = narrowing.proxy.as_deref().map(Matcher::for_proxy);
    let all = given.into_iter().chain(of_proxy);
    all.filter(|matcher| !matcher.is_empty()).collect()
}
