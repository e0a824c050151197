//! Durations, rates and sizes as people type them.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use tokio::time::Instant;

/// Ten years. Longer spans are mistakes, and refusing them keeps clock arithmetic from overflowing.
pub(crate) const MAX_DURATION: Duration = Duration::from_secs(3650 * 86_400);

/// One moment by both clocks. A fixed one keeps a time the same each time that it is converted.
static ANCHOR: LazyLock<(Instant, Timestamp)> =
    LazyLock::new(|| (Instant::now(), Timestamp::now()));

/// A moment as milliseconds since 1970, which another process can read.
pub(crate) fn to_wall_clock(moment: Instant) -> i64 {
    let (instant, time) = *ANCHOR;
    let ahead = moment.saturating_duration_since(instant).as_millis() as i64;
    let behind = instant.saturating_duration_since(moment).as_millis() as i64;
    time.as_millisecond() + ahead - behind
}

/// The inverse of [`to_wall_clock`]. A moment beyond [`MAX_DURATION`] from now is taken for that far.
pub(crate) fn from_wall_clock(millis: i64) -> Instant {
    let (instant, time) = *ANCHOR;
    let distance = Duration::from_millis(millis.abs_diff(time.as_millisecond())).min(MAX_DURATION);
    if millis >= time.as_millisecond() {
        instant + distance
    } else {
        instant.checked_sub(distance).unwrap_or(instant)
    }
}

/// A duration that must carry its unit: `250ms`, `1.5s`, `1h30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span(pub(crate) Duration);

/// A duration in which a bare number means seconds, as in HTTP's `Retry-After`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Seconds(pub(crate) Duration);

/// One of Toxiproxy's durations: a whole number of a fixed unit, which is also how it is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Ticks<const PER_SECOND: u32>(pub(crate) Duration);

pub(crate) type Millis = Ticks<1_000>;
pub(crate) type Micros = Ticks<1_000_000>;

/// A share from 0 to 1: `0.3` or `30%`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct Rate(pub(crate) f64);

/// A number of bytes: `4096`, `64KiB`, `10MB`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Size(pub(crate) usize);

impl Span {
    pub(crate) const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    fn read(value: &Value) -> Result<Self, String> {
        let text = spelling(value);
        if text == "0" {
            return Ok(Self::default());
        }
        if text.parse::<f64>().is_ok() && !text.starts_with('-') {
            return Err(format!(
                "`{text}` needs a unit: write `{text}s` or `{text}ms`"
            ));
        }
        let wrong = || format!("`{text}` is not a duration: write it like `250ms`, `1.5s` or `2m`");
        let mut rest = text.as_str();
        let mut seconds = 0.0;
        loop {
            let (number, unit, tail) = quantity(rest).ok_or_else(wrong)?;
            seconds += number
                * match unit.as_str() {
                    "us" | "µs" | "μs" => 1e-6,
                    "ms" | "msec" | "millisecond" | "milliseconds" => 1e-3,
                    "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
                    "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
                    "h" | "hr" | "hour" | "hours" => 3600.0,
                    "d" | "day" | "days" => 86_400.0,
                    "w" | "week" | "weeks" => 604_800.0,
                    _ => return Err(wrong()),
                };
            if tail.is_empty() {
                return bounded(seconds, &text).map(Self);
            }
            rest = tail;
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(u128, &str); 5] = [
            (86_400_000_000, "d"),
            (3_600_000_000, "h"),
            (60_000_000, "m"),
            (1_000_000, "s"),
            (1_000, "ms"),
        ];
        let micros = self.0.as_micros();
        match UNITS.iter().find(|(size, _)| micros.is_multiple_of(*size)) {
            _ if micros == 0 => f.write_str("0s"),
            Some((size, unit)) => write!(f, "{}{unit}", micros / size),
            None => write!(f, "{micros}us"),
        }
    }
}

impl Seconds {
    fn read(value: &Value) -> Result<Self, String> {
        let text = spelling(value);
        match text.parse::<f64>() {
            Ok(seconds) => bounded(seconds, &text).map(Self),
            Err(_) => Span::read(value).map(|span| Self(span.0)),
        }
    }
}

