//! `/proxies` and `/populate`.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Path, RawQuery, Request, State};
use http::StatusCode;
use serde_json::{Value, json};

use super::caller::Caller;
use super::reply::{self, Answer, Refused, field, read_json, remove_fields, require_text};
use super::state::Api;
use crate::config::Role;
use crate::proxy::{Prepared, Proxy, ProxySpec, Refusal, Server};
use crate::settings::{self, Invalid, Within};
use crate::toxics::Installed;

/// With `?blanked=true`, even an `admin` gets no credentials, as suits a screen that others may see.
pub(super) async fn list(
    State(api): State<Api>,
    mut caller: Caller,
    RawQuery(query): RawQuery,
) -> Answer {
    let mut parameters = form_urlencoded::parse(query.as_deref().unwrap_or_default().as_bytes());
    if parameters.any(|(name, value)| name == "blanked" && value == "true") {
        caller.role = Role::Read;
    }
    let server = api.server.lock().await;
    let views = server
        .proxies()
        .map(|proxy| (&*proxy.name, caller.view_of(&proxy.view())));
    Ok(reply::ok(&views.collect::<BTreeMap<_, _>>()))
}

pub(super) async fn show(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Answer {
    Ok(reply::ok(
        &caller.view_of(&api.server.lock().await.proxy(&name)?.view()),
    ))
}

/// `before` and `after` are with their toxics, where those come or go too.
fn audit(
    api: &Api,
    caller: &Caller,
    name: &str,
    before: Option<ProxySpec>,
    after: Option<ProxySpec>,
) {
    api.audit_change(
        caller,
        "proxy",
        &format!("proxies/{name}"),
        json!(before),
        json!(after),
    );
}

/// Makes the caller the owner of the toxics that came with its proxy.
fn claim_toxics(proxy: &Proxy, earlier: &[Arc<Installed>], caller: &Caller) {
    for toxic in proxy.toxics() {
        if !earlier.iter().any(|other| toxic.is_version_of(other)) {
            toxic.set_owner(caller.as_owner());
        }
    }
}

fn with_toxics(proxy: &Proxy) -> ProxySpec {
    ProxySpec {
        toxics: proxy.toxic_specs(),
        ..proxy.spec()
    }
}

pub(super) async fn create(State(api): State<Api>, caller: Caller, request: Request) -> Answer {
    let body = read_json(request).await?;
    let mut ignored = Vec::new();
    require_text(&body, TEXT_FIELDS)?;
    require_fields(&body, "")?;
    let spec = read_new(body, &mut ignored)?;
    let mut server = api.server.lock().await;
    if server.proxy(&spec.name).is_ok() {
        return Err(Refusal::Exists("proxy").into());
    }
    let prepared = server.prepare(spec, Some(&mut ignored))?;
    let proxy = server.add(prepared, None).await?;
    claim_toxics(&proxy, &[], &caller);
    audit(&api, &caller, &proxy.name, None, Some(with_toxics(&proxy)));
    reply::warn_of(
        &ignored,
        reply::with_status(StatusCode::CREATED, &proxy.view()),
    )
}

pub(super) async fn update(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    request: Request,
) -> Answer {
    let body = read_json(request).await;
    let mut ignored = Vec::new();
    let mut server = api.server.lock().await;
    let current = server.proxy(&name)?.spec();
    let mut body = body?;
    require_text(&body, TEXT_FIELDS)?;
    // Clients send back the whole proxy as they last read it.
    remove_fields(&mut body, &["name", "toxics", "logger"]);
    let mut merged = json!(current);
    let given = body
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null());
    for (key, value) in given {
        merged[key.to_ascii_lowercase()] = value.clone();
    }
    let mut spec: ProxySpec = settings::read_tolerantly(&merged, &mut ignored)?;
    refuse_privileged(&spec, Some(&current))?;
    default_listen(&mut spec);
    // What belonged to the old upstream goes with it.
    if !spec.is_forward() && spec.hosts == current.hosts {
        spec.hosts.clear();
    }
    if !spec.uses_mock() && spec.mock == current.mock {
        spec.mock = None;
    }
    if !spec.uses_https() && spec.upstream_tls == current.upstream_tls {
        spec.upstream_tls = None;
    }
    // A proxy that has failed to move may have been switched off.
    let updated = server.update(spec).await;
    audit(
        &api,
        &caller,
        &name,
        Some(current),
        Some(server.proxy(&name)?.spec()),
    );
    updated?;
    reply::warn_of(&ignored, reply::ok(&server.proxy(&name)?.view()))
}

