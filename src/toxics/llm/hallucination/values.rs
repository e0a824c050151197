//! Wrong numbers and dates that keep the format of the right ones.

use jiff::ToSpan;
use jiff::civil::Date;

use crate::toxics::engine::Dice;

const YEARS: std::ops::Range<u32> = 1900..2100;
const SECONDS_PER_YEAR: u64 = 365 * 86_400;

/// `text` is digits, perhaps with separators, or a JSON number. The result always differs.
pub(super) fn wrong(text: &str, dice: &mut Dice) -> String {
    let sign = dice.pick(&[-1, 1]);
    let shifted = match iso_date(text) {
        Some(date) => date
            .checked_add((sign * (1 + dice.below(40) as i32)).days())
            .ok()
            .map(|date| date.to_string()),
        None => {
            other_hour(text, dice).or_else(|| shift_year(text, sign * (1 + dice.below(4) as i32)))
        }
    };
    shifted.unwrap_or_else(|| change_digit(text, dice))
}

/// An earlier date, year, Unix time or version, if `text` is one of those.
pub(super) fn older(text: &str, dice: &mut Dice) -> Option<String> {
    let years = 1 + dice.below(3) as i32;
    if let Some(date) = iso_date(text) {
        return date
            .checked_sub(years.years())
            .ok()
            .map(|date| date.to_string());
    }
    let unix_time = || {
        let per_second = [(10, 1), (13, 1000)]
            .into_iter()
            .find(|(digits, _)| text.len() == *digits && text.starts_with('1'))?
            .1;
        Some((text.parse::<u64>().ok()? - years as u64 * SECONDS_PER_YEAR * per_second).to_string())
    };
    let version = || {
        let mut parts: Vec<u32> = text
            .split('.')
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()
            .filter(|parts: &Vec<_>| parts.len() == 3)?;
        *parts.iter_mut().find(|part| **part > 0)? -= 1;
        Some(format!("{}.{}.{}", parts[0], parts[1], parts[2]))
    };
    shift_year(text, -years).or_else(unix_time).or_else(version)
}

/// A day that every month has.
pub(super) fn other_day(day: &str, dice: &mut Dice) -> String {
    ((day.parse::<usize>().unwrap_or(1) + 27 + 1 + dice.below(20)) % 28 + 1).to_string()
}

fn iso_date(text: &str) -> Option<Date> {
    (text.len() == 10 && text.as_bytes()[4] == b'-')
        .then(|| text.parse().ok())
        .flatten()
}

fn other_hour(text: &str, dice: &mut Dice) -> Option<String> {
    let (hour, rest) = text.split_once(':').filter(|(hour, _)| hour.len() <= 2)?;
    let other = (hour.parse::<usize>().ok()? + dice.below(10)) % 12 + 1;
    Some(format!(
        "{other:0width$}:{rest}",
        width = if hour.starts_with('0') || hour.len() == 2 {
            2
        } else {
            1
        }
    ))
}

/// A year alone, or in a date such as `25/12/2024`.
fn shift_year(text: &str, years: i32) -> Option<String> {
    let year = text
        .split(['/', '-'])
        .find(|part| part.len() == 4 && part.parse().is_ok_and(|year| YEARS.contains(&year)))?;
    Some(text.replacen(year, &(year.parse::<i32>().ok()? + years).to_string(), 1))
}

/// Changes a digit that matters. In a long number that is not the first, so an id or a timestamp
/// stays plausible.
fn change_digit(text: &str, dice: &mut Dice) -> String {
    let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
    let digits = || {
        mantissa
            .bytes()
            .enumerate()
            .filter(|(_, byte)| byte.is_ascii_digit())
    };
    let significant = || digits().skip_while(|(_, byte)| *byte == b'0');
    let is_long_integer = significant().count() >= 7 && !mantissa.contains(['.', ',']);
    let Some((position, old)) = significant()
        .nth(if is_long_integer { 3 } else { 0 })
        .or_else(|| digits().next_back())
    else {
        return text.to_owned();
    };
    let near = || (b'1'..=b'9').filter(|digit| (1..=3).contains(&digit.abs_diff(old)));
    let new = char::from(near().nth(dice.below(near().count())).unwrap_or(old));
    [
        &text[..position],
        new.encode_utf8(&mut [0; 4]),
        &text[position + 1..],
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_values_differ_and_keep_their_format() {
        let format = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "0");
        for seed in 0..200 {
            let mut dice = Dice::seeded(seed);
            for text in [
                "0",
                "-0.0",
                "007",
                "1,250.00",
                "09:30",
                "12:00",
                "2024",
                "25/12/2024",
                "2024-02-29",
                "9999-12-31",
                "1e5",
                "1767225600",
            ] {
                let wrong = wrong(text, &mut dice);
                assert!(
                    wrong != text && format(&wrong) == format(text),
                    "{text} became {wrong}"
                );
            }
            assert!(wrong("2024-02-29", &mut dice).parse::<Date>().is_ok());
            for day in 1..=31 {
                let other: u8 = other_day(&day.to_string(), &mut dice).parse().unwrap();
                assert!(other != day && (1..=28).contains(&other));
            }
        }
    }

    #[test]
    fn only_what_has_an_age_gets_older() {
        let mut dice = Dice::seeded(1);
        for text in ["2024-02-29", "2024", "1767225600", "3.11.7"] {
            assert!(older(text, &mut dice).unwrap().as_str() < text);
        }
        assert_eq!(older("19.99", &mut dice), None);
    }
}
