//! A node's arrival on each shard, and its leaving.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, bounded};

use super::state::{Arrival, Message, Session, Shared};
use crate::error::{Error, ErrorKind, Result};
use crate::store::fleet::{self, Beat, Death, Identity};
use crate::store::queue::limits;
use crate::store::{Link, Store, admin, subscription};
use crate::text::Printable;

/// Once one shard has the node, the start waits at most this long for the others.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Gives a session for each shard. One that is away registers later, through its heartbeat.
pub(in crate::runner) fn register(
    runner: &Shared,
    first: &Arc<Store>,
) -> Result<Vec<Arc<Session>>> {
    if runner.siblings.is_none() {
        return Ok(vec![begin(runner, first, arrive(runner, first)?)]);
    }
    let (stores, mut attempts) = (first.shards(), Vec::new());
    let (finished, finishes) = bounded(stores.len());
    for store in &stores {
        let (result, attempt) = bounded(1);
        let (own, store, finished) = (runner.clone(), Arc::clone(store), finished.clone());
        let name = "reverk-arrive".to_owned();
        runner.threads.spawn_with(std::thread::Builder::new(), name, move || {
            let arrival = arrive(&own, &store);
            let outcome = arrival.as_ref().map(drop).map_err(Error::clone);
            let _ = (result.send(arrival), finished.send(outcome));
        })?;
        attempts.push(attempt);
    }
    drop(finished);

    let (mut deadline, mut failure) = (None, None);
    let next = |deadline| match deadline {
        Some(deadline) => finishes.recv_deadline(deadline).ok(),
        None => finishes.recv().ok(),
    };
    while let Some(outcome) = next(deadline) {
        match outcome {
            Ok(()) => {
                let wait = LONGEST_WAIT.min(first.config().heartbeat / 2);
                deadline.get_or_insert(Instant::now() + wait);
            }
            Err(error) if error.is_lost_contact() => failure = Some(error),
            // The keys that the node has on other shards expire, and it holds no job there.
            Err(error) => {
                runner.threads.stop.requested.raise();
                return Err(error);
            }
        }
    }
    if let Some(error) = failure.filter(|_| deadline.is_none()) {
        return Err(error);
    }
    let session =
        |(store, attempt): (&Arc<Store>, crossbeam_channel::Receiver<Result<Arrival>>)| {
            if let Ok(Ok(arrival)) = attempt.try_recv() {
                return begin(runner, store, arrival);
            }
            let session = Session::new(runner.clone(), Arc::clone(store), Instant::now());
            session.lease.revoke();
            *session.arriving.lock() = Some(attempt);
            Arc::new(session)
        };
    Ok(stores.iter().zip(attempts).map(session).collect())
}

fn begin(runner: &Shared, store: &Arc<Store>, (beat_sent, declared): Arrival) -> Arc<Session> {
    let session = Session::new(runner.clone(), Arc::clone(store), beat_sent);
    session.warnings.heed("setting limits", declared);
    Arc::new(session)
}

/// Says whether the node has registered on this shard, after a short wait or an attempt if not.
pub(super) fn arrive_late(session: &Session) -> Result<bool> {
    let Some(attempt) = session.arriving.lock().clone() else { return Ok(true) };
    let (beat_sent, declared) = match attempt.recv_timeout(Duration::from_millis(100)) {
        Ok(arrival) => arrival?,
        Err(RecvTimeoutError::Timeout) => return Ok(false),
        Err(RecvTimeoutError::Disconnected) => arrive(&session.runner, &session.store)?,
    };
    session.warnings.heed("setting limits", declared);
    // Peers may have been kept away as well.
    session.steadiness.disturb();
    session.lease.renew(beat_sent + session.store.config().lifetime(), true);
    *session.arriving.lock() = None;
    session.tell_fetcher(Message::NewTerm);
    Ok(true)
}