impl<const PER_SECOND: u32> Ticks<PER_SECOND> {
    fn read(value: &Value) -> Result<Self, String> {
        let unit = if PER_SECOND == 1_000 {
            "milliseconds"
        } else {
            "microseconds"
        };
        let text = spelling(value);
        let duration = match text.parse::<u64>() {
            Ok(ticks) => bounded(ticks as f64 / f64::from(PER_SECOND), &text)?,
            Err(_) if text.parse::<f64>().is_ok() => {
                return Err(format!(
                    "`{text}` must be a whole number of {unit}, 0 or more"
                ));
            }
            Err(_) => Span::read(value)?.0,
        };
        if duration
            .as_micros()
            .is_multiple_of(u128::from(1_000_000 / PER_SECOND))
        {
            Ok(Self(duration))
        } else {
            Err(format!(
                "`{}` must be a whole number of {unit}",
                spelling(value)
            ))
        }
    }

    fn count(self) -> u64 {
        (self.0.as_micros() / u128::from(1_000_000 / PER_SECOND)) as u64
    }
}

impl Rate {
    pub(crate) const ALWAYS: Self = Self(1.0);

    pub(crate) fn read(value: &Value) -> Result<Self, String> {
        let text = spelling(value);
        // Shifting the exponent reads `99.9%` as exactly 0.999, which dividing by 100 does not.
        let share = match text.strip_suffix('%') {
            Some(percent) => format!("{}e-2", percent.trim()).parse::<f64>(),
            None => text.parse(),
        };
        match share {
            Ok(share) if (0.0..=1.0).contains(&share) => Ok(Self(share)),
            Ok(share) if share > 1.0 && share <= 100.0 && !text.ends_with('%') => Err(format!(
                "`{text}` is above 1: for {text} percent, write `{text}%`"
            )),
            _ => Err(format!(
                "`{text}` is not a rate: write a share from 0 to 1, like `0.3` or `30%`"
            )),
        }
    }
}

impl Size {
    fn read(value: &Value) -> Result<Self, String> {
        let text = spelling(value);
        let wrong = || format!("`{text}` is not a size: write it like `4096`, `64KiB` or `10MB`");
        let Some((number, unit, "")) = quantity(&text) else {
            return Err(wrong());
        };
        let scale: u32 = match unit.as_str() {
            "" if text.parse::<u64>().is_ok() => 1,
            "b" if number.fract() == 0.0 => 1,
            "kb" => 1_000,
            "mb" => 1_000_000,
            "gb" => 1_000_000_000,
            "k" | "ki" | "kib" => 1 << 10,
            "m" | "mi" | "mib" => 1 << 20,
            "g" | "gi" | "gib" => 1 << 30,
            _ => return Err(wrong()),
        };
        Ok(Self((number * f64::from(scale)).round() as usize))
    }
}

/// A whole number prints without a fraction, as Toxiproxy's clients expect.
pub(crate) fn plain_number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        Value::from(number as i64)
    } else {
        Value::from(number)
    }
}

fn spelling(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    }
}

/// Splits `1.5 s 20ms` into 1.5, `s` and `20ms`.
fn quantity(text: &str) -> Option<(f64, String, &str)> {
    let digits = text
        .find(|c: char| !c.is_ascii_digit() && c != '.')
        .unwrap_or(text.len());
    let rest = text[digits..].trim_start();
    let letters = rest
        .find(|c: char| !c.is_alphabetic())
        .unwrap_or(rest.len());
    Some((
        text[..digits].parse().ok()?,
        rest[..letters].to_lowercase(),
        rest[letters..].trim_start(),
    ))
}

fn bounded(seconds: f64, text: &str) -> Result<Duration, String> {
    if (0.0..=MAX_DURATION.as_secs_f64()).contains(&seconds) {
        Ok(Duration::from_micros((seconds * 1e6).round() as u64))
    } else {
        Err(format!(
            "`{text}` is out of range: a duration is from 0 to ten years"
        ))
    }
}

