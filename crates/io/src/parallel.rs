//! Distributes work over threads: in input order with [`map_in_order`], or in any order with
//! [`WorkQueue`].

use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, channel, sync_channel};

use crate::lock;

const MAX_DEFAULT_WORKERS: usize = 8;
const DEFAULT_ITEMS_PER_WORKER: usize = 5;

/// The thread and memory limits of an ordered parallel map. Zero counts as one.
#[derive(Clone, Copy, Debug)]
pub struct Parallelism {
    /// Threads that run `map`. One more thread reads the items.
    pub worker_count: usize,
    /// The maximum number of items between the start of their read and the end of their `consume`.
    pub max_in_flight: usize,
}

impl Default for Parallelism {
    /// One worker per core, up to 8, and 5 items per worker.
    fn default() -> Self {
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        let worker_count = core_count.min(MAX_DEFAULT_WORKERS);
        Self { worker_count, max_in_flight: worker_count * DEFAULT_ITEMS_PER_WORKER }
    }
}

/// [`Parallelism::map_in_order`] with the default limits.
pub fn map_in_order<T: Send, R: Send, E>(
    items: impl Iterator<Item = T> + Send,
    map: impl Fn(T) -> R + Sync,
    consume: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    Parallelism::default().map_in_order(items, map, consume)
}

impl Parallelism {
    /// Reads `items` on one thread, runs `map` on the workers, and passes the results to `consume`
    /// on the calling thread, in input order.
    ///
    /// Stops at the first error from `consume`, and resumes a panic from `items` or `map`. In both
    /// cases it first waits for a pending `items.next()` to return.
    pub fn map_in_order<T: Send, R: Send, E>(
        self,
        mut items: impl Iterator<Item = T> + Send,
        map: impl Fn(T) -> R + Sync,
        consume: impl FnMut(R) -> Result<(), E>,
    ) -> Result<(), E> {
        // Each item gets a one-shot channel for its result. The receivers queue up in input order,
        // and that queue's capacity bounds the items in flight.
        let (slot_sender, slots) = sync_channel(self.max_in_flight.saturating_sub(1));
        let (task_sender, tasks) = channel::<(T, SyncSender<R>)>();
        let tasks = Mutex::new(tasks);
        let next_task = || lock(&tasks).recv().ok();
        let run_worker = || {
            while let Some((item, result_sender)) = next_task() {
                _ = result_sender.send(map(item));
            }
        };
        let run_reader = move || {
            loop {
                let (result_sender, slot) = sync_channel(1);
                let Some(item) = slot_sender.send(slot).ok().and_then(|()| items.next()) else {
                    break;
                };
                _ = task_sender.send((item, result_sender));
            }
        };
        std::thread::scope(|scope| {
            let mut threads = vec![scope.spawn(run_reader)];
            threads.extend((0..self.worker_count.max(1)).map(|_| scope.spawn(run_worker)));
            // A slot closes without a result at the end of input or on a panic; `join` tells which.
            let result = slots.into_iter().map_while(|slot| slot.recv().ok()).try_for_each(consume);
            for thread in threads {
                thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            }
            result
        })
    }
}

/// Hands out the batches of many inputs to workers, in no particular order.
///
/// Each worker reads its own input while unopened inputs remain. After that the workers share the
/// open inputs, so a single large file still keeps several of them busy.
pub struct WorkQueue<Inputs, Batches> {
    unopened: Mutex<Inputs>,
    /// One slot per worker.
    open: Vec<Mutex<Option<Batches>>>,
}

impl<Inputs, Batches, Batch, E> WorkQueue<Inputs, Batches>
where
    Inputs: Iterator<Item = Result<Batches, E>>,
    Batches: Iterator<Item = Result<Batch, E>>,
{
    /// `inputs` is advanced lazily, so at most `worker_count` inputs are open at a time.
    pub fn new(inputs: Inputs, worker_count: usize) -> Self {
        let open = (0..worker_count.max(1)).map(|_| Mutex::new(None)).collect();
        Self { unopened: Mutex::new(inputs), open }
    }

    /// Returns `None` once every input is exhausted. `worker_index` must be below `worker_count`.
    ///
    /// # Panics
    ///
    /// If an input panicked while another worker was reading it.
    pub fn next_batch(&self, worker_index: usize) -> Result<Option<Batch>, E> {
        for index in (worker_index..self.open.len()).chain(0..worker_index) {
            let mut open = lock(&self.open[index]);
            loop {
                if let Some(batch) = open.as_mut().and_then(Iterator::next) {
                    return batch.map(Some);
                }
                *open = None;
                let Some(input) = lock(&self.unopened).next() else { break };
                *open = Some(input?);
            }
        }
        Ok(None)
    }
}
