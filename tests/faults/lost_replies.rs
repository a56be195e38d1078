//! Requests and replies that the network loses or delays.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use reverk::{Client, Config, ErrorKind, JobOptions, NewJob, Unique};

use crate::kit::*;
use crate::support::{Proxy, RedisServer, Then, containing, wait_for_value};
use crate::tasks::{Ending, Tasks, gated, is_short_ack, load_scripts, new_task};

/// Jobs that are already waiting are taken by the fetcher, and one that arrives in an empty queue
/// by that queue's watcher.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Taker {
    Fetcher,
    Watcher,
}

const TAKERS: [Taker; 2] = [Taker::Fetcher, Taker::Watcher];

/// Short enough that a silent link times out in a second or two.
const HEARTBEAT: Duration = Duration::from_secs(2);

fn twins(count: usize, ending: Ending) -> Vec<String> {
    vec![gated("twin", ending); count]
}

fn behind_a_proxy() -> (RedisServer, Proxy, Tasks) {
    let redis = RedisServer::start();
    load_scripts(&redis);
    let proxy = Proxy::start(redis.address());
    (redis, proxy, Tasks::new())
}

#[track_caller]
fn assert_each_twin_runs_once(redis: &RedisServer, tasks: &Tasks, count: usize) {
    tasks.release_all();
    wait_for_processed(redis, count as u64);
    wait_until_nothing_is_held(redis);
    assert_eq!(tasks.starts().len(), count);
    assert_eq!(redis.llen("queue:default"), 0);
    assert_eq!(redis.counter("reverk:recovered"), 0);
}

/// The node finds the jobs in its own list, and runs each once with no restart.
#[test]
fn jobs_in_a_lost_fetch_reply_run_once() {
    each(pairs(&TAKERS, &[Then::Cut, Then::GoSilent]), |(taker, then)| {
        let (redis, proxy, tasks) = behind_a_proxy();
        let lost = proxy.drop_reply_matching(containing("twin"), then);
        let push = || push_all(&redis, "queue:default", &twins(3, Ending::Done));
        if taker == Taker::Fetcher {
            push();
        }
        let _node = tasks.runner(&proxy.url()).heartbeat(HEARTBEAT).start().unwrap();
        if taker == Taker::Watcher {
            wait_until_a_node_waits_for_jobs(&redis);
            push();
        }

        lost.wait_until_dropped();
        tasks.wait_for_running(3);
        assert_each_twin_runs_once(&redis, &tasks, 3);
    });
}

/// The lost job has the same bytes as one that is running, and is still told apart from it.
#[test]
fn a_lost_twin_of_a_running_job_runs_once() {
    let (redis, proxy, tasks) = behind_a_proxy();
    let _node = tasks.runner(&proxy.url()).start().unwrap();
    push_all(&redis, "queue:default", &twins(1, Ending::Done));
    tasks.wait_for_running(1);

    let lost = proxy.drop_reply_matching(containing("twin"), Then::Cut);
    push_all(&redis, "queue:default", &twins(1, Ending::Done));
    lost.wait_until_dropped();
    tasks.wait_for_running(2);
    assert_eq!(redis.in_progress(), 2);
    assert_each_twin_runs_once(&redis, &tasks, 2);
}

/// The fetch reaches Redis after the node has given up on it and moved on. It strands no job.
#[test]
fn a_fetch_that_runs_late_on_an_abandoned_connection_strands_nothing() {
    each(TAKERS, |taker| {
        let (redis, proxy, tasks) = behind_a_proxy();
        let late = proxy.hold_request(move |request| {
            containing(if taker == Taker::Watcher { "BLMOVE" } else { "\"take\":1" })(request)
        });
        let _node = tasks.runner(&proxy.url()).threads(1).start().unwrap();
        late.wait_until_held();
        push_all(&redis, "queue:default", &twins(3, Ending::Done));
        late.disconnect_client();
        tasks.wait_for_running(1);

        let reply = late.deliver();
        assert!(!reply.contains("NOSCRIPT"), "the late fetch did not run");
        // No script stands between a watcher and its job, so the node has to find and return it.
        let places = || (redis.in_progress(), redis.llen("queue:default"));
        wait_for_value("one job held and two waiting", (1, 2), places);
        assert_each_twin_runs_once(&redis, &tasks, 3);
    });
}

