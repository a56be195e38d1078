//! The list of findings, and the waits that nothing will end.

use reverk::admin::{Finding, Place, Severity, Subject};
use reverk::{JobState, NewJob};

use crate::kit::*;
use crate::support::{wait_for, wait_for_value};

fn found(fleet: &Fleet, check: &str) -> Vec<Finding> {
    fleet.admin.examine().unwrap().into_iter().filter(|finding| finding.check == check).collect()
}

fn doomed(label: &str) -> NewJob {
    fail(label).options(options().retries(0))
}

fn in_turn(job: NewJob) -> NewJob {
    job.options(options().sequence("k"))
}

fn state(fleet: &Fleet, id: &str) -> JobState {
    fleet.client.status(id).unwrap().unwrap().state()
}

#[test]
fn a_sequence_is_named_whose_first_job_was_cancelled_and_whose_second_halts_it() {
    let fleet = Fleet::start();
    fleet.push(doomed("gate").id("gate"));
    let jobs = [note("first").after("gate"), doomed("second"), note("third")];
    let second = fleet.client.push_all(jobs.map(in_turn)).unwrap().remove(1);
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_jobs(&Place::Dead, 2);

    let [halt] = &found(&fleet, "sequences")[..] else { panic!() };
    let message = format!("the sequence k has halted with 1 job blocked: {} is dead", second.id());
    assert_eq!((&halt.message, &halt.subject), (&message, &Subject::Sequence("k".into())));
    assert_eq!(found(&fleet, "stranded"), []);
}

#[test]
fn a_cycle_too_long_for_an_enqueue_to_see_is_named_and_can_be_broken() {
    let fleet = Fleet::start();
    let batch = fleet.client.batch().push_all([note("member")]).unwrap();
    // The enqueue looks at only the first jobs of a sequence.
    fleet.push_many(60, |n| in_turn(note(n)));
    fleet.push(in_turn(note("later").id("later").after(batch.id())));
    assert_eq!(found(&fleet, "cycles"), []);
    fleet.push(in_turn(note("behind").id("behind").in_batch(batch.id())));

    let cycles = fleet.admin.check_stranded().unwrap().cycles;
    assert_eq!(cycles.len(), 1);
    assert_eq!(sorted(cycles[0].iter().map(|id| &**id)), sorted([batch.id(), "behind", "later"]));
    let [cycle] = &found(&fleet, "cycles")[..] else { panic!() };
    assert_eq!(cycle.severity, Severity::Problem);
    assert_contains(&cycle.message, "behind, which waits for later, which waits for");

    assert!(fleet.admin.release_blocked("later").unwrap());
    assert_eq!(found(&fleet, "cycles"), []);
}

#[test]
fn jobs_that_are_kept_for_what_has_left_dead_are_found_and_let_go() {
    let fleet = Fleet::start();
    fleet.push(doomed("first").id("first"));
    fleet.push(note("second").id("second").after("first"));
    let batch = fleet.client.batch().on_success(note("success").id("success"));
    batch.push_all([doomed("member")]).unwrap();
    let _node = fleet.runner().start().unwrap();
    let kept = || ["second", "success"].map(|id| fleet.admin.find_all(id).unwrap()[0].is_kept);
    wait_for_value("the kept jobs", [true; 2], kept);
    assert_eq!(found(&fleet, "stranded"), []);

    fleet.redis.run(&["DEL", "dead"]);
    let stranded = fleet.admin.check_stranded().unwrap().stranded;
    assert_eq!(stranded.len(), 2);
    for job in &stranded {
        assert_contains(job, "is no longer in dead");
        assert!(fleet.admin.release_stranded(job).unwrap());
    }
    assert_eq!((kept(), found(&fleet, "stranded")), ([false; 2], vec![]));
}

#[test]
fn a_job_without_a_trace_has_failed_unless_the_operator_says_otherwise() {
    let fleet = Fleet::start();
    for id in ["lost", "ran"] {
        fleet.push(on("elsewhere", note(id)).id(id));
        fleet.push(note(id).id(format!("after {id}")).after(id));
    }
    fleet.redis.run(&["DEL", "queue:elsewhere"]);

    let [lost, ran] = &fleet.admin.check_stranded().unwrap().stranded[..] else { panic!() };
    assert_eq!([(); 2].map(|()| fleet.admin.release_stranded(lost).unwrap()), [true, false]);
    assert!(fleet.admin.release_stranded(&ran.clone().succeeded()).unwrap());
    let states = ["lost", "after lost", "ran", "after ran"].map(|id| state(&fleet, id));
    use JobState::{Cancelled, Discarded, Enqueued, Succeeded};
    assert_eq!(states, [Discarded, Cancelled, Succeeded, Enqueued]);
}

#[test]
fn a_busy_fleet_has_no_stranded_jobs() {
    let fleet = Fleet::start();
    let grouped = |n: usize| note(n).options(options().group((n % 7).to_string()));
    fleet.client.batch().push_all((0..1500).map(grouped)).unwrap();
    fleet.push_many(500, |n| note(n).options(options().sequence((n % 20).to_string())));
    fleet.push_many(500, |n| note(n).id(n.to_string()));
    let _node = fleet.runner().start().unwrap();
    wait_for("the jobs to run", || {
        let check = fleet.admin.check_stranded().unwrap();
        assert_eq!((check.stranded, check.cycles), (vec![], vec![]));
        (fleet.started.len() == 2500).then_some(())
    });
}

#[test]
fn the_checks_take_no_step_for_each_group() {
    let fleet = Fleet::start();
    fleet.push_many(5000, |n| note(n).options(options().group(n.to_string())));
    fleet.push(note("tracked").id("tracked").options(options().group("last")));
    let before = fleet.calls("evalsha");
    assert_eq!(found(&fleet, "stranded"), []);
    let steps = fleet.calls("evalsha") - before;
    assert!(steps < 100, "{steps} steps");
}

#[cfg(feature = "cron")]
#[test]
fn a_page_gets_every_finding_with_its_subject_and_its_remedy() {
    let fleet = Fleet::start();
    fleet.client.push_all([doomed("a"), note("b")].map(in_turn)).unwrap();
    fleet.admin.pause_group("default", "acme").unwrap();
    let yearly = |name, class| reverk::Cron::untyped("0 0 1 1 *", labelled(class, "")).name(name);
    fleet.admin.put_cron(yearly("known", "Note")).unwrap();
    fleet.admin.put_cron(yearly("mistyped", "Ntoe")).unwrap();
    let subjects = || {
        let findings = fleet.admin.findings().unwrap();
        assert!(findings.iter().all(|finding| finding.remedy.is_some()), "{findings:#?}");
        let of_jobs = findings.into_iter().filter(|finding| finding.subject != Subject::Server);
        sorted(of_jobs.map(|finding| format!("{:?}", finding.subject)))
    };
    let (group, sequence) = (r#"Group { queue: "default", key: "acme" }"#, r#"Sequence("k")"#);

    let node = fleet.runner().start().unwrap();
    wait_for_value("the findings", [r#"Cron("mistyped")"#, group, sequence], subjects);
    node.shutdown().unwrap();
    let every_second = reverk::Cron::untyped("* * * * * *", note("")).name("overdue");
    fleet.admin.put_cron(every_second).unwrap();
    fleet.redis.run(&["ZADD", "reverk:cron-due", "XX", "1", "overdue"]);
    wait_for_value("the findings", [r#"Cron("overdue")"#, group, "Nodes", sequence], subjects);
}
