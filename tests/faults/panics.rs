//! Panics in the code that a runner calls. It works on, or stops and says so, and is never left
//! alive and idle.

use std::time::Duration;
use std::{env, fmt, panic, process, thread};

use reverk::{Event, JobError, JobOptions, NewJob, Runner};
use serde::{Deserialize, Deserializer};
use serde_json::json;

use crate::kit::*;
use crate::support::{Node, Process, RedisServer, wait_for_value};
use crate::tasks::{Ending, Tasks, new_task, task};

/// Panics at whatever is asked of it.
struct Touchy;

impl fmt::Display for Touchy {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        panic!("in Display")
    }
}

impl<'de> Deserialize<'de> for Touchy {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        panic!("in Deserialize")
    }
}

struct PanicsOnDrop;

impl Drop for PanicsOnDrop {
    fn drop(&mut self) {
        panic!("in Drop")
    }
}

/// Each is one failed attempt with the panic's text, and the node's only thread works on.
#[test]
fn a_panic_in_a_handler_a_middleware_or_an_errors_display_fails_only_its_job() {
    let (redis, tasks) = (RedisServer::start(), Tasks::new());
    let node = tasks
        .runner(&redis.url())
        .threads(1)
        .middleware(|job, next| {
            assert!(job.class() != "Before", "before the handler");
            let result = next.run();
            assert!(job.class() != "After", "after the handler");
            result
        })
        .enqueue_middleware(|_, _| panic!("in enqueue middleware"))
        .register_untyped("Before", |(): (), _| Ok(()))
        .register_untyped("After", |(): (), _| Ok(()))
        .register_untyped("Handler", |(): (), _| panic!("in the handler"))
        .register_untyped("Display", |(): (), _| Err(Touchy.into()))
        .register_untyped("Arguments", |_: Touchy, _| Ok(()))
        .register_untyped("Payload", |(): (), _| panic::panic_any(PanicsOnDrop))
        .register_untyped("Enqueue", |(): (), job| {
            Ok(job.client().push(new_task("x")).map(drop)?)
        })
        .register_untyped("CheckIn", |(): (), job| {
            job.check_in(Touchy);
            Ok(())
        })
        .start()
        .unwrap();
    let panics = [
        ("Before", "before the handler"),
        ("After", "after the handler"),
        ("Handler", "in the handler"),
        ("Display", "in Display"),
        ("Arguments", "in Deserialize"),
        ("Payload", "panicked"),
        ("Enqueue", "in enqueue middleware"),
        ("CheckIn", "in Display"),
    ];
    push_all(&redis, "queue:default", &panics.map(|(class, _)| job(class, json!([]))));
    redis.lpush("queue:default", task("last", Ending::Done));

    wait_for_processed(&redis, panics.len() as u64 + 1);
    let failed = redis.zjobs("retry");
    for (class, text) in panics {
        let job = failed.iter().find(|job| job["class"] == class).expect(class);
        assert!(job["error_message"].as_str().unwrap().contains(text), "{job}");
    }
    assert_eq!(tasks.starts(), ["last"]);
    assert!(node.health().is_healthy());
    assert_eq!(node.health().threads, 1);
}

/// Jobs run as before, and both that listener and the others hear of every one.
#[test]
fn a_listener_that_panics_at_every_event_disturbs_nothing() {
    let redis = RedisServer::start();
    let (sender, heard) = crossbeam_channel::unbounded();
    let listener = |name: &'static str| {
        let sender = sender.clone();
        move |event| {
            if matches!(event, Event::JobFinished { .. }) {
                sender.send(name.to_owned()).unwrap();
            }
            assert!(name != "panicky", "in the listener");
        }
    };
    let runner = Tasks::new().runner(&redis.url());
    let node = runner.on_event(listener("panicky")).on_event(listener("calm")).start().unwrap();
    push_all(&redis, "queue:default", &vec![task("a", Ending::Done); 2]);

    wait_for_processed(&redis, 2);
    wait_for_value("finishes heard of", 4, || heard.len());
    assert_eq!(sorted(heard.try_iter()), ["calm", "calm", "panicky", "panicky"]);
    assert!(node.health().is_healthy());
    node.shutdown().unwrap();
}

/// Names the thread on which the node's logger panics.
const PANIC_ON: &str = "TEST_LOGGER_PANICS_ON";

