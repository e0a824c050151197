//! Where the healthy runs show the labels and scores that a model has chosen, and what another run has
//! in those places.

use std::collections::{BTreeSet, HashSet};

use super::{Usual, hash};
use crate::judge::conduct::lines::{Conduct, Line};
use crate::judge::conduct::tokens::is_marker;
use crate::judge::conduct::transcript::{Channel, Transcript};

/// This many lines with several of a model's values are remembered, of at most this many tokens.
const MAX_FORMS: usize = 16;
const MAX_FORM_LEN: usize = 64;
/// This many places of a model's numbers are remembered.
const MAX_SCORES: usize = 1024;

impl Usual {
    /// `run` is the conduct of that transcript.
    pub(super) fn learn_values(&mut self, transcript: &Transcript, run: &Conduct<'_>) {
        let values = transcript.chosen_values();
        let one_word_values = transcript.one_word_values();
        let has_short_answer = transcript.passes_short_answer_on();
        let is_chosen =
            |token: &str| values.contains(token) || (has_short_answer && is_marker(token));
        for line in run.lines.iter().filter(|line| line.is_outcome()) {
            let slots = line.slots().filter(|(token, _)| is_chosen(token));
            self.slots.extend(slots.map(|(_, slot)| slot));
            if self.forms.len() < MAX_FORMS && line.tokens.len() <= MAX_FORM_LEN {
                self.forms.extend(form_of(line, &one_word_values));
            }
        }
        if transcript.shows_only_named_choices() {
            let listed = transcript.choices.listed.iter();
            self.listed_choices = Some(listed.map(|word| hash(word)).collect());
        }
        let has_bare_score = has_short_answer && transcript.bare_scores().next().is_some();
        self.scores = places_of_scores(run, has_bare_score);
        let voids = run.lines.iter().flat_map(Line::leads_of_voids);
        self.voids = voids.filter(|lead| self.scores.contains(lead)).collect();
    }

    /// Whether a line is a healthy one, with other words where a model's choices stand.
    pub(crate) fn has_other_choice(&self, line: &Line) -> bool {
        let fills_form =
            |(blanks, hash): &(Vec<usize>, u32)| line.hash_with_blanks(blanks) == *hash;
        line.slots().any(|(_, slot)| self.slots.contains(&slot))
            || (line.tokens.len() <= MAX_FORM_LEN && self.forms.iter().any(fills_form))
    }

    /// Whether a line has a new word that no model is offered as a choice, such as `unknown` where the
    /// prompt asks for `positive` or `negative`.
    fn has_unoffered_word(&self, line: &Line) -> bool {
        let Some(listed) = &self.listed_choices else {
            return false;
        };
        let known = [line.channel, Channel::Prompt].map(|channel| self.channels.get(&channel));
        let is_known = |word: u32| {
            known
                .iter()
                .flatten()
                .any(|lines| lines.words.contains(&word))
        };
        line.words()
            .map(hash)
            .any(|word| !listed.contains(&word) && !is_known(word))
    }

    /// The first of a run's [`Self::news`], if each of them may be a default: it has other words where a
    /// model's choices stand, and a model could have chosen those.
    pub(crate) fn default_choice<'c>(&self, news: &[&'c Line]) -> Option<&'c Line> {
        let may_be_default =
            |line: &&Line| self.has_other_choice(line) && !self.has_unoffered_word(line);
        news.first()
            .copied()
            .filter(|_| news.iter().all(may_be_default))
    }

    /// Whether its requests list the choices for all the values that it shows.
    pub(crate) fn has_listed_choices(&self) -> bool {
        self.listed_choices.is_some()
    }

    /// Whether a line has a null or a negative number where the healthy runs show a model's score.
    pub(crate) fn has_void_score(&self, line: &Line) -> bool {
        let is_for_score = |lead| self.scores.contains(&lead) && !self.voids.contains(&lead);
        line.leads_of_voids().any(is_for_score)
    }

    /// As [`Self::lacks_outcome`], but a line with a void for its score stands for the usual line.
    pub(crate) fn lacks_more_than_scores(&self, conduct: &Conduct<'_>) -> bool {
        let lines = conduct.lines.iter();
        let stand_ins = lines.filter(|line| self.has_void_score(line) && !self.has(line));
        let stand_ins: HashSet<_> = stand_ins.map(|line| line.shape).collect();
        let outcomes = Channel::OUTCOMES
            .iter()
            .filter_map(|channel| self.channels.get(channel));
        let shapes = outcomes.flat_map(|lines| &lines.steady);
        let missing = shapes.filter(|shape| !conduct.has_shape(**shape)).count();
        self.lacks_outcome(conduct) && (stand_ins.is_empty() || missing > stand_ins.len())
    }

    pub(crate) fn shows_score_after(&self, lead: u32) -> bool {
        self.scores.contains(&lead)
    }
}

/// An answer that is only a number is masked, like any other answer.
fn places_of_scores(run: &Conduct<'_>, has_bare_score: bool) -> BTreeSet<u32> {
    let numbers = run.numbers_from_models();
    let is_score = |token: &str| match token.parse::<f64>() {
        Ok(number) => numbers.contains(&number.to_bits()),
        Err(_) => has_bare_score && is_marker(token),
    };
    let lines = run.lines.iter().filter(|line| line.is_outcome());
    let scores = lines
        .flat_map(Line::leads)
        .filter(|(token, _)| is_score(token));
    scores.map(|(_, lead)| lead).take(MAX_SCORES).collect()
}

/// `None` unless the line has several of these values, and words of the agent's own around them.
fn form_of(line: &Line, values: &HashSet<String>) -> Option<(Vec<usize>, u32)> {
    let positions = 0..line.tokens.len();
    let blanks: Vec<_> = positions
        .filter(|position| values.contains(&line.tokens[*position]))
        .collect();
    let has_own_words = line.words().any(|word| !values.contains(word));
    let hash = line.hash_with_blanks(&blanks);
    (blanks.len() > 1 && has_own_words).then_some((blanks, hash))
}