/// On all but the first of these queues, the node's own waits only look, and take nothing.
#[test]
fn an_idle_node_finds_the_job_that_a_late_wait_has_put_in_its_list() {
    let controls: [&[&str]; 5] = [
        &["PING"],
        &["SET", "reverk:limit:default", "5"],
        &["SET", "reverk:rate:default", "5/1000"],
        &["SET", "reverk:grouped:default", "0", "EX", "3600"],
        &["HSET", "reverk:crashes:default", "another job", "1"],
    ];
    each(controls, |control| {
        let (redis, tasks) = (RedisServer::start(), Tasks::new());
        redis.run(control);
        let node = tasks.runner(&redis.url()).start().unwrap();
        wait_until_a_node_waits_for_jobs(&redis);

        let list = format!("inprogress:default:{}", node.node_id());
        push_all(&redis, &list, &twins(1, Ending::Done));
        tasks.wait_for_running(1);
        assert_each_twin_runs_once(&redis, &tasks, 1);
    });
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    ReplyLost,
    RequestLost,
    /// It arrives after the node has sent the finish again.
    RequestLate,
}

/// One of two running twins ends as the link drops. The finish takes effect exactly once, so the
/// other twin is still held, and the freed slot goes to a third.
#[test]
fn a_finish_on_a_dropped_link_takes_effect_once_and_frees_its_slot() {
    let mishaps = [Mishap::ReplyLost, Mishap::RequestLost, Mishap::RequestLate];
    each(pairs(&mishaps, &Ending::ALL), |(mishap, ending)| {
        let (redis, proxy, tasks) = behind_a_proxy();
        push_all(&redis, "queue:default", &twins(3, ending));
        let _node = tasks.runner(&proxy.url()).limit("default", 2).start().unwrap();
        tasks.wait_for_running(2);
        let assert_finished = |jobs: usize| {
            for set in ["retry", "schedule", "dead"] {
                let expected = if ending.set() == Some(set) { jobs } else { 0 };
                assert_eq!(redis.zcard(set), expected, "jobs in {set}");
            }
            let counted = if ending == Ending::Snooze { 0 } else { jobs as u64 };
            assert_eq!(redis.counter("stat:processed"), counted);
        };

        // Only a request that finishes jobs has a step number.
        let is_finish = containing("\"step\"");
        let third_starts = || wait_for_value("starts", 3, || tasks.starts().len());
        if mishap == Mishap::ReplyLost {
            let lost = proxy.drop_reply_to(is_finish, Then::Cut);
            tasks.release_one();
            lost.wait_until_dropped();
            third_starts();
        } else {
            let held = proxy.hold_request(is_finish);
            tasks.release_one();
            held.disconnect_client();
            third_starts();
            if mishap == Mishap::RequestLate {
                assert!(!held.deliver().contains("NOSCRIPT"), "the late finish did not run");
            }
        }
        assert_finished(1);
        assert_eq!((redis.in_progress(), redis.llen("queue:default")), (2, 0));

        tasks.release_all();
        wait_until_nothing_is_held(&redis);
        assert_finished(3);
        assert_eq!((tasks.starts().len(), redis.llen("queue:default")), (3, 0));
    });
}

/// The same for jobs that arrive one by one, whose acknowledgement has a script of its own. By the time
/// that the late one runs, a twin has the finished job's position.
#[test]
fn a_short_acknowledgement_on_a_dropped_link_takes_effect_once() {
    each([Mishap::ReplyLost, Mishap::RequestLost, Mishap::RequestLate], |mishap| {
        let (redis, proxy, tasks) = behind_a_proxy();
        let _node = tasks.runner(&proxy.url()).start().unwrap();
        let held = || redis.query::<Vec<usize>>(&["HVALS", "reverk:held:default"]);
        for running in 1..=2 {
            wait_until_a_node_waits_for_jobs(&redis);
            push_all(&redis, "queue:default", &twins(1, Ending::Done));
            tasks.wait_for_running(running);
            wait_for_value("the slots that are recorded", vec![running], held);
        }

        let is_finish = |request: &[u8]| is_short_ack(request) && containing("twin")(request);
        if mishap == Mishap::ReplyLost {
            let lost = proxy.drop_reply_to(is_finish, Then::Cut);
            tasks.release_one();
            lost.wait_until_dropped();
        } else {
            let late = proxy.hold_request(is_finish);
            tasks.release_one();
            late.disconnect_client();
            wait_for_processed(&redis, 1);
            if mishap == Mishap::RequestLate {
                assert!(!late.deliver().contains("NOSCRIPT"), "the late finish did not run");
            }
        }
        let counts = ["stat:processed", "stat:processed:default"].map(|key| redis.counter(key));
        assert_eq!((counts, redis.in_progress(), held()), ([1, 1], 1, vec![1]));
        assert_each_twin_runs_once(&redis, &tasks, 2);
        assert_eq!(held(), [0; 0]);
    });
}

