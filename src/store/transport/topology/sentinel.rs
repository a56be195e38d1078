//! Asks Sentinels where the primary is. The asking has threads of its own, because no timeout
//! bounds a name lookup, and a connection that works must not wait for one.

use std::sync::{Arc, Once};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::cmd;

use crate::config::{Address, Endpoint};
use crate::error::{Error, ErrorKind, Result};
use crate::store::transport::connection::{Dialer, Failure};

/// A primary that has been replaced still takes writes for a while, and then loses them.
const RECHECK: Duration = Duration::from_millis(500);
/// How long a Sentinel has before the next is asked as well.
const HEAD_START: Duration = Duration::from_millis(250);
/// Without Sentinels the primary stays where it is, so there is no hurry to ask again.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(5);

pub(super) struct Sentinels {
    addresses: Vec<Address>,
    primary_name: String,
    dialer: Arc<Dialer>,
    known: Mutex<Known>,
}

struct Known {
    /// The Sentinel to ask first.
    first: usize,
    primary: Option<Endpoint>,
    /// None while a recheck is under way.
    recheck_at: Option<Instant>,
}

impl Sentinels {
    pub fn new(addresses: Vec<Address>, server: &Endpoint, dialer: Arc<Dialer>) -> Result<Self> {
        let Endpoint::Tcp { host, .. } = server else {
            return Err(Error::config(
                "with Sentinels, REDIS_URL must be redis://NAME, naming the primary",
            ));
        };
        let known = Known { first: 0, primary: None, recheck_at: Some(Instant::now()) };
        Ok(Self { addresses, primary_name: host.clone(), dialer, known: Mutex::new(known) })
    }

    pub fn have_answered(&self) -> bool {
        self.known.lock().primary.is_some()
    }

    /// Whether they last named another primary than this. It starts a recheck when one is due.
    ///
    /// A program that has been idle may know only of a primary long replaced. There a caller that
    /// `may_wait` gives the recheck a moment, rather than write what would be lost.
    pub fn have_left(self: &Arc<Self>, endpoint: &Endpoint, may_wait: bool) -> bool {
        let due = self.known.lock().recheck_at.take_if(|due| *due <= Instant::now());
        if let Some(due) = due {
            let (sentinels, (done, is_done)) =
                (Arc::clone(self), crossbeam_channel::bounded::<()>(0));
            let recheck = move || {
                let has_failed =
                    sentinels.ask_all(Duration::from_secs(1), Some(RECHECK * 2)).is_err();
                sentinels.rest(if has_failed { REST_AFTER_FAILURE } else { RECHECK });
                drop(done);
            };
            if spawn(recheck).is_err() {
                self.rest(RECHECK);
            } else if may_wait && due.elapsed() > RECHECK {
                let _ = is_done.recv_timeout(HEAD_START * 2);
            }
        }
        self.known.lock().primary.as_ref().is_some_and(|primary| primary != endpoint)
    }

    /// The primary, for a new connection: the last one named, if no Sentinel answers promptly.
    pub fn primary(self: &Arc<Self>, timeout: Duration) -> Result<Endpoint> {
        let last_wait = self.have_answered().then_some(HEAD_START);
        self.ask_all(timeout, last_wait)
            .or_else(|error| self.known.lock().primary.clone().ok_or(error))
    }

    /// A Sentinel that is cut off from the others never hears of a failover.
    pub fn pass_over_who_named(&self, wrong: &Endpoint) {
        let mut known = self.known.lock();
        if known.primary.as_ref() == Some(wrong) {
            known.first = (known.first + 1) % self.addresses.len();
        }
    }

    fn note(&self, sentinel: usize, primary: &Endpoint) {
        let mut known = self.known.lock();
        (known.first, known.primary) = (sentinel, Some(primary.clone()));
        known.recheck_at = known.recheck_at.map(|_| Instant::now() + RECHECK);
    }

    fn rest(&self, length: Duration) {
        self.known.lock().recheck_at = Some(Instant::now() + length);
    }

    /// Takes the first answer. Once all are asked it waits `last_wait`, or else until all have failed.
    fn ask_all(
        self: &Arc<Self>,
        timeout: Duration,
        last_wait: Option<Duration>,
    ) -> Result<Endpoint> {
        let first = self.known.lock().first;
        let mut unasked = (first..self.addresses.len()).chain(0..first).peekable();
        let first_answer = Arc::new(Once::new());
        let (reply, replies) = crossbeam_channel::unbounded();
        let (mut failure, mut awaited) = (Error::new(ErrorKind::Unavailable, "timed out"), 0);
        loop {
            if let Some(index) = unasked.next() {
                let (sentinels, reply) = (Arc::clone(self), reply.clone());
                let first_answer = Arc::clone(&first_answer);
                spawn(move || {
                    let answer = sentinels.ask(index, timeout);
                    // Noted here, so that it counts even when nobody waits for it any more.
                    if let Ok(primary) = &answer {
                        first_answer.call_once(|| sentinels.note(index, primary));
                    }
                    let _ = reply.send(answer);
                })?;
                awaited += 1;
            } else if awaited == 0 {
                break;
            }
            let wait = if unasked.peek().is_some() { Some(HEAD_START) } else { last_wait };
            let Ok(answer) = replies.recv_timeout(wait.unwrap_or(Duration::MAX)) else {
                match unasked.peek() {
                    Some(_) => continue,
                    None => break,
                }
            };
            awaited -= 1;
            match answer {
                Ok(primary) => return Ok(primary),
                // A mistake in the settings is worth more to the reader than a Sentinel that is down.
                Err(error) if failure.is_lost_contact() => failure = error,
                Err(_) => {}
            }
        }
        Err(failure.context("no Sentinel named the primary"))
    }

    fn ask(&self, index: usize, timeout: Duration) -> Result<Endpoint> {
        let (Address { endpoint, login }, name) = (&self.addresses[index], &self.primary_name);
        let mut connection =
            self.dialer.dial(endpoint, None, login, timeout).map_err(Failure::into_error)?;
        let answer = connection.ask(cmd("SENTINEL").arg("get-master-addr-by-name").arg(name));
        match answer.map_err(Failure::into_error) {
            Ok(Some((host, port))) => Ok(Endpoint::Tcp { host, port }),
            Ok(None) => Err(Error::config(format!(
                "{endpoint} knows no primary named \"{name}\", the host of REDIS_URL"
            ))),
            Err(error) if is_unknown_command(&error) => {
                Err(Error::config(format!("{endpoint}, in REVERK_SENTINELS, is not a Sentinel")))
            }
            Err(error) if error.is_lost_contact() => Err(error),
            Err(error) => Err(error.context(format!("{endpoint}, in REVERK_SENTINELS"))),
        }
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let spawned = thread::Builder::new().name("reverk-sentinel".to_owned()).spawn(work);
    spawned.map(drop).map_err(|error| {
        Error::new(
            ErrorKind::Unavailable,
            format!("cannot start a thread to ask the Sentinels: {error}"),
        )
    })
}

pub(super) fn is_unknown_command(error: &Error) -> bool {
    error.to_string().contains("unknown command")
}
