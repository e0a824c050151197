//! Reads `--tool` and `--write`.

use std::path::Path;

use serde_json::json;

use crate::proxy::ProxySpec;
use crate::settings;
use crate::traffic::RouteSpec;
use crate::upstream::{Address, recorded_tools};

pub(super) const ANY_PORT: &str = "127.0.0.1:0";

pub(super) fn tool_proxy(text: &str) -> Result<ProxySpec, String> {
    let (variable, upstream) = text
        .split_once('=')
        .filter(|(name, _)| !name.contains([':', '/']))
        .ok_or("write `ENV=URL`, like PAY_URL=http://localhost:9000")?;
    let variable = variable.trim();
    let name = variable.to_lowercase();
    // A WebSocket opens as an HTTP request, but its client insists on its own scheme.
    let upstream = upstream.trim();
    let websocket = upstream
        .strip_prefix("ws")
        .filter(|rest| rest.starts_with("://") || rest.starts_with("s://"));
    let own_url = websocket.map_or("{url}", |_| "{ws_url}");
    let mut upstream = websocket.map_or(upstream.to_owned(), |rest| format!("http{rest}"));
    // The command gets the URL that it would have had, but for the host.
    let rest = match Address::parse(&upstream).map_err(|error| format!("{variable}: {error}"))? {
        Address::Tcp(_) | Address::Forward | Address::Stdio => {
            return Err(format!(
                "{variable}: write its URL with http:// or https://"
            ));
        }
        Address::Http(url) => format!(
            "{}{}",
            url.base,
            if upstream
                .split('?')
                .next()
                .is_some_and(|path| path.ends_with('/'))
            {
                "/"
            } else {
                ""
            }
        ),
        Address::Cassette(file) => {
            upstream = cassette_url(&file);
            recorded_base(&file, &name).map_err(|error| format!("{variable}: {error}"))?
        }
        Address::Mock => String::new(),
    };
    let env = [(variable.to_owned(), format!("{own_url}{rest}"))].into();
    Ok(ProxySpec {
        env,
        ..ProxySpec::new(&name, ANY_PORT, &upstream)
    })
}

pub(super) fn write_route(text: &str) -> Result<RouteSpec, String> {
    let any_id = |path: &str| {
        path.split('/')
            .map(|part| {
                if part.starts_with(['{', ':']) {
                    "*"
                } else {
                    part
                }
            })
            .collect::<Vec<_>>()
            .join("/")
    };
    let (name, keys) = match text.split_whitespace().collect::<Vec<_>>()[..] {
        [method, target] => {
            let (host, path) = target.split_at(target.find('/').unwrap_or(0));
            let host = Some(host).filter(|host| host.contains(['.', ':']));
            let path = if host.is_some() { path } else { target };
            let keys = json!({"method": method, "host": host, "path": any_id(path)});
            (format!("{} {target}", method.to_uppercase()), keys)
        }
        [tool] if !tool.starts_with('/') => (tool.to_owned(), json!({"tool": tool})),
        _ => {
            return Err(
                "write a method and a path, like 'POST /charges', or an MCP tool's name".to_owned(),
            );
        }
    };
    settings::read(&keys)
        .map(|r#match| RouteSpec::of_write(&name, r#match))
        .map_err(|invalid| invalid.message)
}

/// A path on the command line is relative to the current folder, and not to any config file.
pub(super) fn cassette_url(file: &Path) -> String {
    let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    format!("cassette://{}", file.display())
}

/// The path that the tool's URL had when it was recorded.
fn recorded_base(file: &Path, proxy: &str) -> Result<String, String> {
    let tools = recorded_tools(file)?;
    let names: Vec<_> = tools.iter().map(|tool| tool.proxy.to_uppercase()).collect();
    match tools.into_iter().find(|tool| tool.proxy == proxy) {
        Some(tool) => Ok(tool.base),
        None if names.is_empty() => Ok(String::new()),
        None => Err(format!(
            "{} has no replies of this tool, but only of {}",
            file.display(),
            names.join(", ")
        )),
    }
}
