//! Holds the variants of a fault back until its own trial has shown that they are worth a run.

use super::tried::{Plan, Tried};
use crate::experiment::context::Stopped;
use crate::experiment::faults::{Fault, Gate};
use crate::experiment::schedule::Jobs;

/// A trial, and those that wait for its verdict.
pub(super) struct Family {
    pub(super) plan: Plan,
    variants: Vec<(Gate, Plan)>,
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
    /// An agent may go on trying for a long time in such a trial.
    pub(super) fn has_lasting_variant(&self) -> bool {
        let mut variants = self.variants.iter();
        variants.any(|(_, plan)| plan.last().is_permanent())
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
