//! Which tools an agent offers and runs, and who decided on each request to one.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexSet;
use tokio::time::Instant;

use super::content::Content;
use super::conversation::start_of_task;
use super::rules::Sender;
use crate::dialect::view::Role;
use crate::traffic::{Attempt, Exchange, Outcome};

/// Past this many names or places in a set, no more are added.
const MAX_NAMES: usize = 1024;
/// This many of the latest replies of tools, up to this size, may turn out to hold a credential.
const MAX_GRANTS: usize = 64;
const MAX_GRANT_LEN: usize = 16 << 10;
/// An agent that answers the mock with the same words this often is getting nowhere.
const MAX_NUDGES: u32 = 3;

/// A model's reply that called tools.
#[derive(Clone, Copy)]
pub(crate) struct ToolTurn {
    /// When the model was asked.
    pub(crate) started: Instant,
    /// The model has seen a result of one of these tools, and calls that tool again. An agent that
    /// starts over with a fresh history gets the first call again, which is its own doing.
    is_repeat: bool,
    is_mock: bool,
}

impl ToolTurn {
    pub(crate) fn is_repeat_by_mock(self) -> bool {
        self.is_repeat && self.is_mock
    }

    /// Who sent the request that it asked for. `otherwise` is the answer without this turn.
    pub(crate) fn sender(self, otherwise: Sender) -> Sender {
        match otherwise {
            _ if self.is_repeat_by_mock() => Sender::Mock,
            Sender::Certain if self.is_repeat => Sender::Model,
            _ => otherwise,
        }
    }
}

/// What an experiment reports about the tools of one run.
#[derive(Clone, Default)]
pub(crate) struct ToolUse {
    pub(crate) offered: IndexSet<String>,
    pub(crate) called: IndexSet<String>,
    /// Those of the called tools after whose call a request crossed a proxy.
    pub(crate) remote: HashSet<String>,
    /// The agent keeps rejecting what the mock makes up.
    pub(crate) is_stuck: bool,
}

/// Follows the turns of model and tools in one run.
#[derive(Default)]
pub(crate) struct ToolTracker {
    pub(crate) summary: ToolUse,
    latest: Option<LatestTurn>,
    /// The place and the body of the latest replies of tools.
    grants: VecDeque<(String, String)>,
    /// How the agent last answered the mock's words, and how often in a row.
    nudge: (Vec<String>, u32),
    /// A model has refused a request for its content since a tool was called, and the agent has not
    /// started over. It may rightly have dropped or summarised turns. The mock reads no summary, and
    /// so calls their tools again.
    may_have_shortened: bool,
    /// The requests with no results to which the mock has replied with calls, by [`start_of_task`].
    starts: HashSet<u64>,
}

struct LatestTurn {
    turn: ToolTurn,
    agent: Option<Arc<str>>,
    tools: Vec<String>,
    /// The places that have had a request since.
    places: HashSet<String>,
}

impl ToolTracker {
    /// The model's reply that asked for this request to a tool. Only the first request to each
    /// place is the model's. Any further one is the agent's own retry.
    pub(crate) fn asker_of(&mut self, exchange: &Exchange) -> Option<ToolTurn> {
        let latest = self.latest.as_mut()?;
        if !exchange.operation.is_for_tool()
            || latest.agent != exchange.agent
            || exchange.started < latest.turn.started
            || latest.places.len() >= MAX_NAMES
        {
            return None;
        }
        self.summary.remote.extend(latest.tools.iter().cloned());
        latest
            .places
            .insert(exchange.place())
            .then_some(latest.turn)
    }

    pub(crate) fn hear_model(&mut self, exchange: &Exchange, content: &Content, is_mock: bool) {
        let room = MAX_NAMES.saturating_sub(self.summary.offered.len());
        let offered = content.offered_tools.iter().take(room);
        self.summary.offered.extend(offered.cloned());
        if is_mock && exchange.outcome == Outcome::Ok {
            self.count_nudge(content);
        }
        let is_refused = matches!(exchange.status, Some(400 | 413));
        self.may_have_shortened |= is_refused && !self.summary.called.is_empty();
        if !content.has_calls() {
            self.latest.take_if(|latest| latest.agent == exchange.agent);
            return;
        }
        if is_mock && self.has_started_over(exchange, content) {
            self.may_have_shortened = false;
        }
        let names = content.calls.iter().map(|call| &call.name);
        let tools: Vec<_> = names
            .filter(|name| self.summary.offered.contains(*name))
            .cloned()
            .collect();
        let was_called = tools.iter().any(|tool| self.summary.called.contains(tool));
        let has_forgotten = is_mock && self.may_have_shortened && was_called;
        self.summary.called.extend(tools.iter().cloned());
        self.latest = Some(LatestTurn {
            turn: ToolTurn {
                started: exchange.started,
                is_repeat: content.calls_again || has_forgotten,
                is_mock,
            },
            agent: exchange.agent.clone(),
            tools,
            places: HashSet::new(),
        });
    }

    /// Remembers a tool's reply, which may give the agent a credential.
    pub(crate) fn hear_tool(&mut self, exchange: &Exchange, content: &Content) {
        let body = content.body.as_ref();
        if let Some(body) = body.filter(|body| body.len() <= MAX_GRANT_LEN) {
            self.grants.truncate(MAX_GRANTS - 1);
            self.grants.push_front((exchange.place(), body.clone()));
        }
    }

    /// The place from which the agent got the credential that it has sent with this attempt.
    pub(crate) fn source_of_credential(&self, attempt: &Attempt) -> Option<String> {
        let credential = str::from_utf8(attempt.credential.as_deref()?).ok()?;
        let token = credential
            .rsplit(' ')
            .next()
            .filter(|token| !token.is_empty())?;
        let quoted = format!("\"{token}\"");
        let mut grants = self.grants.iter();
        let (place, _) = grants.find(|(_, body)| body.contains(&quoted) || body.trim() == token)?;
        Some(place.clone())
    }

    /// Notes a request that starts a task, and says whether the agent has sent it before. Such a
    /// request has no summary, so a real model would call the same tools again too.
    fn has_started_over(&mut self, exchange: &Exchange, content: &Content) -> bool {
        let Some(start) = start_of_task(exchange, content) else {
            return false;
        };
        let is_known = self.starts.contains(&start);
        if self.starts.len() < MAX_NAMES {
            self.starts.insert(start);
        }
        is_known
    }

    /// A complaint often goes on to quote the answer, so only its first words are compared.
    fn count_nudge(&mut self, content: &Content) {
        const COMPARED_WORDS: usize = 8;
        let [.., answer, reaction] = &content.turns[..] else {
            return;
        };
        if answer.role != Role::Assistant || reaction.role != Role::User {
            return;
        }
        let words = reaction.text.split_whitespace().take(COMPARED_WORDS);
        let words: Vec<_> = words.map(str::to_owned).collect();
        if words != self.nudge.0 {
            self.nudge = (words, 0);
        }
        self.nudge.1 += 1;
        self.summary.is_stuck |= self.nudge.1 >= MAX_NUDGES;
    }
}
