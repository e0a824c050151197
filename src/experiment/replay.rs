//! Replay files: a failure's exact faults and the model's replies, with which it comes again with
//! no key and no luck.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::baseline::{Baseline, check_traffic, evidence, failed_request};
use super::context::{Experiment, Stopped, is_for_tool};
use super::files::{read_json, write_json};
use super::judged::{Judged, judge};
use super::mcp::check_program_name;
use super::plan::PlannedFault;
use super::results::{HEALTHY, Results, Work};
use super::schedule::Jobs;
use super::tapes::{is_host_kept, is_kept};
use super::trial::{Observations, Probe, Setup, Trial};
use crate::config::Config;
use crate::judge::{Expects, Healthy, Severity, Verdict};
use crate::playbook::{Playbook, PlaybookSpec};
use crate::proxy::ProxySpec;
use crate::settings::{self, Invalid, Within};
use crate::toxics::{Installed, ToxicSpec};
use crate::traffic::{REDACTED, Redactor, is_secret_name};
use crate::units::Span;
use crate::upstream::{Address, HostPattern, HostRule, Miss};

const VERSION: u64 = 1;
const KIND: &str = "replay";
/// Part of the error of a request that a cassette lacks.
const NO_REPLY: &str = "does not have this request";

#[derive(Deserialize, Serialize)]
pub(crate) struct Replay {
    version: u64,
    kind: String,
    /// What went wrong.
    message: String,
    verdict: Verdict,
    /// The command itself failed, whatever the findings say.
    task_failed: bool,
    pub(crate) needs_verify: bool,
    pub(crate) needs_playbook: bool,
    #[serde(default)]
    pub(crate) needs_workdir: bool,
    #[serde(default, skip_serializing_if = "settings::is_default")]
    pub(crate) needs_attach: bool,
    /// The programs of `--mcp-command`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) mcp_commands: Vec<String>,
    pub(crate) seed: u64,
    trial: u64,
    /// From `check` and `explore`.
    faults: Vec<PlannedFault>,
    toxics: Vec<ToxicSpec>,
    /// Every request, with the toxics that fired on it.
    schedule: Vec<Entry>,
    probe: Option<Probe>,
    max_wait: Option<Span>,
    playbook: Option<PlaybookSpec>,
    /// The model's proxies have no upstream here.
    proxies: Vec<ProxySpec>,
    /// For legal traffic: the outline of the healthy output, if that repeats.
    usual_output: Option<Vec<String>>,
    healthy: Healthy,
    /// The cassette of each model's proxy, and of each tool's that played one.
    replies: IndexMap<String, Vec<Value>>,
}

#[derive(Deserialize, PartialEq, Serialize)]
struct Entry {
    route: String,
    /// A hash, for a request to a model. A tool's requests often have ids that are new in each run.
    request: Option<u32>,
    toxics: Vec<String>,
}

fn schedule(seen: &Observations) -> Vec<Entry> {
    let entries = seen.exchanges.iter().map(|(exchange, traits)| Entry {
        route: exchange.route.to_string(),
        request: exchange
            .operation
            .is_for_model()
            .then_some(traits.identity.short()),
        toxics: exchange
            .toxics
            .iter()
            .map(|toxic| toxic.name.to_string())
            .collect(),
    });
    entries.collect()
}

/// Whether the agent asked the model something that the file has no reply for.
fn has_unanswered(seen: &Observations) -> bool {
    let mut errors = seen
        .exchanges
        .iter()
        .flat_map(|(exchange, _)| &exchange.error);
    errors.any(|error| error.contains(NO_REPLY))
}

/// Writes the replay files of one experiment.
pub(super) struct Replays<'a> {
    experiment: &'a Experiment,
    names: HashSet<String>,
}

impl<'a> Replays<'a> {
    pub(super) fn new(experiment: &'a Experiment) -> Self {
        Self {
            experiment,
            names: HashSet::new(),
        }
    }

