//! Cancellation, progress and parallel loops.
//!
//! Work is cut into pieces by the problem's size alone, never by the number of threads, and each
//! piece has its own random stream. So scheduling cannot change a result.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::{Error, Result};

/// State shared between a running computation and whoever watches it.
#[derive(Debug, Default)]
pub struct Task {
    cancelled: AtomicBool,
    done: AtomicU64,
}

impl Task {
    /// Asks the computation to stop at its next [`Task::check`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once the task is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Records finished work, in a unit that the computation documents.
    pub fn advance(&self, units: usize) {
        self.done.fetch_add(units as u64, Relaxed);
    }

    /// The work finished so far.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// Applies `work` to each piece and keeps the order.
    ///
    /// Pieces run in parallel only inside a rayon pool. The global pool is never started, because
    /// it hangs in a forked child.
    pub fn map<P: Send, T: Send>(
        &self,
        pieces: impl IntoIterator<Item = P>,
        work: impl Fn(P) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let pieces: Vec<P> = pieces.into_iter().collect();
        let checked = |piece| self.check().and_then(|()| work(piece));
        if pieces.len() > 1 && rayon::current_thread_index().is_some() {
            pieces.into_par_iter().map(checked).collect()
        } else {
            pieces.into_iter().map(checked).collect()
        }
    }
}

/// Cuts `0..len` into consecutive ranges of `size` items; the last may be shorter.
pub fn tiles(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    let size = size.max(1);
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}

/// A tile size near `wanted` that cuts `len` items into one tile or an even number of equal ones.
pub fn even_tile(len: usize, wanted: usize) -> usize {
    let count = if len <= wanted { 1 } else { len.div_ceil(wanted).next_multiple_of(2) };
    len.div_ceil(count).next_multiple_of(4).max(4)
}
