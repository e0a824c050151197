//! Black-box tests of the built binary, over real sockets on loopback.
#![allow(clippy::unwrap_used)]

mod support;

mod layers;
mod providers;
mod proxy;
