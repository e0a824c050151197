//! `no_timeout`: the agent is still waiting on an attempt that a toxic has hung. A slow upstream is no hang.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use tokio::time::Instant;

use super::{Findings, Kind, Severity, Subject};
use crate::traffic::{Request, RequestContext, number};
use crate::units::Span;

/// The requests in progress that a toxic may match, by the address of their trace.
#[derive(Default)]
pub(in crate::observe) struct Hangs(HashMap<usize, Watched>);

pub(in crate::observe) struct Watched {
    pub(in crate::observe) context: Weak<RequestContext>,
    pub(in crate::observe) subject: Subject,
    /// The timeout that its SDK advertises, in seconds.
    pub(in crate::observe) advertised: Option<f64>,
    pub(in crate::observe) finding: Option<u64>,
}

impl Watched {
    pub(in crate::observe) fn of(request: &Request) -> Self {
        let Request {
            proxy,
            route,
            agent,
            context,
            head,
            ..
        } = request;
        let subject = Subject {
            proxy: proxy.clone(),
            route: route.name.clone(),
            agent: agent.clone(),
        };
        let advertised = ["x-stainless-read-timeout", "x-stainless-timeout"]
            .iter()
            .find_map(|name| number(&head.headers, name));
        Self {
            context: Arc::downgrade(context),
            subject,
            advertised,
            finding: None,
        }
    }
}

impl Hangs {
    pub(in crate::observe) fn watch(&mut self, watched: Watched) {
        self.0.insert(watched.context.as_ptr().addr(), watched);
    }

    /// An exchange has an id only once it has ended, so its finding gets its evidence now.
    pub(in crate::observe) fn end(
        &mut self,
        context: &Arc<RequestContext>,
        exchange: u64,
        findings: &mut Findings,
    ) {
        let watched = (!self.0.is_empty())
            .then(|| self.0.remove(&Arc::as_ptr(context).addr()))
            .flatten();
        if let Some(finding) = watched.and_then(|watched| findings.get(watched.finding?)) {
            finding.evidence.push(exchange);
        }
    }

    /// `is_superseded` says whether the agent has had an answer to a later copy of a request.
    pub(in crate::observe) fn sweep(
        &mut self,
        now: Instant,
        is_superseded: impl Fn(u128, Instant) -> bool,
        findings: &mut Findings,
    ) {
        let patience = findings.spec.patience();
        for watched in self
            .0
            .values_mut()
            .filter(|watched| watched.finding.is_none())
        {
            let Some((Some(since), fingerprint)) = watched.context.upgrade().map(|context| {
                let notes = context.notes();
                (notes.held_since, notes.fingerprint)
            }) else {
                continue;
            };
            if now.saturating_duration_since(since) <= patience
                || fingerprint.is_some_and(|known| is_superseded(known, since))
            {
                continue;
            }
            let advertised = watched
                .advertised
                .map(|seconds| format!("; its SDK's timeout is {seconds} s"))
                .unwrap_or_default();
            let message = format!("was still waiting after {}{advertised}", Span(patience));
            let severity = if findings.spec.max_wait.is_some() {
                Severity::Fail
            } else {
                Severity::Warn
            };
            watched.finding = Some(
                findings
                    .raise(
                        Kind::NoTimeout,
                        severity,
                        &watched.subject,
                        message,
                        Vec::new(),
                    )
                    .id,
            );
        }
    }
}
