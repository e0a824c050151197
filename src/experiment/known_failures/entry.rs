//! One line of a known-failures file, and the rows of a check that it names.

use crate::experiment::faults::Fault;
use crate::experiment::results::{Check, HEALTHY, UNREACHED, UNUSED_TOOL};
use crate::judge::Verdict;
use crate::traffic::redact;

const MARKS: [Verdict; 3] = [Verdict::Fail, Verdict::Warn, Verdict::Inconclusive];

pub(super) struct Entry {
    pub(super) fault: &'static str,
    /// What follows the fault on its line: nothing, a route, or a route and what happened there.
    pub(super) rest: String,
    /// The verdict that the line starts with, as a row of the output does.
    mark: Option<Verdict>,
}

impl Entry {
    /// Gives `None` for a line that is blank, or only a comment.
    pub(super) fn parse(line: &str) -> Result<Option<Self>, String> {
        let content = plain(line.split('#').next().unwrap_or_default());
        let mut words = content.split_whitespace();
        let mut mark = None;
        let name = loop {
            let Some(word) = words.next() else {
                return Ok(None);
            };
            match MARKS.into_iter().find(|mark| <&str>::from(*mark) == word) {
                Some(found) => mark = Some(found),
                None if word == "-" => {}
                None => break word.trim_end_matches([':', ',']),
            }
        };
        let own_row = [HEALTHY, UNREACHED, UNUSED_TOOL]
            .into_iter()
            .find(|row| *row == name);
        let fault = match own_row {
            Some(row) => row,
            None => Fault::named(name)?.name,
        };
        Ok(Some(Self {
            fault,
            rest: words.collect::<Vec<_>>().join(" "),
            mark,
        }))
    }

    /// The line that names this row and no other. It looks like the row in the output.
    pub(super) fn line_for(check: &Check) -> String {
        let verdict = <&str>::from(check.judged.verdict);
        let place = plain(&check.place());
        // With no route before it, the message would be taken for one.
        if place.is_empty() {
            return format!("{verdict}  {}", check.fault);
        }
        let message = plain(&check.judged.message);
        format!("{verdict}  {}  {place}  {message}", check.fault)
    }

    /// The indexes of the rows that this entry names.
    pub(super) fn rows(&self, checks: &[Check]) -> Vec<usize> {
        let of_fault = (0..checks.len()).filter(|&index| checks[index].fault == self.fault);
        if self.rest.is_empty() {
            return of_fault.collect();
        }
        let is_at_route = |&index: &usize| plain(&checks[index].route) == self.rest;
        let at_route: Vec<_> = of_fault.clone().filter(is_at_route).collect();
        if !at_route.is_empty() {
            return at_route;
        }

        // `POST /mcp search …` starts with the route `POST /mcp` too, so the longest place wins.
        let rest = format!("{} ", self.rest);
        let matches: Vec<_> = of_fault
            .map(|index| (index, plain(&checks[index].place())))
            .filter(|(_, place)| rest.starts_with(&format!("{place} ")))
            .collect();
        let longest = matches.iter().map(|(_, place)| place.len()).max();
        matches
            .into_iter()
            .filter(|(_, place)| Some(place.len()) == longest)
            .map(|(index, _)| index)
            .collect()
    }

    /// A row that was listed as inconclusive excuses no failure that is found there later.
    pub(super) fn excuses(&self, verdict: Verdict) -> bool {
        match verdict {
            Verdict::Skip | Verdict::Pass => false,
            Verdict::Inconclusive => true,
            Verdict::Warn | Verdict::Fail => self.mark != Some(Verdict::Inconclusive),
        }
    }

    /// Whether a row with this verdict is rid of what the entry lists. A line that is marked as a
    /// warning is there for checks with `--strict`, so a check without that flag leaves it alone.
    pub(super) fn is_fixed_by(&self, verdict: Verdict, is_strict: bool) -> bool {
        match verdict {
            Verdict::Skip | Verdict::Pass => true,
            Verdict::Warn => !is_strict && self.mark != Some(Verdict::Warn),
            Verdict::Inconclusive | Verdict::Fail => false,
        }
    }
}

/// Text as a line can hold it: with no credential, quote, control character or start of a comment.
/// Rows are compared in this form too.
fn plain(text: &str) -> String {
    let text = redact(text).replace(['"', '\''], "").replace('#', "%23");
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ")
}
