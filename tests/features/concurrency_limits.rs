//! The most jobs of a queue that the whole fleet holds at once.

use reverk::admin::Place;
use reverk::{JobError, NewJob};
use serde::de::IgnoredAny;

use crate::kit::*;
use crate::support::wait_for_value;

fn limit_in_redis(fleet: &Fleet) -> Option<String> {
    fleet.redis.get("reverk:limit:default")
}

#[cfg(feature = "signals")]
#[test]
fn a_limit_of_2_is_never_exceeded_across_three_processes_while_one_is_killed() {
    use crate::support::{Node, define_custom_node, stays, wait_for, wait_until};

    /// The handlers keep their own count of running jobs by process, and log each total.
    const ENTER: &str = "
        redis.call('HINCRBY', 'test:running', ARGV[1], 1)
        local total = 0
        for _, jobs in ipairs(redis.call('HVALS', 'test:running')) do total = total + jobs end
        redis.call('RPUSH', 'test:totals', total)";

    define_custom_node(|| {
        let witness = redis::Client::open(std::env::var("REDIS_URL").unwrap()).unwrap();
        let busy = move |(millis, label): (u64, String), context: &reverk::Context| {
            let (mut witness, pid) = (witness.get_connection()?, std::process::id());
            redis::cmd("EVAL").arg((ENTER, 0, pid)).exec(&mut witness)?;
            println!("start {label}");
            context.sleep(ms(millis))?;
            redis::cmd("SADD").arg(("test:done", label)).exec(&mut witness)?;
            Ok(redis::cmd("HINCRBY").arg(("test:running", pid, -1)).exec(&mut witness)?)
        };
        let runner = reverk::Runner::from_env().unwrap().limit("default", 2);
        runner.register_untyped("Busy", busy).run_until_signal().unwrap();
    });
    let fleet = Fleet::start();
    let redis = &fleet.redis;
    let busy = |millis: u64, label: &str| NewJob::untyped("Busy", &(millis, label)).unwrap();
    let done = || redis.members("test:done").len();
    let running = || redis.query::<Vec<u32>>(&["HVALS", "test:running"]).iter().sum::<u32>();
    let nodes = [(); 3].map(|()| Node::custom(&redis.url()).threads(3).heartbeat_ms(1000).spawn());
    nodes.iter().for_each(|node| node.wait_for_log("started"));

    fleet.push_many(30, |n| busy(10, &n.to_string()));
    fleet.push(busy(600_000, "long"));
    fleet.push_many(70, |n| busy(10, &(30 + n).to_string()));
    let victim = wait_for("the long job", || nodes.iter().find(|node| node.printed("start long")));
    victim.kill();
    redis.run(&["HDEL", "test:running", &victim.pid().to_string()]);

    let survivors = || nodes.iter().filter(|node| node.pid() != victim.pid());
    wait_until("a peer to run it", || survivors().any(|node| node.printed("start long")));
    wait_for_value("short jobs done", 100, done);
    // Both slots are in use again: the killed node's has freed itself.
    fleet.push_many(3, |_| busy(600_000, "last"));
    wait_until("the other slot", || survivors().any(|node| node.printed("start last")));
    stays(A_WHILE, "two jobs run", || running() == 2);

    let totals: Vec<u32> = redis.query(&["LRANGE", "test:totals", "0", "-1"]);
    assert!(totals.len() >= 103);
    assert_eq!(totals.iter().max(), Some(&2));
}

#[test]
fn jobs_that_wait_for_a_slot_occupy_no_thread_and_do_not_spin() {
    let fleet = Fleet::start();
    fleet.push_many(10, |_| hold("limited"));
    let runner = || fleet.runner().queues(["default", "free"]).limit("default", 1);
    let _nodes = [(); 2].map(|()| runner().start().unwrap());
    fleet.wait_for_start("limited");
    fleet.assert_no_spinning("the slot is taken", || fleet.started.len() == 1);

    fleet.push_many(3, |_| on("free", hold("free")));
    wait_for_value("the other three threads", 3, || fleet.started.count(|label| label == "free"));
    assert_eq!(fleet.redis.llen("queue:default"), 9);
}

#[test]
fn a_limit_can_be_set_raised_lowered_and_lifted_at_run_time() {
    let fleet = Fleet::start();
    let _nodes = [(); 2].map(|()| fleet.runner().threads(3).start().unwrap());
    let set_limit = |limit| fleet.admin.set_limit("default", limit).unwrap();
    set_limit(Some(0));
    fleet.push_many(10, hold);
    fleet.settle_at(0);
    set_limit(Some(4));
    fleet.settle_at(4);

    set_limit(Some(2));
    fleet.release("0");
    fleet.release("1");
    fleet.wait_for_processed(2);
    fleet.settle_at(4);
    fleet.release("2");
    fleet.settle_at(5);

    set_limit(None);
    fleet.settle_at(9);
}

#[test]
fn an_operators_limit_stands_across_restarts_until_the_code_names_another() {
    let fleet = Fleet::start();
    let restart_with = |limit| drop(fleet.runner().limit("default", limit).start().unwrap());
    restart_with(2);
    assert_eq!(limit_in_redis(&fleet).unwrap(), "2");

    fleet.admin.set_limit("default", Some(7)).unwrap();
    restart_with(2);
    assert_eq!(limit_in_redis(&fleet).unwrap(), "7");
    fleet.admin.set_limit("default", None).unwrap();
    restart_with(2);
    assert_eq!(limit_in_redis(&fleet), None);

    restart_with(3);
    assert_eq!(limit_in_redis(&fleet).unwrap(), "3");
}

#[test]
fn every_way_that_a_job_can_end_frees_its_slot() {
    let fleet = Fleet::start();
    fleet.redis.lpush("queue:default", "not a job");
    let dying = fail("dead").options(options().retries(0));
    let others = ["Snooze", "Panic", "Unknown"].map(|class| labelled(class, ""));
    fleet.client.push_all([note("done"), fail("retry"), dying].into_iter().chain(others)).unwrap();
    fleet.push(hold("handed back"));
    let node = fleet
        .runner()
        .limit("default", 1)
        .register_untyped("Snooze", |_: IgnoredAny, _| Err(JobError::snooze(HOUR)))
        .register_untyped("Panic", |_: IgnoredAny, _| panic!("on purpose"))
        .start()
        .unwrap();
    fleet.wait_for_start("handed back");
    assert_eq!(fleet.redis.query::<Vec<u32>>(&["HVALS", "reverk:held:default"]), [1]);

    drop(node);
    wait_for_value("slots in use", [""; 0], || fleet.redis.keys("reverk:held:*"));
    assert_eq!(fleet.entries(&Place::queue("default"))[0].job().unwrap().class, "Hold");
}

#[test]
fn a_slot_whose_node_is_neither_alive_nor_registered_is_swept() {
    let fleet = Fleet::start();
    fleet.redis.run(&["HSET", "reverk:held:default", "long-gone", "1"]);
    fleet.push(note("a"));
    let _node = fleet.runner().heartbeat(ms(300)).limit("default", 1).start().unwrap();

    fleet.wait_for_start("a");
    assert!(!fleet.redis.query::<bool>(&["HEXISTS", "reverk:held:default", "long-gone"]));
}
