//! Changes values in a JSON document, and keeps every key, type and untouched byte.

use serde_json::Value;

use super::enums::Enums;
use super::envelope::{Envelope, Place};
use super::plan::{Hallucination, Mode};
use super::planted::note_change;
use super::prose::Prose;
use super::{values, words};
use crate::json::{Kind, Node, Splicer};
use crate::toxics::engine::{Dice, Path};
use crate::traffic::{Planted, Skip, is_secret_name};

/// A string, number or boolean, with the name of the nearest member that holds it.
struct Leaf<'k, 'a> {
    node: Node<'a>,
    key: &'k str,
    /// `Some` if the value is one of a fixed set, and so may only become another of that.
    among: Option<&'k Enums>,
}

/// What keeps some of a document's values from changing freely.
pub(super) struct Limits<'e> {
    /// For a body with no dialect.
    pub(super) envelope: Option<Envelope>,
    pub(super) enums: &'e Enums,
}

/// A way to change a value. A mode tries its ways in order, and uses the first that some value
/// allows.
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

/// Gives the edited document, of which `root` is the parsed form, and lists its changes in `planted`.
///
/// A document may have millions of values, so nothing is kept for each. One walk counts the values
/// that can change, and a second, with a copy of the dice, makes the same changes again and writes
/// out the chosen ones.
pub(super) fn edit<'a>(
    plan: &Hallucination,
    source: &'a [u8],
    root: Node<'a>,
    limits: &Limits<'_>,
    dice: &mut Dice,
    planted: &mut Vec<Planted>,
) -> Result<String, Skip> {
    let leaves = Leaves {
        root,
        limits,
        path: plan.path.as_ref(),
    };
    let is_named = leaves.are_named()?;
    let ways = ways_of(plan, is_named);
    // Values that the path names one by one all change, each in the first way that it allows.
    // Otherwise all the changes are made in one way: the first that some value allows.
    let choices = is_named.then_some(ways).into_iter().chain(ways.chunks(1));
    for ways in choices {
        let mut same_dice = dice.clone();
        let mut count = 0;
        leaves.for_each(&mut |leaf| {
            count += usize::from(try_ways(ways, leaf, plan, dice).is_some());
        })?;
        if count == 0 {
            continue;
        }

        let spared = if plan.mode == Mode::PartialTruth && !is_named {
            count / 2
        } else {
            0
        };
        let sure = spared + dice.below(count - spared);
        let mut splicer = Splicer::new(source, source.len() / 16);
        let mut index = 0;
        leaves.for_each(&mut |leaf| {
            let Some((json, changes)) = try_ways(ways, leaf, plan, &mut same_dice) else {
                return;
            };
            if index >= spared && (is_named || index == sure || dice.chance(plan.severity.0)) {
                splicer.replace(leaf.node, &json);
                for change in changes {
                    note_change(planted, change);
                }
            }
            index += 1;
        })?;
        return Ok(splicer.finish());
    }
    Err(Skip::NothingToChange)
}

fn ways_of(plan: &Hallucination, is_named: bool) -> &'static [Way] {
    match plan.mode {
        _ if plan.text.is_some() && is_named => &[Way::Given],
        _ if plan.text.is_some() => &[Way::Sentence, Way::Given],
        Mode::WrongValue | Mode::PartialTruth | Mode::Any => {
            &[Way::Values, Way::Sentence, Way::Opposites, Way::Word]
        }
        Mode::Fabricate => &[Way::Sentence, Way::Values, Way::Word, Way::Opposites],
        Mode::Contradict => &[Way::Opposites, Way::Sentence],
        Mode::FakeReference => &[Way::Links, Way::Sentence],
        Mode::Outdated => &[Way::Dates, Way::Sentence],
    }
}

/// The leaf's new JSON and the changes in it, by the first of `ways` that changes it.
fn try_ways(
    ways: &[Way],
    leaf: &Leaf<'_, '_>,
    plan: &Hallucination,
    dice: &mut Dice,
) -> Option<(String, Vec<Planted>)> {
    ways.iter().find_map(|way| {
        let mut changes = Vec::new();
        let json = change(*way, leaf, plan, dice, &mut changes)?;
        (json != leaf.node.raw()).then_some((json, changes))
    })
}

/// The values that a hallucination may change: all of a document's, or those under a path.
struct Leaves<'p, 'a> {
    root: Node<'a>,
    path: Option<&'p Path>,
    limits: &'p Limits<'p>,
}

impl<'a> Leaves<'_, 'a> {
    /// Whether the path names the values themselves, and no list or object that holds them.
    fn are_named(&self) -> Result<bool, Skip> {
        let Some(path) = self.path else {
            return Ok(false);
        };
        let mut are_named = true;
        path.for_each(self.root, &mut |node| {
            are_named &= !matches!(node.kind(), Kind::Object | Kind::Array);
        })?;
        Ok(are_named)
    }

    fn for_each(&self, visit: &mut dyn FnMut(&Leaf<'_, 'a>)) -> Result<(), Skip> {
        let place = self
            .limits
            .envelope
            .map_or(Place::Content, Envelope::place_of_root);
        match self.path {
            Some(path) => {
                path.for_each(self.root, &mut |node| self.walk(node, "", place, visit))?;
            }
            None => self.walk(self.root, "", place, visit),
        }
        Ok(())
    }

    fn walk(&self, node: Node<'a>, key: &str, place: Place, visit: &mut dyn FnMut(&Leaf<'_, 'a>)) {
        let Limits { envelope, enums } = *self.limits;
        match node.kind() {
            _ if place == Place::Envelope => {}
            Kind::Object => {
                for member in node.iter_members() {
                    let key = member.key.as_text();
                    let place = envelope.map_or(place, |envelope| envelope.place_of(&key, place));
                    self.walk(member.value, &key, place, visit);
                }
            }
            Kind::Array => {
                for item in node.iter_items() {
                    self.walk(item, key, place, visit);
                }
            }
            _ if place != Place::Content => {}
            Kind::Null => {}
            // A changed credential is no plausible lie, and the journal would give the real one away.
            Kind::String if is_secret_name(key) => {}
            _ => {
                let among = enums.has(node).then_some(enums);
                visit(&Leaf { node, key, among });
            }
        }
    }
}

/// The leaf's new JSON, if `way` can change it.
fn change(
    way: Way,
    leaf: &Leaf<'_, '_>,
    plan: &Hallucination,
    dice: &mut Dice,
    notes: &mut Vec<Planted>,
) -> Option<String> {
    let raw = leaf.node.raw();
    // A value that the user has both named and given is planted whatever the schema says.
    let is_ordered = matches!(way, Way::Given) && plan.path.is_some();
    if let Some(enums) = leaf.among.filter(|_| !is_ordered) {
        let may_swap = matches!(way, Way::Values | Way::Opposites | Way::Word);
        let now = enums.other_than(leaf.node, dice).filter(|_| may_swap)?;
        notes.push(Planted {
            was: Some(leaf.node.as_text().into_owned()),
            now: Node::parse(now.as_bytes()).ok()?.as_text().into_owned(),
        });
        return Some(now);
    }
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
        // A code as short as `P1` is most likely one of a fixed set, and another would not pass for
        // true.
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
