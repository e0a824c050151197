//! MCP servers on standard input: the wrapper that stands in for one, and how it finds its trial.

mod path_entry;
mod server_name;
mod wrapper;

pub(super) use path_entry::PathEntry;
pub(crate) use path_entry::{FoundTrial, check_program_name, find_program};
pub(crate) use server_name::default_name;
pub(crate) use wrapper::{Wrapper, is_input_for_wrapper};
