//! `toxiagent toxic`.

use clap::{Args, Subcommand};
use http::Method;
use serde_json::{Value, json};

use super::client::{Admin, escaped, name_of, toxics_of};
use super::exit::{Exit, Outcome};
use super::terminal::{cell, say, table};
use crate::proxy::Refusal;
use crate::settings::unknown_name;
use crate::toxics::{Installed, free_name, parse_shorthand};
use crate::upstream::Address;

#[derive(Args)]
pub(super) struct Toxic {
    #[command(subcommand)]
    action: Action,
    /// Act only on this proxy [default: every proxy that the toxic applies to]
    #[arg(long, short, global = true, value_name = "NAME")]
    proxy: Option<String>,
    #[command(flatten)]
    admin: Admin,
}

#[derive(Subcommand)]
enum Action {
    /// Show the toxics, and how often each has fired
    List,
    /// Add a toxic
    Add {
        /// The toxic, as TYPE[:key=value,…], like
        /// error:status=503,toxicity=0.3,match.path=/v1/chat/*
        spec: String,
    },
    /// Enable a toxic
    On {
        /// The toxic's name, as `toxiagent toxic list` shows it
        name: String,
    },
    /// Disable a toxic without removing it
    Off {
        /// The toxic's name, as `toxiagent toxic list` shows it
        name: String,
    },
    /// Remove a toxic
    Remove {
        /// The toxic's name, as `toxiagent toxic list` shows it
        name: String,
    },
}

impl Toxic {
    pub(super) async fn run(self) -> Outcome {
        let mut proxies = self.admin.proxies().await?;
        if let Some(wanted) = &self.proxy {
            let unknown = unknown_name(
                "proxy",
                wanted,
                &proxies.iter().map(name_of).collect::<Vec<_>>(),
            );
            proxies.retain(|proxy| name_of(proxy) == wanted);
            proxies.first().ok_or(Exit::Usage(unknown))?;
        }
        match &self.action {
            Action::List => drop(say(&toxic_table(&proxies))),
            Action::Add { spec } => self.add(&proxies, spec).await?,
            Action::On { name } => {
                self.change(
                    &proxies,
                    name,
                    Method::PATCH,
                    json!({"enabled": true}),
                    "switched on",
                )
                .await?;
            }
            Action::Off { name } => {
                self.change(
                    &proxies,
                    name,
                    Method::PATCH,
                    json!({"enabled": false}),
                    "switched off",
                )
                .await?;
            }
            Action::Remove { name } => {
                self.change(&proxies, name, Method::DELETE, Value::Null, "removed")
                    .await?;
            }
        }
        Ok(())
    }

    async fn add(&self, proxies: &[Value], text: &str) -> Outcome {
        let mut spec = parse_shorthand(text).map_err(Exit::usage)?;
        let on_tcp = Installed::new(spec.clone(), None)
            .map_err(Exit::usage)?
            .check_for_tcp();
        let mut suited: Vec<_> = proxies
            .iter()
            .filter(|proxy| spec.reaches_proxy(name_of(proxy)))
            .collect();
        suited
            .first()
            .ok_or_else(|| Exit::usage("no proxy matches the toxic: see `toxiagent proxy list`"))?;
        if let Err(invalid) = on_tcp {
            suited.retain(|proxy| {
                !matches!(
                    Address::parse(proxy["upstream"].as_str().unwrap_or_default()),
                    Ok(Address::Tcp(_))
                )
            });
            suited.first().ok_or(Exit::Usage(invalid.message))?;
        }
        let is_taken = |name: &str| {
            suited
                .iter()
                .flat_map(|proxy| toxics_of(proxy))
                .any(|toxic| name_of(toxic) == name)
        };
        if is_taken(&spec.name) {
            return Err(Exit::usage(Refusal::Exists("toxic")));
        }
        if spec.name.is_empty() {
            spec.name = free_name(spec.default_name(), is_taken);
        }
        for proxy in suited.into_iter().map(name_of) {
            self.admin
                .call(
                    Method::POST,
                    &format!("/proxies/{}/toxics", escaped(proxy)),
                    json!(spec),
                )
                .await?;
            say(&format!("{proxy}: added {}", spec.name));
        }
        Ok(())
    }

    async fn change(
        &self,
        proxies: &[Value],
        name: &str,
        method: Method,
        body: Value,
        done: &str,
    ) -> Outcome {
        let owners: Vec<_> = proxies
            .iter()
            .filter(|proxy| toxics_of(proxy).iter().any(|toxic| name_of(toxic) == name))
            .collect();
        if owners.is_empty() {
            return Err(Exit::Usage(unknown_name(
                "toxic",
                name,
                &proxies
                    .iter()
                    .flat_map(toxics_of)
                    .map(name_of)
                    .collect::<Vec<_>>(),
            )));
        }
        for proxy in owners.into_iter().map(name_of) {
            self.admin
                .call(
                    method.clone(),
                    &format!("/proxies/{}/toxics/{}", escaped(proxy), escaped(name)),
                    body.clone(),
                )
                .await?;
            say(&format!("{proxy}: {done} {name}"));
        }
        Ok(())
    }
}

pub(super) fn toxic_table(proxies: &[Value]) -> String {
    let rows: Vec<_> = proxies
        .iter()
        .flat_map(|proxy| toxics_of(proxy).iter().map(move |toxic| row(proxy, toxic)))
        .collect();
    if rows.is_empty() {
        "No toxics.".to_owned()
    } else {
        table(
            [
                "PROXY", "TOXIC", "TYPE", "STATE", "TOXICITY", "MATCHED", "INJECTED", "SKIPPED",
                "SETTINGS",
            ],
            rows,
        )
    }
}

fn row(proxy: &Value, toxic: &Value) -> [String; 9] {
    let mut settings: Vec<_> = (toxic["stream"] != "downstream")
        .then(|| format!("stream={}", cell(&toxic["stream"])))
        .into_iter()
        .collect();
    for (section, prefix) in [
        ("attributes", ""),
        ("match", "match."),
        ("except", "except."),
        ("when", "when."),
    ] {
        let written = |value: &Value| {
            if value.is_boolean() {
                value.to_string()
            } else {
                cell(value)
            }
        };
        settings.extend(
            toxic[section]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, value)| format!("{prefix}{key}={}", written(value))),
        );
    }
    let stats = &toxic["stats"];
    let settings = settings.join(",").into();
    let spent = "spent".into();
    let values = [
        &proxy["name"],
        &toxic["name"],
        &toxic["type"],
        if stats["spent"] == true {
            &spent
        } else {
            &toxic["enabled"]
        },
        &toxic["toxicity"],
        &stats["matched"],
        &stats["injected"],
        &stats["skipped"],
        &settings,
    ];
    values.map(cell)
}