/// Shutdown hands running twins back, and the reply is lost. Each is in the queue once.
#[test]
fn a_hand_back_on_a_dropped_link_takes_effect_once() {
    let (redis, proxy, tasks) = behind_a_proxy();
    push_all(&redis, "queue:default", &twins(3, Ending::Done));
    let node = tasks.runner(&proxy.url()).start().unwrap();
    tasks.wait_for_running(3);

    let lost = proxy.drop_reply_to(containing("\"step\""), Then::Cut);
    assert!(node.shutdown().unwrap().is_deregistered);
    assert!(lost.was_dropped());
    assert_eq!(redis.list("queue:default"), twins(3, Ending::Done));
    wait_until_nothing_is_held(&redis);
}

fn stored_ids(redis: &RedisServer) -> Vec<String> {
    let jobs = [oldest_first(redis, "queue:default"), redis.zmembers("schedule")].concat();
    let id = |raw: &String| {
        let job: serde_json::Value = serde_json::from_str(raw).unwrap();
        job["jid"].as_str().unwrap().to_owned()
    };
    jobs.iter().map(id).collect()
}

/// The error says that the outcome is unknown and names the job, which is never sent again.
#[test]
fn an_enqueue_whose_reply_is_lost_says_so_and_stores_one_copy() {
    each(pairs(&["now", "delayed", "unique"], &[Then::Cut, Then::GoSilent]), |(kind, then)| {
        let redis = RedisServer::start();
        let proxy = Proxy::start(redis.address());
        let client = Client::new(Config::new(proxy.url()).timeout(Duration::from_secs(1))).unwrap();
        let job = match kind {
            "now" => new_task("doubtful"),
            "delayed" => new_task("doubtful").delay(Duration::from_secs(600)),
            _ => new_task("doubtful").options(JobOptions::new().unique(Unique::by_args())),
        };

        // A namespace's first job with features is sent twice, since Redis first asks for a migration.
        redis.run(&["SET", "reverk:format", "3"]);
        let lost = proxy.drop_reply_to(containing("doubtful"), then);
        let error = client.push(job).unwrap_err();
        lost.wait_until_dropped();
        assert_eq!(error.kind(), ErrorKind::OutcomeUnknown);
        assert_eq!(error.job_ids(), stored_ids(&redis));
        let text = error.to_string();
        assert!(text.contains("outcome unknown") && text.contains(&error.job_ids()[0]), "{text}");

        client.push(new_task("next")).unwrap();
        assert_eq!(stored_ids(&redis).len(), 2);
    });
}

/// The error tells the jobs that are stored from those in doubt and those never sent.
#[test]
fn a_bulk_enqueue_that_loses_a_reply_says_how_far_it_got() {
    let redis = RedisServer::start();
    let proxy = Proxy::start(redis.address());
    let steps = AtomicUsize::new(0);
    let is_second_step =
        move |request: &[u8]| containing("LPUSH")(request) && steps.fetch_add(1, SeqCst) == 1;
    let _lost = proxy.drop_reply_to(is_second_step, Then::Cut);

    let jobs: Vec<NewJob> = (0..2000).map(|n| new_task(&n.to_string())).collect();
    let error = client(&proxy.url()).push_all(jobs).unwrap_err();

    assert_eq!(error.kind(), ErrorKind::OutcomeUnknown);
    let stored = stored_ids(&redis);
    assert!(0 < error.stored() && error.stored() < stored.len() && stored.len() < 2000);
    assert_eq!(error.job_ids(), &stored[error.stored()..]);
}
