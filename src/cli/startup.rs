//! What `serve` and the experiments need before any proxy starts.

use std::sync::Arc;

use rand::TryRng;

use super::exit::Exit;
use crate::net::Workers;

/// Small enough to type, and for any JSON reader to keep exactly.
pub(super) fn seed_or_random(seed: Option<u64>) -> Result<u64, Exit> {
    seed.map_or_else(|| rand::rngs::SysRng.try_next_u32().map(u64::from), Ok)
        .map_err(|error| Exit::Failed(error.to_string()))
}

pub(super) fn start_workers(count: usize) -> Result<Arc<Workers>, Exit> {
    Workers::start(count)
        .map(Arc::new)
        .map_err(|error| Exit::Failed(format!("cannot start the workers: {error}")))
}
