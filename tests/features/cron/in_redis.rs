//! Cron entries that are kept in Redis, and what operators do to those in code.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use reverk::admin::{CronInfo, Place};
use reverk::{Cron, Error, ErrorKind, Handle, Unique};

use crate::kit::*;
use crate::support::{stays, wait_for, wait_for_value, wait_until, wait_until_within};

const EVERY_SECOND: &str = "* * * * * *";
const YEARLY: &str = "0 0 1 1 *";
/// Long enough for an entry to tick every second.
const OVER_A_TICK: Duration = ms(1500);

/// An entry whose jobs stay in a queue of its own name, which no node serves.
fn entry(name: &str, expression: &str) -> Cron {
    Cron::untyped(expression, on(name, note(name))).name(name)
}

fn jobs(fleet: &Fleet, name: &str) -> usize {
    fleet.redis.llen(&format!("queue:{name}"))
}

fn info(fleet: &Fleet, name: &str) -> CronInfo {
    wait_for("the entry", || fleet.admin.cron_entry(name).unwrap())
}

fn carrier(fleet: &Fleet, name: &str, expression: &str) -> Handle {
    let node = fleet.runner().cron(entry(name, expression)).start().unwrap();
    wait_until("a node to carry the entry", || {
        let entry = info(fleet, name);
        entry.nodes > 0 && entry.expression == expression
    });
    node
}

/// Makes a stored entry owe a tick, as after a minute with no node.
fn make_due(fleet: &Fleet, name: &str) {
    fleet.redis.zadd("reverk:cron-due", fleet.redis.now().floor() - 60.0, name);
}

/// It ticked in each of the last five minutes, and will not again for most of an hour.
fn lately(fleet: &Fleet) -> String {
    let this_minute = fleet.redis.now() as u64 / 60;
    let minutes: Vec<_> = (1..=5).map(|ago| ((this_minute - ago) % 60).to_string()).collect();
    format!("{} * * * *", minutes.join(","))
}

fn set_mark(fleet: &Fleet, name: &str, second: u64) {
    fleet.redis.run(&["SET", &format!("reverk:cron:{name}"), &second.to_string()]);
}

#[test]
fn an_entry_is_put_changed_paused_and_removed_while_three_nodes_run() {
    let fleet = Fleet::start();
    let _nodes = [(); 3].map(|()| fleet.runner().start().unwrap());
    let put = fleet.admin.put_cron(entry("a", YEARLY)).unwrap();
    assert!(put.is_stored && put.last_tick.is_none());
    assert_eq!(put.next_tick, info(&fleet, "a").next_tick);

    let since = fleet.redis.now();
    let definition = fleet.admin.cron_definition("a").unwrap().unwrap();
    fleet.admin.put_cron(definition.expression(EVERY_SECOND)).unwrap();
    wait_until("three ticks", || jobs(&fleet, "a") >= 3);
    assert!(fleet.admin.pause_cron("a").unwrap());
    let made = jobs(&fleet, "a");
    assert!(made as f64 <= fleet.redis.now().floor() - since.floor(), "{made} jobs is too many");

    assert!(fleet.admin.put_cron(entry("a", EVERY_SECOND)).unwrap().is_paused);
    stays(OVER_A_TICK, "a paused entry makes no job", || jobs(&fleet, "a") == made);
    assert!(info(&fleet, "a").last_tick.is_some() && info(&fleet, "a").next_tick.is_none());
    assert!(fleet.admin.resume_cron("a").unwrap());
    wait_until("another tick", || jobs(&fleet, "a") > made);

    assert!(fleet.admin.remove_cron("a").unwrap());
    let made = jobs(&fleet, "a");
    stays(OVER_A_TICK, "a removed entry makes no job", || jobs(&fleet, "a") == made);
    assert_eq!(fleet.redis.keys("reverk:cron*"), [""; 0]);
}

#[test]
fn changing_an_entry_without_pause_neither_repeats_a_tick_nor_starves_it() {
    let fleet = Fleet::start();
    let _nodes = [(); 2].map(|()| fleet.runner().start().unwrap());
    let since = fleet.redis.now();
    wait_until("three ticks", || {
        fleet.admin.put_cron(entry("a", EVERY_SECOND)).unwrap();
        jobs(&fleet, "a") >= 3
    });
    assert!(jobs(&fleet, "a") as f64 <= fleet.redis.now().floor() - since.floor());
}