macro_rules! unit {
    ($type:ty, $name:literal, $schema:tt, |$this:ident| $print:expr) => {
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::read(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let $this = self;
                $print.serialize(serializer)
            }
        }

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                $name.into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

unit!(Span, "Duration", {"type": "string", "examples": ["250ms", "1.5s", "2m"]}, |span| span.to_string());
unit!(Seconds, "Seconds", {"type": ["number", "string"], "minimum": 0}, |wait| Span(wait.0).to_string());
unit!(Millis, "Milliseconds", {"type": ["integer", "string"], "minimum": 0}, |ticks| ticks.count());
unit!(Micros, "Microseconds", {"type": ["integer", "string"], "minimum": 0}, |ticks| ticks.count());
unit!(Rate, "Rate", {"type": ["number", "string"], "minimum": 0, "maximum": 1}, |rate| plain_number(rate.0));
unit!(Size, "Size", {"type": ["integer", "string"], "minimum": 0}, |size| size.0);

/// As people say a wait: `1.0 s`, `40 ms`.
pub(crate) fn format_duration(wait: Duration) -> String {
    if wait < Duration::from_secs(1) {
        format!("{} ms", wait.as_millis())
    } else {
        format!("{:.1} s", wait.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn durations_read_as_people_write_them() {
        for (text, millis) in [
            ("250ms", 250),
            ("1.5s", 1500),
            ("2 M", 120_000),
            ("1h 30m", 5_400_000),
            ("0", 0),
        ] {
            assert_eq!(
                Span::read(&json!(text)).unwrap().0,
                Duration::from_millis(millis),
                "{text}"
            );
        }
        assert_eq!(
            Span::read(&json!(30)).unwrap_err(),
            "`30` needs a unit: write `30s` or `30ms`"
        );
        for wrong in ["", "-1s", "1,5s", "fast", "99999d", "1s2"] {
            assert!(Span::read(&json!(wrong)).is_err(), "{wrong}");
        }
    }

    #[test]
    fn bare_numbers_keep_their_protocols_unit() {
        assert_eq!(Seconds::read(&json!(2)).unwrap().0, Duration::from_secs(2));
        assert_eq!(Millis::read(&json!(2)).unwrap().0, Duration::from_millis(2));
        assert_eq!(Millis::read(&json!("2")), Millis::read(&json!(2)));
        assert_eq!(Micros::read(&json!(2)).unwrap().0, Duration::from_micros(2));
        assert_eq!(json!(Millis::read(&json!("1.5s")).unwrap()), json!(1500));
        for wrong in [
            json!(1.5),
            json!("1.5"),
            json!(-1),
            json!("10us"),
            json!(u64::MAX),
        ] {
            assert!(Millis::read(&wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn rates_and_sizes() {
        assert_eq!(Rate::read(&json!("99.9 %")), Ok(Rate(0.999)));
        assert!(Rate::read(&json!(30)).unwrap_err().contains("`30%`"));
        assert!(Rate::read(&json!("NaN")).is_err());
        assert_eq!(json!(Rate::ALWAYS).to_string(), "1");
        assert_eq!(Size::read(&json!("1.5 KiB")), Ok(Size(1536)));
        assert_eq!(Size::read(&json!("10mb")), Ok(Size(10_000_000)));
        assert!(Size::read(&json!(1.5)).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn a_printed_span_reads_back(micros in 0..100_000_000_000_000_u64) {
            let span = Span(Duration::from_micros(micros));
            prop_assert_eq!(Span::read(&json!(span)), Ok(span));
        }

        #[test]
        fn what_is_accepted_is_in_range(text in "[0-9. ]{0,24}[a-zµ%é]{0,3}") {
            prop_assert!(Span::read(&json!(text)).unwrap_or_default().0 <= MAX_DURATION);
            prop_assert!(Rate::read(&json!(text)).unwrap_or_default().0 <= 1.0);
        }
    }
}
