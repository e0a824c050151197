//! The config's `check` section, which holds the flags of `check`.

mod section;
mod unnamed;

pub(super) use section::{Section, require_command};
