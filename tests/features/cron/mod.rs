//! Jobs on a timetable.

mod in_redis;

use std::time::{SystemTime, UNIX_EPOCH};

use reverk::admin::Place;
use reverk::{Cron, ErrorKind, Job};
use serde::{Deserialize, Serialize};

use crate::kit::*;
use crate::support::{stays, wait_for, wait_for_value};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Report {
    region: String,
}

impl Job for Report {
    const NAME: &'static str = "Report";
}

/// An entry whose jobs stay in the queue `ticks`, which no node serves.
fn report(expression: &str) -> Cron {
    Cron::new(expression, &Report { region: "eu".into() }).options(options().queue("ticks"))
}

fn epoch_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap().as_secs()
}

#[test]
fn a_tick_enqueues_the_job_with_its_arguments_and_options_through_middleware() {
    let fleet = Fleet::start();
    let runner = fleet.runner().enqueue_middleware(|jobs, next| {
        jobs.iter_mut().for_each(|job| job.set_meta("via", "middleware"));
        next.run(jobs)
    });
    let _node = runner.cron(report("* * * * * *").options(options().retries(3))).start().unwrap();

    let entry = wait_for("a tick", || fleet.entries(&Place::queue("ticks")).pop());
    let job = entry.job().unwrap();
    assert_eq!(job.decode::<Report>().unwrap(), Report { region: "eu".into() });
    assert_eq!((job.retry_limit, job.meta["via"].as_str()), (3, "middleware"));
}

#[test]
fn five_or_six_fields_are_read_in_the_entrys_time_zone() {
    let fleet = Fleet::start();
    let _nodes = [(); 2].map(|()| {
        let runner = fleet.runner().cron(report("0 9 * * *").name("a"));
        let runner = runner.cron(report("7 0 9 * * *").time_zone("Asia/Kolkata").name("b"));
        runner.start().unwrap()
    });

    // Each entry's carriers, and the second of the UTC day at which it ticks next.
    let expected = [(2, Some(9 * 3600)), (2, Some(3 * 3600 + 1800 + 7))];
    wait_for_value("the entries", expected, || {
        let entries = fleet.admin.cron().unwrap().into_iter();
        let second_of_day = |tick| epoch_seconds(tick) % 86_400;
        entries.map(|entry| (entry.nodes, entry.next_tick.map(second_of_day))).collect::<Vec<_>>()
    });
}

#[test]
fn a_bad_entry_stops_the_start() {
    let fleet = Fleet::start();
    let twins = [report("0 1 * * *").name("twin"), report("0 2 * * *").name("twin")];
    for (entries, reason) in [
        (&[report("61 * * * *")][..], "\"61 * * * *\" of Report"),
        (&[report("* * * *")], "five fields"),
        (&[report("0 0 30 2 *")], "never comes"),
        (&[report("* * * * *").time_zone("Mars/Base")], "Mars/Base"),
        (&[report("*/90 * * * *")], "@every 90m"),
        (&twins, "two cron entries are named \"twin\""),
    ] {
        let runner = || entries.iter().cloned().fold(fleet.runner(), reverk::Runner::cron);
        assert_contains(reverk::testing::Harness::new(runner()).err().unwrap(), reason);
        let error = runner().start().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_contains(error, reason);
    }
}

/// Without a leader there is nobody to wait for after a kill, and nobody to repeat a tick.
#[cfg(feature = "signals")]
#[test]
fn three_nodes_make_one_job_a_tick_while_they_are_killed_and_replaced() {
    use crate::support::{Node, define_custom_node, wait_until};

    define_custom_node(|| {
        let runner = reverk::Runner::from_env().unwrap();
        runner.cron(report("* * * * * *")).run_until_signal().unwrap();
    });
    let fleet = Fleet::start();
    let spawn = || Node::custom(&fleet.redis.url()).threads(1).spawn();
    let wait_for_a_tick = || {
        let before = fleet.redis.llen("queue:ticks");
        wait_until("another tick", || fleet.redis.llen("queue:ticks") > before);
    };
    let mut nodes = [(); 3].map(|()| spawn());
    for node in &mut nodes {
        wait_for_a_tick();
        node.kill();
        *node = spawn();
    }
    wait_for_a_tick();
    drop(nodes);

    let jobs = fleet.entries(&Place::queue("ticks"));
    // A node's reading of Redis's clock may be a hair behind the tick.
    let second = |at: SystemTime| epoch_seconds(at + ms(20));
    let seconds: Vec<_> =
        jobs.iter().map(|job| second(job.job().unwrap().created_at.unwrap())).collect();
    // A busy machine can make one job stand for two ticks.
    let is_next = |pair: &[u64]| (pair[0] + 1..=pair[0] + 2).contains(&pair[1]);
    assert!(seconds.windows(2).all(is_next), "jobs were made at {seconds:?}");
}

