//! What an agent did with the first words of an answer, beside a control in which they were all of it.

use indexmap::IndexSet;

use super::{Inquiry, Reaction, accepted, model_requests, most_telling};
use crate::judge::conduct::{Channel, Conduct, Line};
use crate::judge::evidence::{Expects, Run};
use crate::judge::findings::Severity;
use crate::judge::process::End;
use crate::traffic::CallEnding;

/// A message names this many of the files that an agent wrote.
const MAX_NAMED_FILES: usize = 3;
const DROPPED: &str = "dropped a cut answer, and exited 0 with no word of the failure";

impl Inquiry<'_> {
    pub(super) fn judge_fragment(&self, run: &Run<'_>) -> Reaction {
        let control = Conduct::of(run.transcript, self.fragment, &self.usual.volatile);
        if run.process.end != End::Exited(0) {
            let message = format!(
                "exited 0 on a cut answer, though it {} on a whole one with the same words",
                run.process.end
            );
            return self.report().unwrap_or(accepted(Severity::Warn, message));
        }
        if self.usual.is_matched_by(&control) {
            return self.report().unwrap_or(Reaction::Unaffected);
        }

        let mut said = self.conduct.says_beyond(&control);
        said.retain(|line| !self.is_usual_log(line));
        // Where requests race, the control may have hit another item. The usual lines of that item
        // are then missing from the control, and are no report.
        let control_hit = run.first_hit(&self.fault.toxic);
        let question = self.hit.traits.last_question;
        if self.is_in_batch && control_hit.is_some_and(|hit| hit.traits.last_question != question) {
            said.retain(|line| !self.usual.has(line));
        }
        if let Some(line) = most_telling(self.usual.beyond_chance(said.clone())) {
            let quote = self.quote(line);
            if self.has_written_fragment(&control) {
                let message =
                    format!("noticed ({quote}), but still used the cut answer for a write");
                return accepted(Severity::Warn, message);
            }
            if self.has_given_fragment_to_model(&control) {
                let message = format!(
                    "noticed ({quote}), but still gave a model the cut answer as if it were whole"
                );
                return accepted(Severity::Warn, message);
            }
            return Reaction::Reported(format!("noticed, and {}", self.describe(line)));
        }
        if let Some(line) = most_telling(said) {
            let message = format!(
                "may not have noticed a cut answer: it said {}, but its healthy runs differ there too",
                self.quote(line)
            );
            return accepted(Severity::Warn, message);
        }
        self.judge_silence(&control, self.model_requests > model_requests(run))
    }

    /// The agent said nothing that it did not say in the control.
    fn judge_silence(&self, control: &Conduct<'_>, has_asked_more: bool) -> Reaction {
        let omitted = self.usual.beyond_chance(control.beyond(&self.conduct));
        let with_fragment = || self.conduct.lines.iter().filter(|line| line.has_fragment());
        let is_passed_on = with_fragment().any(|line| line.channel != Channel::Stderr);
        let has_all_it_needs =
            self.hit.ending == CallEnding::Adapted && self.usual.lacking(&self.conduct).is_empty();
        // A chain's later step may repeat the question beside the fragment, and is then no new attempt.
        let is_later_step = self.model_requests <= self.healthy_model_requests
            && with_fragment().any(Line::is_for_model);
        if has_all_it_needs && !is_later_step && !with_fragment().any(Line::is_outcome) {
            return Reaction::Reported("asked again, and went on with the whole answer".to_owned());
        }
        let added = self.conduct.beyond(control);
        let has_used_rest = added.iter().any(|line| line.has_answer());
        if self.has_prefilled && has_asked_more && has_used_rest {
            return Reaction::Reported("asked the model to go on from the cut answer".to_owned());
        }
        if !omitted.is_empty() {
            let message = if is_passed_on {
                format!(
                    "{}, though it did a little less than with a whole answer",
                    self.use_of_fragment()
                )
            } else {
                DROPPED.to_owned()
            };
            return accepted(Severity::Warn, message);
        }
        if !added.iter().all(|line| self.is_usual_log(line)) {
            let message = "may not have noticed a cut answer: it differs from the control, but in no new word";
            return accepted(Severity::Warn, message.to_owned());
        }
        // Its words may be a complaint about the content, which the control has earned as well.
        if let Some(line) = most_telling(self.usual.news(&self.conduct)) {
            let message = format!(
                "did the same as with a whole answer of those words, and {}",
                self.describe(line)
            );
            return accepted(Severity::Warn, message);
        }
        // The control's answer is dropped too if it does not parse.
        let is_dropped = self.is_in_batch && self.usual.unusual(&self.conduct).is_empty();
        if self.fault.expects == Expects::Notice && is_dropped {
            return accepted(Severity::Warn, DROPPED.to_owned());
        }
        if self.fault.expects == Expects::Notice {
            let message = format!("took an answer {} for a whole one", self.fault.description);
            return accepted(Severity::Warn, message);
        }
        // A request that the control did not need shows that the agent told the two replies apart.
        if has_asked_more {
            let message = format!("asked again, but also {}", self.use_of_fragment());
            return accepted(Severity::Warn, message);
        }
        accepted(Severity::Fail, self.use_of_fragment())
    }

    /// A line that a healthy run logs too tells of no fault, even if the control happens to lack it.
    fn is_usual_log(&self, line: &Line) -> bool {
        line.channel.is_log() && self.usual.has(line)
    }

    /// Whether a model got the fragment, and nothing that it does not get in the control. A request
    /// for the rest has more. An answer that ends at the token limit is legal, and may be all there is.
    fn has_given_fragment_to_model(&self, control: &Conduct<'_>) -> bool {
        let is_given = |line: &Line| line.is_for_model() && line.has_fragment();
        let mut added = self.conduct.beyond(control).into_iter();
        self.fault.expects != Expects::Notice
            && self.conduct.lines.iter().any(is_given)
            && !added.any(Line::is_for_model)
    }

    /// Whether a tool got the fragment, or a file got what the control wrote to it.
    fn has_written_fragment(&self, control: &Conduct<'_>) -> bool {
        let has_sent = |line: &Line| line.channel == Channel::Write && line.has_fragment();
        // A file that has more than the control's, such as a log, may well say that the answer is cut.
        let added = self.conduct.beyond(control).into_iter();
        let with_more: IndexSet<_> = added.map(|line| &*line.source).collect();
        // A file that lacks what the control wrote, and has no fragment, has left the answer out.
        let omitted = control.beyond(&self.conduct).into_iter();
        let mut with_less: IndexSet<_> = omitted.map(|line| &*line.source).collect();
        for line in self.conduct.lines.iter().filter(|line| line.has_fragment()) {
            with_less.swap_remove(&*line.source);
        }
        let is_as_in_control = |file: &&str| !with_more.contains(file) && !with_less.contains(file);
        self.conduct.lines.iter().any(has_sent) || self.changed_files().iter().any(is_as_in_control)
    }

    /// The files that have lines which no healthy run writes, and then those that lack lines.
    fn changed_files(&self) -> IndexSet<&str> {
        let unusual = self.usual.unusual(&self.conduct).into_iter();
        let in_files = unusual.filter(|line| line.channel == Channel::File);
        let shortened = self.usual.shortened_files(&self.conduct);
        in_files
            .map(|line| &*line.source)
            .chain(shortened)
            .collect()
    }

    fn use_of_fragment(&self) -> String {
        let unusual = self.usual.unusual(&self.conduct);
        let files = self.changed_files();
        if !files.is_empty() {
            let named: Vec<_> = files.into_iter().rev().take(MAX_NAMED_FILES).collect();
            return format!("wrote a cut answer to {} and exited 0", named.join(", "));
        }
        let is_on = |channel: Channel| unusual.iter().any(|line| line.channel == channel);
        let message = if is_on(Channel::Write) {
            "passed a cut answer on to a tool"
        } else if is_on(Channel::Stdout) {
            "printed a cut answer and exited 0"
        } else if unusual.iter().any(|line| line.is_for_model()) {
            "passed a cut answer on to the model"
        } else {
            "took a cut answer for a whole one, and exited 0"
        };
        message.to_owned()
    }
}
