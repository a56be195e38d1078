//! Carries out the planned faults, and notes when each really began and ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use reverk::admin::Admin;

use crate::clock::{Micros, Span, micros, now, sleep_until};
use crate::deployment::Deployment;
use crate::evidence::Fault;
use crate::gateway::Gateway;
use crate::plan::FaultKind::{self, *};
use crate::plan::PlannedFault;
use crate::slot::Slot;
use crate::support::{HeldRequest, Proxy, Then, containing};
use crate::{verk, watcher, work};

/// How each script call begins, by its text or by its hash.
const SCRIPT_CALL: &str = "EVAL";
/// The command with which a node waits for a job.
const WAIT_FOR_JOB: &str = "BLMOVE";
/// How long a fault waits for the request that it is to strike, or for a reaper.
const PATIENCE: Duration = Duration::from_secs(4);

pub fn run_node_lane(slot: &mut Slot, lane: &[PlannedFault], start: Micros) -> Vec<Fault> {
    let strike = |planned: &PlannedFault| {
        slot.tend_until(|| now() >= start + micros(planned.at));
        let pid = Some(slot.process.pid());
        let (kind, span) = strike_node(slot, planned);
        Fault { kind, pid, span }
    };
    lane.iter().map(strike).collect()
}

/// A fault that cannot be carried through is recorded as the lesser one that it came to.
fn strike_node(slot: &mut Slot, planned: &PlannedFault) -> (FaultKind, Span) {
    let (deployment, gateway) = (slot.stage.deployment, &slot.gateway);
    let (mut kind, pid) = (planned.kind, slot.process.pid());
    let span = match kind {
        Kill => slot.replace(Slot::kill),
        GracefulRestart => slot.replace(Slot::stop),
        Freeze => slot.freeze_during(|| thread::sleep(planned.length)),
        Quiet => Span::of(|| quiet_for(deployment, pid, planned.length)),
        Partition => Span::of(|| {
            gateway.for_each_proxy(Proxy::refuse_connections);
            gateway.for_each_proxy(Proxy::cut_links);
            thread::sleep(planned.length);
            gateway.for_each_proxy(Proxy::accept_connections);
        }),
        LinkCut => Span::of(|| gateway.for_each_proxy(Proxy::cut_links)),
        LostReply | LateRequest => Span::of(|| {
            let has_struck = match kind {
                LostReply => lose_reply(deployment, gateway, SCRIPT_CALL),
                _ => Held::catch(deployment, gateway, SCRIPT_CALL).is_some_and(|held| {
                    held.request.disconnect_client();
                    thread::sleep(planned.length / 4);
                    held.deliver()
                }),
            };
            if !has_struck {
                gateway.for_each_proxy(Proxy::cut_links);
                kind = LinkCut;
            }
        }),
        LateWaitAfterKill => {
            let held = Held::catch(deployment, gateway, WAIT_FOR_JOB);
            let span = slot.replace(Slot::kill);
            if !held.is_some_and(|held| held.deliver_once_reaped(pid)) {
                kind = Kill;
            }
            span
        }
        LateWaitAfterFreeze => {
            let held = Held::catch(deployment, gateway, WAIT_FOR_JOB);
            slot.freeze_during(|| {
                if !held.is_some_and(|held| held.deliver_once_reaped(pid)) {
                    kind = Freeze;
                }
            })
        }
        LateVerk | LateVerkAndKill => {
            let id = std::cell::OnceCell::new();
            comes_about(|| {
                verk::holder(deployment, pid).is_some_and(|found| id.set(found).is_ok())
            });
            // Standing still, the node cannot notice before its wait has taken another job.
            let pause = || thread::sleep(planned.length / 12);
            let reap = || id.get().into_iter().for_each(|id| verk::reap(deployment, id, pause));
            let span = match kind {
                LateVerk => slot.freeze_during(reap),
                _ => {
                    let from = now();
                    slot.signal("STOP");
                    reap();
                    Span { from, ..slot.replace(Slot::kill) }
                }
            };
            if id.get().is_none() {
                kind = if kind == LateVerk { Freeze } else { Kill };
            }
            span
        }
        other => unreachable!("{other:?} is not aimed at a node"),
    };
    (kind, span)
}