#[test]
fn after_five_minutes_of_downtime_one_job_stands_for_all_missed_ticks() {
    let fleet = Fleet::start();
    // It ticked in each of the last five minutes, and will not again for most of an hour.
    let this_minute = fleet.redis.now() as u64 / 60;
    let minutes: Vec<_> = (1..=5).map(|ago| ((this_minute - ago) % 60).to_string()).collect();
    let expression = format!("{} * * * *", minutes.join(","));
    let last_served = (this_minute - 6) * 60;
    fleet.redis.run(&["SET", "reverk:cron:old", &last_served.to_string()]);
    let start_node = || {
        let old = report(&expression).name("old");
        let new = report(&expression).name("new").options(options().queue("new"));
        fleet.runner().cron(old).cron(new).start().unwrap()
    };

    let nodes = [(); 3].map(|()| start_node());
    fleet.wait_for_jobs(&Place::queue("ticks"), 1);
    drop(nodes);
    let _restarted = start_node();
    stays(2 * A_WHILE, "one job has caught up", || fleet.redis.llen("queue:ticks") == 1);
    assert_eq!(fleet.redis.llen("queue:new"), 0, "a new entry has missed nothing");
}

#[test]
fn an_unnamed_entry_whose_job_holds_a_hash_set_is_one_entry_on_every_node() {
    #[derive(Serialize, Deserialize)]
    struct Notify(std::collections::HashSet<u32>);

    impl Job for Notify {
        const NAME: &'static str = "Notify";
    }

    let fleet = Fleet::start();
    let since = fleet.redis.now().floor();
    let _nodes = [(); 3].map(|()| {
        let entry = Cron::new("* * * * * *", &Notify((0..20).collect()));
        fleet.runner().cron(entry.options(options().queue("ticks"))).start().unwrap()
    });
    wait_for_value("each entry's nodes", [3], || {
        Vec::from_iter(fleet.admin.cron().unwrap().iter().map(|entry| entry.nodes))
    });
    let jobs = wait_for("two ticks", || Some(fleet.redis.llen("queue:ticks")).filter(|n| *n >= 2));
    assert!(jobs as f64 <= fleet.redis.now().floor() - since, "{jobs} jobs is over one a second");
}

#[cfg(feature = "signals")]
#[test]
fn a_node_warns_of_a_step_that_is_no_interval() {
    use crate::support::{Node, define_custom_node, wait_until};

    define_custom_node(|| {
        let _ = env_logger::builder().filter_level(log::LevelFilter::Warn).try_init();
        let runner = reverk::Runner::from_env().unwrap();
        runner.cron(report("*/45 * * * *")).run_until_signal().unwrap();
    });
    let fleet = Fleet::start();
    let node = Node::custom(&fleet.redis.url()).spawn();
    let is_warning = |line: &String| line.contains("*/45 does not mean every 45 minutes");
    wait_until("the warning", || node.stderr().iter().any(is_warning));
}

#[test]
fn the_harness_serves_each_tick_that_its_clock_passes() {
    let runner = reverk::Runner::new(reverk::Config::default())
        .queues(["default", "ticks"])
        .register(|_: Report, _| Ok(()))
        .register_untyped("Note", |_: (String,), _| Ok(()))
        .cron(report("0 */6 * * *"))
        .cron(Cron::untyped("0 9 * * * Asia/Kolkata", note("daily")));
    let harness = reverk::testing::Harness::new(runner).unwrap();
    let ran = [(); 2].map(|()| harness.advance(24 * HOUR).unwrap()).concat();

    let times = ran.iter().map(|(job, _)| epoch_seconds(job.created_at.unwrap() + ms(1)));
    let times: Vec<_> = times.collect();
    assert!(times.is_sorted());
    let half_hours = times.iter().map(|time| time % 86_400 / 1800);
    assert_eq!(sorted(half_hours), [0, 0, 7, 7, 12, 12, 24, 24, 36, 36]);
}
