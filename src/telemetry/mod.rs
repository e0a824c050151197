//! What is kept and counted of traffic: the journal, the metrics and the SLOs.

mod hub;
mod journal;
mod listener;
mod meters;
mod prometheus;
mod slo;

pub(crate) use hub::Telemetry;
pub(crate) use journal::{JournalQuery, JournalSpec};
pub(crate) use listener::TrafficListener;
pub(crate) use meters::{ByteMeter, ProxyMeters};
pub(crate) use prometheus::Extras;
pub(crate) use slo::{Admission, Coverage, Notice, Slo, SloSpec, SloView};
