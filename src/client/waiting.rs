//! Any number of threads that wait for jobs to end, on two connections.
//!
//! A job's end leaves its id in the mailbox of each client that has asked. One of the waiting
//! threads at a time blocks on that list, and wakes those whose ids it finds.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use crate::error::{Error, ErrorKind, Result};
use crate::job::{Status, random_hex, unknown_job};
use crate::store::Store;
use crate::store::features::status;

/// Mail can be lost, as in a failover, so each thread also looks for itself this often.
const LOOK_PERIOD: Duration = Duration::from_secs(2);
const REST_AFTER_ERROR: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Waiters {
    mailbox: OnceLock<String>,
    /// Held while a status is read, so that a crowd of threads opens no crowd of connections.
    reading: Mutex<()>,
    room: Mutex<Room>,
}

#[derive(Default)]
struct Room {
    /// By job id and serial.
    waiting: BTreeMap<(String, u64), Sender<Call>>,
    serials: u64,
    has_listener: bool,
}

enum Call {
    Ended,
    /// Nobody is at the mailbox.
    Listen,
}

/// One thread's place in the room.
struct Waiter<'a> {
    waiters: &'a Waiters,
    key: (String, u64),
    calls: Receiver<Call>,
}

impl Waiters {
    /// An outage is waited out. Its error is given only if it lasts until the deadline.
    pub fn wait(&self, store: &Store, id: &str, deadline: Instant) -> Result<Status> {
        let waiter = self.enter(id);
        loop {
            let rest = match self.read(store, id, deadline) {
                Ok(status) if status.is_ended() || Instant::now() >= deadline => return Ok(status),
                Ok(_) => LOOK_PERIOD,
                Err(error) if error.is_lost_contact() && Instant::now() < deadline => {
                    REST_AFTER_ERROR
                }
                Err(error) => return Err(error),
            };
            waiter.rest(store, deadline.min(Instant::now() + rest));
        }
    }

    fn mailbox(&self) -> &str {
        self.mailbox.get_or_init(|| random_hex(8))
    }

    fn enter(&self, id: &str) -> Waiter<'_> {
        let (sender, calls) = crossbeam_channel::unbounded();
        let mut room = self.room.lock();
        room.serials += 1;
        let key = (id.to_owned(), room.serials);
        room.waiting.insert(key.clone(), sender);
        Waiter { waiters: self, key, calls }
    }

    fn read(&self, store: &Store, id: &str, deadline: Instant) -> Result<Status> {
        let give_up = deadline.max(Instant::now() + store.config().call_timeout());
        let _turn = self.reading.try_lock_until(give_up).ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, "Redis has not answered other threads that wait")
        })?;
        status::read_and_subscribe(&mut store.pooled(), id, self.mailbox())?
            .ok_or_else(|| unknown_job(id))
    }

    fn listen(&self, store: &Store, wait: Duration) {
        let mail = status::collect_mail(&mut store.pooled(), self.mailbox(), wait);
        // The next look at a status reports whatever is wrong with Redis.
        let ended = mail.inspect_err(|_| thread::sleep(wait.min(REST_AFTER_ERROR)));
        let mut room = self.room.lock();
        room.has_listener = false;
        for id in ended.unwrap_or_default() {
            for (_, waiter) in room.waiting.range((id.clone(), 0)..=(id, u64::MAX)) {
                let _ = waiter.send(Call::Ended);
            }
        }
    }
}

impl Waiter<'_> {
    /// Returns when the job is said to have ended, or at `until`.
    fn rest(&self, store: &Store, until: Instant) {
        while let Some(wait) = until.checked_duration_since(Instant::now()) {
            if self.calls.try_iter().any(|call| matches!(call, Call::Ended)) {
                break;
            }
            let is_taken = std::mem::replace(&mut self.waiters.room.lock().has_listener, true);
            if !is_taken {
                self.waiters.listen(store, wait);
            } else if matches!(self.calls.recv_timeout(wait), Ok(Call::Ended)) {
                break;
            }
        }
        self.call_listener(&self.waiters.room.lock());
    }

    /// Whoever is called either listens, or calls another as it leaves.
    fn call_listener(&self, room: &Room) {
        let other = room.waiting.iter().find(|(key, _)| **key != self.key);
        if let Some((_, waiter)) = other.filter(|_| !room.has_listener) {
            let _ = waiter.send(Call::Listen);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut room = self.waiters.room.lock();
        room.waiting.remove(&self.key);
        self.call_listener(&room);
    }
}
