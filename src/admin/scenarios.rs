//! `/scenarios`.

use axum::extract::{Path, RawQuery, Request, State};
use http::StatusCode;
use serde_json::{Value, json};

use super::caller::Caller;
use super::reply::{self, Answer, OfProxy, Refused, read_json, read_optional_json, read_query};
use super::state::Api;
use crate::config::Role;
use crate::scenario::{Loaded, Narrowing, check_written_scope};
use crate::settings::{self, Invalid, Within};

pub(super) async fn list(State(api): State<Api>) -> Answer {
    Ok(reply::ok(&api.scenarios.views()))
}

pub(super) async fn show(State(api): State<Api>, Path(name): Path<String>) -> Answer {
    Ok(reply::ok(&api.scenarios.view(&name)?))
}

/// To load one breaks nothing, so the caller's proxies matter only when it is started.
pub(super) async fn create(State(api): State<Api>, caller: Caller, request: Request) -> Answer {
    let loaded = Loaded {
        source: read_json(request).await?,
        owner: caller.actor.name.clone(),
    };
    let scenario = loaded.read()?;
    let name = scenario.name.clone();
    let before = api.scenarios.loaded(&name);
    if let Some(before) = &before {
        check_changeable(&api, &name, before, &caller)?;
    }
    let after = loaded.source.clone();
    let is_added = api.scenarios.load(scenario, loaded)?;
    let status = if is_added && before.is_none() {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    };
    if is_added {
        let before = json!(before.map(|before| before.source));
        api.audit_change(
            &caller,
            "scenario",
            &format!("scenarios/{name}"),
            before,
            after,
        );
    }
    Ok(reply::with_status(status, &api.scenarios.view(&name)?))
}

pub(super) async fn remove(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Answer {
    api.scenarios.view(&name)?;
    let Some(loaded) = api.scenarios.loaded(&name) else {
        let reason = "only a scenario that was loaded through the API can be removed";
        return Err(Refused::new(StatusCode::CONFLICT, reason));
    };
    check_changeable(&api, &name, &loaded, &caller)?;
    api.scenarios.unload(&name);
    api.audit_change(
        &caller,
        "scenario",
        &format!("scenarios/{name}"),
        loaded.source,
        Value::Null,
    );
    reply::no_content()
}

pub(super) async fn start(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    RawQuery(query): RawQuery,
    request: Request,
) -> Answer {
    let body = read_optional_json(request)
        .await?
        .filter(|body| !body.is_null());
    let body = body.unwrap_or(json!({}));
    check_written_scope(&body)?;
    let mut narrowing: Narrowing = settings::read(&body)?;
    narrowing.r#match.check(&[]).within("match")?;
    let OfProxy { proxy } = read_query(query)?;
    if proxy.is_some() && narrowing.proxy.is_some() && proxy != narrowing.proxy {
        return Err(Invalid::new(
            "the query names another proxy than the body does: name the proxy in only one \
             place",
        )
        .at("proxy")
        .into());
    }
    narrowing.proxy = narrowing.proxy.or(proxy);

    let server = api.server.lock().await;
    let reach = api.scenarios.reach(&name, &narrowing, &server)?;
    caller.require_proxies(&reach)?;
    let permitted = caller
        .proxies
        .as_ref()
        .map(|own| own.iter().cloned().collect());
    api.scenarios
        .start(&name, narrowing, &caller.actor, permitted, &server)?;
    let mut response = reply::ok(&api.scenarios.view(&name)?);
    if !server.chaos().enabled {
        reply::add_warning(
            &mut response,
            "chaos is switched off, so no toxic will fire",
        );
    }
    Ok(response)
}

pub(super) async fn stop(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Answer {
    caller.require_proxies(&api.scenarios.proxies_in_use(&name).unwrap_or_default())?;
    api.scenarios.stop(&name, &caller.actor);
    Ok(reply::ok(&api.scenarios.view(&name)?))
}

/// A scenario belongs to the token that has loaded it.
fn check_changeable(
    api: &Api,
    name: &str,
    loaded: &Loaded,
    caller: &Caller,
) -> Result<(), Refused> {
    if loaded.owner != caller.actor.name {
        caller.require(Role::Admin)?;
    }
    if api.scenarios.view(name)?.running {
        return Err(Refused::new(
            StatusCode::CONFLICT,
            "this scenario is running: stop it first",
        ));
    }
    Ok(())
}
