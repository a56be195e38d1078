//! What Sidekiq's API does to jobs with features, and how an operator mends it.

use reverk::admin::{Place, Severity};
use reverk::{BatchState, JobState, NewJob, Unique};

use crate::ruby::ruby;
use crate::support::kit::*;
use crate::support::wait_for_value;

fn batch_state(fleet: &Fleet, id: &str) -> BatchState {
    fleet.client.batch_status(id).unwrap().unwrap().state
}

fn doomed(label: &str) -> NewJob {
    fail(label).options(options().retries(0))
}

fn stranded(fleet: &Fleet) -> Vec<(Severity, String)> {
    let findings = fleet.admin.examine().unwrap().into_iter().filter(|it| it.check == "stranded");
    sorted(findings.map(|finding| (finding.severity, finding.message)))
}

fn release_all(fleet: &Fleet) {
    for job in fleet.admin.check_stranded().unwrap().stranded {
        assert!(fleet.admin.release_stranded(&job).unwrap(), "{job}");
    }
}

#[test]
fn a_member_that_sidekiq_retries_mends_its_batch_its_workflow_and_its_sequence() {
    let fleet = Fleet::start();
    let in_turn = |job: NewJob| job.options(options().sequence("k"));
    let members = [doomed("plain"), in_turn(doomed("tracked").id("tracked"))];
    let batch = fleet.client.batch().on_success(note("success")).push_all(members).unwrap();
    fleet.push(note("after").after("tracked"));
    fleet.push(in_turn(note("next")));
    let node = fleet.runner().start().unwrap();
    wait_for_value("the batch", BatchState::Failed, || batch_state(&fleet, batch.id()));
    node.shutdown().unwrap();

    ruby(&fleet.redis, "Sidekiq::DeadSet.new.retry_all; nil");
    assert_eq!(stranded(&fleet), []);
    let log = fleet.started.clone();
    let mended = move |(label,): (String,), _: &reverk::Context| {
        log.push(label);
        Ok(())
    };
    let runner = reverk::Runner::new(fleet.config()).register_untyped("Fail", mended.clone());
    let _node = runner.register_untyped("Note", mended).start().unwrap();

    wait_for_value("the batch", BatchState::Succeeded, || batch_state(&fleet, batch.id()));
    let runs = sorted(fleet.started.wait_for_len(7));
    assert_eq!(runs, ["after", "next", "plain", "plain", "success", "tracked", "tracked"]);
}

#[test]
fn what_sidekiq_deletes_is_found_and_released() {
    let fleet = Fleet::start();
    let batch = fleet.client.batch().on_complete(note("complete"));
    let batch = batch.push_all([on("gone", note("member")), note("spared")]).unwrap();
    let member = fleet.entries(&Place::queue("gone"))[0].id();
    let lone = || unique(on("gone", note("unique")), Unique::by_args());
    let holder = fleet.push(lone());
    fleet.push(on("tenants", note("grouped")).options(options().group("acme")));
    assert_eq!(stranded(&fleet), []);

    ruby(
        &fleet.redis,
        "Sidekiq::Queue.new('gone').to_a.each(&:delete); Sidekiq::Queue.new('tenants').clear; nil",
    );

    let (batch, holder) = (batch.id(), holder.id());
    let expected = [
        (
            Severity::Warning,
            format!("job {holder} has gone, and its unique lock is still held for it"),
        ),
        (Severity::Problem, format!("job {member} has gone, and batch {batch} still waits for it")),
        (
            Severity::Problem,
            "tenants was removed by another program, but has grouped or blocked jobs".to_owned(),
        ),
    ];
    assert_eq!(stranded(&fleet), expected);
    release_all(&fleet);
    assert!(fleet.admin.register_queue("tenants").unwrap());

    assert_eq!(stranded(&fleet), []);
    assert!(!fleet.push(lone()).is_duplicate());
    assert_eq!(fleet.admin.queue("tenants").unwrap().unwrap().size, 1);
    let _node = fleet.runner().start().unwrap();
    assert_eq!(fleet.started.wait_for_len(2), ["spared", "complete"]);
    assert_eq!(batch_state(&fleet, batch), BatchState::Failed);
}

#[test]
fn a_job_that_sidekiq_kills_is_dead_for_its_dependants_and_can_be_retried() {
    let fleet = Fleet::start();
    fleet.push(note("first").id("first").delay(HOUR));
    fleet.push(note("second").id("second").after("first"));
    ruby(&fleet.redis, "Sidekiq::ScheduledSet.new.first.kill; nil");

    assert_contains(&stranded(&fleet)[0].1, "job first of queue default has died");
    release_all(&fleet);
    assert_eq!(fleet.client.status("second").unwrap().unwrap().state(), JobState::Cancelled);
    assert_eq!(fleet.admin.retry_all(&Place::Dead).unwrap(), 1);
    let _node = fleet.runner().start().unwrap();
    assert_eq!(fleet.started.wait_for_len(2), ["first", "second"]);
}
