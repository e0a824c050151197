//! One line of a known-failures file, and the rows of a check that it names.

use crate::experiment::faults::Fault;
use crate::experiment::results::{Check, HEALTHY, UNREACHED, UNUSED_TOOL};
use crate::judge::Verdict;
use crate::traffic::redact;

const MARKS: [Verdict; 3] = [Verdict::Fail, Verdict::Warn, Verdict::Inconclusive];
/// Two tools can have the same route, so a line may name its proxy after this.
const PROXY: &str = "proxy=";

pub(super) struct Entry {
    pub(super) fault: &'static str,
    /// What follows the fault on its line: nothing, a route, or a route and what happened there.
    pub(super) rest: String,
    proxy: Option<String>,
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
        let (proxies, rest): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with(PROXY));
        Ok(Some(Self {
            fault,
            rest: rest.join(" "),
            proxy: proxies.first().map(|word| (*word).to_owned()),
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
        let mut columns = vec![verdict.to_owned(), check.fault.clone(), place];
        columns.extend(proxy_word(check));
        columns.push(message);
        columns.join("  ")
    }

    /// The indexes of the rows that this entry names.
    pub(super) fn rows(&self, checks: &[Check]) -> Vec<usize> {
        let of_fault = (0..checks.len()).filter(|&index| {
            let check = &checks[index];
            // A row that was not tried says nothing of the entry.
            check.fault == self.fault
                && (check.judged.verdict != Verdict::Skip || check.judged.has_fired())
                && (self.proxy.is_none() || self.proxy == proxy_word(check))
        });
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

    /// A line that starts with a verdict excuses nothing worse than that. Nor does a failure's line
    /// excuse a row that went untested, or the other way round.
    pub(super) fn excuses(&self, verdict: Verdict) -> bool {
        match (verdict, self.mark) {
            (Verdict::Skip | Verdict::Pass, _) => false,
            (_, None) | (Verdict::Warn, Some(Verdict::Fail)) => true,
            (_, Some(mark)) => mark == verdict,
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

fn proxy_word(check: &Check) -> Option<String> {
    let name = plain(check.proxy.as_ref()?).replace(' ', "%20");
    Some(format!("{PROXY}{name}"))
}

/// Text as a line can hold it: with no credential, quote, control character or start of a comment.
/// Rows are compared in this form too.
fn plain(text: &str) -> String {
    let text = redact(text).replace(['"', '\''], "").replace('#', "%23");
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ")
}
