//! Finds the config's `check` section, and gives its keys to the flags that were left out.

use std::path::Path;

use serde_json::{Value, json};

use super::unnamed;
use crate::cli::exit::{Exit, Outcome};
use crate::cli::experiment_args::{ExperimentArgs, reply};
use crate::cli::intercept::tool_host;
use crate::cli::terminal::complain;
use crate::cli::tools::{tool_proxy, write_route};
use crate::config::{self, CheckSpec, Config, DEFAULT_FILE, Names};
use crate::experiment::check::MIN_STEPS;
use crate::experiment::faults::{Choice, Fault};
use crate::experiment::mcp::check_program_name;
use crate::settings::{self, Document, FileError, Invalid, Within};
use crate::upstream::{Address, CallTools, HostPattern, Provider};

const KEY: &str = "check";

/// A `check` section whose values have been read as the flags' are.
pub(crate) struct Section {
    /// Its paths are relative to the current folder.
    pub(crate) spec: CheckSpec,
    pub(crate) only: Vec<Choice>,
    pub(crate) skip: Vec<Choice>,
    provider: Option<&'static Provider>,
    pass_hosts: Vec<HostPattern>,
    call_tools: Option<CallTools>,
    reply: Option<String>,
}

impl Section {
    /// The section of `--config`, or else of `./proxies.yaml`.
    pub(in crate::cli) fn find(args: &ExperimentArgs) -> Result<Option<Self>, Exit> {
        if let Some((path, content)) = args.config_file()? {
            return Self::read(path, content).map_err(Exit::usage);
        }
        let path = Path::new(DEFAULT_FILE);
        if !path.is_file() {
            if path.with_extension("yml").is_file() {
                complain(
                    "note: proxies.yml is not read: rename it to proxies.yaml, or give --config",
                );
            }
            return Ok(None);
        }
        let content = config::read_file(path).map_err(Exit::usage)?;
        // A file that cannot have the section is the server's, and its mistakes stop no check.
        let text = encoding_rs::UTF_8.decode(&content).0;
        if !text.to_lowercase().contains(KEY) {
            return Ok(None);
        }
        let section = Self::read_if(path, &content, unnamed::check_variables);
        let Some(section) = section.map_err(Exit::usage)? else {
            return Ok(None);
        };
        // To go on without the key would test something else than the team meant.
        if let Some((key, why)) = unnamed::refusal(&section.spec, args) {
            return Err(Exit::Usage(format!(
                "`check.{key}` in {DEFAULT_FILE} {why}, so it is used only if you name the file: \
                 add --config {DEFAULT_FILE}"
            )));
        }
        complain(&format!(
            "note: using the `check` section of {DEFAULT_FILE}"
        ));
        Ok(Some(section))
    }

    /// Reads only the section, so that a variable which the rest of the file needs may be unset.
    pub(crate) fn read(path: &Path, content: &[u8]) -> Result<Option<Self>, FileError> {
        Self::read_if(path, content, |_| Ok(()))
    }

    /// `permit` sees the section before its variables are expanded.
    fn read_if(
        path: &Path,
        content: &[u8],
        permit: fn(&Value) -> Result<(), Invalid>,
    ) -> Result<Option<Self>, FileError> {
        let base = path.parent().unwrap_or(Path::new(""));
        Document::parse(path, content)?.read(|config| {
            let mut members = config.as_object().into_iter().flatten();
            let is_meant = |name: &str| name.to_lowercase().starts_with(KEY);
            let Some((name, section)) = members.find(|(name, _)| is_meant(name)) else {
                return Ok(None);
            };
            if !name.eq_ignore_ascii_case(KEY) {
                let message = settings::unknown_name("key", name, &[KEY]);
                return Err(Invalid::new(message).at(name.as_str()));
            }
            check_neighbours(&config)?;
            permit(section).within(name.as_str())?;
            Self::of(section.clone(), base)
                .map(Some)
                .within(name.as_str())
        })
    }