    /// Gives the file's path. If the file would not be whole, there is none, and the experiment
    /// ends in an error once it has reported its verdicts.
    pub(super) fn write(
        &mut self,
        name: &str,
        baseline: &Baseline,
        trial: &Trial,
        plan: &[PlannedFault],
        judged: &Judged,
    ) -> Result<Option<String>, Stopped> {
        let experiment = self.experiment;
        let recording_error = trial.seen.recording_error.as_ref();
        if let Some(cause) = recording_error.or(baseline.seen.recording_error.as_ref()) {
            let error = format!(
                "no replay file was written for {name}, since the model's replies could not all \
                 be recorded: {cause}"
            );
            experiment.replay_error.lock().get_or_insert(error);
            return Ok(None);
        }
        let setup = &trial.setup;
        // A fixed agent asks what the failing one never got to, and the healthy run has those
        // replies. A replay runs the controls again too.
        let mut replies = trial.seen.replies.clone();
        let of_controls = judged
            .control_replies
            .iter()
            .map(|(proxy, takes)| (proxy, takes));
        for (proxy, usual) in baseline.seen.replies.iter().chain(of_controls) {
            let own = replies.entry(proxy.clone()).or_default();
            let missing: Vec<_> = usual
                .iter()
                .filter(|take| own.iter().all(|other| other["request"] != take["request"]))
                .cloned()
                .collect();
            own.extend(missing);
        }
        let playbook = setup
            .playbook
            .as_ref()
            .map(|playbook| playbook.spec.clone());
        let has_credentials =
            |spec: &PlaybookSpec| spec.rules.iter().any(|rule| rule.upstream.is_some());
        let replay = Replay {
            version: VERSION,
            kind: KIND.to_owned(),
            message: judged.message.clone(),
            verdict: judged.verdict,
            task_failed: !trial.outcome.succeeded()
                && judged.verdict == Verdict::Fail
                && judged
                    .findings
                    .iter()
                    .all(|finding| finding.severity != Severity::Fail),
            needs_verify: trial.outcome.verified == Some(false),
            needs_playbook: playbook.as_ref().is_some_and(has_credentials),
            needs_workdir: experiment.workdir.is_some(),
            needs_attach: experiment.attached.is_some(),
            mcp_commands: experiment.mcp_commands.clone(),
            seed: setup.seed,
            trial: setup.number,
            faults: plan.to_vec(),
            toxics: setup.toxics.clone(),
            schedule: schedule(&trial.seen),
            probe: setup.probe,
            max_wait: experiment.config.findings.max_wait,
            playbook: playbook.filter(|spec| !has_credentials(spec)),
            // Every trial has a proxy for standard input, so only its routes are worth keeping.
            proxies: experiment
                .config
                .proxies
                .iter()
                .filter(|proxy| !proxy.is_stdio() || !proxy.routes.is_empty())
                .map(portable)
                .collect(),
            usual_output: baseline.output.clone().filter(|_| {
                plan.iter()
                    .any(|planned| planned.expects() == Expects::NoDifference)
            }),
            healthy: (**setup.healthy.as_ref().unwrap_or(&baseline.healthy)).clone(),
            replies,
        };
        let name = crate::toxics::free_name(name.to_owned(), |name| self.names.contains(name));
        let path = experiment.out.join(format!("{name}.json"));
        self.names.insert(name);
        let mut file = json!(replay);
        Redactor::default().json(&mut file);
        match_any_credential(&mut file, false);
        write_json(&path, file).map_err(Stopped::Usage)?;
        Ok(Some(path.display().to_string()))
    }
}

/// A `match` whose credential has been blanked would match nothing, so it gets a wildcard in its
/// place.
fn match_any_credential(value: &mut Value, is_in_match: bool) {
    match value {
        Value::String(glob) if is_in_match => *glob = glob.replace(REDACTED, "*"),
        Value::Array(items) => {
            for item in items {
                match_any_credential(item, is_in_match);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                match_any_credential(member, (is_in_match && key != "body") || key == "match");
            }
        }
        _ => {}
    }
}

