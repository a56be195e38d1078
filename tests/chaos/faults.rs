//! Carries out the planned faults, and notes when each really began and ended.

use std::thread;

use reverk::Job;

use crate::clock::{Micros, Span, micros, sleep_until};
use crate::evidence::Fault;
use crate::plan::{FaultKind, PlannedFault};
use crate::slot::{Slot, Stage};
use crate::support::{Proxy, Then, containing};
use crate::work::Work;

/// How each script call begins, by its text or by its hash.
const SCRIPT_CALL: &str = "EVAL";

pub fn run_node_lane(slot: &mut Slot, lane: &[PlannedFault], start: Micros) -> Vec<Fault> {
    let strike = |planned: &PlannedFault| {
        sleep_until(start + micros(planned.at));
        if !slot.process.is_running() {
            // This puts the unplanned exit on record, and the checker fails the run for it.
            slot.kill();
            slot.refill();
        }
        Fault {
            kind: planned.kind,
            pid: Some(slot.process.pid()),
            span: strike_node(slot, planned),
        }
    };
    lane.iter().map(strike).collect()
}

fn strike_node(slot: &mut Slot, planned: &PlannedFault) -> Span {
    let (proxy, process) = (&slot.proxy, &slot.process);
    match planned.kind {
        FaultKind::Kill => {
            let span = slot.kill();
            slot.refill();
            span
        }
        FaultKind::GracefulRestart => {
            let span = slot.stop();
            slot.refill();
            span
        }
        FaultKind::Freeze => Span::of(|| {
            process.freeze();
            thread::sleep(planned.length);
            process.thaw();
        }),
        FaultKind::Partition => Span::of(|| {
            proxy.refuse_connections();
            proxy.cut_links();
            thread::sleep(planned.length);
            proxy.accept_connections();
        }),
        FaultKind::LinkCut => Span::of(|| proxy.cut_links()),
        FaultKind::LostReply => {
            let _up = slot.stage.redis_is_up.read();
            Span::of(|| {
                let lost = proxy.drop_reply_to(containing(SCRIPT_CALL), Then::Cut);
                lost.wait_until_dropped();
            })
        }
        FaultKind::LateRequest => {
            let _up = slot.stage.redis_is_up.read();
            Span::of(|| {
                let held = proxy.hold_request(containing(SCRIPT_CALL));
                held.disconnect_client();
                thread::sleep(planned.length / 4);
                held.deliver();
            })
        }
        other => unreachable!("{other:?} is not aimed at a node"),
    }
}

pub fn run_shared_lane(
    stage: &Stage,
    producer_proxy: &Proxy,
    lane: &[PlannedFault],
    start: Micros,
) -> Vec<Fault> {
    let strike = |planned: &PlannedFault| {
        sleep_until(start + micros(planned.at));
        Fault { kind: planned.kind, pid: None, span: strike_shared(stage, producer_proxy, planned) }
    };
    lane.iter().map(strike).collect()
}

fn strike_shared(stage: &Stage, producer_proxy: &Proxy, planned: &PlannedFault) -> Span {
    match planned.kind {
        FaultKind::ProducerLostReply => Span::of(|| {
            let lost = producer_proxy.drop_reply_to(containing(Work::NAME), Then::Cut);
            lost.wait_until_dropped();
        }),
        FaultKind::ScriptFlush => Span::of(|| stage.redis.run(&["SCRIPT", "FLUSH"])),
        FaultKind::RedisRestart => {
            let _down = stage.redis_is_up.write();
            Span::of(|| {
                stage.redis.kill();
                thread::sleep(planned.length / 2);
                stage.redis.restart();
            })
        }
        other => unreachable!("{other:?} is aimed at a node"),
    }
}
