//! Looks at Redis many times a second, to learn when it stalled and when each node's key lapsed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use redis::RedisResult;

use crate::clock::{MILLISECOND, Micros, Span, now};
use crate::deployment::Deployment;
use crate::evidence::Lapse;
use crate::node::pid_in;

const PERIOD: Duration = Duration::from_millis(20);

/// A longer gap between two answers is a stall.
const LONGEST_NORMAL_GAP: Micros = 100 * MILLISECOND;

/// A full Redis evicts the nodes' keys, so this reads the record that stands in for them.
const NODE_LIFETIMES: &str = "
    local found, time = {}, redis.call('TIME')
    local fields = redis.call('HGETALL', prefix .. 'reverk:nodes')
    for i = 1, #fields, 2 do
        local left = fields[i + 1] - time[1] * 1000 - time[2] / 1000
        if left >= 0 and not string.find(fields[i], ':') then table.insert(found, {fields[i], left}) end
    end
    return found";

const REGISTERED: &str = "
    local nodes = redis.call('SMEMBERS', prefix .. 'verk_nodes')
    for _, field in ipairs(redis.call('HKEYS', prefix .. 'reverk:nodes')) do
        table.insert(nodes, string.match(field, '^[^:]*'))
    end
    return nodes";

#[derive(Default)]
pub struct Observations {
    pub lapses: Vec<Lapse>,
    pub stalls: Vec<Span>,
}

/// The pids of the registered nodes.
pub fn registered(deployment: &Deployment) -> RedisResult<Vec<u32>> {
    let ids: Vec<Vec<String>> = deployment.eval_everywhere(REGISTERED, &[])?;
    Ok(ids.iter().flatten().map(|id| pid_in(id)).collect())
}

/// The milliseconds that each node's key has left, by pid.
pub fn beating(deployment: &Deployment, shard: usize) -> RedisResult<HashMap<u32, Micros>> {
    let keys: Vec<(String, Micros)> = deployment.eval(shard, NODE_LIFETIMES, &[])?;
    Ok(keys.into_iter().map(|(key, left)| (pid_in(&key), left)).collect())
}

pub fn watch(deployment: &Deployment, stop: &AtomicBool) -> Observations {
    let mut seen = Observations::default();
    let mut alive_until = HashMap::new();
    let mut last_answer = now();
    // One shard at a time, which is still often enough for keys that last two heartbeats.
    for shard in (0..deployment.shards()).cycle().take_while(|_| !stop.load(SeqCst)) {
        thread::sleep(PERIOD);
        let asked = now();
        let Ok(keys) = beating(deployment, shard) else {
            continue;
        };
        let until = now();
        if until - last_answer > LONGEST_NORMAL_GAP {
            let from = last_answer;
            seen.stalls.push(Span { from, until });
        }
        last_answer = until;

        // Going by expiry times catches even a lapse that falls between two looks.
        for (pid, millis_left) in keys {
            let earlier = alive_until.insert((shard, pid), asked + millis_left * MILLISECOND);
            if let Some(from) = earlier.filter(|&expiry| expiry < until) {
                let span = Span { from, until };
                seen.lapses.push(Lapse { pid, span });
            }
        }
    }
    let until = now();
    for ((_, pid), from) in alive_until.into_iter().filter(|&(_, from)| from < until) {
        let span = Span { from, until };
        seen.lapses.push(Lapse { pid, span });
    }
    seen
}
