//! `usage_limit`: real counters, so a client that keeps within its allowance is never refused.

mod account;
mod shared;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::header::RETRY_AFTER;
use parking_lot::Mutex;
use serde_json::json;
use tokio::runtime::Handle;
use tokio::time::Instant;

use crate::dialect::view::Turn;
use crate::dialect::{Allowance, ApiError, ErrorKind, whole_seconds};
use crate::json::Node;
use crate::net::body;
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, ReplyHook, RequestToxic, Toxic};
use crate::traffic::{Effect, Exchange, Lease, Reply, Request, api_key_hash};
use crate::units::Span;
use account::{Account, By, LimitReached, NAMES};
use shared::Shared;

pub(crate) use account::UsageLimit;
pub(crate) use shared::forget_usage;

struct Limiter {
    limit: UsageLimit,
    /// By a hash of the agent or the key. Past `limits.fingerprints`, newcomers share the account
    /// 0.
    accounts: Arc<Mutex<HashMap<u128, Account>>>,
}

impl Toxic for UsageLimit {
    fn build(self) -> Result<Action, Invalid> {
        let has_allowance = self.allowances().iter().any(Option::is_some);
        match self.per {
            _ if self.cost.is_some_and(|cost| cost < 0.0) => {
                Err(Invalid::new("cannot be below 0").at("cost"))
            }
            Some(per) if per.0.is_zero() || !has_allowance => Err(Invalid::new(
                "must be above 0, and needs `requests`, `tokens` or `cost`",
            )
            .at("per")),
            _ if !has_allowance && self.concurrent.or(self.context_tokens).is_none() => {
                Err(Invalid::new(
                    "give at least one of `requests`, `tokens`, `cost`, `concurrent` and \
                     `context_tokens`",
                ))
            }
            _ => Ok(Action::Request(Box::new(Limiter {
                limit: self,
                accounts: Arc::default(),
            }))),
        }
    }
}

impl RequestToxic for Limiter {
    fn apply<'a>(
        &'a self,
        activation: Activation,
        mut request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            let admitted = if self.is_too_long(&mut request).await {
                Err(LimitReached("context_tokens", None))
            } else {
                self.admit(&activation.toxic.name, &mut request).await
            };
            match admitted {
                Ok(hook) => {
                    activation.dismiss();
                    Flow::ContinueWith(request, hook)
                }
                Err(refusal) => Flow::Break(refuse(activation, request, refusal).await),
            }
        })
    }

    fn uses_store(&self) -> bool {
        true
    }
}

impl Limiter {
    async fn is_too_long(&self, request: &mut Request) -> bool {
        let Some(max) = self
            .limit
            .context_tokens
            .filter(|_| request.context.dialect().model().is_some())
        else {
            return false;
        };
        let content = request.content().await.unwrap_or_default();
        let prompt = request
            .context
            .dialect()
            .model()
            .and_then(|model| model.prompt(Node::parse(&content).ok()?).ok());
        prompt.is_some_and(|prompt| prompt.turns.iter().map(Turn::tokens).sum::<u64>() > max)
    }

    /// Counts the request, and gives the hook that tells its client what is left.
    async fn admit(&self, name: &str, request: &mut Request) -> Result<ReplyHook, LimitReached> {
        let limit = self.limit;
        let holder = match limit.by {
            By::All => 0,
            By::Agent => {
                xxhash_rust::xxh3::xxh3_128(request.agent.as_deref().unwrap_or_default().as_bytes())
            }
            By::ApiKey => api_key_hash(&request.head),
        };
        let holder = {
            let mut accounts = self.accounts.lock();
            let has_room = accounts.len() < request.context.limits().fingerprints
                || accounts.contains_key(&holder);
            let holder = if has_room { holder } else { 0 };
            let own = accounts.entry(holder).or_default();
            own.check_room(&limit)
                .map_err(|full| own.reached(&limit, Instant::now()).unwrap_or(full))?;
            holder
        };
        let store = &request.context.resources.store;
        let is_shared = store.is_up() && limit.allowances().iter().any(Option::is_some);
        let shared = is_shared.then(|| Shared::new(store, &request.proxy, name, limit, holder));
        let stored = match &shared {
            Some(shared) => shared.count_request().await,
            None => None,
        };
        let mut accounts = self.accounts.lock();
        let now = Instant::now();
        let own = accounts.entry(holder).or_default();
        own.check_room(&limit)?;
        let left = match stored {
            Some(mut stored) => {
                let left = stored.admit(&limit, now)?;
                // This replica keeps its own account too, for when the store is down.
                own.spend([1.0, 0.0, 0.0], limit.per, now);
                left
            }
            None => own.admit(&limit, now)?,
        };
        own.in_progress += 1;
        drop(accounts);

        request.context.add_lease(Admitted {
            accounts: self.accounts.clone(),
            holder,
            per: limit.per,
            shared,
        });
        let dialect = request.context.dialect();
        Ok(Box::new(move |mut reply| {
            for allowance in left.iter().flatten() {
                dialect.describe_allowance(allowance, reply.headers_mut());
            }
            reply
        }))
    }
}