#[test]
fn each_job_is_new_and_has_the_entrys_arguments_and_options() {
    let fleet = Fleet::start();
    let args = r#"[9007199254740993,1.0,[],"\u00e9"]"#;
    let job = reverk::NewJob::untyped_json("Note", args).unwrap().with_meta("from", "entry");
    let settings = options().queue("a").retries(3).expires_in(HOUR);
    fleet.admin.put_cron(Cron::untyped(EVERY_SECOND, job).options(settings).name("a")).unwrap();
    let runner = fleet.runner().enqueue_middleware(|jobs, next| {
        jobs.iter_mut().for_each(|job| job.set_meta("via", "middleware"));
        next.run(jobs)
    });
    let _node = runner.start().unwrap();

    wait_until("two ticks", || jobs(&fleet, "a") >= 2);
    let raw = fleet.redis.list("queue:a");
    let [one, other] = [0, 1].map(|i| serde_json::from_str::<serde_json::Value>(&raw[i]).unwrap());
    assert_ne!(one["jid"], other["jid"]);
    assert_ne!(one["created_at"], other["created_at"]);
    assert_contains(&raw[0], args);
    assert_eq!(one["retry"], 3);
    assert_eq!(one["reverk"]["meta"], serde_json::json!({"from": "entry", "via": "middleware"}));
    let life = one["reverk"]["expires_at"].as_f64().unwrap() - one["created_at"].as_f64().unwrap();
    assert_eq!(life.round(), 3600.0);
}

#[test]
fn a_tick_that_is_owed_survives_a_change_but_not_a_pause() {
    let fleet = Fleet::start();
    for name in ["changed", "paused"] {
        fleet.admin.put_cron(entry(name, YEARLY)).unwrap();
        make_due(&fleet, name);
    }
    assert!(info(&fleet, "changed").is_overdue(fleet.admin.now().unwrap()));
    fleet.admin.put_cron(entry("changed", "0 0 2 1 *")).unwrap();
    assert!(
        fleet.admin.pause_cron("paused").unwrap() && fleet.admin.resume_cron("paused").unwrap()
    );

    let _nodes = [(); 2].map(|()| fleet.runner().start().unwrap());
    fleet.wait_for_jobs(&Place::queue("changed"), 1);
    stays(A_WHILE, "one job in all", || {
        (jobs(&fleet, "changed"), jobs(&fleet, "paused")) == (1, 0)
    });
}

#[test]
fn entries_that_cannot_be_served_say_why_and_hold_up_no_other() {
    let fleet = Fleet::start();
    let names = ["refused", "dropped", "blocked", "garbled", "evicted", "sound"];
    for name in names {
        fleet.admin.put_cron(entry(name, YEARLY)).unwrap();
        make_due(&fleet, name);
    }
    fleet.redis.run(&["SET", "queue:blocked", "no list"]);
    fleet.redis.run(&["HSET", "reverk:cron-entry:garbled", "job", "?"]);
    fleet.redis.run(&["DEL", "reverk:cron-entry:evicted"]);
    let runner = fleet.runner().enqueue_middleware(|jobs, next| match jobs[0].queue() {
        "refused" => Err(Error::rejected("not today")),
        "dropped" => Ok(Vec::new()),
        _ => next.run(jobs),
    });
    let _node = runner.start().unwrap();

    fleet.wait_for_jobs(&Place::queue("sound"), 1);
    for (name, cause) in [("refused", "not today"), ("blocked", "WRONGTYPE"), ("garbled", "read")] {
        assert_contains(wait_for("a problem", || info(&fleet, name).problem), cause);
    }
    wait_for_value("entries left", 5, || fleet.redis.zcard("reverk:cron-due"));
    fleet.assert_no_spinning("entries fail", || jobs(&fleet, "dropped") == 0);

    fleet.redis.run(&["DEL", "queue:blocked"]);
    wait_until("the tick to be made up for", || info(&fleet, "blocked").problem.is_none());
    assert_eq!(jobs(&fleet, "blocked"), 1);
}

