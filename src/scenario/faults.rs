//! The toxics that a run has put on its proxies.

use std::sync::Arc;

use super::scope::suits;
use crate::proxy::{Proxy, Server};
use crate::toxics::{Owner, ToxicSpec, free_name};
use crate::traffic::RunId;

pub(super) struct Faults {
    pub(super) proxies: Vec<Arc<Proxy>>,
    scenario: String,
    /// Set if the toxics have to ask whether a request is in the run's scope.
    run: Option<RunId>,
    added: Vec<Added>,
}

struct Added {
    proxy: Arc<Proxy>,
    spec: ToxicSpec,
    is_of_phase: bool,
}

impl Faults {
    pub(super) fn new(scenario: &str, proxies: Vec<Arc<Proxy>>, run: Option<RunId>) -> Self {
        Self {
            proxies,
            scenario: scenario.to_owned(),
            run,
            added: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, prefix: &str, toxics: &[ToxicSpec], is_of_phase: bool) {
        for proxy in &self.proxies {
            for toxic in toxics.iter().filter(|toxic| suits(toxic, proxy)) {
                let is_taken = |name: &str| proxy.toxic(name).is_some();
                let name = free_name(prefixed_name(prefix, toxic), is_taken);
                let spec = ToxicSpec {
                    name,
                    is_local: true,
                    run: self.run,
                    ..toxic.clone()
                };
                if let Ok(toxic) = proxy.put_toxic(spec, None) {
                    toxic.set_owner(Owner::Scenario(self.scenario.clone()));
                    self.added.push(Added {
                        proxy: proxy.clone(),
                        spec: toxic.spec.clone(),
                        is_of_phase,
                    });
                }
            }
        }
    }

    /// Whether the server still has its proxies, and they have its toxics as they were added.
    pub(super) fn are_intact(&self, server: &Server) -> bool {
        let is_served = |proxy: &Arc<Proxy>| {
            server
                .proxy(&proxy.name)
                .is_ok_and(|served| Arc::ptr_eq(served, proxy))
        };
        let is_unchanged = |added: &Added| match added.proxy.toxic(&added.spec.name) {
            Some(toxic) => toxic.spec == added.spec,
            None => added.spec.ttl.is_some(),
        };
        self.proxies.iter().all(is_served) && self.added.iter().all(is_unchanged)
    }

    pub(super) fn end_phase(&mut self) {
        self.remove(|added| added.is_of_phase);
    }

    /// Takes its toxics off one proxy, and puts no more there.
    pub(super) fn withdraw(&mut self, proxy: &str) {
        self.remove(|added| *added.proxy.name == *proxy);
        self.proxies.retain(|other| *other.name != *proxy);
    }

    /// Removes them all, and lets go of the proxies.
    pub(super) fn end(&mut self) {
        self.remove(|_| true);
        self.proxies.clear();
    }

    fn remove(&mut self, goes: impl Fn(&Added) -> bool) {
        for added in self.added.extract_if(.., |added| goes(added)) {
            added.proxy.remove_toxic(&added.spec.name);
        }
    }
}

/// Both parts are cut short, so that the whole is still a legal name for a toxic.
fn prefixed_name(prefix: &str, toxic: &ToxicSpec) -> String {
    const MAX_PART: usize = 120;
    let own = if toxic.name.is_empty() {
        &toxic.r#type
    } else {
        &toxic.name
    };
    let prefix = &prefix[..prefix.floor_char_boundary(MAX_PART)];
    let own = &own[..own.floor_char_boundary(MAX_PART)];
    format!("{prefix}.{own}")
}
