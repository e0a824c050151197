//! `toxiagent tail`.

use clap::Args;
use http::Method;
use http_body_util::BodyExt;
use serde_json::Value;

use super::client::{Admin, escaped, name_of};
use super::exit::{Exit, Outcome};
use super::terminal::{cell, complain, say};
use crate::codec::{Framer, Framing};
use crate::traffic::Limits;

#[derive(Args)]
pub(super) struct Tail {
    /// Print only this proxy's requests
    #[arg(long, short, value_name = "NAME")]
    proxy: Option<String>,
    /// How many recent requests to print before following new requests
    #[arg(long, short = 'n', value_name = "N", default_value_t = 10)]
    lines: usize,
    /// Print each request's full record, as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    admin: Admin,
}

impl Tail {
    pub(super) async fn run(self) -> Outcome {
        let mut path = format!("/events?limit={}", self.lines);
        if let Some(proxy) = self.proxy.as_deref().map(escaped) {
            // A misspelt name would otherwise look like a quiet proxy.
            self.admin.get(&format!("/proxies/{proxy}")).await?;
            path = format!("{path}&proxy={proxy}");
        }
        let mut feed = self
            .admin
            .open(Method::GET, &path, Value::Null)
            .await?
            .into_body();
        let mut framer = Framer::new(Framing::Sse.codec(), Limits::default().body.0);
        let mut is_read = true;
        while is_read && let Some(frame) = feed.frame().await {
            let bytes = frame
                .map_err(|_| Exit::Failed("the server went away".to_owned()))?
                .into_data()
                .unwrap_or_default();
            let pushed = framer.push(&bytes, |event| {
                match event
                    .payload()
                    .and_then(|data| serde_json::from_slice::<Value>(&data).ok())
                {
                    Some(notice) if notice.get("missed").is_some() => {
                        complain(&format!("missed {} requests", notice["missed"]));
                    }
                    Some(exchange) => {
                        is_read = say(&if self.json {
                            exchange.to_string()
                        } else {
                            line(&exchange)
                        });
                    }
                    None => {}
                }
            });
            pushed.map_err(|_| Exit::Failed("a record is too large to show".to_owned()))?;
        }
        Ok(())
    }
}

fn line(exchange: &Value) -> String {
    let [time, proxy, method, path, status, outcome, cause] = [
        "time", "proxy", "method", "path", "status", "outcome", "cause",
    ]
    .map(|key| cell(&exchange[key]));
    let clock = time.get(11..19).unwrap_or_default();
    let millis = exchange["duration_ms"].as_f64().unwrap_or_default();
    let mut parts = vec![format!(
        "{clock}Z  {proxy}  {method} {path}  {status}  {millis:.0} ms  {outcome}"
    )];
    parts.extend((cause != "none").then(|| format!("({cause})")));
    let listed = |key| exchange[key].as_array().into_iter().flatten();
    parts.extend(listed("toxics").map(|toxic| format!("[{}]", name_of(toxic))));
    parts.extend(
        listed("skipped")
            .map(|toxic| format!("[{} skipped: {}]", name_of(toxic), cell(&toxic["reason"]))),
    );
    parts.extend(exchange.get("error").map(cell));
    parts.join(" ")
}
