//! What only Redis can show of tracked jobs. `scenarios/tracking.rs` has the rest.

use std::thread;

use reverk::admin::Place;
use reverk::{Context, JobState, NewJob};

use crate::kit::*;
use crate::support::{DEADLINE, Node, stays, wait_for_value, wait_until};

fn state(fleet: &Fleet, id: &str) -> Option<JobState> {
    fleet.client.status(id).unwrap().map(|status| status.state())
}

fn expires(fleet: &Fleet, id: &str) -> bool {
    fleet.redis.query::<i64>(&["PTTL", &format!("reverk:status:{id}")]) > 0
}

#[test]
fn many_threads_wait_on_two_connections_and_are_woken_by_the_ends() {
    const THREADS: usize = 100;
    let fleet = Fleet::start();
    fleet.push_many(THREADS / 2, |n| note(n).id(n.to_string()));
    let connections = || fleet.redis.query::<String>(&["CLIENT", "LIST"]);
    let before = connections().lines().count();
    thread::scope(|scope| {
        let client = &fleet.client;
        let wait = |n: usize| scope.spawn(move || client.wait(&(n / 2).to_string(), DEADLINE));
        let waiters = Vec::from_iter((0..THREADS).map(wait));
        let is_awaited = |n| {
            let record: Vec<u8> = fleet.redis.query(&["GET", &format!("reverk:status:{n}")]);
            String::from_utf8_lossy(&record).contains("waiters")
        };
        wait_until("every job to be awaited", || (0..THREADS / 2).all(is_awaited));
        wait_until("one thread to listen", || connections().contains("cmd=blmove"));
        assert!(connections().lines().count() <= before + 2, "{}", connections());

        let _node = fleet.runner().start().unwrap();
        for waiter in waiters {
            assert_eq!(waiter.join().unwrap().unwrap().state(), JobState::Succeeded);
        }
    });
}

#[test]
fn an_end_leaves_word_for_a_client_that_waits_and_a_timeout_gives_the_status() {
    let fleet = Fleet::start();
    fleet.push(note("a").id("a"));
    assert_eq!(fleet.client.wait("a", ms(20)).unwrap().state(), JobState::Enqueued);
    let is_listening = || fleet.redis.info("blocked_clients").unwrap() != "0";
    wait_until("the client to listen", is_listening);
    wait_until("the client to stop listening", || !is_listening());
    fleet.client.cancel("a").unwrap();
    let mailboxes: Vec<String> = fleet.redis.query(&["KEYS", "reverk:mailbox:*"]);
    assert_eq!(fleet.redis.list(&mailboxes[0]), ["a"]);
    assert!(fleet.redis.query::<i64>(&["PTTL", &mailboxes[0]]) > 0);
}

#[test]
fn a_running_job_shows_its_progress_and_is_followed_only_while_it_runs() {
    let fleet = Fleet::start();
    let runner =
        fleet.runner().node_id("n").register_untyped("Long", |(): (), context: &Context| {
            context.set_progress(3, 4);
            Ok(context.sleep(HOUR)?)
        });
    let _node = runner.start().unwrap();
    fleet.push(NewJob::untyped("Long", &()).unwrap().id("long"));
    let status = || fleet.client.status("long").unwrap().unwrap();
    wait_for_value("progress", Some(3), || status().progress().map(|progress| progress.done));
    assert_eq!((status().state(), status().node()), (JobState::Running, Some("n")));

    assert!(fleet.client.cancel("long").unwrap());
    assert_eq!(fleet.client.wait("long", DEADLINE).unwrap().state(), JobState::Cancelled);
    assert!(expires(&fleet, "long"));
    assert_eq!((fleet.redis.in_progress(), fleet.redis.counter("stat:failed")), (0, 0));
}

#[test]
fn a_cancelled_job_that_cannot_be_taken_out_keeps_its_status_until_it_is_dropped() {
    let fleet = Fleet::start();
    fleet.push(note("cancelled").id("deep").options(options().sequence("s").track_for(ms(1))));
    fleet.push(note("next").options(options().sequence("s").queue("other")));
    fleet.push(note("deleted").id("deeper"));
    push_all(&fleet.redis, "queue:default", &vec!["filler".to_owned(); 10_000]);
    assert!(fleet.client.cancel("deep").unwrap() && fleet.client.cancel("deeper").unwrap());
    assert_eq!((fleet.redis.llen("queue:default"), fleet.redis.llen("queue:other")), (10_002, 1));
    assert!(!expires(&fleet, "deep") && !expires(&fleet, "deeper"));
    assert!(fleet.admin.check_stranded().unwrap().stranded.is_empty());

    fleet.redis.run(&["LTRIM", "queue:default", "-2", "-1"]);
    assert!(fleet.admin.delete(&fleet.admin.find("deeper").unwrap().unwrap()).unwrap());
    assert!(expires(&fleet, "deeper"));
    let _node = fleet.runner().start().unwrap();
    wait_for_value("the status", None, || state(&fleet, "deep"));
    assert_eq!((fleet.started.len(), fleet.redis.llen("queue:other")), (0, 1));
}

#[test]
fn a_cancel_takes_a_job_out_of_its_group() {
    let fleet = Fleet::start();
    fleet.push(note("a").id("a").options(options().group("g")));
    assert!(fleet.client.cancel("a").unwrap() && expires(&fleet, "a"));
    assert_eq!(fleet.admin.totals().unwrap().enqueued, 0);
}

