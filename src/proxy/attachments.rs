//! The trials that experiments in other processes run on this server, with `--attach`.
//!
//! An attachment owns a tap and the toxics that it has added. Both last only as long as the
//! experiment goes on polling, so one that is killed leaves nothing behind.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::analysis::{Analysis, Remote, RemoteEvent, Tap, Tapped};
use super::running::Proxy;
use crate::settings::{Invalid, Within};
use crate::toxics::{Chaos, Installed, Level, Owner, ToxicSpec, free_name};
use crate::units::Span;

/// An attachment and its toxics end this long after its last poll.
pub(crate) const LEASE: Duration = Duration::from_secs(10);
const MAX_ATTACHMENTS: usize = 64;

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Attach {
    /// The only agent whose traffic it sees and breaks. By default, all traffic.
    pub(crate) agent: Option<String>,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub(crate) struct Attached {
    pub(crate) id: u64,
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Poll {
    /// All the toxics that the attachment is to have from now on, by proxy.
    pub(crate) toxics: BTreeMap<String, Vec<ToxicSpec>>,
    /// A request that a toxic has held for longer than this is reported.
    pub(crate) patience: Span,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub(crate) struct Polled {
    /// What has happened since the last poll, in a form that only the same version can read.
    #[schemars(with = "Vec<Value>")]
    pub(crate) events: Vec<RemoteEvent>,
    pub(crate) open_requests: usize,
    /// Whether one of the attachment's toxics has fired.
    pub(crate) has_fired: bool,
    /// A toxic of somebody else's that has acted on this traffic.
    pub(crate) foreign_toxic: Option<String>,
}

/// A poll's answer before its bodies are blanked, which is done with no lock held.
pub(crate) struct Harvest {
    tap: Arc<Tap>,
    events: Vec<Tapped>,
    polled: Polled,
    /// Its toxics, if this poll has changed them.
    pub(crate) new_toxics: Option<BTreeMap<String, Vec<ToxicSpec>>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum AttachRefusal {
    #[error("another experiment is attached to the same traffic")]
    Taken,
    #[error(
        "chaos is switched off or turned down on the server, so the experiment's faults might \
         not fire: switch chaos on, at level 1"
    )]
    NoChaos,
    #[error("attachment not found")]
    NotFound,
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

#[derive(Default)]
pub(super) struct Attachments(Mutex<BTreeMap<u64, Attachment>>);

struct Attachment {
    tap: Arc<Tap>,
    polled: Instant,
    toxics: Vec<Added>,
    /// The experiment's name for each toxic that it has had, by the proxy and the name here.
    names: BTreeMap<(Arc<str>, Arc<str>), Arc<str>>,
}

/// A toxic that is removed when this is dropped.
struct Added {
    proxy: Arc<Proxy>,
    asked: ToxicSpec,
    installed: Arc<Installed>,
}

impl Attachments {
    pub(super) fn open(
        &self,
        Attach { agent }: Attach,
        chaos: Chaos,
        analysis: &Analysis,
    ) -> Result<u64, AttachRefusal> {
        if !chaos.enabled || chaos.level.0 < Level::default().0 {
            return Err(AttachRefusal::NoChaos);
        }
        let mut all = self.0.lock();
        let overlaps = |other: &Attachment| agent.is_none() || other.tap.covers(agent.as_deref());
        if all.len() >= MAX_ATTACHMENTS || all.values().any(overlaps) {
            return Err(AttachRefusal::Taken);
        }
        // An id comes from the clock, so that a restarted server does not give it out again.
        let now = jiff::Timestamp::now().as_microsecond().unsigned_abs();
        let id = all
            .last_key_value()
            .map_or(now, |(last, _)| now.max(last + 1));
        let attachment = Attachment {
            tap: Arc::new(Tap::new(agent)),
            polled: Instant::now(),
            toxics: Vec::new(),
            names: BTreeMap::new(),
        };
        all.insert(id, attachment);
        publish(&all, analysis);
        Ok(id)
    }

    /// Renews the attachment, gives it the toxics that it asks for, and takes its events.
    pub(super) fn poll(
        &self,
        id: u64,
        poll: Poll,
        proxies: &[Arc<Proxy>],
        analysis: &Analysis,
    ) -> Result<Harvest, AttachRefusal> {
        let mut all = self.0.lock();
        let attachment = all.get_mut(&id).ok_or(AttachRefusal::NotFound)?;
        attachment.polled = Instant::now();
        let mut asked = poll.toxics.values().flatten();
        let is_there =
            |spec: &ToxicSpec| attachment.toxics.iter().any(|added| added.asked == *spec);
        let is_same = asked.clone().count() == attachment.toxics.len() && asked.all(is_there);
        let new_toxics = (!is_same).then(|| poll.toxics.clone());
        attachment.set_toxics(poll.toxics, proxies)?;

        let tap = attachment.tap.clone();
        analysis.tick_tap(&tap, poll.patience.0);
        // The count comes first, so that a request which it lacks has its end among the events.
        let open_requests = tap.open_requests();
        let mut events = tap.take();
        let polled = Polled {
            events: Vec::new(),
            open_requests,
            has_fired: attachment
                .toxics
                .iter()
                .any(|added| added.installed.has_fired()),
            foreign_toxic: attachment.rename_toxics(&mut events, proxies),
        };
        Ok(Harvest {
            tap,
            events,
            polled,
            new_toxics,
        })
    }

    pub(super) fn close(&self, id: u64, analysis: &Analysis) -> Result<(), AttachRefusal> {
        let mut all = self.0.lock();
        all.remove(&id).ok_or(AttachRefusal::NotFound)?;
        publish(&all, analysis);
        Ok(())
    }

    pub(super) fn expire(&self, analysis: &Analysis) {
        let mut all = self.0.lock();
        let before = all.len();
        all.retain(|_, attachment| attachment.polled.elapsed() < LEASE);
        if all.len() < before {
            publish(&all, analysis);
        }
    }
}

fn publish(all: &BTreeMap<u64, Attachment>, analysis: &Analysis) {
    analysis.set_taps(
        all.values()
            .map(|attachment| attachment.tap.clone())
            .collect(),
    );
}

impl Attachment {
    fn set_toxics(
        &mut self,
        wanted: BTreeMap<String, Vec<ToxicSpec>>,
        proxies: &[Arc<Proxy>],
    ) -> Result<(), Invalid> {
        self.toxics.retain(|added| {
            let specs = wanted.get(&*added.proxy.name);
            specs.is_some_and(|specs| specs.contains(&added.asked))
        });
        for added in &self.toxics {
            added.installed.restart_ttl();
        }
        for (name, specs) in wanted {
            let proxy = proxies.iter().find(|proxy| *proxy.name == name);
            let proxy = proxy.ok_or_else(|| Invalid::new("there is no such proxy").at(&*name))?;
            for spec in specs {
                let is_same = |added: &Added| added.proxy.name == proxy.name && added.asked == spec;
                if !self.toxics.iter().any(is_same) {
                    self.add(proxy, spec).within(&*name)?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, proxy: &Arc<Proxy>, asked: ToxicSpec) -> Result<(), Invalid> {
        let is_taken = |name: &str| proxy.toxic(name).is_some();
        let mut spec = ToxicSpec {
            name: free_name(format!("attached.{}", asked.name), is_taken),
            ttl: Some(Span(LEASE)),
            is_local: true,
            ..asked.clone()
        };
        if let Some(agent) = &self.tap.agent {
            spec.r#match = spec.r#match.for_agent(agent);
        }
        let installed = proxy.put_toxic(spec, None)?;
        installed.set_owner(Owner::Experiment);
        let own_name = (proxy.name.clone(), installed.name.clone());
        self.names.insert(own_name, asked.name.as_str().into());
        self.toxics.push(Added {
            proxy: proxy.clone(),
            asked,
            installed,
        });
        Ok(())
    }

    /// Gives its own toxics the names that the experiment knows. It returns any other that acted.
    fn rename_toxics(&self, events: &mut [Tapped], proxies: &[Arc<Proxy>]) -> Option<String> {
        let mut others = HashSet::new();
        for event in events {
            let Tapped::Finished(finished) = event else {
                continue;
            };
            let exchange = &mut finished.exchange;
            let own_name =
                |name: &Arc<str>| self.names.get(&(exchange.proxy.clone(), name.clone()));
            for applied in &mut exchange.toxics {
                match own_name(&applied.name) {
                    Some(name) => applied.name = name.clone(),
                    None => drop(others.insert((exchange.proxy.clone(), applied.name.clone()))),
                }
            }
            for skipped in &mut exchange.skipped {
                skipped.name = own_name(&skipped.name).unwrap_or(&skipped.name).clone();
            }
        }
        // What `one_of` has chosen acts under a name that no proxy lists.
        let is_installed = |(owner, name): &(Arc<str>, Arc<str>)| {
            let mut proxies = proxies.iter();
            proxies.any(|proxy| proxy.name == *owner && proxy.toxic(name).is_some())
        };
        let (proxy, name) = others.into_iter().find(is_installed)?;
        Some(format!("`{name}` of the proxy `{proxy}`"))
    }
}

impl Drop for Added {
    /// Somebody may have removed the toxic, and given its name to another.
    fn drop(&mut self) {
        let present = self.proxy.toxic(&self.installed.name);
        if present.is_some_and(|present| present.is_version_of(&self.installed)) {
            self.proxy.remove_toxic(&self.installed.name);
        }
    }
}

impl Harvest {
    pub(crate) fn encode(self) -> Polled {
        let remote = Remote(self.tap.opened);
        let events = self.events.into_iter().map(|event| remote.encode(event));
        Polled {
            events: events.collect(),
            ..self.polled
        }
    }
}
