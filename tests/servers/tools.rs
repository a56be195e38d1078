//! A worker, the `reverk` command and its dashboard reach each kind of server by the same variables.

use serde_json::Value;

use crate::rig::http::get;
use crate::rig::{Authority, Cluster, Member, PRIMARY_NAME, Sentinel, add_documented_user};
use crate::support::{Node, RedisServer, wait_for, wait_for_value};

#[test]
fn a_unix_socket_with_a_password_and_a_database() {
    let redis = RedisServer::start_with(&["--port", "0", "--requirepass", "open-sesame"]);
    let url = format!("unix://{}/redis.sock?db=4&password=open-sesame", redis.dir().display());
    all_three_meet_at(&url, &[]);
    assert!(redis.info("db4").is_some() && redis.info("db0").is_none());
}

#[test]
fn the_documented_acl_user_behind_sentinel_waiting_for_a_replica() {
    let (primary, replica) = (Member::plain(), Member::plain());
    replica.follow(&primary);
    add_documented_user(&primary, &["+wait".to_owned()]);
    let sentinel = Sentinel::start(&primary, None, "");
    let variables = [
        ("REVERK_SENTINELS", sentinel.address()),
        ("REVERK_NAMESPACE", "app".to_owned()),
        ("REVERK_WAIT_REPLICAS", "1".to_owned()),
    ];
    all_three_meet_at(&format!("redis://reverk:PASSWORD@{PRIMARY_NAME}"), &variables);
    assert_eq!(primary.counter("app:stat:processed"), 1);
    assert!(primary.info("cmdstat_wait").is_some());
}

#[test]
fn a_cluster_over_tls_with_client_certificates() {
    let ca = Authority::new();
    let cluster = Cluster::of((0..3).map(|_| Cluster::member(Some(&ca), &[])).collect(), vec![]);
    let shard = cluster.shard("{app}");
    let variables = [
        ("REVERK_NAMESPACE", "{app}".to_owned()),
        ("REVERK_TLS_CA_FILE", ca.file("ca.pem")),
        ("REVERK_TLS_CERT_FILE", ca.file("client.pem")),
        ("REVERK_TLS_KEY_FILE", ca.file("client.key")),
    ];
    all_three_meet_at(&cluster.primaries[(shard + 1) % 3].public_url(), &variables);
    assert_eq!(cluster.primaries[shard].counter("{app}:stat:processed"), 1);
}

/// The command enqueues a job, the worker fails it, and the command and the dashboard see that.
fn all_three_meet_at(url: &str, variables: &[(&str, String)]) {
    let start = |node: Node| {
        variables.iter().fold(node, |node, (name, value)| node.env(name, value)).spawn()
    };
    let reverk = |args: &[&str]| start(Node::program(env!("CARGO_BIN_EXE_reverk"), url).args(args));
    let output = |args: &[&str]| {
        let command = reverk(args);
        assert!(command.wait_for_exit().success(), "reverk {args:?}");
        command.stdout().concat()
    };
    let _worker = start(Node::worker(url));

    output(&["enqueue", "Fail", r#"["seen-by-all"]"#, "--retry", "0"]);

    wait_for_value("dead jobs", 1, || {
        serde_json::from_str::<Value>(&output(&["stats", "--json"])).unwrap()["dead"].clone()
    });
    let web = reverk(&["web", "--listen", "127.0.0.1:0"]);
    let address = wait_for("the dashboard's address", || {
        web.stdout().first()?.split_once("http://")?.1.parse().ok()
    });
    let (status, page) = get(address, "/dead").unwrap();
    assert!(status == 200 && page.contains("seen-by-all"), "{status}: {page}");
}
