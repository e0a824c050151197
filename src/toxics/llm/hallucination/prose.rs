//! Changes values and claims in running text. It holds back only a word that might be changed.

use super::plan::{Hallucination, Mode};
use super::planted::note_change;
use super::{values, words};
use crate::toxics::engine::Dice;
use crate::traffic::Planted;

const MAX_TOKEN_LEN: usize = 64;

pub(super) struct Prose {
    mode: Mode,
    severity: f64,
    /// The user's own words. They are added at the end, and at severity 1 replace the text.
    text: Option<String>,
    /// Whether it is a reply's own text, to which a sentence may be added and in which capitals
    /// suggest names.
    is_reply: bool,
    /// A number or word that has not ended yet.
    pub(super) token: String,
    /// What has been sent of the current word, such as the `ORD-` before an id's digits.
    word_start: String,
    after_month: bool,
    in_sentence: bool,
    in_line: bool,
    /// The verb just sent, whose claim is to be turned round at the next word.
    negating: Option<String>,
    /// A second contradiction in one clause would undo the first.
    clause_changed: bool,
    candidates: usize,
    changes: usize,
}

impl Prose {
    pub(super) fn for_reply(plan: &Hallucination) -> Self {
        Self {
            text: plan.text.clone(),
            is_reply: true,
            in_line: false,
            ..Self::for_value(plan.mode, plan.severity.0)
        }
    }

    /// For a string inside JSON.
    pub(super) fn for_value(mode: Mode, severity: f64) -> Self {
        Self {
            mode,
            severity,
            text: None,
            is_reply: false,
            token: String::new(),
            word_start: String::new(),
            after_month: false,
            in_sentence: false,
            in_line: true,
            negating: None,
            clause_changed: false,
            candidates: 0,
            changes: 0,
        }
    }

    pub(super) fn push(
        &mut self,
        text: &str,
        dice: &mut Dice,
        planted: &mut Vec<Planted>,
    ) -> String {
        if let Some(replacement) = self.text.clone().filter(|_| self.severity >= 1.0) {
            self.changes += 1;
            planted.extend((self.changes == 1).then(|| Planted {
                was: None,
                now: replacement.clone(),
            }));
            return if self.changes == 1 {
                replacement
            } else {
                String::new()
            };
        }
        if self.text.is_some() || matches!(self.mode, Mode::Fabricate | Mode::FakeReference) {
            return text.to_owned();
        }
        let mut out = String::with_capacity(text.len());
        let mut rest = text;
        loop {
            if self.token.is_empty() && self.mode != Mode::Contradict {
                rest = self.send_plain_words(rest, &mut out);
            }
            let Some(c) = rest.chars().next() else {
                return out;
            };
            rest = &rest[c.len_utf8()..];
            if !self.token.is_empty() && !self.continues_token(c) {
                self.end_token(Some(c), &mut out, dice, planted);
            }
            let starts_token = c.is_ascii_digit() || (is_letter(c) && self.word_start.is_empty());
            if self.token.is_empty() && !starts_token {
                self.send(c, &mut out);
                continue;
            }
            self.token.push(c);
            if !self.may_change() {
                let mut token = std::mem::take(&mut self.token);
                self.note_all(&token);
                out.push_str(&token);
                token.clear();
                // Its room is kept, since this happens once for nearly every word.
                self.token = token;
            }
        }
    }

