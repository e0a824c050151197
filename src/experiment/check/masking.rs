//! Finds an agent that says the same for every error, so that its user cannot tell what to do.

use super::rounds::Tried;
use crate::judge::Verdict;

/// Waiting ends an outage. It does not end these.
const PERMANENT: [&str; 3] = ["quota", "credentials_expire", "context_overflow"];
const MESSAGE: &str = "stopped with the same words as for an outage, which hides the real error";
const ADVICE: &str =
    "Show the provider's status or message, since waiting will not mend this error.";

/// Makes a warning of each stop at a permanent error that has no word which an outage's stop lacks.
pub(super) fn warn_of_masked_errors(tried: &mut [Tried]) {
    let is_masked = |permanent: &Tried| {
        let planned = permanent.plan.last();
        let is_outage_there = |other: &&Tried| {
            let outage = other.plan.last();
            outage.fault == "outage" && outage.is_at(planned) && outage.nth == planned.nth
        };
        let outage = tried.iter().find(is_outage_there);
        let complaints = permanent
            .complaint
            .as_ref()
            .zip(outage.and_then(|outage| outage.complaint.as_ref()));
        PERMANENT.contains(&&*planned.fault)
            && permanent.judged.verdict == Verdict::Pass
            && complaints.is_some_and(|(own, for_outage)| own.is_subset(for_outage))
    };
    let masked: Vec<_> = tried.iter().map(is_masked).collect();
    for (tried, _) in tried
        .iter_mut()
        .zip(masked)
        .filter(|(_, is_masked)| *is_masked)
    {
        tried.judged.verdict = Verdict::Warn;
        MESSAGE.clone_into(&mut tried.judged.message);
        tried.judged.hint = Some(ADVICE.to_owned());
    }
}
