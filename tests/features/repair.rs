//! Repairing jobs and batches, and what only Redis can show of replacing and of attempts.
//! `scenarios/replacing.rs` has the rest.

use reverk::admin::{Entry, Place};
use reverk::{BatchState, Context, JobError, JobResult, JobState, NewJob, Runner, Unique};

use crate::kit::*;
use crate::support::{Node, wait_for_value, wait_until};

/// `Mail` saves a checkpoint and fails, unless its address has an `@` or has been seen before.
fn runner(fleet: &Fleet) -> Runner {
    let log = fleet.started.clone();
    let mail = move |(to,): (String,), context: &Context| -> JobResult {
        let is_known = log.any(|seen| seen.starts_with(&to));
        log.push(format!("{to} from {:?}", context.resume::<u8>()?));
        context.checkpoint(&7)?;
        if to.contains('@') || is_known { Ok(()) } else { Err(JobError::retry_in(HOUR, "no @")) }
    };
    fleet.runner().threads(1).register_untyped("Mail", mail)
}

fn mail(to: &str) -> NewJob {
    labelled("Mail", to).options(options().retries(0))
}

fn only_entry(fleet: &Fleet, place: &Place) -> Entry {
    fleet.wait_for_jobs(place, 1);
    fleet.entries(place).remove(0)
}

fn state(fleet: &Fleet, id: &str) -> JobState {
    fleet.client.status(id).unwrap().unwrap().state()
}

