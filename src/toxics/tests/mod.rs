//! Whole toxics, on a paused clock.

mod streams;
mod wire;
