//! An account that is kept in the store, so that replicas draw on one allowance.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_128;

use super::account::{Account, Amounts, STEPS, UsageLimit};
use crate::net::Store;

pub(super) struct Shared {
    store: Store,
    key: String,
    limit: UsageLimit,
}

impl Shared {
    /// A limit that is changed starts from nothing, as it does on one server.
    pub(super) fn new(
        store: &Store,
        proxy: &str,
        toxic: &str,
        limit: UsageLimit,
        holder: u128,
    ) -> Self {
        let key = format!("{}{}:{holder:x}", key_start(proxy, toxic), json!(limit));
        Self {
            store: store.clone(),
            key,
            limit,
        }
    }

    /// Counts a request unless a limit is reached, in one step. Gives the account as it was before.
    pub(super) async fn count_request(&self) -> Option<Account> {
        self.add([1.0, 0.0, 0.0], self.limit.allowances()).await
    }

    pub(super) async fn spend(self, amounts: Amounts) {
        self.add(amounts, [None; 3]).await;
    }

    async fn add(&self, amounts: Amounts, limits: [Option<f64>; 3]) -> Option<Account> {
        let per = self
            .limit
            .per
            .map_or(0, |per| per.0.as_millis().max(1) as u64);
        let mut command = redis::cmd("EVAL");
        command
            .arg(include_str!("spend.lua"))
            .arg(1)
            .arg(&self.key)
            .arg(per)
            .arg((per / u64::from(STEPS)).max(1));
        command
            .arg(&amounts[..])
            .arg(&limits.map(|max| max.unwrap_or(-1.0))[..]);
        let mut steps: Vec<(u64, usize, f64)> = self.store.ask(&command).await?;
        steps.sort_by_key(|(left, ..)| *left);
        let now = Instant::now();
        let spent = steps.into_iter().map(|(left, kind, amount)| {
            let expiry = now
                .checked_add(Duration::from_millis(left))
                .filter(|_| left > 0);
            (
                expiry,
                [0, 1, 2].map(|each| if each == kind { amount } else { 0.0 }),
            )
        });
        Some(Account {
            spent: spent.collect(),
            in_progress: 0,
        })
    }
}

/// Deletes all of a toxic's accounts. `None` if the store is down.
pub(crate) async fn forget_usage(store: &Store, proxy: &str, toxic: &str) -> Option<()> {
    let pattern = key_start(proxy, toxic) + "*";
    let mut cursor = 0;
    loop {
        let keys: Vec<Vec<u8>>;
        (cursor, keys) = store
            .ask::<(u64, _)>(
                redis::cmd("SCAN")
                    .arg(cursor)
                    .arg(&["MATCH", &pattern, "COUNT", "1000"]),
            )
            .await?;
        if !keys.is_empty() {
            store.ask::<()>(redis::cmd("DEL").arg(keys)).await?;
        }
        if cursor == 0 {
            return Some(());
        }
    }
}

/// The names are hashed, since they may have characters that mean something in a pattern.
fn key_start(proxy: &str, toxic: &str) -> String {
    format!(
        "toxiagent:usage:{:x}:",
        xxh3_128(json!([proxy, toxic]).to_string().as_bytes())
    )
}
