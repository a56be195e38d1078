//! The ACL user of docs/operating/servers.md: its commands suffice for every feature, and each is used.

use std::collections::BTreeSet;

use reverk::admin::Admin;
use reverk::{Client, Config, ErrorKind};

use crate::rig::{Cluster, Member, PRIMARY_NAME, Sentinel, add_documented_user};
use crate::rig::{assert_says, documented_acl_rules_for, job, run_one_job};
use crate::support::RedisServer;

#[cfg(feature = "cron")]
#[test]
fn the_documented_commands_are_exactly_those_that_every_feature_needs() {
    let redis = RedisServer::start();
    add_documented_user(&redis, &[]);
    crate::tour::prepare(&redis);
    redis.run(&["CONFIG", "RESETSTAT"]);

    crate::tour::use_every_feature(&login(&redis, "").namespace("app"));

    let used = commands_used(&redis);
    assert_eq!(denied(&redis), BTreeSet::new());
    let rules = crate::rig::documented_acl_rules();
    let allowed = rules.iter().filter_map(|rule| rule.strip_prefix('+'));
    let unused: Vec<_> = allowed.filter(|command| !used.contains(*command)).collect();
    assert_eq!(unused, [""; 0], "the page allows commands that nothing needs");
}

#[test]
fn each_option_needs_the_commands_documented_for_it() {
    let (primary, replica) = (Member::plain(), Member::plain());
    replica.follow(&primary);
    add_documented_user(&primary, &[]);
    let config = login(&primary, "").namespace("app");
    let push = |config: &Config| Client::new(config.clone()).unwrap().push(job("Ping"));

    for (need, config) in [
        ("A database", login(&primary, "/1").namespace("app")),
        ("`REVERK_WAIT_REPLICAS`", config.clone().wait_replicas(1)),
    ] {
        assert_says(&push(&config).unwrap_err(), "NOPERM");
        add_documented_user(&primary, &documented_acl_rules_for(need));
        push(&config).unwrap();
    }

    let server = || Admin::new(config.clone()).unwrap().server().unwrap();
    assert_eq!(server().append_fsync, None);
    add_documented_user(&primary, &documented_acl_rules_for("Persistence"));
    assert_eq!(server().append_fsync.as_deref(), Some("everysec"));
}

#[test]
fn a_cluster_needs_the_commands_documented_for_it() {
    let cluster = Cluster::of((0..3).map(|_| Cluster::member(None, &[])).collect(), vec![]);
    let seed = &cluster.primaries[(cluster.shard("{app}") + 1) % 3];
    let config = login(seed, "").namespace("{app}");
    cluster.members().for_each(|member| add_documented_user(member, &["~{app}:*".to_owned()]));
    let error = Client::new(config.clone()).unwrap().push(job("Ping")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Auth);

    cluster
        .members()
        .for_each(|member| add_documented_user(member, &documented_acl_rules_for("Cluster")));

    run_one_job(&config);
}

#[test]
fn a_sentinels_user_needs_one_command() {
    let primary = Member::plain();
    let rules = documented_acl_rules_for("A Sentinel").join(" ");
    let sentinel = Sentinel::start(&primary, None, &format!("user asker on >secret {rules}"));
    let config = Config::new(format!("redis://{PRIMARY_NAME}"));
    run_one_job(&config.sentinels([format!("redis://asker:secret@{}", sentinel.address())]));
}

#[test]
fn the_user_is_kept_to_its_namespace() {
    let redis = RedisServer::start();
    add_documented_user(&redis, &[]);
    let client = Client::new(login(&redis, "").namespace("other")).unwrap();
    let error = client.push(job("Ping")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Auth);
    assert_says(&error, "lacks a permission");
    assert_eq!(redis.keys("*"), [""; 0]);
}

fn login(redis: &RedisServer, database: &str) -> Config {
    Config::new(format!("redis://reverk:PASSWORD@{}{database}", redis.address()))
}

/// Those that scripts called count too.
#[cfg_attr(not(feature = "cron"), allow(dead_code))]
fn commands_used(redis: &RedisServer) -> BTreeSet<String> {
    let statistics: String = redis.query(&["INFO", "commandstats"]);
    let name = |line: &str| Some(line.strip_prefix("cmdstat_")?.split_once(':')?.0.to_owned());
    statistics.lines().filter_map(name).collect()
}

/// The commands and keys that were refused, even where reverk carried on without them.
#[cfg_attr(not(feature = "cron"), allow(dead_code))]
fn denied(redis: &RedisServer) -> BTreeSet<String> {
    let log: Vec<std::collections::HashMap<String, redis::Value>> =
        redis.query(&["ACL", "LOG", "128"]);
    log.iter().map(|entry| format!("{:?}", entry["object"])).collect()
}
