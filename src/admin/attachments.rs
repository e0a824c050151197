//! `/attachments`, through which an experiment with `--attach` runs its trials.

use axum::extract::{Path, Request, State};
use http::StatusCode;

use super::reply::{self, Answer, Refused, read_json};
use super::state::Api;
use crate::proxy::{AttachRefusal, Attached};
use crate::settings;

pub(super) async fn create(State(api): State<Api>, request: Request) -> Answer {
    let attach = settings::read(&read_json(request).await?)?;
    let id = api.server.lock().await.attach(attach)?;
    Ok(reply::with_status(StatusCode::CREATED, &Attached { id }))
}

pub(super) async fn poll(
    State(api): State<Api>,
    Path(id): Path<String>,
    request: Request,
) -> Answer {
    let poll = settings::read(&read_json(request).await?)?;
    let harvest = api
        .server
        .lock()
        .await
        .poll_attachment(number(&id)?, poll)?;
    Ok(reply::ok(&harvest.encode()))
}

pub(super) async fn remove(State(api): State<Api>, Path(id): Path<String>) -> Answer {
    api.server.lock().await.detach(number(&id)?)?;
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
