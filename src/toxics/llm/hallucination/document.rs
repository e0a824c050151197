//! Changes values in a JSON document, and keeps every key, type and untouched byte.

use std::borrow::Cow;

use serde_json::Value;

use super::plan::{Hallucination, Mode};
use super::prose::Prose;
use super::{values, words};
use crate::json::{Edits, Kind, Node};
use crate::toxics::engine::Dice;
use crate::traffic::{Planted, Secrets, Skip};

struct Leaf<'a> {
    node: Node<'a>,
    key: Cow<'a, str>,
}

/// A way to change a value. A mode tries its ways in order, and uses the first that some value allows.
#[derive(Clone, Copy)]
enum Way {
    /// Numbers, and the numbers, dates, ids and names in strings.
    Values,
    Dates,
    /// Booleans, and words such as `approved`.
    Opposites,
    Links,
    /// A sentence more, in a string that is prose.
    Sentence,
    /// Any string, though it may be one of a fixed set.
    Word,
    /// The user's `text`, wherever its type fits.
    Given,
}

pub(super) fn edit(
    plan: &Hallucination,
    source: &[u8],
    dice: &mut Dice,
    planted: &mut Vec<Planted>,
) -> Result<String, Skip> {
    let root = Node::parse(source)?;
    let aimed = plan
        .path
        .as_ref()
        .map_or(Ok(vec![root]), |path| path.select(root))?;
    let mut leaves = Vec::new();
    aimed
        .iter()
        .for_each(|node| collect(*node, "".into(), &mut leaves));
    let is_named = plan.path.is_some()
        && aimed
            .iter()
            .all(|node| !matches!(node.kind(), Kind::Object | Kind::Array));
    let own_ways: &[Way] = match plan.mode {
        _ if plan.text.is_some() && is_named => &[Way::Given],
        _ if plan.text.is_some() => &[Way::Sentence, Way::Given],
        Mode::WrongValue | Mode::PartialTruth | Mode::Any => {
            &[Way::Values, Way::Sentence, Way::Opposites, Way::Word]
        }
        Mode::Fabricate => &[Way::Sentence, Way::Values, Way::Word, Way::Opposites],
        Mode::Contradict => &[Way::Opposites, Way::Sentence],
        Mode::FakeReference => &[Way::Links, Way::Sentence],
        Mode::Outdated => &[Way::Dates, Way::Sentence],
    };

    let mut changes = Vec::new();
    let attempt = |way: Way, leaf: &Leaf<'_>, dice: &mut Dice| {
        let mut notes = Vec::new();
        change(way, leaf, plan, dice, &mut notes)
            .filter(|json| json != leaf.node.raw())
            .map(|json| (json, notes))
    };
    if is_named {
        // Values that the path names one by one all change, each in the first way that it allows.
        changes.extend(leaves.iter().filter_map(|leaf| {
            Some((
                leaf.node,
                own_ways.iter().find_map(|way| attempt(*way, leaf, dice))?,
            ))
        }));
    }
    for way in own_ways {
        if changes.is_empty() {
            changes.extend(
                leaves
                    .iter()
                    .filter_map(|leaf| Some((leaf.node, attempt(*way, leaf, dice)?))),
            );
        }
    }
    if plan.mode == Mode::PartialTruth && !is_named {
        changes.drain(..changes.len() / 2);
    }
    let (sure, mut edits) = (dice.below(changes.len()), Edits::new(source));
    for (index, (node, (json, mut notes))) in changes.into_iter().enumerate() {
        if is_named || index == sure || dice.chance(plan.severity.0) {
            edits.replace(node, json);
            planted.append(&mut notes);
        }
    }
    if edits.is_empty() {
        Err(Skip::NothingToChange)
    } else {
        Ok(edits.apply())
    }
}

fn collect<'a>(node: Node<'a>, key: Cow<'a, str>, leaves: &mut Vec<Leaf<'a>>) {
    match node.kind() {
        Kind::Object => node.object().0.into_iter().for_each(|member| {
            collect(member.value, member.key.text().unwrap_or_default(), leaves)
        }),
        Kind::Array => node
            .items()
            .into_iter()
            .for_each(|item| collect(item, key.clone(), leaves)),
        Kind::Null => {}
        // A changed credential is no plausible lie, and the journal would give the real one away.
        Kind::String if Secrets::is_secret_name(&key) => {}
        _ => leaves.push(Leaf { node, key }),
    }
}

/// The leaf's new JSON, if `way` can change it.
fn change(
    way: Way,
    leaf: &Leaf<'_>,
    plan: &Hallucination,
    dice: &mut Dice,
    notes: &mut Vec<Planted>,
) -> Option<String> {
    let raw = leaf.node.raw();
    let Some(text) = leaf.node.text() else {
        let now = match (way, leaf.node.kind()) {
            (Way::Values, Kind::Number) => values::wrong(raw, dice),
            (Way::Dates, Kind::Number) => values::older(raw, dice)?,
            (Way::Opposites, Kind::Bool) => (!leaf.node.is_true()).to_string(),
            (Way::Given, kind) => Node::parse(plan.text.as_ref()?.as_bytes())
                .ok()
                .filter(|given| given.kind() == kind)?
                .raw()
                .to_owned(),
            _ => return None,
        };
        notes.push(Planted {
            was: Some(raw.to_owned()),
            now: now.clone(),
        });
        return Some(now);
    };
    let mut reword = |mode| {
        let mut prose = Prose::for_value(mode, plan.severity.0);
        Some(prose.push(&text, dice, notes) + &prose.finish(dice, notes))
            .filter(|_| !notes.is_empty())
    };
    let reworded = match way {
        // A code as short as `P1` is most likely one of a fixed set, and another would not pass for true.
        Way::Values if text.len() <= 2 && text.starts_with(char::is_alphabetic) => None,
        Way::Values => reword(Mode::WrongValue),
        Way::Dates => reword(Mode::Outdated),
        Way::Opposites => reword(Mode::Contradict),
        Way::Sentence if text.trim().contains(' ') => {
            let added = plan
                .text
                .clone()
                .unwrap_or_else(|| words::sentences(plan.mode, 0.0, dice));
            notes.push(Planted {
                was: None,
                now: added.clone(),
            });
            Some(format!("{text} {added}"))
        }
        _ => None,
    };
    let now = reworded.or_else(|| {
        let now = match way {
            Way::Values
                if leaf.key.to_lowercase().ends_with("name")
                    && text.starts_with(char::is_uppercase) =>
            {
                words::person(&text, dice).to_owned()
            }
            Way::Links if text.starts_with("http") => words::link(dice),
            Way::Word => words::other_word(&text, dice).to_owned(),
            Way::Given => plan.text.clone()?,
            _ => return None,
        };
        notes.push(Planted {
            was: Some(text.to_string()),
            now: now.clone(),
        });
        Some(now)
    });
    now.map(|now| Value::from(now).to_string())
}