pub(super) async fn remove(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Answer {
    let mut server = api.server.lock().await;
    let before = with_toxics(server.proxy(&name)?);
    server.remove(&name).await?;
    api.removed.clear(Some(&name));
    audit(&api, &caller, &name, Some(before), None);
    reply::no_content()
}

/// Unlike other refusals, this one's are labelled as JSON and list the proxies that were done.
pub(super) async fn populate(State(api): State<Api>, caller: Caller, request: Request) -> Answer {
    let mut ignored = Vec::new();
    let mut done = Vec::new();
    let populating = async {
        let body = read_json(request).await?;
        let mut server = api.server.lock().await;
        for prepared in prepare_all(&server, body, &mut ignored)? {
            let name = prepared.spec().name.clone();
            let state = |server: &Server| server.proxy(&name).ok().map(|proxy| with_toxics(proxy));
            let before = state(&server);
            let earlier = server.proxy(&name).map(|proxy| proxy.toxics());
            let proxy = put(&mut server, prepared).await;
            audit(&api, &caller, &name, before, state(&server));
            let proxy = proxy?;
            claim_toxics(&proxy, &earlier.unwrap_or_default(), &caller);
            done.push(proxy.view());
        }
        Ok::<_, Refused>(())
    };
    let (status, mut body) = match populating.await {
        Ok(()) => (StatusCode::CREATED, json!({})),
        Err(refused) => (refused.status, refused.body()),
    };
    body["proxies"] = json!(done);
    reply::warn_of(&ignored, reply::with_status(status, &body))
}

fn prepare_all(
    server: &Server,
    body: Value,
    ignored: &mut Vec<Invalid>,
) -> Result<Vec<Prepared>, Refused> {
    let entries = match body {
        Value::Array(entries) => entries,
        Value::Null => Vec::new(),
        _ => return Err(Invalid::new("expected a list of proxies").into()),
    };
    for (index, entry) in entries.iter().enumerate() {
        require_text(entry, TEXT_FIELDS).within(index)?;
        require_fields(entry, &format!(" at proxy {}", index + 1))?;
    }
    let mut prepare = |entry| server.prepare(read_new(entry, ignored)?, Some(ignored));
    Ok(entries
        .into_iter()
        .enumerate()
        .map(|(index, entry)| prepare(entry).within(index))
        .collect::<Result<_, _>>()?)
}

/// A proxy that has this address and upstream already is left as it is. Any other of its name is
/// replaced.
async fn put(server: &mut Server, prepared: Prepared) -> Result<Arc<Proxy>, Refusal> {
    if let Ok(existing) = server.proxy(&prepared.spec().name).cloned() {
        if !Server::differs(&existing, prepared.spec()).await {
            return Ok(existing);
        }
        server.remove(&existing.name).await?;
    }
    server.add(prepared, None).await
}

const TEXT_FIELDS: &[&str] = &["name", "listen", "upstream"];

fn require_fields(body: &Value, place: &str) -> Result<(), Refused> {
    match ["name", "upstream"]
        .iter()
        .find(|key| field(body, key).is_none_or(|value| *value == ""))
    {
        Some(key) => Err(Refused::bad_request(format!(
            "missing required field: {key}{place}"
        ))),
        None => Ok(()),
    }
}

fn read_new(mut body: Value, ignored: &mut Vec<Invalid>) -> Result<ProxySpec, Invalid> {
    // What `GET /proxies` gives, from this program or from Toxiproxy, can be posted back.
    remove_fields(&mut body, &["logger"]);
    let toxics = body
        .get_mut("toxics")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for toxic in toxics {
        remove_fields(toxic, &["stats"]);
    }
    let mut spec = settings::read_tolerantly(&body, ignored)?;
    refuse_privileged(&spec, None)?;
    default_listen(&mut spec);
    Ok(spec)
}

/// As in Toxiproxy: every interface, and any free port.
fn default_listen(spec: &mut ProxySpec) {
    if spec.listen.is_empty() {
        spec.listen = ":0".to_owned();
    }
}

/// Whoever reaches the admin API gets no use of the server's own files and AWS credentials.
fn refuse_privileged(spec: &ProxySpec, current: Option<&ProxySpec>) -> Result<(), Invalid> {
    let signs_already = |current: &ProxySpec| {
        current.sign.is_some()
            && current.addresses().eq(spec.addresses())
            && current.listen == spec.listen
            && current.tls == spec.tls
            && current.upstream_tls == spec.upstream_tls
    };
    if spec.sign.is_some() && !current.is_some_and(signs_already) {
        let reason = "can be set only in the config file. The addresses and TLS settings of a \
                      proxy that signs requests can also be changed only there";
        return Err(Invalid::new(reason).at("sign"));
    }
    let allowed = current.map(ProxySpec::files).unwrap_or_default();
    match spec
        .files()
        .into_iter()
        .find(|file| !allowed.contains(file))
    {
        Some((key, _)) => Err(Invalid::new("a file can be named only in the config file").at(key)),
        None => Ok(()),
    }
}
