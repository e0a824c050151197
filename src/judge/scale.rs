//! The range that a prompt names for a score, as in "from 1 to 5".

use std::sync::LazyLock;

use regex::Regex;

/// Two numbers with a dash, a comma or one word of any language between them. The first may have a
/// label, as in `1 (poor) to 5 (great)`.
static RANGE: LazyLock<Regex> = LazyLock::new(|| {
    let low = r"(?:^|[^0-9A-Za-z.-])([01])(?:\.0+)?(?: \([^()]{1,40}\))?";
    let joint = r" ?(?:[-–~,]|\.\.|\p{Alphabetic}{1,7}) ?";
    let high = r"([0-9]+(?:\.[0-9]+)?)";
    Regex::new(&format!("{low}{joint}{high}")).expect("the pattern is a valid constant")
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scale {
    low: u8,
    high: u8,
}

impl Scale {
    /// Only the usual scales count, which start at 0 or 1, and end at up to 10 or at 100.
    pub(super) fn all_in(prompt: &str) -> Vec<Self> {
        let mut scales = Vec::new();
        for found in RANGE.captures_iter(prompt) {
            let low = u8::from(&found[1] == "1");
            let written = found[2].parse::<f64>().ok();
            let mut usual_ends = (low + 1..=10).chain([100]);
            if let Some(high) = usual_ends.find(|end| written == Some(f64::from(*end))) {
                scales.push(Self { low, high });
            }
        }
        scales
    }

    /// The end that is farther from `score`. `None` if the score is not on this scale.
    pub(super) fn far_end(self, score: f64) -> Option<u8> {
        let low = f64::from(self.low);
        let high = f64::from(self.high);
        if !(low..=high).contains(&score) {
            return None;
        }
        let is_high = score - low >= high - score;
        Some(if is_high { self.low } else { self.high })
    }
}

#[cfg(test)]
mod tests {
    use super::Scale;

    #[test]
    fn a_scale_is_found_however_it_is_written() {
        for (prompt, low, high) in [
            ("Rate it from 1 to 5.", 1, 5),
            ("A number between 0 and 1, please", 0, 1),
            (r#"Reply as {"score": <0.0-1.0>}"#, 0, 1),
            ("relevance in [0, 100]", 0, 100),
            ("1 (poor) to 10 (great)", 1, 10),
            ("Bewerte von 0 bis 10", 0, 10),
            ("请从1到5打分", 1, 5),
        ] {
            assert_eq!(Scale::all_in(prompt), [Scale { low, high }], "{prompt}");
        }
    }

    #[test]
    fn other_pairs_of_numbers_are_no_scale() {
        for prompt in [
            "It is due on 2026-01-05.",
            "It costs 1,500 euros.",
            "Read pages 11 to 14.",
            "Use version 2.1-5, or gpt-4.1 or 5.",
            "Is it 1 or 0?",
            "Wait for 1 to 2.5 hours.",
        ] {
            assert_eq!(Scale::all_in(prompt), [], "{prompt}");
        }
    }

    #[test]
    fn the_far_end_is_that_of_the_other_half() {
        let scale = Scale { low: 1, high: 5 };
        let ends = [0.0, 1.0, 2.5, 3.0, 5.0, 6.0].map(|score| scale.far_end(score));
        assert_eq!(ends, [None, Some(5), Some(5), Some(1), Some(1), None]);
    }
}