pub fn run_shared_lane(
    deployment: &Deployment,
    producers: &Gateway,
    lane: &[PlannedFault],
    start: Micros,
) -> Vec<Fault> {
    let strike = |planned: &PlannedFault| {
        sleep_until(start + micros(planned.at));
        let span = match planned.kind {
            ProducerLostReply => {
                let from = now();
                lose_reply(deployment, producers, work::CLASS)
                    .then(|| Span { from, until: now() })?
            }
            ScriptFlush => Span::of(|| deployment.primary().run(&["SCRIPT", "FLUSH"])),
            FullRedis => deployment.fill(planned.length),
            RedisRestart => deployment.restart(planned.length / 2),
            Failover => deployment.fail_over(planned.length / 6),
            ForcedFailover => deployment.order_failover(planned.length / 2),
            Switchover => deployment.order_failover(Duration::ZERO),
            Migration => deployment.migrate(planned.length / 4),
            NewPrimary => deployment.add_primary(),
            other => unreachable!("{other:?} is aimed at a node"),
        };
        Some(Fault { kind: planned.kind, pid: None, span })
    };
    lane.iter().filter_map(strike).collect()
}

/// Each request is repeated until the node reports that it has obeyed, as Redis may be away.
fn quiet_for(deployment: &Deployment, pid: u32, length: Duration) {
    let admin = Admin::new(deployment.config()).expect("the settings are good");
    let has_become = |is_quiet: bool| -> reverk::Result<bool> {
        let node = admin.nodes()?.into_iter().find(|node| node.pid == Some(pid));
        let Some(node) = node else { return Ok(false) };
        if node.asked_to_be_quiet.unwrap_or(node.is_quiet) == is_quiet {
            return Ok(node.asked_to_be_quiet.is_none());
        }
        if is_quiet { admin.quiet(&node.id) } else { admin.unquiet(&node.id) }.map(|_| false)
    };
    comes_about(|| has_become(true).unwrap_or(false));
    thread::sleep(length);
    comes_about(|| has_become(false).unwrap_or(false));
}

fn lose_reply(deployment: &Deployment, gateway: &Gateway, to: &str) -> bool {
    drop(deployment.keep_up());
    let bait = Bait::default();
    let lost = gateway.proxy_of_primary().drop_reply_to(bait.for_request(to), Then::Cut);
    comes_about(|| lost.was_dropped())
}

/// A request on its way to Redis.
struct Held<'a> {
    request: HeldRequest,
    deployment: &'a Deployment,
    outages: u64,
}

impl<'a> Held<'a> {
    fn catch(deployment: &'a Deployment, gateway: &Gateway, text: &str) -> Option<Held<'a>> {
        let outages = *deployment.keep_up();
        let bait = Bait::default();
        let request = gateway.proxy_of_primary().hold_request(bait.for_request(text));
        comes_about(|| request.was_held()).then_some(Held { request, deployment, outages })
    }

    /// Fails if an outage has taken the connection away meanwhile.
    fn deliver(self) -> bool {
        let outages = self.deployment.keep_up();
        (*outages == self.outages).then(|| self.request.deliver()).is_some()
    }

    fn deliver_once_reaped(self, pid: u32) -> bool {
        let is_reaped =
            || watcher::registered(self.deployment).is_ok_and(|all| !all.contains(&pid));
        comes_about(is_reaped) && self.deliver()
    }
}

/// Dropping it disarms its trap, which would otherwise spring at some later, unrecorded time.
#[derive(Default)]
struct Bait(Arc<AtomicBool>);

impl Bait {
    fn for_request(&self, text: &str) -> impl Fn(&[u8]) -> bool + Send + Sync + use<> {
        let (is_withdrawn, matches) = (Arc::clone(&self.0), containing(text));
        move |request| !is_withdrawn.load(SeqCst) && matches(request)
    }
}

impl Drop for Bait {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

fn comes_about(condition: impl Fn() -> bool) -> bool {
    let since = Instant::now();
    while !condition() {
        if since.elapsed() > PATIENCE {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}
