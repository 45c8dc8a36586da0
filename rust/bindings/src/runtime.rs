//! Runs core work without the GIL, while the calling thread serves Python.
//!
//! The calling thread polls for signals, reports progress, and makes every call into a user's
//! function on the workers' behalf.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::ThreadPool;
use volsamp_core::{Error, Result, Task};

/// Work below this many flops runs on the calling thread: waking the pool would cost more.
const INLINE_FLOPS: f64 = 4e6;
const POLL: Duration = Duration::from_millis(50);

thread_local! {
    /// The calling thread's limit on workers; zero leaves it to rayon's default.
    static THREADS: Cell<usize> = const { Cell::new(0) };
}

/// Sets this thread's limit on workers and returns the previous one.
#[pyfunction]
pub fn swap_thread_limit(limit: usize) -> usize {
    THREADS.replace(limit)
}

/// Worker threads, and the number of Python calls that they are waiting for.
struct Pool {
    /// The process and the limit on workers. A forked child inherits no threads, so it builds its own.
    key: (u32, usize),
    threads: ThreadPool,
    waiting: AtomicUsize,
}

/// A pool that is not waiting for Python: a user's function may itself call this library, and
/// would then wait for the workers that wait for it.
fn pool(_: Python) -> PyResult<Arc<Pool>> {
    // The lock is held only with the GIL, and so never across a fork.
    static POOLS: Mutex<Vec<Arc<Pool>>> = Mutex::new(Vec::new());
    let key = (std::process::id(), THREADS.get());
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pool) = pools.iter().find(|pool| pool.key == key && pool.waiting.load(SeqCst) == 0) {
        return Ok(pool.clone());
    }
    let threads = rayon::ThreadPoolBuilder::new().num_threads(key.1).build();
    let threads =
        threads.map_err(|cause| PyRuntimeError::new_err(format!("cannot start threads: {cause}")))?;
    let pool = Arc::new(Pool { key, threads, waiting: AtomicUsize::new(0) });
    pools.push(pool.clone());
    Ok(pool)
}

type Request = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

/// What running work can reach: its task, and Python.
pub struct Job<'a> {
    pub task: &'a Task,
    caller: Caller<'a>,
}

enum Caller<'a> {
    /// The work runs on the calling thread; a failed call's exception waits here.
    Here(&'a Mutex<Option<PyErr>>),
    Elsewhere(Sender<Request>),
}

impl Job<'_> {
    /// Runs `call` on the calling thread. Its exception, if any, ends the job and is raised.
    pub fn python<T: Send + 'static>(
        &self,
        call: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        match &self.caller {
            Caller::Here(failure) => Python::attach(call).map_err(|error| {
                *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
                Error::Cancelled
            }),
            Caller::Elsewhere(requests) => {
                let (reply, answer) = mpsc::channel();
                let request = move |py: Python| call(py).map(|value| drop(reply.send(value)));
                requests.send(Box::new(request)).map_err(|_| Error::Cancelled)?;
                answer.recv().map_err(|_| Error::Cancelled)
            }
        }
    }
}

/// A piece of work, as the runtime sees it.
pub struct Work {
    /// The progress bar's label.
    pub label: &'static str,
    /// The task's count when it is finished; zero if it reports none.
    pub total: usize,
    /// A rough cost; see [`INLINE_FLOPS`].
    pub flops: f64,
}

impl Work {
    /// Runs `body` to its end, or until Ctrl-C or a user's exception.
    pub fn run<T: Send>(self, py: Python, body: impl FnOnce(&Job) -> Result<T> + Send) -> PyResult<T> {
        let task = &Task::default();
        let failure = Mutex::new(None);
        let outcome = if self.flops < INLINE_FLOPS {
            py.detach(|| body(&Job { task, caller: Caller::Here(&failure) }))
        } else {
            let pool = pool(py)?;
            let mut outcome = Err(Error::Cancelled);
            py.detach(|| {
                pool.threads.in_place_scope(|scope| {
                    let (requests, inbox) = mpsc::channel();
                    let outcome = &mut outcome;
                    scope.spawn(move |_| *outcome = body(&Job { task, caller: Caller::Elsewhere(requests) }));
                    if let Err(error) = self.serve(task, &pool, inbox) {
                        task.cancel();
                        *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
                    }
                });
            });
            outcome
        };
        match failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
            Some(error) => Err(error),
            None => outcome.map_err(value_error),
        }
    }

    /// Answers requests until the job drops its sender.
    fn serve(&self, task: &Task, pool: &Pool, inbox: mpsc::Receiver<Request>) -> PyResult<()> {
        let mut bar: Option<Py<PyAny>> = None;
        let mut polled = Instant::now();
        let mut serve = || loop {
            match inbox.recv_timeout(POLL) {
                Ok(request) => {
                    pool.waiting.fetch_add(1, SeqCst);
                    let served = Python::attach(request);
                    pool.waiting.fetch_sub(1, SeqCst);
                    served?;
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if polled.elapsed() >= POLL {
                polled = Instant::now();
                Python::attach(|py| py.check_signals().and_then(|()| self.report(py, task, &mut bar)))?;
            }
        };
        let outcome: PyResult<()> = serve();
        outcome.and(bar.map_or(Ok(()), |bar| Python::attach(|py| bar.call_method0(py, "close").map(drop))))
    }

    fn report(&self, py: Python, task: &Task, bar: &mut Option<Py<PyAny>>) -> PyResult<()> {
        match bar {
            Some(bar) => bar.call_method1(py, "show", (task.done(),)).map(drop),
            None if self.total > 0 => {
                *bar = Some(
                    py.import("volsamp._base.progress")?
                        .call_method1("Progress", (self.label, self.total))?
                        .unbind(),
                );
                Ok(())
            }
            None => Ok(()),
        }
    }
}

/// The Python exception for a core error.
pub fn value_error(error: Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}
