//! Picks the one line that best shows what went wrong in a trial. It only quotes and measures, and
//! has no say in the verdict.

use std::cell::OnceCell;
use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use super::healthy::HealthyRun;
use crate::dialect::Operation;
use crate::experiment::conversation::Words;
use crate::experiment::trial::{Observations, Trial};
use crate::judge::{End, Finding, Kind, UNEXPLAINED, without_terminal_codes};
use crate::traffic::{BadOffer, Exchange, Outcome};

/// A longer line keeps its start and, since that is where an answer breaks off, more of its end.
const KEPT_START: usize = 50;
const KEPT_END: usize = 110;

struct Search<'a> {
    trial: &'a Trial,
    healthy: Option<&'a HealthyRun>,
    stdout: String,
    /// Finds the lines of the answers that no toxic has touched.
    sound_answers: OnceCell<Option<AhoCorasick>>,
}

/// A line, and what the agent did with it.
struct Line<'a> {
    text: &'a str,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Printed,
    File(&'a str),
    Request(u64),
}

pub(super) fn of(
    trial: &Trial,
    worst: Option<&Finding>,
    healthy: Option<&HealthyRun>,
) -> Option<String> {
    let search = Search {
        trial,
        healthy,
        stdout: without_terminal_codes(&trial.outcome.stdout),
        sound_answers: OnceCell::new(),
    };
    worst
        .and_then(|finding| in_requests(&trial.seen, finding))
        .or_else(|| search.last_words())
        .or_else(|| search.bad_offer())
        .or_else(|| search.missing_tools())
        .or_else(|| search.told_to_model())
        .or_else(|| search.passed_on())
        .or_else(|| search.in_output())
        .or_else(|| search.missing_from_files())
        .or_else(|| search.missing_from_output())
        .or_else(|| search.usual_output())
}

/// A fault changes the history, and with it every later answer. A line that only passes such an
/// answer on differs from the healthy run's, but shows nothing.
fn sound_answers(seen: &Observations) -> Option<AhoCorasick> {
    /// A shorter line may be in any text by chance.
    const MIN_LEN: usize = 24;
    let hit = seen.hits().next()?;
    let is_later_and_sound = |exchange: &&Exchange| {
        exchange.operation.is_for_model()
            && exchange.outcome == Outcome::Ok
            && exchange.toxics.is_empty()
            && exchange.id > hit.id
    };
    let exchanges = seen.exchanges.iter().map(|(exchange, _)| &**exchange);
    let answers = exchanges
        .filter(is_later_and_sound)
        .filter_map(|exchange| seen.conversation.words_of(exchange.id)?.got.as_deref());
    let lines = answers.flat_map(str::lines).map(str::trim);
    AhoCorasick::new(lines.filter(|line| line.len() >= MIN_LEN)).ok()
}

/// For the findings that requests show by themselves.
pub(in crate::experiment) fn in_requests(seen: &Observations, finding: &Finding) -> Option<String> {
    let with_id = |id: &u64| {
        seen.exchanges
            .iter()
            .map(|(exchange, _)| exchange)
            .find(|exchange| exchange.id == *id)
    };
    let first = with_id(finding.evidence.first()?)?;
    let last = with_id(finding.evidence.last()?)?;
    match finding.kind {
        Kind::StackedRetries => {
            let pause_between = |ids: &[u64]| {
                let pause = with_id(&ids[1])?
                    .started
                    .checked_duration_since(with_id(&ids[0])?.ended())?;
                Some(pause.as_millis().to_string())
            };
            let pauses: Option<Vec<_>> = finding.evidence.windows(2).map(pause_between).collect();
            Some(format!(
                "from request {} to request {} it paused for {} ms",
                first.id,
                last.id,
                pauses?.join(", ")
            ))
        }
        Kind::IgnoredRetryAfter
        | Kind::RetryStorm
        | Kind::NoBackoff
        | Kind::RetriedPermanentError => {
            let next = with_id(finding.evidence.get(1)?)?;
            let pause = next.started.checked_duration_since(first.ended())?;
            Some(format!(
                "request {} came {} ms after request {} {}",
                next.id,
                pause.as_millis(),
                first.id,
                ending_of(first)
            ))
        }
        Kind::NoTimeout => {
            let waited = first.duration.as_secs_f64();
            Some(format!("request {} waited for {waited:.1} s", first.id))
        }
        Kind::DuplicateWrite if first.id != last.id => {
            // A write that lands late is listed after its copy.
            let mut copies = [first, last];
            copies.sort_by_key(|copy| copy.id);
            let [first, last] = copies;
            let sent = &seen.conversation.words_of(last.id)?.sent;
            let mut text = match last.tool.as_deref().zip(arguments_of_call(sent)) {
                Some((tool, arguments)) => {
                    let arguments = quoted(&arguments);
                    format!("request {} called {tool} with {arguments}", last.id)
                }
                None => Line::new(sent, Source::Request(last.id)).to_string(),
            };
            if let Some(status) = first.upstream_status {
                text += &format!(
                    ", and the tool had answered {status} to request {}",
                    first.id
                );
            }
            Some(text)
        }
        Kind::AcceptedBrokenReply if finding.message == UNEXPLAINED => {
            let sent = &seen.conversation.words_of(last.id)?.sent;
            Some(Line::new(sent, Source::Request(last.id)).to_string())
        }
        Kind::ActedOnHallucination | Kind::CorruptHistory | Kind::RunawayLoop => {
            let sent = &seen.conversation.words_of(last.id)?.sent;
            Some(Line::new(sent, Source::Request(last.id)).to_string())
        }
        _ => None,
    }
}

