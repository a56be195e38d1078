//! One namespace over all of a Cluster's primaries.

use std::time::Duration;

use reverk::admin::Admin;
use reverk::{Client, Config, Context, ErrorKind, Handle, Runner, Unique};

use crate::rig::{Cluster, Member};
use crate::support::kit::{A_WHILE, Log, ms, note, on, sorted, unique};
use crate::support::{stays, wait_for_value, wait_until};

const APP: &str = "{app}";
const SHARDS: usize = 12;

/// Three primaries, none of which is ever taken to have failed.
fn cluster() -> Cluster {
    let member = |_| Cluster::member(None, &["--cluster-node-timeout", "600000"]);
    Cluster::of((0..3).map(member).collect(), vec![])
}

fn config(seed: &Member) -> Config {
    Config::new(seed.url()).namespace(APP).shards(SHARDS).timeout(Duration::from_secs(1))
}

fn node(config: &Config, ran: &Log<usize>) -> Handle {
    let write = ran.writer();
    let handler = move |(label,): (String,), _: &Context| {
        write(label.parse()?);
        Ok(())
    };
    let runner =
        Runner::new(config.clone()).queues(["default", "limited"]).threads(4).heartbeat(ms(2000));
    runner.shutdown_timeout(ms(500)).register_untyped("Note", handler).start().unwrap()
}

fn waiting(primary: &Member) -> usize {
    primary.keys("*:queue:default").iter().map(|queue| primary.llen(queue)).sum()
}

fn processed(primary: &Member) -> u64 {
    primary.keys("*:stat:processed").iter().map(|counter| primary.counter(counter)).sum()
}

#[test]
fn each_primary_has_a_third_of_a_queue_and_shards_that_migrate_are_followed() {
    let (cluster, ran) = (cluster(), Log::new());
    let [home, away, _] = &cluster.primaries[..] else { unreachable!() };
    let config = config(home);
    let client = Client::new(config.clone()).unwrap();
    client.push_all((0..1200).map(note)).unwrap();
    assert_eq!(Vec::from_iter(cluster.primaries.iter().map(waiting)), [400; 3]);

    let node = node(&config, &ran);
    wait_for_value("jobs processed", 1200, || cluster.primaries.iter().map(processed).sum::<u64>());
    let moving = home.keys("*:stat:processed").remove(0);
    cluster.migrate(&moving, home, away, || {
        // The half-moved shard may refuse its jobs, which the others then get.
        client.push_all((1200..2400).map(note)).unwrap();
        wait_until("the other shards' jobs to run", || ran.len() >= 2300);
    });
    wait_until("the moved shard to get jobs", || {
        client.push_all((0..192).map(|_| note(usize::MAX))).unwrap();
        away.counter(&moving) > 200
    });

    wait_for_value("waiting jobs", 0, || cluster.primaries.iter().map(waiting).sum::<usize>());
    assert!(node.shutdown().unwrap().is_deregistered);
    let numbered = ran.all().into_iter().filter(|n| *n != usize::MAX);
    assert_eq!(sorted(numbered), Vec::from_iter(0..2400));
}

#[test]
fn while_shard_0s_primary_is_frozen_the_others_serve_and_its_jobs_run_once_it_is_back() {
    let (cluster, ran) = (cluster(), Log::new());
    let first = cluster.shard(APP);
    let (frozen, other) = (&cluster.primaries[first], &cluster.primaries[(first + 1) % 3]);
    let config = config(other);
    let client = Client::new(config.clone()).unwrap();
    client.push_all((0..1200).map(note)).unwrap();
    frozen.freeze();

    let early = node(&config, &ran);
    ran.wait_for_len(800);
    assert!(early.health().is_healthy());
    let in_doubt = Vec::from_iter((1200..1600).filter_map(|n| client.push(note(n)).err()));
    assert!(in_doubt.len() <= 1, "{in_doubt:?}");
    assert!(in_doubt.iter().all(|error| error.kind() == ErrorKind::OutcomeUnknown));
    ran.wait_for_len(1200 - in_doubt.len());
    let stateful = client.push(unique(note(0), Unique::by_args().until_finished())).unwrap_err();
    assert!(matches!(stateful.kind(), ErrorKind::Unavailable | ErrorKind::OutcomeUnknown));

    // A node leaves the shards that it can reach, and one that stays joins the rest later.
    let _late = node(&config, &ran);
    early.shutdown().unwrap();
    assert_eq!(other.keys(&format!("*:verk:node:{}", early.node_id())), [""; 0]);
    frozen.thaw();
    wait_until("every job to have run", || ran.count(|n| *n > 0) == 1599);
    wait_until("the shards to get jobs again", || {
        client.push_all((0..192).map(|_| note(0))).unwrap();
        processed(frozen) > 410
    });
    assert_eq!(sorted(ran.all().into_iter().filter(|n| *n > 0)), Vec::from_iter(1..1600));
}

#[test]
fn a_primary_that_is_killed_under_running_processes_fails_no_plain_enqueue() {
    let (cluster, ran) = (cluster(), Log::new());
    let killed = &cluster.primaries[(cluster.shard(APP) + 1) % 3];
    // The only address that they are given is the one that dies.
    let config = config(killed);
    let (_node, client) = (node(&config, &ran), Client::new(config.clone()).unwrap());
    client.push(note(0)).unwrap();
    wait_for_value("jobs processed", 1, || cluster.primaries.iter().map(processed).sum::<u64>());

    killed.kill();
    (1..400).for_each(|n| drop(client.push(note(n)).unwrap()));
    client.push_all((400..2000).map(note)).unwrap();
    assert_eq!(sorted(ran.wait_for_len(2000)), Vec::from_iter(0..2000));
}

#[test]
fn a_limited_queue_loses_no_job_when_shard_0_fails_over_to_a_replica_that_was_cut_off() {
    let (cluster, ran) = (Cluster::start(600_000), Log::new());
    let first = cluster.shard(APP);
    let (primary, replica) = (&cluster.primaries[first], &cluster.replicas[first]);
    let config = config(&cluster.primaries[(first + 1) % 3]);
    let admin = Admin::new(config.clone()).unwrap();
    admin.set_limit("limited", Some(0)).unwrap();
    admin.client().push_all((0..1500).map(|n| on("limited", note(n)))).unwrap();
    replica.wait_until_in_step_with(primary);
    replica.freeze();
    primary.run(&["CLIENT", "KILL", "TYPE", "replica"]);

    let _node = node(&config, &ran);
    stays(A_WHILE, "the limit holds", || ran.len() == 0);
    // While shard 0 is silent, the other shards go on with the queues that have no limit.
    primary.freeze();
    let client = admin.client();
    let plain = (1500..1700).filter(|n| client.push(note(n)).is_ok()).count();
    ran.wait_for_len(plain);
    primary.kill();
    replica.thaw();
    replica.run(&["CLUSTER", "FAILOVER", "TAKEOVER"]);

    wait_until("the limit to be raised", || admin.set_limit("limited", Some(4)).is_ok());
    wait_for_value("limited jobs run", 1500, || ran.count(|n| *n < 1500));
    assert_eq!(sorted(ran.all().into_iter().filter(|n| *n < 1500)), Vec::from_iter(0..1500));
}
