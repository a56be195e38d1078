//! Any number of waits for jobs to end, served by two threads with a connection each.
//!
//! A job's end leaves its id in the mailbox of each client that has asked. The *listener* blocks on
//! that list, and the *reader* reads the statuses of the waits that are due. Both start with the
//! first wait, and end soon after the last.

use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, ErrorKind, Result};
use crate::job::{Status, random_hex, unknown_job};
use crate::store::Store;
use crate::store::features::status;

/// Mail can be lost, as in a failover, so each status is also read this often.
const LOOK_PERIOD: Duration = Duration::from_secs(2);
/// Those reads are made together if they fall this close.
const LOOK_SLACK: Duration = Duration::from_millis(100);
const REST_AFTER_ERROR: Duration = Duration::from_millis(100);
const STEP_WAITS: usize = 100;

/// A job's id, and a serial.
type Key = (Arc<str>, u64);

#[derive(Default)]
pub(super) struct Waiters {
    mailbox: OnceLock<String>,
    state: Mutex<State>,
    /// Tells the reader that a wait is due.
    due: Condvar,
}

#[derive(Default)]
struct State {
    open: BTreeMap<Key, Wait>,
    /// The open waits, by when their statuses are next read.
    looks: BTreeSet<(Instant, Key)>,
    /// Results that their futures have yet to take.
    ended: BTreeMap<Key, Result<Status>>,
    serials: u64,
    /// When the waits that have just been read are read again.
    next_round: Option<Instant>,
    has_reader: bool,
    has_listener: bool,
}

struct Wait {
    deadline: Instant,
    look_at: Instant,
    waker: Waker,
}

/// Forgets its wait when the future is dropped.
struct Registration<'a> {
    waiters: &'a Waiters,
    key: Key,
}

impl Waiters {
    /// An outage is waited out. Its error is given only if it lasts until the deadline.
    pub async fn wait(
        self: &Arc<Self>,
        store: &Arc<Store>,
        id: &str,
        deadline: Instant,
    ) -> Result<Status> {
        let registration = self.register(store, id, deadline)?;
        poll_fn(|context| registration.poll(context)).await
    }

    fn register(
        self: &Arc<Self>,
        store: &Arc<Store>,
        id: &str,
        deadline: Instant,
    ) -> Result<Registration<'_>> {
        let spawn = |name: &str, work: fn(&Self, &Store)| {
            let (waiters, store) = (Arc::clone(self), Arc::clone(store));
            let thread = thread::Builder::new().name(name.to_owned());
            thread.spawn(move || work(&waiters, &store)).map_err(|error| {
                Error::new(ErrorKind::Unavailable, format!("cannot start thread {name}: {error}"))
            })
        };
        let mut state = self.state.lock();
        if !state.has_reader {
            spawn("reverk-wait", Self::read)?;
            state.has_reader = true;
        }
        if !state.has_listener {
            spawn("reverk-mailbox", Self::listen)?;
            state.has_listener = true;
        }
        state.serials += 1;
        let (key, look_at) = ((Arc::from(id), state.serials), Instant::now());
        state.open.insert(key.clone(), Wait { deadline, look_at, waker: Waker::noop().clone() });
        state.looks.insert((look_at, key.clone()));
        self.due.notify_one();
        Ok(Registration { waiters: self, key })
    }

    fn mailbox(&self) -> &str {
        self.mailbox.get_or_init(|| random_hex(8))
    }

    fn read(&self, store: &Store) {
        while let Some(keys) = self.await_due() {
            self.read_statuses(store, &keys);
        }
    }

    /// Gives nothing once there has been no wait for a while.
    fn await_due(&self) -> Option<Vec<Key>> {
        let mut state = self.state.lock();
        loop {
            let now = Instant::now();
            let next = state.looks.first().map(|(at, _)| *at);
            if next.is_some_and(|at| at <= now) {
                return Some(state.take_due(now));
            }
            let rest = self.due.wait_until(&mut state, next.unwrap_or(now + LOOK_PERIOD));
            if rest.timed_out() && state.open.is_empty() {
                state.has_reader = false;
                return None;
            }
        }
    }

    fn read_statuses(&self, store: &Store, keys: &[Key]) {
        let asked = Instant::now();
        let ids = Vec::from_iter(keys.iter().map(|(id, _)| &**id));
        let read = status::read_and_subscribe(&mut store.pooled(), &ids, self.mailbox());
        let wakers = match read {
            Ok(statuses) => self.state.lock().note_statuses(keys, statuses, asked),
            Err(error) if error.is_lost_contact() => self.state.lock().note_outage(keys, &error),
            // One broken key must not fail the other waits.
            Err(_) if keys.len() > 1 => {
                return keys.chunks(1).for_each(|key| self.read_statuses(store, key));
            }
            Err(error) => Vec::from_iter(self.state.lock().end(&keys[0], Err(error))),
        };
        // A waker may poll its future, so the lock is not held.
        wakers.into_iter().for_each(Waker::wake);
    }

    fn listen(&self, store: &Store) {
        loop {
            let mail = status::collect_mail(&mut store.pooled(), self.mailbox(), LOOK_PERIOD);
            // The reader reports whatever is wrong with Redis.
            let ids = mail.inspect_err(|_| thread::sleep(REST_AFTER_ERROR)).unwrap_or_default();
            let (mut state, now) = (self.state.lock(), Instant::now());
            if ids.is_empty() && state.open.is_empty() {
                return state.has_listener = false;
            }
            for id in ids.into_iter().map(Arc::<str>::from) {
                let waits = state.open.range((Arc::clone(&id), 0)..=(id, u64::MAX));
                for key in Vec::from_iter(waits.map(|(key, _)| key.clone())) {
                    state.look_at(&key, now);
                }
            }
            self.due.notify_one();
        }
    }
}

