//! The temporary cassettes of one trial, from which a replay file or `--record`'s cassette is made.

use std::io::ErrorKind;

use indexmap::IndexMap;
use serde_json::Value;
use tempfile::TempDir;

use crate::proxy::ProxySpec;
use crate::upstream::{Address, HostPattern, HostRule, HostTable, Provider};

pub(super) struct Tapes {
    folder: TempDir,
    /// Whether the replies of live tools are kept too. A replay asks those tools again.
    keeps_all: bool,
}

impl Tapes {
    pub(super) fn new(keeps_all: bool) -> std::io::Result<Self> {
        Ok(Self {
            folder: TempDir::new()?,
            keeps_all,
        })
    }

    /// Has the proxy at `index` of the config record, if its replies are wanted.
    pub(super) fn load(&self, index: usize, proxy: &mut ProxySpec) {
        if self.keeps_all || proxy.is_forward() || is_kept(proxy) {
            proxy.record = Some(self.folder.path().join(index.to_string()));
            proxy.records_whole = true;
        }
    }

    /// Each proxy's cassette, line by line. A proxy that recorded nothing is left out.
    pub(super) fn read(
        &self,
        proxies: &[ProxySpec],
    ) -> std::io::Result<IndexMap<String, Vec<Value>>> {
        let mut replies = IndexMap::new();
        for (index, proxy) in proxies.iter().enumerate() {
            let text = match std::fs::read_to_string(self.folder.path().join(index.to_string())) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                read => read?,
            };
            let lines = text.lines().map(serde_json::from_str);
            let mut lines: Vec<Value> = lines.collect::<Result<_, _>>()?;
            if proxy.is_forward() && !self.keeps_all {
                drop_live_tools(proxy, &mut lines);
            }
            replies.insert(proxy.name.clone(), lines);
        }
        Ok(replies)
    }
}

/// Whether a replay file holds this proxy's replies: a model's, and those that came from a cassette.
pub(super) fn is_kept(proxy: &ProxySpec) -> bool {
    proxy.is_for_model()
        || proxy.plays.is_some()
        || matches!(Address::parse(&proxy.upstream), Ok(Address::Cassette(_)))
}

/// The same for one of a forward proxy's hosts.
pub(super) fn is_host_kept(proxy: &ProxySpec, host: &HostPattern, rule: &HostRule) -> bool {
    let mut of_models = Provider::model_hosts().flat_map(|host| HostPattern::parse(&host));
    match rule {
        HostRule::Pass => false,
        HostRule::StandIn(Address::Mock | Address::Cassette(_)) => true,
        _ => proxy.plays.is_some() || of_models.any(|model| model.matches(host.name(), None)),
    }
}

fn drop_live_tools(proxy: &ProxySpec, lines: &mut Vec<Value>) {
    let Ok(table) = HostTable::new(&proxy.hosts, Ok) else {
        return;
    };
    lines.retain(|line| {
        let host = line["request"]["host"].as_str();
        let found = host.and_then(|host| table.find(|pattern| pattern.matches_host(host)));
        found.is_none_or(|(pattern, rule)| is_host_kept(proxy, pattern, rule))
    });
}
