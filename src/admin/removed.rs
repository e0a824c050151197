//! The toxics that were last removed through the API, so that a removal can be undone.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::proxy::Proxy;
use crate::toxics::Installed;

/// Past this many, the oldest can no longer be restored.
const MAX_KEPT: usize = 32;

/// Oldest first.
#[derive(Default)]
pub(super) struct RemovedToxics(Mutex<VecDeque<Removed>>);

#[derive(Clone)]
pub(super) struct Removed {
    proxy: Arc<str>,
    pub(super) toxic: Arc<Installed>,
    /// The names of the toxics that acted after it, among them those that can still be restored.
    followers: HashSet<Arc<str>>,
}

impl RemovedToxics {
    /// For a toxic that is about to be removed. One that belongs to a scenario or to an experiment
    /// is not kept, since nothing would end it again.
    pub(super) fn keep(&self, proxy: &Proxy, name: &str) {
        self.forget(&proxy.name, name);
        let Some(toxic) = proxy.toxic(name).filter(|toxic| !toxic.spec.is_local) else {
            return;
        };
        let mut kept = self.0.lock();
        // This is the order as it would be if every removal were undone.
        let mut order = names_of(proxy);
        for earlier in kept.iter().rev().filter(|each| each.proxy == proxy.name) {
            order.insert(earlier.position_among(&order), earlier.toxic.name.clone());
        }
        let from_own = order.into_iter().skip_while(|other| **other != *name);
        if kept.len() == MAX_KEPT {
            kept.pop_front();
        }
        kept.push_back(Removed {
            proxy: proxy.name.clone(),
            toxic,
            followers: from_own.skip(1).collect(),
        });
    }

    pub(super) fn find(&self, proxy: &str, name: &str) -> Option<Removed> {
        let kept = self.0.lock();
        kept.iter().find(|each| each.is(proxy, name)).cloned()
    }

    pub(super) fn forget(&self, proxy: &str, name: &str) {
        self.0.lock().retain(|each| !each.is(proxy, name));
    }

    /// Forgets those of one proxy, or of all.
    pub(super) fn clear(&self, proxy: Option<&str>) {
        let is_spared = |each: &Removed| proxy.is_some_and(|proxy| *each.proxy != *proxy);
        self.0.lock().retain(is_spared);
    }
}

impl Removed {
    /// Where it belongs among the toxics that its proxy has now.
    pub(super) fn position_in(&self, proxy: &Proxy) -> usize {
        self.position_among(&names_of(proxy))
    }

    fn position_among(&self, names: &[Arc<str>]) -> usize {
        let follower = names.iter().position(|name| self.followers.contains(name));
        follower.unwrap_or(names.len())
    }

    fn is(&self, proxy: &str, name: &str) -> bool {
        *self.proxy == *proxy && *self.toxic.name == *name
    }
}

fn names_of(proxy: &Proxy) -> Vec<Arc<str>> {
    let toxics = proxy.toxics();
    toxics.iter().map(|toxic| toxic.name.clone()).collect()
}
