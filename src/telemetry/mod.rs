//! What is kept and counted: the journal, the metrics, the SLOs, the audit trail and spans.

mod audit;
mod endpoint;
mod history;
mod hub;
mod journal;
mod journal_query;
mod line_file;
mod listener;
mod meters;
mod prometheus;
mod slo;
mod spans;

pub(crate) use audit::{Actor, Audit, AuditEntry, blank_secrets};
pub(crate) use endpoint::{Headers, Notice, Webhook};
pub(crate) use history::Point;
pub(crate) use hub::Telemetry;
pub(crate) use journal::JournalSpec;
pub(crate) use journal_query::{JournalQuery, QueryTime};
pub(crate) use listener::TrafficListener;
pub(crate) use meters::{ByteMeter, ProxyMeters};
pub(crate) use prometheus::{Extras, Switches};
pub(crate) use slo::{Admission, Coverage, SavedSlo, Slo, SloSpec, SloView};
pub(crate) use spans::{OtlpSpec, export_request};
