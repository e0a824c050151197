//! Holds the variants of a fault back until its own trial has shown that they are worth a run.

use super::tried::{Plan, Tried};
use crate::experiment::context::Stopped;
use crate::experiment::faults::{Fault, Gate, Role};
use crate::experiment::schedule::Jobs;
use crate::judge::Expects;

/// A trial, and those that wait for its verdict.
pub(super) struct Family {
    pub(super) plan: Plan,
    variants: Vec<(Gate, Plan)>,
}

/// How long trials are likely to wait. They start in this order, so that the others run meanwhile,
/// and no processor is idle at the end.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Wait {
    Timeout,
    Long,
    Backoff,
    None,
}

/// A variant whose fault has no trial at its place, as with `--only`, waits for nothing.
pub(super) fn families(plans: Vec<Plan>) -> Vec<Family> {
    let mut families = Vec::<Family>::new();
    for plan in plans {
        let planned = plan.last();
        let follows = Fault::named(&planned.fault)
            .ok()
            .and_then(|fault| fault.follows);
        // The catalogue lists each fault before its variants.
        let parent = follows.and_then(|(fault, gate)| {
            let candidates = families.iter_mut().filter(|family| {
                let other = family.plan.last();
                other.fault == fault
                    && other.is_at(planned)
                    && other.at.is_none()
                    && !other.parallel
            });
            let nearest =
                candidates.min_by_key(|family| family.plan.last().nth.abs_diff(planned.nth))?;
            Some((nearest, gate))
        });
        match parent {
            Some((family, gate)) => family.variants.push((gate, plan)),
            None => families.push(Family {
                plan,
                variants: Vec::new(),
            }),
        }
    }
    families
}

impl Family {
    pub(super) fn wait(&self) -> Wait {
        let planned = self.plan.last();
        let is_slow = planned.role() == Some(Role::Slow);
        if planned.expects() == Expects::Timeout {
            Wait::Timeout
        } else if is_slow || planned.is_permanent() || !self.variants.is_empty() {
            Wait::Long
        } else if planned.expects().is_failure() {
            Wait::Backoff
        } else {
            Wait::None
        }
    }

    pub(super) async fn run(self, jobs: &Jobs<'_>, number: u64) -> Result<Vec<Tried>, Stopped> {
        let mut tried = self.plan.run_or_split(jobs, number).await?;
        let is_open = |(gate, _): &(Gate, Plan)| tried.iter().all(|tried| tried.opens(*gate));
        let open = self.variants.into_iter().filter(is_open);
        let plans = open.map(|(_, plan)| plan).collect();
        tried.extend(Plan::run_each(plans, jobs).await?);
        Ok(tried)
    }
}
