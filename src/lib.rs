//! A fault-injecting HTTP/HTTPS reverse proxy for AI agents.
//!
//! This crate is a program. Its interfaces are the command line, the config file and the admin API.

// From the top layer down. A module imports only from lower layers: see docs/architecture.md.
#[cfg(any(test, feature = "fuzz"))]
#[doc(hidden)]
pub mod fuzz;

mod cli;

mod report;

mod admin;
mod experiment;

mod config;

mod scenario;

mod proxy;

mod judge;
mod playbook;
mod telemetry;
mod toxics;
mod upstream;

mod traffic;

mod dialect;

mod codec;
mod json;
mod net;
mod settings;
mod units;

#[doc(hidden)]
pub use cli::main;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
