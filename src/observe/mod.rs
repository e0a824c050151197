//! Watches traffic, and keeps the journal, the metrics and the SLOs.

mod inspect;
mod journal;
mod layer;
mod meters;
mod prometheus;
mod slo;
mod spending;
mod verdict;

use std::io;
use std::path::Path;
use std::sync::Arc;

use arc_swap::ArcSwap;

pub(crate) use journal::{Journal, JournalQuery, JournalSpec};
pub(crate) use layer::{Observe, ObserveLayer};
pub(crate) use meters::{ByteMeter, Meters, ProxyMeters};
pub(crate) use prometheus::Extras;
pub(crate) use slo::{Slo, SloSpec, SloView, Slos};
pub(crate) use spending::count_tokens_before_toxics;

use crate::dialect::usage::Prices;
use crate::traffic::{Exchange, Limits};

pub(crate) struct Observer {
    pub(crate) journal: Journal,
    pub(crate) meters: Meters,
    pub(crate) slos: Slos,
    pub(crate) prices: ArcSwap<Prices>,
}

impl Observer {
    /// The journal's file is relative to `base`.
    pub(crate) fn new(journal: &JournalSpec, base: &Path, limits: &Limits, extras: Extras) -> io::Result<Self> {
        Ok(Self {
            journal: Journal::new(journal, base)?,
            meters: Meters::new(limits.label_values, extras),
            slos: Slos::default(),
            prices: ArcSwap::default(),
        })
    }

    /// Everything, in Prometheus' text format.
    pub(crate) fn render_metrics(&self) -> String {
        self.meters.render()
            + &prometheus::render_current(&self.slos.views(), self.journal.unwritten(), self.meters.extras)
    }

    /// `slos` are those whose traffic the exchange belongs to.
    fn record(&self, exchange: Exchange, slos: &[(Arc<Slo>, bool)]) {
        slos.iter().for_each(|(slo, _)| slo.count(&exchange));
        self.meters.count(&exchange);
        self.journal.append(exchange);
    }
}
