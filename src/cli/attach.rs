//! The flags that have an experiment use the proxies of a running server.

use clap::Args;

use super::exit::Exit;
use super::tools::ANY_PORT;
use crate::experiment::AttachedServer;
use crate::proxy::ProxySpec;
use crate::traffic::RouteSpec;

#[derive(Args, Clone)]
pub(super) struct AttachArgs {
    /// Test an agent that is already running and uses the proxies of `toxiagent serve`. ADDR is
    /// that server's admin API, and COMMAND only sends the agent a task
    #[arg(long, value_name = "ADDR", conflicts_with_all = [
        "upstream", "provider", "tools", "reply", "call_tools", "jobs", "playbook", "record",
        "mcp_commands", "intercept", "tool_hosts", "pass_hosts",
    ])]
    pub(super) attach: Option<String>,
    /// With --attach: inject faults into, and judge, only the requests that have this name in their
    /// x-agent-id header
    #[arg(long, value_name = "NAME")]
    pub(super) agent: Option<String>,
    /// With --attach: the admin API's token [default: TOXIAGENT_ADMIN_TOKEN]
    #[arg(long)]
    token: Option<String>,
}

impl AttachArgs {
    /// See [`AttachedServer`] for `needs_solitude`.
    pub(super) fn server(&self, needs_solitude: bool) -> Result<Option<AttachedServer>, Exit> {
        let Some(address) = &self.attach else {
            // The parser cannot refuse this, since a `check` section may give the address.
            if self.agent.is_some() || self.token.is_some() {
                return Err(Exit::usage("--agent and --token need --attach"));
            }
            return Ok(None);
        };
        let token = self
            .token
            .clone()
            .or_else(|| std::env::var("TOXIAGENT_ADMIN_TOKEN").ok());
        let token = token.filter(|token| !token.trim().is_empty());
        let server = AttachedServer::new(address, token, self.agent.clone(), needs_solitude);
        server.map(Some).map_err(refused)
    }
}

/// The running server's HTTP proxies.
pub(super) async fn proxies_of(server: &AttachedServer) -> Result<Vec<ProxySpec>, Exit> {
    let mut proxies = server.proxies().await.map_err(refused)?;
    proxies.retain(|proxy| !proxy.is_tcp());
    if proxies.is_empty() {
        return Err(refused(
            "that server has no HTTP proxy that is switched on".to_owned(),
        ));
    }
    Ok(proxies)
}

/// What stands for a running proxy in a trial. It holds the trial's toxics, and carries no traffic.
pub(super) fn placeholder_for(proxy: &ProxySpec, writes: &[RouteSpec]) -> ProxySpec {
    ProxySpec {
        enabled: false,
        routes: writes.to_vec(),
        ..ProxySpec::new(&proxy.name, ANY_PORT, "mock")
    }
}

fn refused(reason: String) -> Exit {
    Exit::Usage(format!("--attach: {reason}"))
}
