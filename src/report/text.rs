//! Numbers and text as reports write them.

use crate::scenario::Recovery;

pub(super) fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(char::is_control, " ")
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn percent(share: f64) -> String {
    // 99.96% is not all.
    let tenths = if share < 1.0 {
        (share * 1000.0).round().min(999.0)
    } else {
        (share * 1000.0).round()
    };
    format!("{}%", tenths / 10.0)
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
