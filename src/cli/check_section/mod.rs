//! The config's `check` section, which holds the flags of `check`.

mod section;
mod unnamed;

pub(super) use section::{MIN_STEPS, Section, require_command};