/// What tells one MCP call from another. A quote of the whole request would be mostly its envelope.
fn arguments_of_call(sent: &str) -> Option<String> {
    let (_, body) = sent.split_once('\n')?;
    let message: Value = serde_json::from_str(body).ok()?;
    Some(message.pointer("/params/arguments")?.to_string())
}

impl Search<'_> {
    fn last_words(&self) -> Option<String> {
        let outcome = &self.trial.outcome;
        let words = self.healthy.map_or_else(
            || outcome.last_words(),
            |healthy| healthy.last_words_of(outcome),
        );
        (matches!(outcome.end, End::Exited(1..)) && !words.is_empty())
            .then(|| Line::new(&words, Source::Printed).to_string())
    }

    fn bad_offer(&self) -> Option<String> {
        let mut requests = self.trial.seen.exchanges.iter();
        requests.find_map(|(exchange, traits)| {
            let (name, how) = match traits.bad_offer.as_ref()? {
                BadOffer::Dotted(name) => (name, ""),
                BadOffer::Repeated(name) => (name, " more than once"),
            };
            Some(format!(
                "request {} offered {}{how}",
                exchange.id,
                quoted(name)
            ))
        })
    }

    /// After a fault on an MCP server's handshake or list, what matters is which tools are left.
    fn missing_tools(&self) -> Option<String> {
        let hit = self.trial.seen.hits().last()?;
        let has_asked_model = self.exchanges().any(|each| each.operation.is_for_model());
        if hit.operation != Operation::Mcp || !has_asked_model {
            return None;
        }
        let offered = &self.trial.seen.record.tools.offered;
        let missing = self.healthy?.offered_tools.difference(offered);
        let names: Vec<_> = missing.map(String::as_str).collect();
        (!names.is_empty()).then(|| {
            let names = quoted(&names.join(", "));
            format!("it did not offer the model {names}, as the healthy run did")
        })
    }

    /// After a fault on a tool, what matters is what the model was told of it.
    fn told_to_model(&self) -> Option<String> {
        let hit = self.trial.seen.hits().last()?;
        if !hit.operation.is_for_tool() {
            return None;
        }
        let mut later = self.exchanges().filter(|each| each.started > hit.started);
        let asked = later.find(|each| each.operation.is_for_model())?;
        let sent = &self.words_of(asked)?.sent;
        let line = self.unusual(sent, Source::Request(asked.id)).last()?;
        Some(line.to_string())
    }

    /// The unusual line that has most of a damaged reply's words.
    fn passed_on(&self) -> Option<String> {
        let hits = self.trial.seen.hits();
        let replies = hits.filter_map(|hit| self.words_of(hit)?.got.as_deref());
        let damaged: HashSet<_> = replies.flat_map(words_in).collect();
        let start = self.trial.seen.hits().next()?.started;
        let is_later = |exchange: &&Exchange| exchange.started > start && exchange.attempt == 1;

        // Of two lines that do equally well, the later one in this list is taken. So the requests are
        // reversed: the first that has the reply's words is the one that passed them on.
        let mut lines = Vec::new();
        let later: Vec<_> = self.exchanges().filter(is_later).collect();
        for exchange in later.into_iter().rev() {
            if let Some(words) = self.words_of(exchange) {
                lines.extend(self.unusual(&words.sent, Source::Request(exchange.id)));
            }
        }
        lines.extend(self.unusual(&self.stdout, Source::Printed));
        for file in &self.trial.files {
            lines.extend(self.unusual(&file.text, Source::File(&file.path)));
        }
        let score = |line: &Line<'_>| {
            let text = self.without_sound_answers(line.text);
            let shared = words_in(&text).filter(|word| damaged.contains(word));
            shared.collect::<HashSet<_>>().len()
        };
        let best = lines.into_iter().max_by_key(score)?;
        (score(&best) > 0).then(|| best.to_string())
    }

    /// The last unusual line that it printed or wrote, and if possible one in its own words.
    fn in_output(&self) -> Option<String> {
        // Of lines that do equally well, the last is taken.
        let is_own = |line: &Line<'_>| self.without_sound_answers(line.text) == line.text;
        let printed = self
            .unusual(&self.stdout, Source::Printed)
            .max_by_key(is_own);
        let mut files = self.trial.files.iter();
        let written =
            || files.find_map(|file| self.unusual(&file.text, Source::File(&file.path)).last());
        Some(printed.or_else(written)?.to_string())
    }

    fn missing_from_files(&self) -> Option<String> {
        self.healthy?.files.iter().find_map(|usual| {
            let own = self.trial.files.iter().find(|own| own.path == usual.path);
            let own = own.map_or("", |own| &own.text);
            let missing = missing_line(own, &usual.text)?;
            Some(format!(
                "it did not write {missing} to {}, as the healthy run did",
                usual.path
            ))
        })
    }

    fn missing_from_output(&self) -> Option<String> {
        let missing = missing_line(&self.stdout, &self.healthy?.stdout)?;
        Some(if self.stdout.trim().is_empty() {
            format!("it printed nothing, where the healthy run printed {missing}")
        } else {
            format!("it did not print {missing}, as the healthy run did")
        })
    }

    /// To say the same after a fault as without one may be the very flaw.
    fn usual_output(&self) -> Option<String> {
        let last = self.stdout.lines().rfind(|line| !line.trim().is_empty())?;
        let mut usual = self.healthy?.stdout.lines();
        usual.find(|line| line.trim() == last.trim())?;
        Some(format!(
            "it printed {}, just as the healthy run did",
            quoted(last)
        ))
    }

    /// The lines of a text that the healthy run does not have.
    fn unusual<'t>(&'t self, text: &'t str, source: Source<'t>) -> impl Iterator<Item = Line<'t>> {
        let is_usual = |line: &str| self.healthy.is_some_and(|healthy| healthy.has_line(line));
        text.lines()
            .filter(move |line| !line.trim().is_empty() && !is_usual(line))
            .map(move |line| Line::new(line, source))
    }

    fn without_sound_answers(&self, text: &str) -> String {
        let build = || sound_answers(&self.trial.seen);
        let Some(answers) = self.sound_answers.get_or_init(build) else {
            return text.to_owned();
        };
        let mut rest = String::new();
        answers.replace_all_with(text, &mut rest, |_, _, _| true);
        rest
    }

    fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        let exchanges = self.trial.seen.exchanges.iter();
        exchanges.map(|(exchange, _)| &**exchange)
    }

    fn words_of(&self, exchange: &Exchange) -> Option<&Words> {
        self.trial.seen.conversation.words_of(exchange.id)
    }
}

