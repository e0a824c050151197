//! `toxiagent mcp`.

use std::os::unix::process::CommandExt;
use std::process::Command;

use clap::Args;
use http::Method;
use serde_json::{Value, json};

use super::client::Admin;
use super::exit::{Exit, Outcome};
use super::signals::Signals;
use super::terminal;
use crate::experiment::joined_with_inherited;
use crate::experiment::mcp::{
    FoundTrial, Wrapper, default_name, find_program, is_input_for_wrapper,
};
use crate::net::is_loopback;
use crate::settings::check_name;

#[derive(Args)]
pub(super) struct Mcp {
    /// The MCP server's name in routes. With --admin, also the name of its proxy [default: taken
    /// from COMMAND]
    #[arg(long)]
    name: Option<String>,
    /// For use outside an experiment: the admin API of a running `toxiagent serve`. The messages go
    /// through that server's proxy named --name, which is added if it is missing
    #[arg(long, env = "TOXIAGENT_ADMIN", value_name = "ADDR")]
    admin: Option<String>,
    /// The admin API's token, if the server requires a token
    #[arg(long, env = "TOXIAGENT_ADMIN_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The name of the agent that sends the messages, like the x-agent-id header over HTTP
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// It was run in the program's place by --mcp-command, perhaps for another purpose than MCP
    #[arg(long, hide = true)]
    in_place: bool,
    /// The command that starts the MCP server, with its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Mcp {
    pub(super) async fn run(self) -> Outcome {
        let name = self
            .name
            .clone()
            .unwrap_or_else(|| default_name(&self.command));
        check_name(&name).map_err(|invalid| Exit::Usage(format!("--{invalid}")))?;
        let trial = FoundTrial::on_path();
        let mut command = self.server_command(trial.as_ref());
        let proxy = match trial {
            Some(_) if self.in_place && !is_input_for_wrapper() => None,
            Some(trial) => {
                command.envs(joined_with_inherited(trial.variables()));
                Some(trial.proxy)
            }
            None => self.proxy_on_server(&name).await?,
        };
        let Some(proxy) = proxy else {
            let error = command.exec();
            return Err(Exit::Failed(format!(
                "cannot run `{}`: {error}",
                self.command[0]
            )));
        };

        let mut signals = Signals::with_hangup()
            .map_err(|error| Exit::Failed(format!("cannot listen for signals: {error}")))?;
        let ran = match Wrapper::new(&proxy, name, self.agent) {
            Ok(wrapper) => wrapper.run(command.into(), signals.stop()).await,
            Err(error) => Err(error),
        };
        match ran.map_err(|error| Exit::Failed(error.to_string()))? {
            0 => Ok(()),
            code => Err(Exit::Relayed(code)),
        }
    }

    /// In a trial, `PATH` may have a wrapper of the program's own name.
    fn server_command(&self, trial: Option<&FoundTrial>) -> Command {
        // The argument is required, so it has a first word.
        let program = &self.command[0];
        let mut command = match trial
            .filter(|_| !program.contains('/'))
            .map(|trial| (trial, find_program(program)))
        {
            Some((_, Some(path))) => Command::new(path),
            Some((trial, None)) => {
                let mut missing = Command::new(program);
                missing.env("PATH", trial.original_path());
                missing
            }
            None => Command::new(program),
        };
        command.args(&self.command[1..]);
        command
    }

    /// The URL of the running server's proxy for this name, which is added if it is missing. `None` if
    /// no server is running.
    async fn proxy_on_server(&self, name: &str) -> Result<Option<String>, Exit> {
        let Some(address) = self.admin.clone().filter(|address| !address.is_empty()) else {
            return Ok(None);
        };
        let admin = Admin::new(address, self.token.clone());
        let host = admin.host()?;
        let mut proxy = match admin.get("/proxies").await {
            Ok(mut proxies) => proxies.get_mut(name).map(Value::take),
            Err(Exit::Failed(reason)) => {
                terminal::complain(&format!(
                    "note: the MCP server runs with no proxy: {reason}"
                ));
                return Ok(None);
            }
            Err(refusal) => return Err(refusal),
        };
        if proxy.is_none() {
            let listen = if is_loopback(&host) {
                format!("{host}:0")
            } else {
                ":0".to_owned()
            };
            let spec = json!({"name": name, "listen": listen, "upstream": "stdio"});
            let added = admin.call(Method::POST, "/proxies", spec).await;
            // Another wrapper of the same name may have come first.
            proxy = admin.get("/proxies").await?.get_mut(name).map(Value::take);
            if proxy.is_none() {
                added?;
            }
        }
        let proxy = proxy.unwrap_or_default();
        if !proxy["upstream"]
            .as_str()
            .is_some_and(|upstream| upstream.eq_ignore_ascii_case("stdio"))
        {
            return Err(Exit::Usage(format!(
                "the server's proxy `{name}` does not have `upstream: stdio`: give another --name"
            )));
        }
        let port = proxy["listen"]
            .as_str()
            .and_then(|listen| listen.rsplit(':').next());
        Ok(Some(format!("http://{host}:{}", port.unwrap_or_default())))
    }
}
