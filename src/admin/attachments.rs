//! `/attachments`, through which an experiment with `--attach` runs its trials. An attachment sees
//! the traffic of every proxy.

use axum::extract::{Path, Request, State};
use http::StatusCode;
use serde_json::{Value, json};

use super::caller::Caller;
use super::reply::{self, Answer, Refused, read_json};
use super::state::Api;
use crate::proxy::{Attach, AttachRefusal, Attached};
use crate::settings;

pub(super) async fn create(State(api): State<Api>, caller: Caller, request: Request) -> Answer {
    caller.require_every_proxy()?;
    let attach: Attach = settings::read(&read_json(request).await?)?;
    let after = json!(attach);
    let id = api.server.lock().await.attach(attach)?;
    api.audit_change(
        &caller,
        "attachment",
        &format!("attachments/{id}"),
        Value::Null,
        after,
    );
    Ok(reply::with_status(StatusCode::CREATED, &Attached { id }))
}

pub(super) async fn poll(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<String>,
    request: Request,
) -> Answer {
    caller.require_every_proxy()?;
    let poll = settings::read(&read_json(request).await?)?;
    let harvest = api
        .server
        .lock()
        .await
        .poll_attachment(number(&id)?, poll)?;
    if let Some(toxics) = &harvest.new_toxics {
        let (audit, target) = (&api.telemetry.audit, format!("attachments/{id}"));
        audit.record(
            &caller.actor,
            "attachment.change",
            &target,
            Value::Null,
            json!({"toxics": toxics}),
        );
    }
    Ok(reply::ok(&harvest.encode()))
}

pub(super) async fn remove(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<String>,
) -> Answer {
    caller.require_every_proxy()?;
    api.server.lock().await.detach(number(&id)?)?;
    api.audit(
        &caller,
        "attachment.remove",
        &format!("attachments/{id}"),
        Value::Null,
    );
    reply::no_content()
}

fn number(id: &str) -> Result<u64, AttachRefusal> {
    id.parse().map_err(|_| AttachRefusal::NotFound)
}

impl From<AttachRefusal> for Refused {
    fn from(refusal: AttachRefusal) -> Self {
        let status = match refusal {
            AttachRefusal::Invalid(invalid) => return invalid.into(),
            AttachRefusal::Taken => StatusCode::CONFLICT,
            AttachRefusal::NoChaos => StatusCode::FORBIDDEN,
            AttachRefusal::NotFound => StatusCode::NOT_FOUND,
        };
        Self::new(status, refusal.to_string())
    }
}