struct PanickyLogger(String);

impl log::Log for PanickyLogger {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let is_chosen = thread::current().name().is_some_and(|name| name.starts_with(&self.0));
        assert!(!is_chosen, "the logger broke");
        eprintln!("{}", record.args());
    }

    fn flush(&self) {}
}

/// Stands in for `define_custom_node`, which would install a logger that works.
fn define_node_with_panicky_logger() {
    let Ok(thread) = env::var(PANIC_ON) else { return };
    log::set_logger(Box::leak(Box::new(PanickyLogger(thread)))).unwrap();
    log::set_max_level(log::LevelFilter::Info);
    let ended = Runner::from_env()
        .unwrap()
        .register_untyped("Hold", |(): (), job| {
            println!("holding");
            Ok(job.sleep(Duration::from_millis(FOREVER_MS))?)
        })
        .register_untyped("Fail", |(): (), _| Err(JobError::retry("as told")))
        .register_untyped("Ignore", |(): (), _| {
            thread::sleep(Duration::from_millis(FOREVER_MS));
            Ok(())
        })
        .on_event(|event| assert!(!matches!(event, Event::JobFailed { .. }), "in the listener"))
        .run_until_signal();
    if let Err(error) = &ended {
        println!("error: {error}");
    }
    process::exit(ended.is_err().into());
}

fn node_holding_a_job(redis: &RedisServer, logger_panics_on: &str) -> (Process, String) {
    let held = redis.push_job("default", "Hold", json!([]));
    let node = Node::custom(&redis.url()).env(PANIC_ON, logger_panics_on).id("node");
    let node = node.queues("default,other").heartbeat_ms(STEADY_MS).shutdown_timeout_ms(0).spawn();
    node.wait_for_line("holding");
    (node, held)
}

/// The host's logger is the one piece of foreign code that every thread calls. The runner stops,
/// names the thread, gives its jobs back and deregisters.
#[test]
fn a_panic_on_one_of_the_runners_own_threads_stops_it_with_the_reason() {
    define_node_with_panicky_logger();
    each(["w", "events", "beat", "reaper", "schedule", "fetch", "report"], |role| {
        let redis = RedisServer::start();
        let thread = format!("reverk-{role}");
        let (node, held) = node_holding_a_job(&redis, &thread);

        // Gives that thread something to log.
        match role {
            "w" | "events" => redis.lpush("queue:other", job("Fail", json!([]))),
            "beat" => redis.run(&["DEL", "verk:node:node", "reverk:nodes"]),
            "reaper" => redis.run(&["SADD", "verk_nodes", "gone"]),
            "schedule" => redis.zadd("schedule", 0.0, "not JSON"),
            "fetch" => redis.run(&["SET", "queue:other", "not a list"]),
            _ => {
                let timeout = JobOptions::new().timeout(Duration::from_millis(1));
                let stuck = NewJob::untyped("Ignore", &json!([])).unwrap();
                client(&redis.url()).push(stuck.options(timeout.queue("other"))).unwrap();
            }
        }

        assert_eq!(node.wait_for_exit().code(), Some(1));
        let said = node.stdout().into_iter().find(|line| line.starts_with("error: ")).unwrap();
        assert!(said.contains(&thread) && said.contains("the logger broke"), "{said}");
        assert_eq!(redis.list("queue:default"), [held]);
        assert_eq!(redis.live_nodes(), [""; 0]);
        assert_eq!(redis.in_progress(), 0);
        if matches!(role, "w" | "events" | "schedule" | "report") {
            let places = ["schedule", "retry", "dead"].map(|set| redis.zcard(set));
            let copies = redis.llen("queue:other") + places.iter().sum::<usize>();
            assert_eq!(copies, 1, "copies of the job that set it off");
        }
    });
}

/// The shutdown is carried through all the same.
#[test]
fn a_logger_that_panics_during_shutdown_does_not_hang_it() {
    define_node_with_panicky_logger();
    let redis = RedisServer::start();
    let (node, held) = node_holding_a_job(&redis, "reverk-stop");

    assert!(node.stop().success());
    assert!(node.logged("the logger broke"));
    assert_eq!(redis.list("queue:default"), [held]);
    assert_eq!(redis.members("verk_nodes"), [""; 0]);
}
