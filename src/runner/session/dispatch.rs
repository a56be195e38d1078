//! With several shards, brings each job's end to its shard's fetcher, and passes the turn on.
//!
//! Whichever thread has just used a fetcher does this, so a shard whose own thread is waiting for
//! Redis holds up nothing. The dispatcher's thread does it when no other has a reason to.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::fetcher::Member;
use super::state::{Dispatch, End, Message, Session, Siblings};
use crate::error::Result;
use crate::runner::common::Duty;

const LONGEST_REST: Duration = Duration::from_secs(1);

pub(in crate::runner) struct Dispatcher(Arc<Siblings>);

impl Dispatcher {
    pub fn new(siblings: &Arc<Siblings>, sessions: &[Arc<Session>]) -> Self {
        siblings.dispatch.lock().sessions = sessions.iter().map(Arc::downgrade).collect();
        Self(Arc::clone(siblings))
    }
}

impl Duty for Dispatcher {
    const THREAD: &'static str = "dispatch";
    const NAME: &'static str = "dispatching";

    fn tick(&mut self) -> Result<Duration> {
        let state = &mut *self.0.dispatch.lock();
        let busy_until = decide(&self.0, state);
        let now = Instant::now();
        state.alarm = busy_until.unwrap_or(now + LONGEST_REST);
        Ok(state.alarm.saturating_duration_since(now))
    }
}

pub(super) fn send_end(siblings: &Siblings, shard: usize, end: End) {
    let _ = siblings.ends.0.send((shard, end));
    let wants_ends = &siblings.wants_ends;
    if wants_ends.load(Ordering::SeqCst) && wants_ends.swap(false, Ordering::SeqCst) {
        siblings.dispatcher.nudge();
    }
}

/// For a thread that has used a fetcher, and no longer has it locked.
pub(super) fn dispatch(siblings: &Siblings, state: &mut Dispatch) {
    if let Some(at) = decide(siblings, state).filter(|at| *at < state.alarm) {
        state.alarm = at;
        siblings.dispatcher.nudge();
    }
}

fn decide(siblings: &Siblings, state: &mut Dispatch) -> Option<Instant> {
    let sessions: Vec<_> = state.sessions.iter().map(Weak::upgrade).collect::<Option<_>>()?;
    let waiting = sessions.first()?.runner.channel.waiting();
    let mut locks: Vec<_> = sessions.iter().map(|session| session.fetching.lock()).collect();
    let now = Instant::now();
    let mut members = Vec::with_capacity(sessions.len());
    for (session, fetching) in sessions.iter().zip(&mut locks) {
        fetching.fetcher.note_chunks(session.chunk_places());
        let has_lease = session.lease.term(now).is_some();
        members.push(Member { fetcher: &mut fetching.fetcher, has_lease, needs_waking: false });
    }
    for (shard, End { ticket, ending, took }) in siblings.ends.1.try_iter() {
        if let Some(took) = took {
            state.turns.note_finish(took, now);
        }
        members[shard].fetcher.job_ended(ticket, ending, took, now);
        members[shard].needs_waking = true;
    }
    let busy_until = state.turns.decide(&mut members, waiting, now);
    for (session, member) in sessions.iter().zip(members) {
        // After a reply its thread looks anyway.
        if member.needs_waking && !member.fetcher.is_asking() {
            session.tell_fetcher(Message::Wake);
        }
    }
    siblings.wants_ends.store(busy_until.is_none(), Ordering::SeqCst);
    if busy_until.is_none() && !siblings.ends.1.is_empty() {
        siblings.dispatcher.nudge();
    }
    busy_until
}