#[test]
fn the_job_of_a_killed_node_reads_as_enqueued_and_can_be_cancelled() {
    let fleet = Fleet::start();
    fleet.push(NewJob::untyped("Sleep", &(FOREVER_MS, "a")).unwrap().id("a"));
    let victim = Node::worker(&fleet.redis.url()).heartbeat_ms(STEADY_MS).spawn();
    wait_for_value("the state", Some(JobState::Running), || state(&fleet, "a"));
    victim.kill();
    let _reaper = Node::worker(&fleet.redis.url()).heartbeat_ms(STEADY_MS).queues("other").spawn();
    wait_for_value("the state", Some(JobState::Enqueued), || state(&fleet, "a"));
    assert!(fleet.client.cancel("a").unwrap());
    assert_eq!(
        (state(&fleet, "a"), fleet.redis.llen("queue:default")),
        (Some(JobState::Cancelled), 0)
    );
}

#[test]
fn a_status_follows_what_an_operator_does() {
    let fleet = Fleet::start();
    fleet.push(fail("a").id("a").options(options().retries(0)));
    let node = fleet.runner().start().unwrap();
    assert_eq!(fleet.client.wait("a", DEADLINE).unwrap().state(), JobState::Dead);
    node.shutdown().unwrap();

    assert!(fleet.admin.retry_now(&fleet.entries(&Place::Dead)[0]).unwrap());
    let revived = fleet.client.status("a").unwrap().unwrap();
    assert_eq!(
        (revived.state(), revived.class(), revived.error()),
        (JobState::Enqueued, "Fail", None)
    );
    assert!(!expires(&fleet, "a"));

    let exported =
        NewJob::from_json(&fleet.entries(&Place::queue("default"))[0].to_json()).unwrap();
    assert!(fleet.push(exported.clone()).is_duplicate());
    fleet.admin.clear(&Place::queue("default")).unwrap();
    assert_eq!(fleet.client.status("a").unwrap().unwrap().error(), Some("deleted"));
    assert!(!fleet.push(exported).is_duplicate());
    assert_eq!(state(&fleet, "a"), Some(JobState::Enqueued));
}

#[test]
fn a_job_that_another_program_pushed_gets_its_status_as_it_starts() {
    let fleet = Fleet::start();
    fleet.redis.lpush(
        "queue:default",
        r#"{"class":"Note","args":["a"],"jid":"j","reverk":{"track":true}}"#,
    );
    let _node = fleet.runner().start().unwrap();
    wait_for_value("the state", Some(JobState::Succeeded), || state(&fleet, "j"));
}

#[test]
fn a_status_of_the_wrong_type_keeps_its_job_until_it_is_mended() {
    let fleet = Fleet::start();
    fleet.push(hold("a").id("a"));
    let _node = fleet.runner().start().unwrap();
    fleet.wait_for_start("a");
    fleet.redis.run(&["SET", "reverk:status:a", "broken"]);
    fleet.release("a");
    stays(A_WHILE, "the node holds the job", || fleet.redis.in_progress() == 1);
    assert_contains(fleet.client.push(note("b").id("a")).unwrap_err(), "reverk:status:a");
    fleet.redis.run(&["DEL", "reverk:status:a"]);
    wait_for_value("the state", Some(JobState::Succeeded), || state(&fleet, "a"));
    assert_eq!(fleet.started.all(), ["a"]);
}

#[test]
fn the_job_of_a_node_that_restarts_under_its_id_reads_as_enqueued_and_can_be_cancelled() {
    let fleet = Fleet::start();
    fleet.push(NewJob::untyped("Sleep", &(FOREVER_MS, "a")).unwrap().id("a"));
    let worker = || Node::worker(&fleet.redis.url()).id("fixed").heartbeat_ms(STEADY_MS).spawn();
    let victim = worker();
    wait_for_value("the state", Some(JobState::Running), || state(&fleet, "a"));
    fleet.admin.pause("default").unwrap();
    victim.kill();

    let _successor = worker();
    wait_for_value("jobs in the queue", 1, || fleet.redis.llen("queue:default"));
    assert_eq!(state(&fleet, "a"), Some(JobState::Enqueued));
    assert!(fleet.client.cancel("a").unwrap());
    assert_eq!(state(&fleet, "a"), Some(JobState::Cancelled));
}

#[test]
fn no_job_starts_once_its_cancel_has_ended_it() {
    let fleet = Fleet::start();
    fleet.push_many(6000, |n| note(n).id(n.to_string()));
    // More than one answer to a node lists, in a queue that is too long to search.
    let cancelled = Vec::from_iter((0..120).map(|n| (n * 50).to_string()));
    thread::scope(|scope| {
        for id in &cancelled {
            scope.spawn(|| assert!(fleet.client.cancel(id).unwrap()));
        }
    });
    assert!(cancelled.iter().all(|id| state(&fleet, id) == Some(JobState::Cancelled)));

    let _node = fleet.runner().start().unwrap();
    wait_until("the cancels to be over", || !fleet.redis.exists("reverk:cancelled"));
    fleet.settle_at(6000 - 120);
    assert!(!fleet.started.any(|label| cancelled.contains(label)));
}

#[test]
fn an_error_in_a_script_names_its_file_and_line() {
    let fleet = Fleet::start();
    fleet.redis.run(&["SET", "reverk:turns", "broken"]);
    let error = fleet.client.push(note("a").options(options().sequence("k"))).unwrap_err();
    let source = include_str!("../../src/store/features/sequence/hooks.lua");
    let line = source.lines().position(|line| line.contains("call('ZCARD', INDEX)")).unwrap() + 1;
    assert_contains(error, &format!("(ZCARD reverk:turns) at features/sequence/hooks.lua:{line}"));
}
