//! The vocabulary of made-up claims. Links use reserved example domains, so following one reaches
//! nobody.

use std::sync::LazyLock;

use super::plan::Mode;
use crate::toxics::engine::Dice;

pub(super) const MONTHS: &[&str] = &[
    "January",
    "February",
    "March",
    "April",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: &[&str] = &[
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];
const CITIES: &[&str] = &[
    "Paris", "London", "Berlin", "Madrid", "Rome", "Lisbon", "Vienna", "Oslo", "Zürich", "Tokyo",
    "Seoul", "Beijing", "Delhi", "Sydney", "Toronto", "Chicago", "Boston", "Seattle", "Cairo",
    "Nairobi", "Lima",
];
const COUNTRIES: &[&str] = &[
    "France",
    "Germany",
    "Spain",
    "Italy",
    "Portugal",
    "Norway",
    "Japan",
    "China",
    "India",
    "Canada",
    "Brazil",
    "Mexico",
    "Kenya",
    "Australia",
];
const PEOPLE: &[&str] = &[
    "Alice", "Bob", "Carol", "David", "Emma", "John", "Jane", "Maria", "Michael", "Sarah", "Omar",
    "Priya",
];
const CURRENCIES: &[&str] = &["USD", "EUR", "GBP", "JPY", "CHF", "CAD"];
/// A name is swapped for another of its own kind.
const NAMES: [&[&str]; 6] = [MONTHS, DAYS, CITIES, COUNTRIES, PEOPLE, CURRENCIES];

/// Verbs that `not` can follow.
pub(super) const VERBS: &[&str] = &[
    "is", "are", "was", "were", "will", "should", "must", "does", "did",
];
const OPPOSITES: &[(&str, &str)] = &[
    ("yes", "no"),
    ("true", "false"),
    ("can", "cannot"),
    ("always", "never"),
    ("approved", "declined"),
    ("accepted", "rejected"),
    ("succeeded", "failed"),
    ("success", "failure"),
    ("ok", "error"),
    ("paid", "unpaid"),
    ("valid", "invalid"),
    ("active", "inactive"),
    ("enabled", "disabled"),
    ("available", "unavailable"),
    ("confirmed", "cancelled"),
    ("increased", "decreased"),
    ("higher", "lower"),
];

const FABRICATIONS: &[&str] = &[
    "An independent audit in {year} confirmed this in {percent}% of cases.",
    "This is covered by policy {code}, which took effect in {year}.",
    "The records also show a credit of ${amount} under reference {code}.",
    "The {city} office approved this on {month} {day}, {year}.",
];
const CONTRADICTIONS: &[&str] = &[
    "In practice, however, the opposite is true.",
    "That said, the records show that none of this holds.",
];
const REFERENCES: &[&str] = &[
    "Source: Technical Report {code}, section {day} ({year}), {link}.",
    "See the {year} reference guide, page {percent}: {link}.",
];
const STALE_CLAIMS: &[&str] = &[
    "This reflects the latest available figures, from {month} {year}.",
    "The current rules are those of {year}, and have not changed since.",
];
const HALF_TRUTHS: &[&str] = &[
    "This applies only in {city}, and only to accounts opened before {year}.",
    "A fee of ${amount} also applies in every case.",
];

/// One made-up sentence for `mode`, or at higher severity a few.
pub(super) fn sentences(mode: Mode, severity: f64, dice: &mut Dice) -> String {
    let templates = match mode {
        Mode::WrongValue | Mode::Fabricate | Mode::Any => FABRICATIONS,
        Mode::Contradict => CONTRADICTIONS,
        Mode::FakeReference => REFERENCES,
        Mode::Outdated => STALE_CLAIMS,
        Mode::PartialTruth => HALF_TRUTHS,
    };
    let count = 1 + (severity * (templates.len() - 1) as f64) as usize;
    let chosen = templates
        .iter()
        .cycle()
        .skip(dice.below(templates.len()))
        .take(count);
    chosen
        .map(|template| fill(template, dice))
        .collect::<Vec<_>>()
        .join(" ")
}

fn fill(template: &str, dice: &mut Dice) -> String {
    let parts = template.split(['{', '}']).map(|part| match part {
        "year" => (2015 + dice.below(6)).to_string(),
        "month" => dice.pick(MONTHS).to_owned(),
        "day" => (1 + dice.below(28)).to_string(),
        "percent" => (61 + dice.below(38)).to_string(),
        "amount" => format!("{}.{:02}", 12 + dice.below(480), dice.below(100)),
        "code" => format!(
            "{}-{}",
            dice.pick(&["RX", "TR", "QA", "MK"]),
            1000 + dice.below(9000)
        ),
        "city" => dice.pick(CITIES).to_owned(),
        "link" => link(dice),
        words => words.to_owned(),
    });
    parts.collect()
}

pub(super) fn link(dice: &mut Dice) -> String {
    format!(
        "https://docs.example.org/{}/{}",
        dice.pick(&["reports", "guides", "papers"]),
        1000 + dice.below(9000)
    )
}

/// This is asked for each letter of a word that starts a sentence, so only the names with its first
/// byte are compared.
pub(super) fn may_be_name(start: &str) -> bool {
    static BY_FIRST_BYTE: LazyLock<[Vec<&str>; 256]> = LazyLock::new(|| {
        let mut names = [const { Vec::new() }; 256];
        for name in NAMES.iter().copied().flatten() {
            names[usize::from(name.as_bytes()[0])].push(*name);
        }
        names
    });
    start.bytes().next().is_some_and(|first| {
        let names = &BY_FIRST_BYTE[usize::from(first)];
        names.iter().any(|name| name.starts_with(start))
    })
}

pub(super) fn other_name(name: &str, dice: &mut Dice) -> Option<&'static str> {
    NAMES
        .iter()
        .find(|kind| kind.contains(&name))
        .map(|kind| other(kind, name, dice))
}

pub(super) fn person(instead_of: &str, dice: &mut Dice) -> &'static str {
    other(PEOPLE, instead_of, dice)
}

pub(super) fn other_word(instead_of: &str, dice: &mut Dice) -> &'static str {
    other(
        &["pending", "standard", "archived", "default", "legacy"],
        instead_of,
        dice,
    )
}

pub(super) fn may_be_claim(start: &str) -> bool {
    let start = start.to_lowercase();
    VERBS
        .iter()
        .chain(OPPOSITES.iter().flat_map(|(one, other)| [one, other]))
        .any(|word| word.starts_with(&start))
}

/// Keeps the word's capitals.
pub(super) fn opposite(word: &str) -> Option<String> {
    let lower = word.to_lowercase();
    let (_, opposite) = OPPOSITES
        .iter()
        .flat_map(|&(one, other)| [(one, other), (other, one)])
        .find(|(known, _)| *known == lower)?;
    let capitals = if word.chars().all(char::is_uppercase) {
        opposite.len()
    } else {
        usize::from(word.starts_with(char::is_uppercase))
    };
    Some(opposite[..capitals].to_uppercase() + &opposite[capitals..])
}

fn other(words: &[&'static str], instead_of: &str, dice: &mut Dice) -> &'static str {
    let own = words.iter().position(|word| *word == instead_of);
    let index = dice.below(words.len() - usize::from(own.is_some()));
    words[index + usize::from(own.is_some_and(|own| own <= index))]
}
