//! The trace that a request says that it is part of, in W3C's `traceparent`.

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TraceParent {
    pub(crate) trace_id: u128,
    pub(crate) span_id: u64,
    pub(crate) is_sampled: bool,
}

impl TraceParent {
    /// `None` for a value that the standard tells a receiver to ignore.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut fields = text.trim().split('-');
        let mut next = |digits: usize| {
            let is_hex = |digit: u8| matches!(digit, b'0'..=b'9' | b'a'..=b'f');
            let field = fields.next()?;
            let is_valid = field.len() == digits && field.bytes().all(is_hex);
            u128::from_str_radix(field, 16).ok().filter(|_| is_valid)
        };
        let version = next(2).filter(|version| *version != 0xff)?;
        let parent = Self {
            trace_id: next(32).filter(|id| *id != 0)?,
            span_id: next(16).filter(|id| *id != 0)? as u64,
            is_sampled: next(2)? & 1 == 1,
        };
        // Only a later version may have more fields.
        (version > 0 || fields.next().is_none()).then_some(parent)
    }
}

/// The journal shows only the trace's id.
impl Serialize for TraceParent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:032x}", self.trace_id))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_what_the_standard_allows_is_read() {
        let (trace, span) = ("a".repeat(32), "b".repeat(16));
        let is_read = |text: String| TraceParent::parse(&text).is_some();
        assert!(is_read(format!("01-{trace}-{span}-01-more")));
        assert!(!is_read(format!("00-{trace}-{span}-01-more")));
        assert!(!is_read(format!("ff-{trace}-{span}-01")));
        assert!(!is_read(format!("00-{}-{span}-01", "0".repeat(32))));
        assert!(!is_read(format!("00-{}-{span}-01", trace.to_uppercase())));
        assert!(!is_read(format!("00-{trace}-{span}")));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]

        #[test]
        fn what_is_written_is_read(trace_id in 1..u128::MAX, span_id in 1..u64::MAX, flags: u8) {
            let parent = TraceParent { trace_id, span_id, is_sampled: flags % 2 == 1 };
            let text = format!("00-{trace_id:032x}-{span_id:016x}-{flags:02x}");
            prop_assert_eq!(TraceParent::parse(&text), Some(parent));
        }
    }
}
