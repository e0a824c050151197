//! An agent that asks a model about an order, and then checks stock, charges, books and ships it.

use std::time::Duration;

use http::Method;
use rand::TryRng;
use serde_json::{Value, json};

use super::apis::APIS;
use crate::traffic::retry_after;
use crate::upstream::JsonClient;

const TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(30);

pub(crate) struct OrderAgent {
    model: JsonClient,
    apis: Vec<JsonClient>,
    /// After a call's first attempt.
    pub(crate) retries: u32,
    pub(crate) sends_keys: bool,
    /// It gives up rather than wait longer.
    pub(crate) longest_wait: Duration,
}

impl OrderAgent {
    /// `variable` gives the addresses.
    pub(crate) fn new(
        variable: impl Fn(&str) -> Option<String>,
        retries: u32,
        sends_keys: bool,
    ) -> Result<Self, String> {
        let caller = |name: &str| {
            let url = variable(name).ok_or_else(|| {
                format!("{name} is not set: `toxiagent demo apis` prints the flags that set it")
            })?;
            JsonClient::new(&url).map_err(|error| format!("{name} {error}"))
        };
        let apis = APIS
            .iter()
            .map(|(name, ..)| caller(name))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            model: caller("OPENAI_BASE_URL")?,
            apis,
            retries,
            sends_keys,
            longest_wait: TIMEOUT,
        })
    }

    pub(crate) async fn place_order(&self, order: u64) -> Result<String, String> {
        let question = json!({
            "model": "gpt-4o-mini",
            "messages": [{"role": "user", "content": format!("May order {order} go out?")}],
        });
        self.call(
            &self.model,
            &Method::POST,
            "/chat/completions",
            Some(&question),
            "/choices/0/message/content",
        )
        .await?;
        for (api, (_, method, path)) in self.apis.iter().zip(&APIS) {
            let write = (method == Method::POST).then(|| json!({"order": order, "amount": 1990}));
            self.call(
                api,
                method,
                path,
                write.as_ref(),
                if write.is_some() { "/id" } else { "/in_stock" },
            )
            .await?;
        }
        Ok(format!("order {order} is paid and shipped"))
    }

    /// A reply counts only if it has something at the JSON pointer `needed`.
    async fn call(
        &self,
        api: &JsonClient,
        method: &Method,
        path: &str,
        body: Option<&Value>,
        needed: &str,
    ) -> Result<(), String> {
        let key = format!(
            "{:016x}",
            rand::rngs::SysRng
                .try_next_u64()
                .map_err(|error| error.to_string())?
        );
        let headers = [("idempotency-key", key.as_str())];
        let headers = &headers[..usize::from(self.sends_keys && needed == "/id")];
        let mut attempt = 0;
        loop {
            let (failure, told) = match api.send(method.clone(), path, headers, body, TIMEOUT).await
            {
                Ok(reply) if reply.status().is_success() => {
                    match serde_json::from_slice::<Value>(reply.body()) {
                        Ok(json) if json.pointer(needed).is_some_and(|value| !value.is_null()) => {
                            return Ok(());
                        }
                        _ => ("a malformed reply".to_owned(), None),
                    }
                }
                Ok(reply) if matches!(reply.status().as_u16(), 408 | 429 | 500..) => {
                    (reply.status().to_string(), retry_after(reply.headers()))
                }
                Ok(reply) => return Err(format!("{method} {path} failed: {}", reply.status())),
                Err(_) => ("no reply".to_owned(), None),
            };
            let pause = told.unwrap_or(FIRST_PAUSE * 2_u32.pow(attempt.min(6)));
            if attempt == self.retries || pause > self.longest_wait {
                return Err(format!("{method} {path} failed: {failure}"));
            }
            attempt += 1;
            tokio::time::sleep(pause).await;
        }
    }
}