/// A proxy with no file, no query and no variable but those that point at it.
fn portable(proxy: &ProxySpec) -> ProxySpec {
    let public = |upstream: &str| {
        Address::parse(upstream)
            .map(|address| address.without_query())
            .unwrap_or_default()
    };
    let is_kept = is_kept(proxy) && !proxy.is_forward() && !proxy.is_stdio() && !proxy.is_tcp();
    let hosts = proxy.hosts.iter().filter_map(|(host, text)| {
        let rule = HostRule::parse(text).ok()?;
        let text = match rule {
            _ if is_host_kept(proxy, &HostPattern::parse(host).ok()?, &rule) => "mock".to_owned(),
            HostRule::StandIn(address) => address.without_query(),
            HostRule::Real | HostRule::Pass => text.clone(),
        };
        Some((host.clone(), text))
    });
    let mut routes = proxy.routes.clone();
    for route in &mut routes {
        route.upstream = route.upstream.as_deref().filter(|_| !is_kept).map(public);
    }
    let env = proxy.env.iter().filter(|(name, value)| {
        (value.starts_with("{url}") || value.starts_with("{ws_url}")) && !is_secret_name(name)
    });
    ProxySpec {
        routes,
        hosts: hosts.collect(),
        websocket: proxy.websocket,
        env: env
            .map(|(name, value)| {
                (
                    name.clone(),
                    value.split('?').next().unwrap_or_default().to_owned(),
                )
            })
            .collect(),
        dialect: proxy.dialect,
        agent_header: proxy.agent_header.clone(),
        mock: proxy
            .mock
            .clone()
            .filter(|_| !is_kept && !proxy.is_forward()),
        ..ProxySpec::new(
            &proxy.name,
            "127.0.0.1:0",
            &if is_kept {
                "mock".to_owned()
            } else {
                public(&proxy.upstream)
            },
        )
    }
}

/// Refuses a proxy whose URL has lost its credential in the file.
fn check_urls(proxy: &ProxySpec) -> Result<(), String> {
    let variable = proxy.env.keys().next().unwrap_or(&proxy.name);
    let of_hosts = proxy
        .hosts
        .iter()
        .map(|(host, url)| ("--tool-host", host, url));
    let mut urls = of_hosts.chain([("--tool", variable, &proxy.upstream)]);
    match urls.find(|(.., url)| url.contains(REDACTED)) {
        Some((flag, name, _)) => Err(format!(
            "the URL of {name} has a credential, which a replay file does not hold: give it with \
             {flag} {name}=URL"
        )),
        None => Ok(()),
    }
}

/// Has a cassette answer for what the file has recorded of this proxy.
fn play(proxy: &mut ProxySpec, tape: PathBuf) {
    let cassette = format!("cassette://{}", tape.display());
    proxy.on_miss = Miss::Spare;
    if proxy.is_stdio() {
        proxy.plays = Some(tape);
    } else if proxy.is_forward() {
        proxy.mock = None;
        for rule in proxy.hosts.values_mut().filter(|rule| *rule == "mock") {
            rule.clone_from(&cassette);
        }
    } else {
        proxy.upstream = cassette;
    }
}