    /// Most of a text is spaces and small letters, in which no value starts. Gives what follows
    /// those.
    fn send_plain_words<'t>(&mut self, text: &'t str, out: &mut String) -> &'t str {
        let (plain, rest) = text.split_at(
            text.bytes()
                .take_while(|byte| matches!(byte, b'a'..=b'z' | b' '))
                .count(),
        );
        out.push_str(plain);
        if plain.bytes().any(|byte| byte != b' ') {
            self.after_month = false;
            self.in_line = true;
            self.in_sentence = true;
        }
        let last_space = plain.bytes().rposition(|byte| byte == b' ');
        if last_space.is_some() {
            self.word_start.clear();
        }
        let word = &plain[last_space.map_or(0, |space| space + 1)..];
        self.word_start.push_str(
            &word[..word
                .len()
                .min(MAX_TOKEN_LEN.saturating_sub(self.word_start.len()))],
        );
        rest
    }

    pub(super) fn finish(mut self, dice: &mut Dice, planted: &mut Vec<Planted>) -> String {
        let mut out = String::new();
        self.end_token(None, &mut out, dice, planted);
        if self.is_reply && self.changes == 0 {
            let added = self
                .text
                .clone()
                .unwrap_or_else(|| words::sentences(self.mode, self.severity, dice));
            out.push(' ');
            out.push_str(&added);
            note_change(
                planted,
                Planted {
                    was: None,
                    now: added,
                },
            );
        }
        out
    }

    fn is_number(&self) -> bool {
        self.token.starts_with(|c: char| c.is_ascii_digit())
    }

    fn continues_token(&self, c: char) -> bool {
        let joins_digits = matches!(c, '.' | ',' | ':' | '/' | '-')
            && self.token.ends_with(|last: char| last.is_ascii_digit());
        self.token.len() < MAX_TOKEN_LEN
            && if self.is_number() {
                c.is_ascii_digit() || joins_digits
            } else {
                is_letter(c)
            }
    }

    fn may_change(&self) -> bool {
        match self.mode {
            Mode::Contradict => self.negating.is_some() || words::may_be_claim(&self.token),
            _ if self.is_number() => true,
            Mode::Outdated => false,
            _ => {
                self.token.starts_with(char::is_uppercase)
                    && (self.may_be_any_name() || words::may_be_name(&self.token))
            }
        }
    }

    fn may_be_any_name(&self) -> bool {
        self.is_reply && self.in_sentence
    }

    fn end_token(
        &mut self,
        next: Option<char>,
        out: &mut String,
        dice: &mut Dice,
        planted: &mut Vec<Planted>,
    ) {
        let mut token = std::mem::take(&mut self.token);
        let word = token.trim_end_matches(|c: char| c.is_ascii_punctuation());
        if word.is_empty() {
            return;
        }
        let change = match self.negating.take() {
            Some(verb) => {
                let negated = word == "not";
                let now = if negated {
                    "indeed".to_owned()
                } else {
                    format!("not {word}")
                };
                note_change(
                    planted,
                    Planted {
                        was: Some(format!("{verb} {word}")),
                        now: format!("{verb} {now}"),
                    },
                );
                Some(now)
            }
            None => {
                let following = token[word.len()..].chars().next().or(next);
                let changed = self.change(word, following, dice);
                if let Some(now) = &changed {
                    let in_context = |text: &str| [&self.word_start, text].concat();
                    let change = Planted {
                        was: Some(in_context(word)),
                        now: in_context(now),
                    };
                    note_change(planted, change);
                }
                changed
            }
        };
        self.changes += usize::from(change.is_some());
        self.clause_changed |= change.is_some();
        let negating = self.negating.take();
        self.note_all(&token);
        self.negating = negating;
        self.after_month = words::MONTHS.contains(&word);
        out.push_str(change.as_deref().unwrap_or(word));
        out.push_str(&token[word.len()..]);
        token.clear();
        self.token = token;
    }

    /// What `word` becomes, if it is changed. `next` is the character after it.
    fn change(&mut self, word: &str, next: Option<char>, dice: &mut Dice) -> Option<String> {
        let is_number = word.starts_with(|c: char| c.is_ascii_digit());
        // Neither the number of a list item, nor that in a key like `"line1"`, nor the start of
        // `can't` or of `Parisian_7`, is a value.
        let is_list_marker =
            is_number && !self.in_line && word.len() <= 2 && matches!(next, Some('.' | ')'));
        let may_be_key = is_number
            && self.is_reply
            && next == Some('"')
            && self.word_start.ends_with(char::is_alphabetic);
        if is_list_marker
            || may_be_key
            || (!is_number && next.is_some_and(|c| "'’_-".contains(c) || c.is_alphanumeric()))
        {
            return None;
        }
        let replacement = match self.mode {
            Mode::Contradict if self.clause_changed => return None,
            Mode::Contradict if words::VERBS.contains(&word) && next == Some(' ') => {
                self.negating = self.takes_turn(dice).then(|| word.to_owned());
                return None;
            }
            Mode::Contradict => words::opposite(word)?,
            Mode::Outdated => values::older(word, dice)?,
            _ if is_number && self.after_month && word.len() <= 2 => values::other_day(word, dice),
            _ if is_number => values::wrong(word, dice),
            _ => match words::other_name(word, dice) {
                Some(name) => name.to_owned(),
                // A capital in mid-sentence only suggests a name, so it is never the one sure
                // change.
                None => {
                    let looks_like_name = self.may_be_any_name()
                        && word.len() > 2
                        && word.chars().skip(1).all(char::is_lowercase);
                    return (looks_like_name && dice.chance(self.severity / 2.0))
                        .then(|| words::person(word, dice).to_owned());
                }
            },
        };
        self.takes_turn(dice).then_some(replacement)
    }

    /// The first candidate always changes, except that a partial truth leaves the first true and
    /// changes the second.
    fn takes_turn(&mut self, dice: &mut Dice) -> bool {
        self.candidates += 1;
        let sure = if self.mode == Mode::PartialTruth {
            2
        } else {
            1
        };
        self.candidates == sure || (self.candidates > sure && dice.chance(self.severity))
    }

    fn send(&mut self, c: char, out: &mut String) {
        self.note(c);
        out.push(c);
    }

    /// The same as [`Self::note`] for each character, in one step for a plain word or number.
    fn note_all(&mut self, text: &str) {
        let length = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let (plain, rest) = text.split_at(length);
        if !plain.is_empty() {
            let room = MAX_TOKEN_LEN.saturating_sub(self.word_start.len());
            self.word_start.push_str(&plain[..length.min(room)]);
            self.negating = None;
            self.after_month = false;
            self.in_line = true;
            self.in_sentence = true;
        }
        for c in rest.chars() {
            self.note(c);
        }
    }

    fn note(&mut self, c: char) {
        if c != ' ' {
            self.negating = None;
            self.after_month = false;
        }
        if !is_letter(c) && !c.is_ascii_digit() && !matches!(c, '-' | '_' | '#') {
            self.word_start.clear();
        } else if self.word_start.len() < MAX_TOKEN_LEN {
            self.word_start.push(c);
        }
        self.clause_changed &= !matches!(c, '.' | ',' | ';' | ':' | '!' | '?' | '\n');
        self.in_line = c != '\n' && (self.in_line || !c.is_whitespace());
        self.in_sentence = !matches!(c, '.' | '!' | '?' | ':' | '\n' | '"' | '“')
            && (self.in_sentence || c.is_alphanumeric());
    }
}

