//! Runs trials side by side.

use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;

use super::context::{Experiment, Stopped};
use super::runner::TrialRunner;
use super::trial::{Setup, Trial};
use crate::judge::End;

/// For each job, this many trials may be alive, if the others only wait.
const WAITING_PER_JOB: usize = 12;

impl Experiment {
    /// Runs the trials, and gives what `keep` makes of each, in their order. After Ctrl-C, those
    /// that had finished.
    pub(super) async fn run_all<T>(
        &self,
        setups: Vec<Setup>,
        keep: impl Fn(usize, Trial) -> T,
    ) -> Result<Vec<T>, Stopped> {
        self.progress.inc_length(setups.len() as u64);
        let jobs = &Semaphore::new(self.jobs);
        let keep = &keep;
        let running =
            stream::iter(setups.into_iter().enumerate()).map(|(index, setup)| async move {
                let job = jobs.acquire().await.ok();
                if self.interrupted.is_cancelled() {
                    return Ok(None);
                }
                // With one job, the trials have asked for the tools to themselves.
                let (lent, _kept) = if self.jobs > 1 {
                    (job, None)
                } else {
                    (None, job)
                };
                let trial = TrialRunner::open(self, setup, false)
                    .await?
                    .run(lent)
                    .await?;
                self.progress.inc(1);
                Ok((trial.outcome.end != End::Interrupted).then(|| (index, keep(index, trial))))
            });
        let mut running = running.buffer_unordered(self.jobs * WAITING_PER_JOB);
        let mut kept = Vec::new();
        let mut stopped = None;
        while let Some(result) = running.next().await {
            match result {
                Ok(finished) => kept.extend(finished),
                Err(why) => {
                    // The other trials are ended in good order before the first error is returned.
                    self.interrupted.cancel();
                    stopped.get_or_insert(why);
                }
            }
        }
        if let Some(why) = stopped {
            return Err(why);
        }
        kept.sort_by_key(|(index, _)| *index);
        Ok(kept.into_iter().map(|(_, kept)| kept).collect())
    }

    pub(super) async fn run_one(&self, setup: Setup) -> Result<Trial, Stopped> {
        self.run_all(vec![setup], |_, trial| trial)
            .await?
            .pop()
            .ok_or(Stopped::Interrupted)
    }
}
