//! Rules out most matchers by one comparison, without reading them, so that idle toxics cost next
//! to nothing.

/// Up to the first 16 bytes of a path.
#[derive(Clone, Copy)]
pub(crate) struct PathStart {
    bytes: u128,
    /// The bits of `bytes` that are known.
    known: u128,
}

impl PathStart {
    pub(super) fn new(start: &[u8]) -> Self {
        let mut bytes = [0; 16];
        let mut known = [0; 16];
        let length = start.len().min(16);
        bytes[..length].copy_from_slice(&start[..length]);
        known[..length].fill(u8::MAX);
        Self {
            bytes: u128::from_le_bytes(bytes),
            known: u128::from_le_bytes(known),
        }
    }

    /// Nothing is known from an escape on, since a matcher may have that decoded.
    pub(crate) fn of_request(path: &str) -> Self {
        Self::new(
            path.as_bytes()
                .split(|byte| *byte == b'%')
                .next()
                .unwrap_or_default(),
        )
    }

    pub(crate) fn may_match(self, other: Self) -> bool {
        (self.bytes ^ other.bytes) & self.known & other.known == 0
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::traffic::Matcher;

    #[test]
    fn only_a_path_that_cannot_match_is_ruled_out() {
        for (matcher, path, may_match) in [
            (json!({}), "/a", true),
            (
                json!({"path": "/v1/tools/*"}),
                "/v1/chat/completions",
                false,
            ),
            (json!({"path": "/v?/*"}), "/v2/a", true),
            (json!({"path": ["/a/b", "/a/c"]}), "/a/c", true),
            (json!({"path": ["/a/b", "/a/c"]}), "/b/c", false),
            (json!({"path": "/café"}), "/caf%C3%A9", true),
            (
                json!({"path": "/v1/chat/completions"}),
                "/v1/chat/completions",
                true,
            ),
        ] {
            let start = serde_json::from_value::<Matcher>(matcher)
                .unwrap()
                .path_start();
            assert_eq!(
                start.may_match(PathStart::of_request(path)),
                may_match,
                "{path}"
            );
        }
    }
}
