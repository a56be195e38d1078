//! Which fault strikes what, and when: all drawn from the seed before the run begins.

use std::time::Duration;

use fastrand::Rng;

use crate::node::HEARTBEAT;
use crate::options::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    Kill,
    Freeze,
    GracefulRestart,
    /// A node's links are cut, and new ones are refused for a while.
    Partition,
    LinkCut,
    LostReply,
    /// A request reaches Redis after its sender has given up on the connection.
    LateRequest,
    ProducerLostReply,
    ScriptFlush,
    RedisRestart,
}

use FaultKind::*;

/// Dealt round after round, so that even a short run meets every kind.
const DECK: [FaultKind; 15] = [
    Kill,
    Kill,
    Kill,
    Kill,
    Freeze,
    Freeze,
    GracefulRestart,
    GracefulRestart,
    Partition,
    LinkCut,
    LostReply,
    LateRequest,
    ProducerLostReply,
    ScriptFlush,
    RedisRestart,
];

pub struct PlannedFault {
    pub kind: FaultKind,
    /// Counted from the start of the run.
    pub at: Duration,
    /// For the kinds that last: from a blink to three node lifetimes.
    pub length: Duration,
}

/// Faults in one lane follow each other. Lanes run side by side, so their faults overlap.
pub struct Plan {
    pub node_lanes: Vec<Vec<PlannedFault>>,
    pub shared_lane: Vec<PlannedFault>,
}

impl Plan {
    pub fn draw(options: &Options, rng: &mut Rng) -> Plan {
        let mut plan = Plan {
            node_lanes: (0..options.nodes).map(|_| Vec::new()).collect(),
            shared_lane: Vec::new(),
        };
        let mut deck = DECK;
        for index in 0..options.faults as usize {
            if index % deck.len() == 0 {
                rng.shuffle(&mut deck);
            }
            let kind = deck[index % deck.len()];
            let progress = (index as f64 + rng.f64()) / options.faults as f64;
            let lane = match kind {
                ProducerLostReply | ScriptFlush | RedisRestart => &mut plan.shared_lane,
                _ => &mut plan.node_lanes[rng.usize(..options.nodes)],
            };
            lane.push(PlannedFault {
                kind,
                at: options.duration.mul_f64(progress),
                length: HEARTBEAT.mul_f64(6.0 * rng.f64()),
            });
        }
        plan
    }
}
