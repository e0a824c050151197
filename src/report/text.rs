//! Numbers and text as reports write them.

use crate::scenario::Recovery;
use crate::traffic::redact;

/// Text for HTML, with its credentials blanked.
pub(super) fn escaped(text: &str) -> String {
    as_html(&redact(text))
}

/// For a part of a text that was blanked as a whole.
pub(super) fn as_html(text: &str) -> String {
    let is_unprintable = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(is_unprintable, " ")
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// For a share that was measured. 99.96% is not all, and 0.04% is not none.
pub(super) fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 {
        return "<0.1%".to_owned();
    }
    let tenths = if share < 1.0 {
        (share * 1000.0).round().min(999.0)
    } else {
        (share * 1000.0).round()
    };
    format!("{}%", tenths / 10.0)
}

/// For a share that the user has typed. Only the noise of binary fractions is rounded away.
pub(super) fn exact_percent(share: f64) -> String {
    format!("{}%", (share * 1e12).round() / 1e10)
}

pub(super) fn millis(millis: f64) -> String {
    if millis.abs() < 1000.0 {
        format!("{:.0} ms", millis.round() + 0.0)
    } else {
        format!("{:.1} s", millis / 1000.0)
    }
}

pub(super) fn mttr(recovery: Recovery) -> String {
    match (recovery.mttr_ms, recovery.min_ms, recovery.max_ms) {
        (Some(mean), Some(least), Some(max)) => format!(
            "{} ({} to {}; {} of {} recovered)",
            millis(mean),
            millis(least),
            millis(max),
            recovery.recovered,
            recovery.failed
        ),
        _ if recovery.failed > 0 => format!("0 of {} recovered", recovery.failed),
        _ => "-".to_owned(),
    }
}
