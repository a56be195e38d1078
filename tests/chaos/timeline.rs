//! When each node could not reach Redis, and when it could lose the jobs it held.

use std::collections::HashMap;

use crate::clock::{MILLISECOND, Micros, Span, micros};
use crate::evidence::{Evidence, Fault};
use crate::ledger::Run;
use crate::plan::FaultKind::{self, *};
use crate::settings::{DISCONNECT_GRACE, HEARTBEAT, has_disconnect_grace};

/// A job finished for longer than this, on a node in touch with Redis, must not run again.
pub const ACKNOWLEDGE_WITHIN: Micros = 500 * MILLISECOND;

/// The time allowed for reconnecting once a fault is over.
const RECOVERY: Micros = micros(HEARTBEAT) + 100 * MILLISECOND;

/// The most that a replica is taken to be behind, unless a fault holds it back.
const REPLICATION_LAG: Micros = 100 * MILLISECOND;

/// A fault that could cost one node the jobs it held.
#[derive(Clone, Copy)]
pub struct Loss {
    pub cause: FaultKind,
    /// Begins when others could first get the jobs; ends when the node was gone, or back.
    pub span: Span,
}

pub struct Timeline {
    out_of_touch: HashMap<u32, Vec<Span>>,
    losses: HashMap<u32, Vec<Loss>>,
    ended_at: HashMap<u32, Micros>,
    /// Times whose writes a failover may have forgotten.
    forgetful: Vec<Span>,
}

impl Timeline {
    pub fn new(evidence: &Evidence) -> Timeline {
        let pids = evidence.lives.keys();
        let failovers = evidence.faults.iter().filter(|fault| fault.kind.forgets());
        Timeline {
            ended_at: evidence.lives.iter().map(|(&pid, life)| (pid, life.ending.from)).collect(),
            forgetful: failovers.map(|fault| fault.span).collect(),
            out_of_touch: (pids.clone()).map(|&pid| (pid, out_of_touch(evidence, pid))).collect(),
            losses: pids.map(|&pid| (pid, losses(evidence, pid))).collect(),
        }
    }

    pub fn losses(&self, pid: u32) -> &[Loss] {
        &self.losses[&pid]
    }

    /// The losses that struck while `run` was going or only just finished, each with the time
    /// that the node had had to acknowledge it.
    pub fn losses_of(&self, run: &Run) -> impl Iterator<Item = (Loss, Micros)> {
        (self.losses(run.pid).iter())
            .filter(|loss| run.start <= loss.span.until)
            .map(|loss| (*loss, self.time_in_touch(run, loss.span.from)))
            .filter(|(_, waited)| *waited <= ACKNOWLEDGE_WITHIN)
    }

    /// A run has its job, and any slot, until it ends, its process does, or a loss strikes it.
    pub fn held_until(&self, run: &Run) -> Micros {
        (self.losses(run.pid).iter())
            .filter(|loss| run.start <= loss.span.until)
            .fold(run.end().unwrap_or(self.ended_at[&run.pid]), |end, loss| end.min(loss.span.from))
    }

    /// Whether a failover may have forgotten something that was written in this time.
    pub fn may_forget(&self, written: Span) -> bool {
        self.forgetful.iter().any(|span| span.overlaps(written.extended_by(REPLICATION_LAG)))
    }

    fn time_in_touch(&self, run: &Run, until: Micros) -> Micros {
        let out_of_touch = self.out_of_touch[&run.pid].iter().copied();
        run.end().map_or(0, |from| Span { from, until }.length_outside(out_of_touch))
    }
}

fn out_of_touch(evidence: &Evidence, pid: u32) -> Vec<Span> {
    let hinders = |fault: &&Fault| match fault.kind {
        Freeze | Partition | LinkCut | LostReply | LateRequest | LateWaitAfterFreeze | LateVerk => {
            fault.pid == Some(pid)
        }
        RedisRestart | Failover | ForcedFailover | Switchover | Migration | NewPrimary => true,
        Kill | LateWaitAfterKill | PoisonCrash | GracefulRestart | ProducerLostReply
        | ScriptFlush | Quiet | FullRedis | LateVerkAndKill => false,
    };
    let faults = evidence.faults.iter().filter(hinders);
    faults
        .map(|fault| fault.span.extended_by(RECOVERY))
        .chain(evidence.stalls.iter().copied())
        .collect()
}

/// Since when the fault has left its node without connections. A freeze closes none, but keeps the
/// node from remaking those that were cut just before.
fn disconnected_from(evidence: &Evidence, fault: &Fault) -> Option<Micros> {
    let was_just_cut = |cut: &&Fault| {
        let unmended = cut.span.extended_by(micros(DISCONNECT_GRACE));
        cut.pid == fault.pid
            && matches!(cut.kind, LinkCut | Partition)
            && (unmended.from..=unmended.until).contains(&fault.span.from)
    };
    evidence.faults.iter().filter(was_just_cut).map(|cut| cut.span.from).max()
}

/// Only a kill or crash, Verk's reaper, a freeze or partition during which the node's key lapsed or that left it
/// without connections for its disconnect grace, or a failover that forgets. Nothing else is an excuse: not a
/// graceful restart, a cut link, a lost reply, SCRIPT FLUSH, a full or restarted Redis, or a Cluster's
/// switchover or migration.
fn losses(evidence: &Evidence, pid: u32) -> Vec<Loss> {
    let mut losses = Vec::new();
    for fault in evidence.faults.iter().filter(|f| f.pid == Some(pid) || f.kind.forgets()) {
        let cause = fault.kind;
        match cause {
            LateVerk => losses.push(Loss { cause, span: fault.span.extended_by(RECOVERY) }),
            Kill | LateWaitAfterKill | LateVerkAndKill | PoisonCrash | Failover
            | ForcedFailover => losses.push(Loss { cause, span: fault.span }),
            Freeze | LateWaitAfterFreeze | Partition => {
                let absence = fault.span.extended_by(RECOVERY);
                let lapses = (evidence.lapses.iter())
                    .filter(|lapse| lapse.pid == pid && lapse.span.overlaps(absence));
                losses.extend(lapses.map(|lapse| Loss { cause, span: lapse.span }));
                let from =
                    disconnected_from(evidence, fault).map(|at| at + micros(DISCONNECT_GRACE));
                if let Some(from) =
                    from.filter(|at| has_disconnect_grace(pid) && *at < absence.until)
                {
                    losses.push(Loss { cause, span: Span { from, ..absence } });
                }
            }
            _ => {}
        }
    }
    losses
}