    fn of(mut section: Value, base: &Path) -> Result<Self, Invalid> {
        settings::expand_variables(&mut section)?;
        let spec: Option<CheckSpec> = settings::read(&section)?;
        let mut spec = spec.unwrap_or_default();
        rebase(&mut spec, base)?;
        if let Some(folder) = spec.workdir.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(
                Invalid::new(format!("{} is not a folder", folder.display())).at("workdir"),
            );
        }
        let only = each(&spec.only, Choice::named).within("only")?;
        let skip = each(&spec.skip, Choice::named).within("skip")?;
        if Fault::select(&only, &skip).is_empty() {
            return Err(Invalid::new("leaves no fault to try").at("skip"));
        }
        if spec.steps.is_some_and(|steps| steps < MIN_STEPS) {
            let message =
                format!("must be at least {MIN_STEPS}, for the first request and the last");
            return Err(Invalid::new(message).at("steps"));
        }

        for write in spec.write.iter().flat_map(|writes| writes.iter()) {
            write_route(write).within("write")?;
        }
        for host in &spec.tool_host.0 {
            tool_host(host).within("tool_host")?;
        }
        for tool in &spec.tool.0 {
            tool_proxy(tool).within("tool")?;
        }
        each(&spec.mcp_command, check_program_name).within("mcp_command")?;
        let upstream = spec.upstream.as_deref().map(Address::parse);
        upstream.transpose().within("upstream")?;

        let provider = spec.provider.as_deref().map(Provider::named);
        let call_tools = Some(spec.call_tools.0.join(",")).filter(|names| !names.is_empty());
        let call_tools = call_tools.as_deref().map(CallTools::parse);
        let reply = spec.reply.as_deref().map(reply);
        Ok(Self {
            only,
            skip,
            provider: provider.transpose().within("provider")?,
            pass_hosts: each(&spec.pass_host, HostPattern::parse).within("pass_host")?,
            call_tools: call_tools.transpose().within("call_tools")?,
            reply: reply.transpose().within("reply")?,
            spec,
        })
    }

    pub(in crate::cli) fn fill_for_check(self, args: &mut ExperimentArgs) -> Outcome {
        let spec = &self.spec;
        fill(&mut args.upstream, &spec.upstream);
        fill(&mut args.provider, &self.provider);
        fill(&mut args.record, &spec.record);
        fill(&mut args.reply, &self.reply);
        fill(&mut args.call_tools, &self.call_tools);
        fill(&mut args.seed, &spec.seed);
        fill(&mut args.max_wait, &spec.max_wait);
        fill(&mut args.jobs, &spec.jobs.map(u16::from));
        fill(&mut args.out, &spec.out);
        let writes = spec.write.iter().flat_map(|writes| writes.iter());
        add_missing(&mut args.writes, writes);
        add_missing(&mut args.mcp_commands, &spec.mcp_command.0);
        self.fill_tools(args);
        self.fill_how_to_run(args)
    }

    /// A replay file has the faults, the model's replies and the routes, so it takes fewer keys.
    pub(in crate::cli) fn fill_for_replay(self, args: &mut ExperimentArgs) -> Outcome {
        // The file then has the tools' replies too, and the real tools must stay untouched.
        if self.spec.record.is_none() {
            self.fill_tools(args);
        }
        self.fill_how_to_run(args)
    }

    fn fill_tools(&self, args: &mut ExperimentArgs) {
        let spec = &self.spec;
        add_missing(&mut args.tools, &spec.tool.0);
        let intercept = &mut args.intercept;
        intercept.intercept |= spec.intercept;
        add_missing(&mut intercept.tool_hosts, &spec.tool_host.0);
        intercept.pass_hosts.extend_from_slice(&self.pass_hosts);
    }

    fn fill_how_to_run(self, args: &mut ExperimentArgs) -> Outcome {
        let spec = self.spec;
        if let Some(command) = spec.command.filter(|_| args.command.is_empty()) {
            args.command = command.0;
        }
        fill(&mut args.verify, &spec.verify);
        fill(&mut args.workdir, &spec.workdir);
        fill(&mut args.playbook, &spec.playbook);
        fill(&mut args.timeout, &spec.timeout);
        fill(&mut args.attach.attach, &spec.attach);
        fill(&mut args.attach.agent, &spec.agent);
        args.live |= spec.live;
        check_attach(args)
    }
}

