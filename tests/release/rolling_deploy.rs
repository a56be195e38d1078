//! No job is lost while nodes of the release hand over to today's, or back. Each test runs with
//! either version going first.

use crate::peer;
use crate::support::kit::*;
use crate::support::{Process, RedisServer, define_custom_node, stays, wait_until};
use crate::versions::{BOTH_WAYS, Version, open_gate};

fn both_ways(test: impl Fn(&RedisServer, Version, Version) + Sync) {
    define_custom_node(peer::run);
    each(BOTH_WAYS, |(first, second)| test(&RedisServer::start(), first, second));
}

#[test]
fn a_backlog_is_shared_and_each_job_runs_once() {
    both_ways(|redis, first, second| {
        let labels = sorted((0..300).map(|number| number.to_string()));
        first.run(redis, &format!("push Hold {}", labels.join(",")));
        let nodes = [first, second].map(|version| version.worker(redis).heartbeat_ms(5000).spawn());
        wait_until("both to work", || nodes.iter().all(|node| node.count_lines("start") > 0));
        open_gate(redis);
        wait_for_processed(redis, 300);
        assert!(nodes.iter().all(|node| node.stop().success()));
        let lines = nodes.iter().flat_map(Process::stdout);
        assert_eq!(
            sorted(lines.filter_map(|line| line.strip_prefix("done ").map(String::from))),
            labels
        );
        assert_eq!(redis.members("verk_nodes"), [""; 0]);
    });
}

#[test]
fn a_node_is_spared_while_it_lives_and_reaped_when_it_is_killed() {
    both_ways(|redis, first, second| {
        first.run(redis, "push Hold a");
        let victim = first.worker(redis).heartbeat_ms(1500).spawn();
        victim.wait_for_line("start a");
        let heir = second.worker(redis).spawn();
        stays(2 * STEADY_LIFETIME, "the job is left alone", || !heir.printed("start a"));
        victim.kill();
        heir.wait_for_line("start a");
        open_gate(redis);
        wait_for_processed(redis, 1);
        wait_until_nothing_is_held(redis);
        assert!(!is_registered(redis, &node_id(&victim)));
        assert_eq!(redis.counter("reverk:recovered"), 1);
    });
}

#[test]
fn a_frozen_node_cannot_finish_a_job_that_was_taken_from_it() {
    both_ways(|redis, first, second| {
        first.run(redis, "push Hold a");
        let frozen = first.worker(redis).spawn();
        frozen.wait_for_line("start a");
        frozen.freeze();
        let heir = second.worker(redis).spawn();
        heir.wait_for_line("start a");
        open_gate(redis);
        wait_for_processed(redis, 1);
        frozen.thaw();
        assert!(frozen.stop().success());
        wait_until_nothing_is_held(redis);
        assert_eq!((redis.counter("stat:processed"), redis.llen("queue:default")), (1, 0));
    });
}

#[test]
fn a_fixed_id_takes_over_from_the_other_version() {
    both_ways(|redis, first, second| {
        first.run(redis, "push Hold a");
        let before = first.worker(redis).id("fixed").spawn();
        before.wait_for_line("start a");
        before.kill();
        let _after = second.worker(redis).id("fixed").spawn();
        open_gate(redis);
        wait_for_processed(redis, 1);
        wait_until_nothing_is_held(redis);
    });
}

#[test]
fn unique_locks_hold_and_are_freed() {
    both_ways(|redis, first, second| {
        for kind in ["args", "newest", "running"] {
            assert_eq!(first.run(redis, &format!("unique {kind} a")), ["stored"]);
            assert_eq!(second.run(redis, &format!("unique {kind} a")), ["duplicate"]);
        }
        assert_eq!(second.run(redis, "unique newest b"), ["duplicate"]);
        let node = second.worker(redis).spawn();
        ["ran a", "ran b", "start a"].iter().for_each(|line| node.wait_for_line(line));
        assert_eq!(first.run(redis, "unique running b"), ["duplicate"]);
        open_gate(redis);
        wait_for_processed(redis, 3);
        assert_eq!(first.run(redis, "unique running b"), ["stored"]);
    });
}

#[test]
fn a_poison_job_is_buried_though_its_crashes_alternate_between_versions() {
    both_ways(|redis, first, second| {
        first.run(redis, "push Abort a");
        let is_buried = || redis.zcard("dead") == 1;
        let survives = |version: &Version| {
            let node = version.worker(redis).heartbeat_ms(300).id("fixed").spawn();
            wait_until("a crash or a burial", || !node.is_running() || is_buried());
            is_buried()
        };
        assert!([first, second].iter().cycle().take(12).any(survives), "it was never buried");
        assert_eq!(redis.zjobs("dead")[0]["error_class"], "PoisonJob");
    });
}
