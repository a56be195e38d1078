//! Returns dead nodes' jobs to their queues, and deletes the keys whose time is up.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::state::Session;
use crate::error::Result;
use crate::runner::common::{Duty, Event, jittered};
use crate::store::fleet::{self, Death, FleetDuty, Reaped};
use crate::store::migration::outbox::Outboxes;
use crate::store::{Link, expiry};
use crate::text::Printable;

pub(in crate::runner) struct Reaper {
    session: Arc<Session>,
    link: Link,
    /// The nodes that were registered at the last look.
    peers: Option<HashSet<String>>,
    outboxes: Outboxes,
}

impl Duty for Reaper {
    const THREAD: &'static str = "reaper";
    const NAME: &'static str = "reaping";

    fn tick(&mut self) -> Result<Duration> {
        let session = Arc::clone(&self.session);
        if !session.is_on_duty(FleetDuty::Reaping) {
            // The heartbeat wakes this thread when that changes.
            return Ok(Duration::from_secs(3600));
        }
        let period = jittered(session.store.config().heartbeat / 2);
        let rest = if self.reap_fleet()? { period } else { grace_left(&session).min(period) };
        Ok(if expiry::delete_due(&mut self.link)? { Duration::ZERO } else { rest })
    }
}

impl Reaper {
    pub fn new(session: &Arc<Session>) -> Self {
        Self {
            link: session.connected_link(),
            session: Arc::clone(session),
            peers: None,
            outboxes: Outboxes::default(),
        }
    }

    /// Says whether it was allowed to look at every node.
    fn reap_fleet(&mut self) -> Result<bool> {
        let (mut cursor, mut peers) = ("0".to_owned(), HashSet::new());
        while may_reap(&self.session) {
            let (next, nodes) = fleet::registered(&mut self.link, &cursor)?;
            peers.extend(nodes.iter().cloned());
            self.reap_dead_among(nodes)?;
            if next == "0" {
                let own = fleet::own_nodes(&mut self.link)?;
                self.reap_dead_among(own.into_iter().filter(|id| !peers.contains(id)).collect())?;
                // A peer that has gone may have been reaped by Verk, which leaves its slots behind.
                if self.peers.as_ref().is_none_or(|known| !known.is_subset(&peers)) {
                    let queues = self.session.runner.assignment.lock().names();
                    fleet::sweep_slots(&mut self.link, &queues)?;
                }
                self.peers = Some(peers);
                self.outboxes.empty_abandoned(&mut self.link, &self.session.store)?;
                return Ok(true);
            }
            cursor = next;
        }
        Ok(false)
    }

    fn reap_dead_among(&mut self, mut nodes: Vec<String>) -> Result<()> {
        let session = &self.session;
        nodes.retain(|node| *node != session.runner.identity.node);
        for id in fleet::dead_among(&mut self.link, nodes)? {
            match reap(session, &mut self.link, &id, || may_reap(session)) {
                Err(error) if !error.is_lost_contact() => {
                    session.warnings.report(Self::NAME, &error)
                }
                result => result?,
            }
        }
        Ok(())
    }
}

/// Returns a dead node's jobs a chunk at a time, for as long as `may_go_on`.
pub(super) fn reap(
    session: &Session,
    link: &mut Link,
    dead: &str,
    may_go_on: impl Fn() -> bool,
) -> Result<()> {
    let death = Death::Crash { witness: Some(&session.runner.identity.node) };
    let (mut jobs, mut last) = (0, Reaped::Nothing);
    while may_go_on() {
        last = session.warnings.heed(Reaper::NAME, fleet::reap_chunk(link, dead, death)?);
        let Reaped::Some(moved) = last else { break };
        jobs += moved;
    }
    // Shard 0 speaks for those on which the node held nothing.
    if jobs == 0 && link.shard() > 0 {
        return Ok(());
    }
    if jobs > 0 || last == Reaped::Done {
        log::warn!("node {} is dead: recovered {jobs} of its jobs", Printable(dead));
    }
    if last == Reaped::Done {
        session.runner.events.emit(|| Event::NodeReaped { node: dead.to_owned(), jobs });
    }
    Ok(())
}

/// After a start or a break in contact, peers get one lifetime to show that they are alive.
fn grace_left(session: &Session) -> Duration {
    session.store.config().lifetime().saturating_sub(session.steadiness.duration())
}

fn may_reap(session: &Session) -> bool {
    grace_left(session).is_zero() && !session.reaper.is_raised()
}
