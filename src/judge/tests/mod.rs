//! Gives the judge lists of events, and reads its findings. Time is a number in each event: nothing
//! here waits.

mod calls;
mod content;
mod pace;
mod retries;
mod script;
mod trials;
mod verdicts;
mod writes;