impl Replay {
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let name = path.display();
        let value = read_json(path)?;
        let read = || {
            if value["kind"] != KIND {
                return Err(Invalid::new("this is not a replay file"));
            }
            settings::check_version(&value, "replay file", VERSION)?;
            let replay = Self::deserialize(&value)
                .map_err(|error| format!("this replay file is damaged: {error}"))?;
            replay.check().map(|()| replay)
        };
        read().map_err(|invalid| format!("{name}: {invalid}"))
    }

    /// The file may have come from anyone, so it gets to name no file and to set no variable of its
    /// choosing.
    fn check(&self) -> Result<(), Invalid> {
        if let Some(index) = self
            .proxies
            .iter()
            .position(|proxy| portable(proxy) != *proxy || !proxy.files().is_empty())
        {
            return Err(Invalid::new(
                "has a setting that a replay file cannot have: give this proxy with --config",
            )
            .at(index)
            .at("proxies"));
        }
        for program in &self.mcp_commands {
            check_program_name(program).within("mcp_commands")?;
        }
        self.toxics
            .iter()
            .enumerate()
            .try_for_each(|(index, toxic)| {
                Installed::new(toxic.clone(), None).map(drop).within(index)
            })
            .within("toxics")?;
        match &self.playbook {
            Some(playbook) if playbook.rules.iter().any(|rule| rule.upstream.is_some()) => {
                Err(Invalid::new(
                    "cannot name an upstream inside a replay file: put the playbook in its own \
                     file, and pass that file with --playbook",
                )
                .at("playbook"))
            }
            playbook => playbook
                .iter()
                .try_for_each(PlaybookSpec::check)
                .within("playbook"),
        }
    }

    /// Makes `config` the file's, but for the tools that it names itself. The folder holds the
    /// cassettes.
    pub(crate) fn restore(&self, config: &mut Config) -> Result<TempDir, String> {
        let tapes =
            TempDir::new().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        config.findings.max_wait = config.findings.max_wait.or(self.max_wait);
        // The running server has its own proxies and upstreams.
        if self.needs_attach {
            return Ok(tapes);
        }
        let mut given = std::mem::take(&mut config.proxies);
        given.retain(|proxy| !proxy.is_for_model());
        let given_tools: Vec<_> = given
            .iter()
            .filter(|proxy| is_for_tool(proxy))
            .map(|proxy| proxy.name.clone())
            .collect();
        for stored in &self.proxies {
            let own = given.iter().position(|proxy| proxy.name == stored.name);
            let mut proxy = own.map_or_else(|| stored.clone(), |found| given.remove(found));
            if proxy.routes.is_empty() {
                proxy.routes.clone_from(&stored.routes);
            }
            for (host, rule) in &stored.hosts {
                proxy
                    .hosts
                    .entry(host.clone())
                    .or_insert_with(|| rule.clone());
            }
            check_urls(&proxy)?;
            config.proxies.push(proxy);
        }
        config.proxies.extend(given);

        for (index, proxy) in config.proxies.iter_mut().enumerate() {
            let takes = self.replies.get(&proxy.name);
            let Some(takes) = takes.filter(|_| !given_tools.contains(&proxy.name)) else {
                continue;
            };
            let tape = tapes.path().join(index.to_string());
            let lines: String = takes.iter().map(|take| format!("{take}\n")).collect();
            std::fs::write(&tape, lines)
                .map_err(|error| format!("cannot write {}: {error}", tape.display()))?;
            play(proxy, tape);
        }
        Ok(tapes)
    }

    /// `name` is what its logs are called.
    pub(crate) async fn run(
        &self,
        experiment: &Experiment,
        name: &str,
    ) -> Result<Results, Stopped> {
        let playbook = experiment
            .playbook
            .clone()
            .or_else(|| Some(Arc::new(Playbook::new(self.playbook.clone()?, false))));
        let toxics = self.toxics.clone();
        let healthy = Some(Arc::new(self.healthy.clone()));
        let setup = Setup {
            seed: self.seed,
            toxics,
            healthy,
            playbook,
            probe: self.probe,
            ..experiment.setup(self.trial, name.to_owned())
        };
        // A control's number follows the trial's.
        experiment.take_numbers(self.trial.saturating_add(1));
        let work = async |jobs: &Jobs<'_>, setup| {
            let trial = jobs.run(setup).await?;
            check_traffic(experiment, &trial.outcome, &trial.seen, &trial.log)?;
            let judged = self.judge(jobs, &trial).await?;
            Ok((trial, judged))
        };
        let finished = experiment.for_each(vec![setup], 1, work).await?.pop();
        let (trial, mut judged) = finished.ok_or(Stopped::Interrupted)?;
        judged.add_evidence(&trial, None);
        let reproduced = judged.verdict >= self.verdict;
        let diverged = self.divergence(&trial.seen);
        let is_unanswered = has_unanswered(&trial.seen);
        let has_missed = judged.verdict < Verdict::Pass
            || (trial.seen.hits().next().is_none()
                && self.schedule.iter().any(|entry| !entry.toxics.is_empty()));
        if has_missed || (is_unanswered && trial.seen.first_failure().is_none()) {
            let what = if has_missed {
                "the recorded faults did not fire"
            } else {
                "the file has no reply for what the agent now asks"
            };
            // A tool that is down changes what the agent tells the model next.
            let failed = failed_request(&trial.seen).filter(|text| !text.contains(NO_REPLY));
            let advice =
                failed.unwrap_or_else(|| " Run the experiment again for a new file.".into());
            return Err(Stopped::Invalid(format!(
                "the agent's requests diverge from the replay file, so {what}: {}.{advice}",
                diverged.unwrap_or_default()
            )));
        }
        if !reproduced && !trial.outcome.succeeded() {
            self.check_healthy(experiment, &trial).await?;
        }
        Ok(Results::new(
            experiment,
            !reproduced,
            Work::Replay {
                recorded: self.message.clone(),
                reproduced,
                diverged,
                judged: Box::new(judged),
            },
        ))
    }

    /// To stop with an error can be the fix, but not if the agent stops with no fault too.
    async fn check_healthy(&self, experiment: &Experiment, trial: &Trial) -> Result<(), Stopped> {
        let name = format!("{}-{HEALTHY}", trial.setup.name);
        let setup = Setup {
            playbook: trial.setup.playbook.clone(),
            ..experiment.setup(experiment.take_numbers(1), name)
        };
        let healthy = experiment.run_one(setup).await?;
        // A failure that was found during another fault may lack the replies of a run with none.
        if healthy.outcome.succeeded() || has_unanswered(&healthy.seen) {
            return Ok(());
        }
        Err(Stopped::Invalid(format!(
            "the agent now fails even with no fault, so the replay proves nothing.{}{}",
            failed_request(&healthy.seen).unwrap_or_default(),
            evidence(experiment, &healthy.outcome, &healthy.log)
        )))
    }

    async fn judge(&self, jobs: &Jobs<'_>, trial: &Trial) -> Result<Judged, Stopped> {
        let has_failed_again =
            self.task_failed && !trial.outcome.succeeded() && trial.seen.hits().next().is_some();
        if self.faults.is_empty() || has_failed_again {
            return Ok(Judged::of_task(trial));
        }
        judge(
            jobs,
            trial,
            &self.faults,
            self.usual_output.as_deref(),
            |_| false,
        )
        .await
    }

    /// The first request that the recorded run did not make. An agent may send them in any order.
    fn divergence(&self, seen: &Observations) -> Option<String> {
        let mut unsent: Vec<_> = self.schedule.iter().collect();
        for (number, entry) in (1..).zip(schedule(seen)) {
            match unsent.iter().position(|recorded| {
                (&recorded.route, recorded.request) == (&entry.route, entry.request)
            }) {
                Some(found) => drop(unsent.remove(found)),
                None if unsent.iter().any(|recorded| recorded.route == entry.route) => {
                    return Some(format!(
                        "request {number}, {}, has another body than was recorded",
                        entry.route
                    ));
                }
                None => {
                    return Some(format!(
                        "request {number}, {}, was not made in the recorded run",
                        entry.route
                    ));
                }
            }
        }
        unsent
            .first()
            .map(|entry| format!("the recorded run went on to {}", entry.route))
    }
}