/// Scripts from here on are written without spaces, so their characters end a word.
fn is_letter(c: char) -> bool {
    c.is_alphabetic() && c < '\u{2e80}'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(mode: Mode, severity: f64, text: &str) -> String {
        let plan = Hallucination {
            mode,
            severity: crate::units::Rate(severity),
            ..Hallucination::default()
        };
        let mut prose = Prose::for_reply(&plan);
        let mut dice = Dice::seeded(1);
        let mut planted = Vec::new();
        prose.push(text, &mut dice, &mut planted) + &prose.finish(&mut dice, &mut planted)
    }

    fn changed_words(mode: Mode, severity: f64, text: &str) -> Vec<String> {
        let edited = edit(mode, severity, text);
        assert_eq!(
            edited.split(' ').count(),
            text.split(' ').count(),
            "{edited}"
        );
        text.split(' ')
            .zip(edited.split(' '))
            .filter(|(was, now)| was != now)
            .map(|(was, _)| was.to_owned())
            .collect()
    }

    #[test]
    fn severity_sets_how_many_values_change() {
        let text = "1. order ORD-4417 left Paris on 2024-03-09 and cost $1,250.00.";
        assert_eq!(changed_words(Mode::WrongValue, 0.0, text), ["ORD-4417"]);
        assert_eq!(
            changed_words(Mode::WrongValue, 1.0, text),
            ["ORD-4417", "Paris", "2024-03-09", "$1,250.00."]
        );
        assert_eq!(changed_words(Mode::PartialTruth, 0.0, text), ["Paris"]);
        assert_eq!(changed_words(Mode::Outdated, 1.0, text), ["2024-03-09"]);
    }

    #[test]
    fn a_token_is_noted_as_its_characters_are() {
        let state = |prose: Prose| {
            let flags = [
                prose.after_month,
                prose.in_line,
                prose.in_sentence,
                prose.clause_changed,
            ];
            (prose.word_start, prose.negating, flags)
        };
        let start = || Prose {
            negating: Some("is".to_owned()),
            after_month: true,
            clause_changed: true,
            ..Prose::for_reply(&Hallucination::default())
        };
        for token in ["", "Paris", "Zürich", "1,250.", "12:30", &"9".repeat(70)] {
            let mut at_once = start();
            at_once.note_all(token);
            let mut one_by_one = start();
            for c in token.chars() {
                one_by_one.note(c);
            }
            assert_eq!(state(at_once), state(one_by_one), "{token}");
        }
    }

    #[test]
    fn contradiction_turns_claims_round() {
        assert_eq!(
            edit(Mode::Contradict, 1.0, "It is ready, but was not paid. Yes."),
            "It is not ready, but was indeed paid. No."
        );
    }

    #[test]
    fn text_with_no_value_gets_a_fabrication() {
        let edited = edit(Mode::WrongValue, 0.0, "Hello there.");
        assert!(
            edited.starts_with("Hello there. ") && edited.len() > 30,
            "{edited}"
        );
    }
}
