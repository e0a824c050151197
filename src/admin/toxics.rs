//! `/proxies/{proxy}/toxics`.

use axum::extract::{Path, Request, State};
use http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::caller::Caller;
use super::reply::{self, Answer, Refused, field, read_json, remove_fields, require_text};
use super::state::Api;
use crate::proxy::Refusal;
use crate::settings::{self, Invalid};
use crate::toxics::{ToxicPatch, ToxicSpec};

pub(super) async fn list(
    State(api): State<Api>,
    caller: Caller,
    Path(proxy): Path<String>,
) -> Answer {
    let toxics = api.server.lock().await.proxy(&proxy)?.view().toxics;
    Ok(reply::ok(&caller.view_of(&toxics)))
}

pub(super) async fn show(
    State(api): State<Api>,
    caller: Caller,
    Path((proxy, name)): Path<(String, String)>,
) -> Answer {
    let toxic = api
        .server
        .lock()
        .await
        .proxy(&proxy)?
        .toxic(&name)
        .ok_or(Refusal::NotFound("toxic"))?;
    Ok(reply::ok(&caller.view_of(&toxic.view())))
}

/// The checks come in Toxiproxy's order: the proxy, the JSON, the stream, the type, the name, the
/// attributes.
pub(super) async fn create(
    State(api): State<Api>,
    caller: Caller,
    Path(proxy): Path<String>,
    request: Request,
) -> Answer {
    caller.require_proxy(Some(&proxy))?;
    let body = read_json(request).await;
    let mut ignored = Vec::new();
    let server = api.server.lock().await;
    let running = server.proxy(&proxy)?;
    let mut body = body?;
    require_text(&body, &["name", "type", "stream"])?;
    let r#type = field(&body, "type")
        .and_then(Value::as_str)
        .unwrap_or_default()
        .to_owned();
    remove_fields(&mut body, &["stats", "type"]);
    body["type"] = r#type.as_str().into();
    let mut spec: ToxicSpec = read(&body, &r#type, &mut ignored)?;
    spec.direction()
        .map_err(|invalid| Refused::bad_request(invalid.message))?;
    spec.check_type()
        .map_err(|invalid| Refused::bad_request("invalid toxic type").with_hint(invalid.message))?;
    if spec.name.is_empty() {
        spec.name = spec.default_name();
    }
    if running.toxic(&spec.name).is_some() {
        return Err(Refusal::Exists("toxic").into());
    }
    let toxic = server.put_toxic(&proxy, spec, Some(&mut ignored))?;
    toxic.set_owner(caller.as_owner());
    api.audit_change(
        &caller,
        "toxic",
        &target(&proxy, &toxic.name),
        Value::Null,
        json!(toxic.spec),
    );
    reply::warn_of(&ignored, reply::ok(&caller.view_of(&toxic.view())))
}

pub(super) async fn update(
    State(api): State<Api>,
    caller: Caller,
    Path((proxy, name)): Path<(String, String)>,
    request: Request,
) -> Answer {
    caller.require_proxy(Some(&proxy))?;
    let body = read_json(request).await;
    let mut ignored = Vec::new();
    let server = api.server.lock().await;
    let current = server
        .proxy(&proxy)?
        .toxic(&name)
        .ok_or(Refusal::NotFound("toxic"))?;
    let mut body = body?;
    // Clients send back the whole toxic. These cannot change, so a different value is worth a
    // warning.
    for (key, value) in [
        ("name", &current.spec.name),
        ("type", &current.spec.r#type),
        ("stream", &current.spec.stream),
    ] {
        if field(&body, key)
            .and_then(Value::as_str)
            .is_some_and(|given| !given.is_empty() && !given.eq_ignore_ascii_case(value))
        {
            ignored.push(Invalid::new(format!(
                "key `{key}`, which cannot be changed"
            )));
        }
    }
    remove_fields(&mut body, &["name", "type", "stream", "stats"]);
    let patch: ToxicPatch = read(&body, current.r#type, &mut ignored)?;
    let before = json!(current.spec);
    let sets_ttl = patch.ttl.is_some();
    let spec = current.spec.patched(patch);
    // A new version would let go of the requests that the toxic holds.
    let toxic = if sets_ttl && spec == current.spec {
        current
    } else {
        server.put_toxic(&proxy, spec, Some(&mut ignored))?
    };
    if sets_ttl {
        toxic.restart_ttl();
    }
    // To set the same `ttl` again changes no value, but keeps the toxic for longer.
    if sets_ttl || before != json!(toxic.spec) {
        let audit = &api.telemetry.audit;
        audit.record(
            &caller.actor,
            "toxic.change",
            &target(&proxy, &name),
            before,
            json!(toxic.spec),
        );
    }
    reply::warn_of(&ignored, reply::ok(&caller.view_of(&toxic.view())))
}

pub(super) async fn remove(
    State(api): State<Api>,
    caller: Caller,
    Path((proxy, name)): Path<(String, String)>,
) -> Answer {
    caller.require_proxy(Some(&proxy))?;
    let server = api.server.lock().await;
    let running = server.proxy(&proxy)?;
    let before = running.toxic(&name).map(|toxic| json!(toxic.spec));
    server.forget_usage(running, |toxic| toxic == name).await;
    api.removed.keep(running, &name);
    server.remove_toxic(&proxy, &name)?;
    api.audit_change(
        &caller,
        "toxic",
        &target(&proxy, &name),
        json!(before),
        Value::Null,
    );
    reply::no_content()
}

/// Undoes [`remove`]. To post the toxic again would not do: it would come last, and a caller that is
/// no `admin` has seen it only with its credentials blanked.
pub(super) async fn restore(
    State(api): State<Api>,
    caller: Caller,
    Path((proxy, name)): Path<(String, String)>,
) -> Answer {
    caller.require_proxy(Some(&proxy))?;
    let server = api.server.lock().await;
    let running = server.proxy(&proxy)?;
    if running.toxic(&name).is_some() {
        return Err(Refusal::Exists("toxic").into());
    }
    let Some(removed) = api.removed.find(&proxy, &name) else {
        let reason = "no toxic of this name was removed lately";
        return Err(Refused::new(StatusCode::NOT_FOUND, reason));
    };
    if removed.toxic.time_left().is_some_and(|left| left.is_zero()) {
        let reason = "this toxic's ttl has run out since it was removed";
        return Err(Refused::new(StatusCode::CONFLICT, reason));
    }
    let toxic = running.restore_toxic(&removed.toxic, removed.position_in(running))?;
    api.removed.forget(&proxy, &name);
    let target = target(&proxy, &name);
    api.audit_change(&caller, "toxic", &target, Value::Null, json!(toxic.spec));
    Ok(reply::ok(&caller.view_of(&toxic.view())))
}

fn target(proxy: &str, toxic: &str) -> String {
    format!("proxies/{proxy}/toxics/{toxic}")
}

fn read<T: DeserializeOwned>(
    body: &Value,
    r#type: &str,
    ignored: &mut Vec<Invalid>,
) -> Result<T, Invalid> {
    if ToxicSpec::is_classic(r#type) {
        settings::read_tolerantly(body, ignored)
    } else {
        settings::read(body)
    }
}
