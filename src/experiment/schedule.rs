//! Runs trials side by side.

use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;

use super::context::{Experiment, Stopped};
use super::runner::TrialRunner;
use super::trial::{Setup, Trial};
use crate::judge::End;

/// For each job, this many trials may be alive, if the others only wait.
const WAITING_PER_JOB: usize = 12;

/// The right to run commands, which a number of trials share.
pub(super) struct Jobs<'a> {
    pub(super) experiment: &'a Experiment,
    count: usize,
    free: Semaphore,
}

impl Jobs<'_> {
    /// Waits for a job, and runs the trial in it.
    pub(super) async fn run(&self, setup: Setup) -> Result<Trial, Stopped> {
        let job = self.free.acquire().await.ok();
        if self.experiment.interrupted.is_cancelled() {
            return Err(Stopped::Interrupted);
        }
        // With one job, the trials have asked for the tools to themselves.
        let (lent, _kept) = if self.count > 1 {
            (job, None)
        } else {
            (None, job)
        };
        let runner = TrialRunner::open(self.experiment, setup, false).await?;
        let trial = runner.run(lent).await?;
        if trial.outcome.end == End::Interrupted {
            return Err(Stopped::Interrupted);
        }
        Ok(trial)
    }
}

impl Experiment {
    /// Does `work` for each item, with `count` jobs between them, and gives the results in the
    /// items' order. After Ctrl-C, it gives those that had finished.
    pub(super) async fn for_each<I, T>(
        &self,
        items: Vec<I>,
        count: usize,
        work: impl AsyncFn(&Jobs<'_>, I) -> Result<T, Stopped>,
    ) -> Result<Vec<T>, Stopped> {
        self.progress.inc_length(items.len() as u64);
        let jobs = &Jobs {
            experiment: self,
            count,
            free: Semaphore::new(count),
        };
        let work = &work;
        let mut running = stream::iter(items.into_iter().enumerate())
            .map(|(index, item)| async move { (index, work(jobs, item).await) })
            .buffer_unordered(count * WAITING_PER_JOB);
        let mut kept = Vec::new();
        let mut stopped = None;
        while let Some((index, result)) = running.next().await {
            match result {
                Ok(finished) => {
                    self.progress.inc(1);
                    kept.push((index, finished));
                }
                Err(Stopped::Interrupted) => {}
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

    /// Runs the trials, and gives what `keep` makes of each.
    pub(super) async fn run_all<T>(
        &self,
        setups: Vec<Setup>,
        keep: impl Fn(usize, Trial) -> T,
    ) -> Result<Vec<T>, Stopped> {
        let numbered = setups.into_iter().enumerate().collect();
        let work = async |jobs: &Jobs<'_>, (index, setup)| Ok(keep(index, jobs.run(setup).await?));
        self.for_each(numbered, self.jobs, work).await
    }

    pub(super) async fn run_one(&self, setup: Setup) -> Result<Trial, Stopped> {
        self.run_all(vec![setup], |_, trial| trial)
            .await?
            .pop()
            .ok_or(Stopped::Interrupted)
    }
}