#[test]
fn a_repaired_job_keeps_its_batch_its_dependants_and_its_turn_but_not_its_checkpoint() {
    let fleet = Fleet::start();
    let members = [mail("typo").id("mail"), note("next")];
    let members = members.map(|job| job.options(options().sequence("k")));
    fleet.client.batch().on_success(note("all done")).push_all(members).unwrap();
    fleet.push(note("dependant").after("mail"));
    let _node = runner(&fleet).start().unwrap();
    let dead = only_entry(&fleet, &Place::Dead);
    assert_eq!(fleet.redis.keys("reverk:checkpoint:*").len(), 1);

    let too_deep = format!("{}{}", "[".repeat(100), "]".repeat(100));
    for (args, cause) in [("{}", "expected a JSON array"), ("[1", "EOF"), (&too_deep, "nested")] {
        assert_contains(fleet.admin.repair(&dead, args).unwrap_err(), cause);
    }
    assert!(fleet.admin.repair(&dead, r#" ["a@b"] "#).unwrap());
    assert!(!fleet.admin.repair(&dead, r#"["c@d"]"#).unwrap());
    fleet.wait_for_processed(5);
    let ran = fleet.started.all();
    assert_eq!(ran[..2], ["typo from None", "a@b from None"]);
    assert_eq!(sorted(&ran[2..]), ["all done", "dependant", "next"]);
    assert_eq!(fleet.redis.keys("reverk:checkpoint:*"), [""; 0]);
    let status = fleet.client.status("mail").unwrap().unwrap();
    let errors = Vec::from_iter(status.attempts().iter().map(|it| it.error.as_deref()));
    assert_eq!(errors, [Some("no @"), None]);
}

#[test]
fn a_dead_job_that_is_imported_with_other_arguments_starts_without_its_checkpoint() {
    let fleet = Fleet::start();
    fleet.push(mail("typo").id("mail"));
    let _node = runner(&fleet).start().unwrap();
    let edited = only_entry(&fleet, &Place::Dead).to_json().replace("typo", "a@b");
    fleet.push(NewJob::from_json(&edited).unwrap());
    fleet.wait_for_processed(2);
    assert_eq!(fleet.started.all(), ["typo from None", "a@b from None"]);
    assert_eq!(fleet.redis.keys("reverk:checkpoint:*"), [""; 0]);
}

#[test]
fn a_repaired_jobs_lock_follows_its_arguments() {
    let fleet = Fleet::start();
    let locked = |to| unique(labelled("Mail", to), Unique::by_args()).delay(HOUR);
    fleet.push(locked("typo"));
    assert!(fleet.admin.repair(&only_entry(&fleet, &Place::Scheduled), r#"["a@b"]"#).unwrap());
    assert!(fleet.push(locked("a@b")).is_duplicate());
    assert!(!fleet.push(locked("typo")).is_duplicate());
}

#[test]
fn a_job_of_verk_or_of_active_job_is_repaired_in_its_own_form() {
    let fleet = Fleet::start();
    let wrapped = r#"{"class":"W","wrapped":"A","args":[{"job_id":"x","arguments":[1]}]}"#;
    for (job, expected) in [
        (r#"{"class":"A","args":"[1]"}"#, r#""args":"[2.0]""#),
        (wrapped, r#""args":[{"job_id":"x","arguments":[2.0]}]"#),
    ] {
        fleet.redis.run(&["ZADD", "dead", "1", job]);
        assert!(fleet.admin.repair(&only_entry(&fleet, &Place::Dead), "[2.0]").unwrap());
        assert_contains(&fleet.redis.list("queue:default")[0], expected);
    }
}

#[test]
fn a_batchs_dead_members_are_retried_together_with_those_of_its_inner_batches() {
    let fleet = Fleet::start();
    let batch = || fleet.client.batch();
    let outer = batch().on_success(note("all done")).open().unwrap();
    let outer = outer.id();
    fleet.push_many(40, |n| mail(&format!("member {n}")).in_batch(outer));
    batch().in_batch(outer).push_all([mail("inner")]).unwrap();
    batch().in_batch(outer).on_success(mail("callback")).push_all([note("fine")]).unwrap();
    fleet.client.close_batch(outer).unwrap();
    batch().push_all([mail("of another batch")]).unwrap();
    fleet.push(mail("of none"));
    let _node = runner(&fleet).start().unwrap();
    fleet.wait_for_jobs(&Place::Dead, 44);

    assert_eq!(fleet.admin.retry_batch(outer).unwrap(), 42);
    fleet.wait_for_start("all done");
    assert_eq!(fleet.client.batch_status(outer).unwrap().unwrap().state, BatchState::Succeeded);
    assert_eq!(fleet.entries(&Place::Dead).len(), 2);
    assert_contains(fleet.admin.retry_batch("nothing").unwrap_err(), "no batch has the id");
}

#[test]
fn a_job_deep_in_a_long_queue_is_replaced_and_never_runs() {
    let fleet = Fleet::start();
    let grouped = |job: NewJob| job.options(options().group("g"));
    let olds = [note("old").id("a/é"), note("old").id("cancelled"), grouped(note("old").id("c"))];
    fleet.client.push_all(olds).unwrap();
    fleet.push_many(2500, |_| note("filler"));
    fleet.push_many(1100, |_| grouped(note("filler")));
    assert!(fleet.client.cancel("cancelled").unwrap());
    for id in ["a/é", "cancelled", "c"] {
        assert!(!fleet.push(note(id).id(id).replace()).is_duplicate());
    }
    assert_eq!(fleet.admin.queues().unwrap()[0].size, 3603);
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_processed(3603);
    let ran = fleet.started.all().into_iter().filter(|label| label != "filler");
    assert_eq!(sorted(ran), ["a/é", "c", "cancelled"]);
}

#[test]
fn a_running_job_is_not_replaced() {
    let fleet = Fleet::start();
    let _node = fleet.runner().start().unwrap();
    fleet.push(hold("old").id("job"));
    wait_for_value("the job's state", JobState::Running, || state(&fleet, "job"));
    let refusal = fleet.client.push(note("new").id("job").replace()).unwrap_err();
    assert_contains(refusal, "job job cannot be replaced: it is running on ");
    fleet.release("old");
    fleet.wait_for_processed(1);
    assert_eq!(fleet.started.all(), ["old"]);
}

#[test]
fn each_job_of_an_id_runs_at_most_once_and_in_order_while_replacements_race_with_nodes() {
    let fleet = Fleet::start();
    let _nodes = [(); 2].map(|()| fleet.runner().start().unwrap());
    let stored = (0..200).filter(|n| fleet.client.push(note(n).id("job").replace()).is_ok());
    let stored = Vec::from_iter(stored);
    wait_for_value("the job's state", JobState::Succeeded, || state(&fleet, "job"));
    let ran = Vec::from_iter(fleet.started.all().iter().map(|n| n.parse::<i32>().unwrap()));
    assert!(ran.is_sorted_by(|one, next| one < next), "{ran:?}");
    assert!(ran.iter().all(|n| stored.contains(n)));
    assert_eq!(ran.last(), stored.last());
}

#[test]
fn an_attempt_that_ends_with_its_node_is_listed() {
    let fleet = Fleet::start();
    fleet.push(NewJob::untyped("Sleep", &(FOREVER_MS, "a")).unwrap().id("job"));
    let attempts = || fleet.client.status("job").unwrap().unwrap().attempts().to_vec();
    let states = || Vec::from_iter(attempts().iter().map(|it| it.state));
    let worker = || Node::worker(&fleet.redis.url()).heartbeat_ms(STEADY_MS).spawn();
    let first = worker();
    let first_id = node_id(&first);
    wait_until("the job to run", || states() == [JobState::Running]);
    first.kill();

    let second = worker();
    wait_until("it to run again", || states() == [JobState::Enqueued, JobState::Running]);
    second.kill();
    let third = fleet.runner().register_untyped("Sleep", |_: (u64, String), _: &Context| Ok(()));
    let _third = third.heartbeat(ms(STEADY_MS)).start().unwrap();
    wait_until("it to end", || state(&fleet, "job") == JobState::Succeeded);
    assert_eq!(states(), [JobState::Enqueued, JobState::Enqueued, JobState::Succeeded]);
    let crashed = attempts().remove(0);
    assert_eq!((crashed.number, crashed.node, crashed.took), (1, first_id, None));
    assert_contains(crashed.error.unwrap(), "crashed");
}

#[test]
fn a_job_that_succeeds_at_once_has_its_attempt_in_a_small_record() {
    let fleet = Fleet::start();
    let _node = fleet.runner().start().unwrap();
    let id = fleet.push(hold("a").options(options().track())).id().to_owned();
    wait_for_value("the job's state", JobState::Running, || state(&fleet, &id));
    fleet.release("a");
    let status = fleet.client.wait(&id, HOUR).unwrap();
    let [attempt] = status.attempts() else { panic!("{status:?}") };
    assert!(attempt.started_at + ms(5) >= status.created_at().unwrap());
    assert!(attempt.started_at + attempt.took.unwrap() <= status.ended_at().unwrap() + ms(1));
    let record: Vec<u8> = fleet.redis.query(&["GET", &format!("reverk:status:{id}")]);
    assert!(!String::from_utf8_lossy(&record).contains("attempts"));
}
