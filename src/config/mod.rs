//! `proxies.yaml`: loading it, starting a server from it, and following changes to it.

mod admin;
mod apply;
mod check;
mod file;
mod keeper;
mod snapshot;
mod state_file;
mod variables;
mod warnings;

pub(crate) use admin::{AdminSpec, DEFAULT_ADMIN, Role, TokenSpec};
pub(crate) use apply::start;
pub(crate) use check::{CheckSpec, Names};
pub(crate) use file::{ChaosSpec, Config, DEFAULT_FILE, is_extension_key, read_file};
pub(crate) use keeper::Keeper;
pub(crate) use state_file::StateFile;
pub(crate) use variables::{
    BEDROCK_TOKEN, LOOPBACK, NO_PROXY, PLACEHOLDER, export_line, leaves_openai_empty,
    list_separator, reachable, url_of, variables, with_url,
};
pub(crate) use warnings::warnings;
