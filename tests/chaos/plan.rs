//! Which fault strikes what, and when: all drawn from the seed before the run begins.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use crate::options::{Options, Topology};
use crate::settings::HEARTBEAT;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    Kill,
    Freeze,
    GracefulRestart,
    /// An operator quiets a node, and later undoes that.
    Quiet,
    /// A node's links are cut, and new ones are refused for a while.
    Partition,
    LinkCut,
    LostReply,
    /// A request reaches Redis after its sender has given up on the connection.
    LateRequest,
    /// A blocking request for a job reaches Redis after its node was killed and reaped.
    LateWaitAfterKill,
    /// The same for a frozen node, which then wakes.
    LateWaitAfterFreeze,
    /// Verk's reaper, which once saw the node dead, gets to it after it has come back.
    LateVerk,
    /// The same, and the node is killed before it can register again.
    LateVerkAndKill,
    ProducerLostReply,
    ScriptFlush,
    /// Redis is over `maxmemory` under `volatile-lru`, and so evicts every key that has an expiry.
    FullRedis,
    RedisRestart,
    /// The primary is killed while its replica is behind.
    Failover,
    /// `SENTINEL FAILOVER`, which leaves the old primary taking writes for a while.
    ForcedFailover,
    /// `CLUSTER FAILOVER`, which must forget nothing.
    Switchover,
    /// A shard's slot moves to another primary, and rests while half of its keys have.
    Migration,
    /// A new primary joins the Cluster, and is given two shards.
    NewPrimary,
    /// Never planned: a poison job ended its process.
    PoisonCrash,
}

impl FaultKind {
    pub fn forgets(self) -> bool {
        matches!(self, Failover | ForcedFailover)
    }

    /// The least time between two of this kind, without which Redis would hardly ever be up.
    fn spacing(self) -> Duration {
        Duration::from_secs(match self {
            RedisRestart => 12,
            Migration | FullRedis => 4,
            Failover | ForcedFailover | Switchover => 30,
            _ => 0,
        })
    }
}

use FaultKind::*;

/// Dealt round after round, so that even a short run meets every kind.
pub fn deck(topology: Topology) -> Vec<FaultKind> {
    let of_nodes = [(Kill, 5), (Freeze, 2), (GracefulRestart, 2), (Partition, 1), (Quiet, 1)];
    let of_links = [(LinkCut, 2), (LostReply, 2), (LateRequest, 1), (ProducerLostReply, 1)];
    let others = [(LateWaitAfterKill, 1), (LateWaitAfterFreeze, 1), (ScriptFlush, 1)];
    let of_neighbors = [(LateVerk, 1), (LateVerkAndKill, 1), (FullRedis, 1)];
    let of_redis: &[_] = match topology {
        Topology::Single => &[(RedisRestart, 1)],
        Topology::Sentinel => &[(Failover, 1), (ForcedFailover, 1)],
        Topology::Cluster => &[(Failover, 1), (Switchover, 1)],
        Topology::Shards => &[(Failover, 1), (Switchover, 1), (Migration, 2)],
    };
    let counts = [&of_nodes[..], &of_links, &others, &of_neighbors, of_redis].concat();
    counts.into_iter().flat_map(|(kind, count)| vec![kind; count]).collect()
}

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
        let mut deck = deck(options.topology);
        let mut not_before = BTreeMap::new();
        for index in 0..options.faults as usize {
            if index % deck.len() == 0 {
                rng.shuffle(&mut deck);
            }
            let progress = (index as f64 + rng.f64()) / options.faults as f64;
            let (mut kind, at) = (deck[index % deck.len()], options.duration.mul_f64(progress));
            let is_left_out = options.without.contains(&format!("{kind:?}"));
            if is_left_out || not_before.get(&kind).is_some_and(|earliest| at < *earliest) {
                kind = Kill;
            }
            not_before.insert(kind, at + kind.spacing());
            let lane = match kind {
                ProducerLostReply | ScriptFlush | FullRedis | RedisRestart | Failover
                | ForcedFailover | Switchover | Migration => &mut plan.shared_lane,
                _ => &mut plan.node_lanes[rng.usize(..options.nodes)],
            };
            lane.push(PlannedFault { kind, at, length: HEARTBEAT.mul_f64(6.0 * rng.f64()) });
        }
        if options.topology == Topology::Shards {
            let (at, length) = (options.duration / 2, Duration::ZERO);
            plan.shared_lane.push(PlannedFault { kind: NewPrimary, at, length });
            plan.shared_lane.sort_by_key(|fault| fault.at);
        }
        plan
    }
}
