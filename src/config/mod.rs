//! `proxies.yaml`: loading it, starting a server from it, and following changes to it.

mod apply;
mod file;
mod variables;

pub(crate) use apply::{reload, start};
pub(crate) use file::{AdminSpec, ChaosSpec, Config, DEFAULT_ADMIN, DEFAULT_FILE, read_file};
pub(crate) use variables::{
    BEDROCK_TOKEN, LOOPBACK, NO_PROXY, leaves_openai_empty, list_separator, reachable, url_of,
    variables, with_url,
};
