//! The toxics that were last removed through the API, so that a removal can be undone.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::proxy::Proxy;
use crate::toxics::Installed;

/// Past this many, the oldest can no longer be restored.
const MAX_KEPT: usize = 32;

#[derive(Default)]
pub(super) struct RemovedToxics(Mutex<VecDeque<Removed>>);

#[derive(Clone)]
pub(super) struct Removed {
    proxy: Arc<str>,
    pub(super) toxic: Arc<Installed>,
    /// Where it stood among its proxy's toxics, which act in order.
    pub(super) position: usize,
}

impl RemovedToxics {
    /// For a toxic that is about to be removed. One that belongs to a scenario or to an experiment
    /// is not kept, since nothing would end it again.
    pub(super) fn keep(&self, proxy: &Proxy, name: &str) {
        let mut toxics = proxy.toxics().into_iter().enumerate();
        let Some((position, toxic)) = toxics.find(|(_, toxic)| *toxic.name == *name) else {
            return;
        };
        self.forget(&proxy.name, name);
        if toxic.spec.is_local {
            return;
        }
        let mut kept = self.0.lock();
        if kept.len() == MAX_KEPT {
            kept.pop_front();
        }
        kept.push_back(Removed {
            proxy: proxy.name.clone(),
            toxic,
            position,
        });
    }

    pub(super) fn find(&self, proxy: &str, name: &str) -> Option<Removed> {
        let kept = self.0.lock();
        kept.iter().find(|each| each.is(proxy, name)).cloned()
    }

    pub(super) fn forget(&self, proxy: &str, name: &str) {
        self.0.lock().retain(|each| !each.is(proxy, name));
    }
}

impl Removed {
    fn is(&self, proxy: &str, name: &str) -> bool {
        *self.proxy == *proxy && *self.toxic.name == *name
    }
}