impl State {
    fn look_at(&mut self, key: &Key, at: Instant) {
        if let Some(wait) = self.open.get_mut(key) {
            self.looks.remove(&(std::mem::replace(&mut wait.look_at, at), key.clone()));
            self.looks.insert((at, key.clone()));
        }
    }

    /// Their next looks are set before the read, so that mail which comes during it is not undone.
    fn take_due(&mut self, now: Instant) -> Vec<Key> {
        let is_near = |round: &Instant| *round + LOOK_SLACK > now + LOOK_PERIOD;
        let round = self.next_round.filter(is_near).unwrap_or(now + LOOK_PERIOD);
        self.next_round = Some(round);
        let due = self.looks.iter().take_while(|(at, _)| *at <= now).take(STEP_WAITS);
        let keys = Vec::from_iter(due.map(|(_, key)| key.clone()));
        for key in &keys {
            self.look_at(key, round.min(self.open[key].deadline));
        }
        keys
    }

    /// There may be fewer statuses than keys. The rest are read again at once.
    fn note_statuses(
        &mut self,
        keys: &[Key],
        statuses: Vec<Option<Status>>,
        asked: Instant,
    ) -> Vec<Waker> {
        keys.iter().skip(statuses.len()).for_each(|key| self.look_at(key, asked));
        let end = |(key, status): (&Key, Option<Status>)| {
            let is_late = self.open.get(key)?.deadline <= asked;
            match status {
                Some(status) if !status.is_ended() && !is_late => None,
                status => self.end(key, status.ok_or_else(|| unknown_job(&key.0))),
            }
        };
        keys.iter().zip(statuses).filter_map(end).collect()
    }

    /// Every wait that is past its deadline gets the error, or each step of them would wait for its own.
    fn note_outage(&mut self, keys: &[Key], error: &Error) -> Vec<Waker> {
        let now = Instant::now();
        keys.iter().for_each(|key| self.look_at(key, now + REST_AFTER_ERROR));
        let late = self.open.iter().filter(|(_, wait)| wait.deadline <= now);
        let late = Vec::from_iter(late.map(|(key, _)| key.clone()));
        late.iter().filter_map(|key| self.end(key, Err(error.clone()))).collect()
    }

    fn end(&mut self, key: &Key, result: Result<Status>) -> Option<Waker> {
        let wait = self.remove(key)?;
        self.ended.insert(key.clone(), result);
        Some(wait.waker)
    }

    fn remove(&mut self, key: &Key) -> Option<Wait> {
        let wait = self.open.remove(key)?;
        self.looks.remove(&(wait.look_at, key.clone()));
        Some(wait)
    }
}

impl Registration<'_> {
    fn poll(&self, context: &Context<'_>) -> Poll<Result<Status>> {
        // Dropping a waker may drop a future, so the old one outlives the lock.
        let mut waker = context.waker().clone();
        let mut state = self.waiters.state.lock();
        if let Some(wait) = state.open.get_mut(&self.key) {
            std::mem::swap(&mut wait.waker, &mut waker);
        }
        state.ended.remove(&self.key).map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        let mut state = self.waiters.state.lock();
        state.ended.remove(&self.key);
        let _wait = state.remove(&self.key);
        drop(state);
    }
}

/// Parks this thread until the future is ready.
pub(super) fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}