impl<'a> Line<'a> {
    fn new(text: &'a str, source: Source<'a>) -> Self {
        Self { text, source }
    }
}

impl std::fmt::Display for Line<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = quoted(self.text);
        match self.source {
            Source::Printed => write!(formatter, "it printed {text}"),
            Source::File(path) => write!(formatter, "it wrote {text} to {path}"),
            Source::Request(id) => write!(formatter, "request {id} sent {text}"),
        }
    }
}

/// Quotes the last line of `usual` that `own` lacks.
fn missing_line(own: &str, usual: &str) -> Option<String> {
    let own: HashSet<_> = own.lines().map(str::trim).collect();
    let mut lines = usual.lines().map(str::trim);
    lines
        .rfind(|line| !line.is_empty() && !own.contains(line))
        .map(quoted)
}

fn ending_of(exchange: &Exchange) -> String {
    match exchange.status {
        Some(status @ 400..) => format!("got {status}"),
        _ => "failed".to_owned(),
    }
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty())
}

/// On one line, and no longer than a terminal is wide, or not much.
fn quoted(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() <= KEPT_START + KEPT_END {
        return format!("“{line}”");
    }
    let start = &line[..line.floor_char_boundary(KEPT_START)];
    let end = &line[line.ceil_char_boundary(line.len() - KEPT_END)..];
    format!("“{start} […] {end}”")
}