/// A request in progress under a limit. What it has spent is known only when it ends.
struct Admitted {
    accounts: Arc<Mutex<HashMap<u128, Account>>>,
    holder: u128,
    per: Option<Span>,
    shared: Option<Shared>,
}

impl Lease for Admitted {
    fn settle(self: Box<Self>, exchange: &Exchange) {
        let tokens = exchange
            .tokens
            .map_or(0.0, |tokens| tokens.input as f64 + tokens.output as f64);
        let amounts = [0.0, tokens, exchange.cost.unwrap_or(0.0)];
        if let Some(account) = self.accounts.lock().get_mut(&self.holder) {
            account.in_progress -= 1;
            account.spend(amounts, self.per, Instant::now());
        }
        // An exchange may end as its worker does, and then there is no runtime.
        if let Some(shared) = self.shared
            && let Ok(runtime) = Handle::try_current()
            && tokens > 0.0
        {
            runtime.spawn(shared.spend(amounts));
        }
    }
}

async fn refuse(
    mut activation: Activation,
    mut request: Request,
    LimitReached(limit, wait): LimitReached,
) -> Reply {
    request.drain().await?;
    let kind = match wait {
        _ if limit == "context_tokens" => ErrorKind::ContextOverflow,
        Some(_) => ErrorKind::RateLimit,
        None => ErrorKind::Quota,
    };
    let seconds = wait.map(whole_seconds);
    let message = seconds
        .map(|seconds| format!("Rate limit reached for {limit}. Please try again in {seconds}s."));
    let dialect = activation.context.dialect();
    let error = ApiError {
        kind,
        message: message.as_deref(),
        retry_after: wait,
        serial: activation.dice(0).serial(),
        ..ApiError::default()
    };
    let mut reply = activation.context.error(error).map(body::full);
    // The dialect's made-up figures give way to the true ones.
    let made_up: Vec<_> = reply
        .headers()
        .keys()
        .filter(|name| name.as_str().contains("ratelimit"))
        .cloned()
        .collect();
    for name in &made_up {
        reply.headers_mut().remove(name);
    }
    if let Some(max) = activation
        .toxic
        .spec
        .attributes
        .get(limit)
        .and_then(|max| max.as_u64())
        .filter(|_| NAMES[..2].contains(&limit))
    {
        dialect.describe_allowance(
            &Allowance {
                of: limit,
                limit: max,
                remaining: 0,
                reset: wait,
            },
            reply.headers_mut(),
        );
    }
    reply
        .headers_mut()
        .extend(seconds.map(|seconds| (RETRY_AFTER, seconds.into())));
    activation.applied(
        Effect::Failed(kind.into()),
        json!({"limit": limit, "retry_after": seconds}),
    );
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::advance;

    use super::*;

    fn limit(attributes: serde_json::Value) -> UsageLimit {
        crate::settings::read(&attributes).unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn the_wait_is_exact_and_no_window_ever_holds_more_than_the_limit() {
        let limit = limit(json!({"requests": 3, "per": "1m"}));
        let mut account = Account::default();
        let mut admitted = Vec::new();
        for step in 0..200 {
            advance(Duration::from_millis(step * 997 % 9000)).await;
            if let Err(LimitReached(_, wait)) = account.admit(&limit, Instant::now()) {
                let wait = wait.unwrap();
                advance(wait - Duration::from_nanos(1)).await;
                assert!(account.admit(&limit, Instant::now()).is_err());
                advance(Duration::from_nanos(1)).await;
                assert!(account.admit(&limit, Instant::now()).is_ok());
            }
            admitted.push(Instant::now());
        }
        assert!(
            admitted
                .windows(4)
                .all(|four| four[3] - four[0] >= Duration::from_secs(60))
        );
    }

    #[tokio::test(start_paused = true)]
    async fn overspent_tokens_wait_for_enough_to_age_out_or_for_good() {
        for (per, expected) in [
            (json!("1000s"), Some(Duration::from_secs(1001))),
            (json!(null), None),
        ] {
            let limit = limit(json!({"tokens": 100, "per": per}));
            let mut account = Account::default();
            account.spend([0.0, 10.0, 0.0], limit.per, Instant::now());
            advance(Duration::from_secs(400)).await;
            account.spend([0.0, 150.0, 0.0], limit.per, Instant::now());
            assert!(
                matches!(account.admit(&limit, Instant::now()), Err(LimitReached("tokens", wait)) if wait == expected)
            );
        }
    }
}
