//! Toxics that act on bytes, on TCP connections and HTTP bodies alike.

pub(super) mod bandwidth;
pub(super) mod latency;
pub(super) mod limit_data;
pub(super) mod limit_time;
pub(super) mod noop;
pub(super) mod packet_loss;
pub(super) mod reset_peer;
pub(super) mod slicer;
pub(super) mod slow_close;
pub(super) mod timeout;
pub(super) mod websocket_drop;
