//! The threads that carry traffic, and the file descriptors that they may use.
//!
//! Each worker has its own single-threaded runtime, and a connection stays on one worker with the
//! upstream connections that it uses. That costs less CPU than a shared runtime and pool. Only the
//! streams of a busy HTTP/2 connection go to the others.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tokio::runtime::{Builder, Handle};
use tokio_util::sync::{CancellationToken, DropGuard};

/// Descriptors that traffic may never take, so that the admin API can still accept and reload.
const RESERVED: usize = 24;
const PER_RUNTIME: usize = 4;
/// With fewer streams open, handing one to another thread would cost more than it gains.
const BUSY_STREAMS: usize = 8;

thread_local! {
    static INDEX: Cell<usize> = const { Cell::new(0) };
}

/// Which worker this thread is, so that it uses upstream connections of its own.
pub(super) fn current_worker() -> usize {
    INDEX.get()
}

pub(crate) struct Workers {
    workers: Vec<Worker>,
    /// A thread that only accepts, so that no new client waits for a busy worker, a reload or a
    /// scrape.
    acceptor: Handle,
    clients: Arc<AtomicUsize>,
    sockets: Arc<AtomicUsize>,
    max_sockets: usize,
    _running: DropGuard,
}

struct Worker {
    runtime: Handle,
    connections: Arc<AtomicUsize>,
}

/// One unit of a count, given back on drop.
pub(crate) struct Permit(Arc<AtomicUsize>);

impl Workers {
    pub(crate) fn start(count: usize) -> io::Result<Self> {
        let stop = CancellationToken::new();
        let mut workers = Vec::new();
        for index in 0..count {
            workers.push(Worker {
                runtime: start_thread(format!("worker-{index}"), index, &stop)?,
                connections: Arc::default(),
            });
        }
        let acceptor = start_thread("acceptor".to_owned(), 0, &stop)?;
        let descriptors =
            usize::try_from(rlimit::increase_nofile_limit(1 << 20)?).unwrap_or(usize::MAX);
        let max_sockets = descriptors
            .saturating_sub(RESERVED + PER_RUNTIME * (count + 1))
            .max(2);
        Ok(Self {
            workers,
            acceptor,
            clients: Arc::default(),
            sockets: Arc::default(),
            max_sockets,
            _running: stop.drop_guard(),
        })
    }

    pub(super) fn acceptor(&self) -> &Handle {
        &self.acceptor
    }

    pub(crate) fn count(&self) -> usize {
        self.workers.len()
    }

    pub(crate) fn has_clients(&self) -> bool {
        self.clients.load(Relaxed) > 0
    }

    /// Room for one more socket, if there is any.
    pub(crate) fn socket_permit(&self) -> Option<Permit> {
        Permit::take(&self.sockets, self.max_sockets)
    }

    /// Clients get at most half of the sockets, so that each can also reach its upstream.
    pub(super) fn max_clients(&self) -> usize {
        self.max_sockets / 2
    }

    /// Places a new client on the worker that has the fewest.
    pub(super) fn admit(&self) -> Option<(&Handle, [Permit; 3])> {
        let worker = self
            .workers
            .iter()
            .min_by_key(|worker| worker.connections.load(Relaxed))?;
        let client = Permit::take(&self.clients, self.max_clients())?;
        Some((
            &worker.runtime,
            [
                client,
                self.socket_permit()?,
                Permit::unlimited(&worker.connections),
            ],
        ))
    }
}

/// Starts the streams of one HTTP/2 connection.
#[derive(Clone)]
pub(super) struct Spread {
    workers: Option<Arc<Workers>>,
    open: Arc<AtomicUsize>,
    turn: Arc<AtomicUsize>,
}

impl Spread {
    pub(super) fn over(workers: Option<Arc<Workers>>) -> Self {
        Self {
            workers,
            open: Arc::default(),
            turn: Arc::default(),
        }
    }
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Spread {
    fn execute(&self, stream: F) {
        let is_busy = self.open.load(Relaxed) >= BUSY_STREAMS;
        let open = Permit::unlimited(&self.open);
        let stream = async move {
            stream.await;
            drop(open);
        };
        match self.workers.as_ref().filter(|_| is_busy) {
            Some(all) => drop(
                all.workers[self.turn.fetch_add(1, Relaxed) % all.count()]
                    .runtime
                    .spawn(stream),
            ),
            None => drop(tokio::spawn(stream)),
        }
    }
}

impl Permit {
    pub(crate) fn unlimited(count: &Arc<AtomicUsize>) -> Self {
        count.fetch_add(1, Relaxed);
        Self(count.clone())
    }

    pub(crate) fn take(count: &Arc<AtomicUsize>, max: usize) -> Option<Self> {
        count
            .fetch_update(Relaxed, Relaxed, |taken| (taken < max).then_some(taken + 1))
            .ok()?;
        Some(Self(count.clone()))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

/// Starts a thread with a runtime of its own, which runs until `stop` is cancelled.
fn start_thread(name: String, index: usize, stop: &CancellationToken) -> io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    let stopped = stop.clone().cancelled_owned();
    std::thread::Builder::new().name(name).spawn(move || {
        INDEX.set(index);
        runtime.block_on(stopped);
    })?;
    Ok(handle)
}