#[test]
fn thousands_of_entries_cost_an_idle_node_one_command_a_second_and_each_ticks_once() {
    const ENTRIES: usize = 2500;
    let fleet = Fleet::start();
    for number in 0..ENTRIES {
        let entry = Cron::untyped(YEARLY, on("many", note(number)));
        fleet.admin.put_cron(entry.name(format!("{number:05}"))).unwrap();
    }
    let names: Vec<_> = fleet.admin.cron().unwrap().into_iter().map(|entry| entry.name).collect();
    assert_eq!(names, Vec::from_iter((0..ENTRIES).map(|number| format!("{number:05}"))));

    let mut monitor = redis::Client::open(fleet.redis.url()).unwrap().get_connection().unwrap();
    redis::cmd("MONITOR").exec(&mut monitor).unwrap();
    let (since, _first) = (Instant::now(), fleet.runner().start().unwrap());
    let mut commands = 0;
    while commands < 3 {
        let line: String = redis::from_redis_value(monitor.recv_response().unwrap()).unwrap();
        if line.contains("reverk:cron") {
            assert_contains(line, r#""ZRANGE" "reverk:cron-due" "0" "0""#);
            commands += 1;
        }
    }
    assert!(since.elapsed() >= ms(2000), "three commands came within two seconds");
    drop(monitor);

    let _second = fleet.runner().start().unwrap();
    let mut all_due = vec!["ZADD", "reverk:cron-due"];
    all_due.extend(names.iter().flat_map(|name| ["1000", name]));
    fleet.redis.run(&all_due);
    wait_until_within(ms(120_000), "every tick", || jobs(&fleet, "many") >= ENTRIES);
    stays(A_WHILE, "one job each", || jobs(&fleet, "many") == ENTRIES);
    let made = fleet.wait_for_jobs(&Place::queue("many"), ENTRIES);
    assert_eq!(HashSet::<_>::from_iter(made.iter().map(|job| &*job.args_json)).len(), ENTRIES);
}

#[test]
fn a_bad_entry_or_name_changes_nothing() {
    let fleet = Fleet::start();
    for (entry, cause) in [
        (entry("a", "0 25 * * *"), "the hour \"25\""),
        (entry("a", "*/90 * * * *"), "only minute 0. An interval is written as in \"@every 90m"),
        (entry("a", "0 0 * * * Mars/Base"), "Mars/Base"),
        (entry("a", YEARLY).name("a\n"), "cron name"),
        (entry("a", YEARLY).options(options().queue("")), "queue name"),
    ] {
        assert_contains(fleet.admin.put_cron(entry).unwrap_err(), cause);
    }
    let admin = &fleet.admin;
    let answers = [admin.pause_cron("a"), admin.resume_cron("a"), admin.remove_cron("a")];
    assert_eq!(answers.map(Result::unwrap), [false; 3]);
    assert_eq!(admin.run_cron("a").unwrap(), None);
    assert_eq!(fleet.redis.keys("*"), [""; 0]);

    let warning = admin.put_cron(entry("a", "*/45 * * * *")).unwrap().warning.unwrap();
    assert_contains(warning, "only minutes 0, 45");
}

#[test]
fn an_entry_in_code_stays_paused_through_a_restart_and_can_be_run_now() {
    let fleet = Fleet::start();
    let node = carrier(&fleet, "a", EVERY_SECOND);
    assert!(fleet.admin.pause_cron("a").unwrap());
    let made = jobs(&fleet, "a");
    drop(node);
    let _node = carrier(&fleet, "a", EVERY_SECOND);
    stays(OVER_A_TICK, "a paused entry makes no job", || jobs(&fleet, "a") == made);

    let receipt = fleet.admin.run_cron("a").unwrap().unwrap();
    let job = fleet.wait_for_jobs(&Place::queue("a"), made + 1).pop().unwrap();
    assert_eq!((&*job.id, &*job.args_json), (receipt.id(), r#"["a"]"#));
    assert!(fleet.admin.resume_cron("a").unwrap());
    wait_until("another tick", || jobs(&fleet, "a") > made + 1);
}

#[test]
fn running_a_unique_job_now_respects_its_lock() {
    let fleet = Fleet::start();
    fleet.admin.put_cron(entry("a", YEARLY).options(options().unique(Unique::by_args()))).unwrap();
    let [first, second] = [(); 2].map(|()| fleet.admin.run_cron("a").unwrap().unwrap());
    assert_eq!((second.id(), second.is_duplicate()), (first.id(), true));
    assert_eq!(info(&fleet, "a").last_tick, None);
}

#[test]
fn a_name_is_one_entry_and_running_code_has_the_last_word() {
    let fleet = Fleet::start();
    fleet.admin.put_cron(entry("a", "0 0 2 1 *")).unwrap();
    let node = carrier(&fleet, "a", YEARLY);
    assert!(matches!(&fleet.admin.cron().unwrap()[..], [entry] if !entry.is_stored));
    let refusals =
        [fleet.admin.put_cron(entry("a", YEARLY)).err(), fleet.admin.remove_cron("a").err()];
    for refusal in refusals.map(Option::unwrap) {
        assert_eq!(refusal.kind(), ErrorKind::Config);
        assert_contains(refusal, "in the code of running nodes");
    }

    drop(node);
    assert!(fleet.admin.put_cron(entry("a", YEARLY)).unwrap().is_stored);
    assert_eq!(fleet.redis.query::<i64>(&["PTTL", "reverk:cron-entry:a"]), -1);
}

#[test]
fn missed_ticks_are_judged_by_the_timetable_that_was_in_force() {
    let fleet = Fleet::start();
    let lately = lately(&fleet);
    let _nodes = [("now-lately", YEARLY, &*lately), ("was-lately", &*lately, YEARLY)].map(
        |(name, before, after)| {
            drop(carrier(&fleet, name, before));
            set_mark(&fleet, name, fleet.redis.now() as u64 - 420);
            [(); 2].map(|()| carrier(&fleet, name, after))
        },
    );
    let counts = || (jobs(&fleet, "now-lately"), jobs(&fleet, "was-lately"));
    stays(A_WHILE, "only the tick that was due has a job", || counts() == (0, 1));
}

#[test]
fn the_last_tick_outlives_a_restart_and_is_never_a_mere_start() {
    let fleet = Fleet::start();
    let node = carrier(&fleet, "a", YEARLY);
    assert_eq!(info(&fleet, "a").last_tick, None);
    drop(node);
    let node = carrier(&fleet, "a", EVERY_SECOND);
    wait_until("a tick", || jobs(&fleet, "a") > 0);
    fleet.admin.pause_cron("a").unwrap();
    let last_tick = info(&fleet, "a").last_tick;
    drop(node);

    let _node = carrier(&fleet, "a", YEARLY);
    fleet.admin.resume_cron("a").unwrap();
    assert!(last_tick.is_some());
    assert_eq!(info(&fleet, "a").last_tick, last_tick);
}

#[test]
fn a_step_that_is_never_taken_is_kept_by_the_entries_that_have_it() {
    let fleet = Fleet::start();
    fleet.admin.put_cron(entry("stored", YEARLY)).unwrap();
    drop(carrier(&fleet, "in-code", YEARLY));
    for name in ["stored", "in-code"] {
        let key = format!("reverk:cron-entry:{name}");
        let summary: String = fleet.redis.query(&["HGET", &key, "summary"]);
        fleet.redis.run(&["HSET", &key, "summary", &summary.replace(YEARLY, "*/90 * * * *")]);
    }
    make_due(&fleet, "stored");
    let _node = carrier(&fleet, "in-code", "*/90 * * * *");
    wait_until("a tick", || jobs(&fleet, "stored") > 0);

    let warning = fleet.admin.put_cron(entry("stored", "*/90 * * * *")).unwrap().warning;
    assert_contains(warning.unwrap(), "only minute 0");
    assert_contains(fleet.admin.put_cron(entry("stored", "*/99 * * * *")).unwrap_err(), "@every");
}

#[test]
fn an_interval_ticks_once_however_many_nodes_serve_it() {
    let fleet = Fleet::start();
    let since = fleet.redis.now();
    let put = fleet.admin.put_cron(entry("stored", "CRON_TZ=Asia/Tokyo @every 2s")).unwrap();
    assert_eq!((&*put.expression, &*put.time_zone), ("@every 2s", "Asia/Tokyo"));
    let _nodes = [(); 2].map(|()| carrier(&fleet, "in-code", "@every 2s"));
    for name in ["stored", "in-code"] {
        wait_until("two ticks", || jobs(&fleet, name) >= 2);
        let made = jobs(&fleet, name) as f64;
        assert!(made <= (fleet.redis.now() / 2.0).floor() - (since / 2.0).floor(), "{made} jobs");
    }
}

#[test]
fn a_tick_whose_answer_is_lost_makes_one_job() {
    use crate::support::{Proxy, Then, containing};

    let fleet = Fleet::start();
    // This loads the script, so that the answer lost is that of a request which ran.
    fleet.push(note("later").delay(HOUR));
    let proxy = Proxy::start(fleet.redis.address());
    let lost = proxy.drop_reply_to(containing("\"tick\":{"), Then::Cut);
    let runner = reverk::Runner::new(reverk::Config::new(proxy.url()));
    let _node = runner.register_untyped("Note", |(): (), _| Ok(())).start().unwrap();
    for name in ["lost", "after"] {
        fleet.admin.put_cron(entry(name, YEARLY)).unwrap();
        make_due(&fleet, name);
        fleet.wait_for_jobs(&Place::queue(name), 1);
    }
    assert!(lost.was_dropped());
    assert_eq!(jobs(&fleet, "lost"), 1);
}
