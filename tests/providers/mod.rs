//! Providers' formats, and recorded traffic.

mod cassettes;