pub(in crate::cli) fn require_command(args: &ExperimentArgs) -> Outcome {
    if args.command.is_empty() {
        return Err(Exit::usage(
            "name the agent's command after `--`, as in `-- node agent.js`, or give --config a file \
             that has `check.command`",
        ));
    }
    Ok(())
}

/// Refuses a key beside the section that no config has. One that has lost its indentation, such as
/// `strict`, would otherwise weaken the check in silence.
fn check_neighbours(config: &Value) -> Result<(), Invalid> {
    let names = config.as_object().into_iter().flat_map(|keys| keys.keys());
    for name in names.filter(|name| !config::is_extension_key(name)) {
        // A key with no value is checked only for its name.
        let alone = json!({name: null});
        let Err(unknown) = settings::read::<Config>(&alone) else {
            continue;
        };
        return Err(match settings::read::<CheckSpec>(&alone) {
            Ok(_) => Invalid::new("belongs in the `check` section: indent it").at(name.as_str()),
            Err(_) => unknown,
        });
    }
    Ok(())
}

/// The parser has refused these among the flags, but has not seen the keys.
fn check_attach(args: &ExperimentArgs) -> Outcome {
    if args.attach.attach.is_none() {
        return Ok(());
    }
    let others = [
        ("upstream", args.upstream.is_some()),
        ("provider", args.provider.is_some()),
        ("tool", !args.tools.is_empty()),
        ("reply", args.reply.is_some()),
        ("call_tools", args.call_tools.is_some()),
        ("jobs", args.jobs.is_some()),
        ("playbook", args.playbook.is_some()),
        ("record", args.record.is_some()),
        ("mcp_command", !args.mcp_commands.is_empty()),
        (
            "intercept`, `tool_host` or `pass_host",
            args.intercept.is_wanted(),
        ),
    ];
    match others.into_iter().find(|(_, is_given)| *is_given) {
        Some((key, _)) => Err(Exit::Usage(format!(
            "`attach` uses the running server's proxies, so it cannot be used with `{key}`: remove \
             one of them from the flags or the `check` section"
        ))),
        None => Ok(()),
    }
}

fn each<T>(names: &Names, parse: fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    names.0.iter().map(|name| parse(name)).collect()
}

fn fill<T: Clone>(flag: &mut Option<T>, key: &Option<T>) {
    if flag.is_none() {
        flag.clone_from(key);
    }
}

/// Adds the section's items, but for those whose name, the part before any `=`, a flag has given.
fn add_missing<'a>(flags: &mut Vec<String>, items: impl IntoIterator<Item = &'a String>) {
    let name_of = |text: &str| text.split('=').next().unwrap_or(text).trim().to_owned();
    let given: Vec<_> = flags.iter().map(|flag| name_of(flag)).collect();
    let missing = items
        .into_iter()
        .filter(|item| !given.contains(&name_of(item)));
    flags.extend(missing.cloned());
}

/// Makes paths that are relative to the file's folder, `base`, relative to the current one.
fn rebase(spec: &mut CheckSpec, base: &Path) -> Result<(), Invalid> {
    let playbook = spec.playbook.as_mut();
    let paths = [
        ("known_failures", spec.known_failures.as_mut()),
        ("record", spec.record.as_mut()),
        ("workdir", spec.workdir.as_mut()),
        ("out", spec.out.as_mut()),
        (
            "playbook",
            playbook.filter(|name| name.as_os_str() != "default"),
        ),
    ];
    for (key, path) in paths {
        let Some(path) = path else {
            continue;
        };
        // A path as Windows writes it would be taken for the name of one file, and made.
        if path.to_string_lossy().contains('\\') {
            return Err(Invalid::new("write the path with `/`, not with `\\`").at(key));
        }
        *path = base.join(&*path);
    }

    let rebase_after = |text: &mut String, mark: &str| {
        if let Some((before, file)) = text.split_once(mark).filter(|(_, file)| !file.is_empty()) {
            *text = format!("{before}{mark}{}", base.join(file).display());
        }
    };
    if let Some(file) = spec.reply.as_mut().filter(|text| text.starts_with('@')) {
        rebase_after(file, "@");
    }
    let urls = spec.tool.0.iter_mut().chain(&mut spec.tool_host.0);
    for url in urls.chain(&mut spec.upstream) {
        rebase_after(url, "cassette://");
    }
    Ok(())
}