fn arrive(runner: &Shared, store: &Store) -> Result<Arrival> {
    // A pooled link has the longer patience, for a server that is still loading its data.
    let mut link = store.pooled();
    link.read_clock()?;
    // Any other failure of the probe says nothing, or will show again in the first beat.
    if let Err(error) = link.check_keys_stay_together()
        && error.kind() == ErrorKind::Config
    {
        return Err(error);
    }
    check_eviction(&mut link)?;
    if runner.settings.node_id.is_some() {
        take_over(&mut link, runner)?;
    }
    // A slow shard may answer only after the node has stopped, or has failed to start.
    let is_too_late = || runner.siblings.is_some() && runner.threads.stop.requested.is_raised();
    let stopped = || Error::new(ErrorKind::Runner, "the runner was stopped while it started");
    if is_too_late() {
        return Err(stopped());
    }
    let beat_sent = Instant::now();
    if fleet::beat(&mut link, &runner.identity, true, &[])?.status == Beat::Taken {
        return Err(id_in_use(&runner.identity.node));
    }
    if is_too_late() {
        return leave(&mut link, &runner.identity).and(Err(stopped()));
    }
    Ok((beat_sent, limits::declare(&mut link, &runner.settings.limits, true)?))
}

/// Whatever is still in the node's lists goes back, with no crash counted.
pub(in crate::runner) fn deregister(session: &Session) -> Result<()> {
    // The id may still be another process's there.
    if !session.has_arrived() {
        return Ok(());
    }
    leave(&mut session.link(), &session.runner.identity)
}

fn leave(link: &mut Link, identity: &Identity) -> Result<()> {
    if fleet::resign(link, identity)? {
        fleet::reap(link, &identity.node, Death::Clean)?;
    }
    Ok(())
}

pub(super) fn id_in_use(id: &str) -> Error {
    let message = format!(
        "a live node already has the node id \"{id}\": give each its own REVERK_NODE_ID, or none"
    );
    Error::new(ErrorKind::NodeIdInUse, message)
}

/// Waits out the key of a killed predecessor with this id, and takes its jobs back. A key that is
/// renewed meanwhile belongs to a live node.
fn take_over(link: &mut Link, runner: &Shared) -> Result<()> {
    let (id, stop) = (&runner.identity.node, &runner.threads.stop);
    let mut last_left = None;
    while let Some(left) = fleet::life_left(link, id)? {
        if left == Duration::MAX
            || last_left.is_some_and(|last| left > last)
            || stop.requested.is_raised()
        {
            return Err(id_in_use(id));
        }
        if last_left.replace(left).is_none() {
            log::info!(
                "waiting up to {left:.1?} to see whether the last node with the id {id} is dead"
            );
        }
        if runner.settings.disconnect_grace.is_some() {
            // If it fails, the key expires in its own time.
            let _ = subscription::check(link, None, true);
        }
        stop.requested.rest_until(
            Instant::now() + (left / 8).clamp(Duration::from_millis(2), Duration::from_millis(100)),
        );
    }
    match fleet::reap(link, id, Death::Crash { witness: None })? {
        0 => {}
        jobs => log::warn!("recovered {jobs} jobs that node {id} held before this start"),
    }
    Ok(())
}

/// Where `INFO` is denied, there is nothing to go by.
fn check_eviction(link: &mut Link) -> Result<()> {
    let mut info = admin::info(link).unwrap_or_default();
    let Some(policy) = info.remove("maxmemory_policy") else { return Ok(()) };
    let has_limit = info.get("maxmemory").is_some_and(|bytes| bytes != "0");
    let (evicts_jobs, policy) = (policy.starts_with("allkeys"), Printable(&policy));
    if evicts_jobs && has_limit && !link.config().allow_eviction {
        return Err(Error::config(format!(
            "Redis's maxmemory-policy is {policy}, so it deletes whole queues when it is full: set the \
             policy to noeviction, or accept the loss of jobs with REVERK_ALLOW_EVICTION=true"
        )));
    }
    if evicts_jobs && link.shard() == 0 {
        log::warn!(
            "Redis's maxmemory-policy is {policy}, so when memory runs short it may evict jobs: set it to noeviction"
        );
    }
    Ok(())
}
