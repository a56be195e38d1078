//! The admin API, the command and the dashboard on a Cluster with shards, whole and in part.

use reverk::admin::{Admin, Place};
use reverk::{Client, Config, ErrorKind, Runner};
use serde_json::{Value, json};

use crate::rig::http::get;
use crate::rig::{Cluster, assert_says, job};
use crate::support::{Node, Process, RedisServer, wait_for, wait_for_value};

/// Six shards on three primaries. Shard N has a job `waiting-N` and a job `dead-N`.
struct Deployment {
    cluster: Cluster,
    /// For each shard, the index of its primary.
    homes: [usize; 6],
}

impl Deployment {
    fn start() -> Self {
        let member = |_| Cluster::member(None, &["--cluster-require-full-coverage", "no"]);
        let cluster = Cluster::of((0..3).map(member).collect(), vec![]);
        let mut deployment = Self { cluster, homes: [0; 6] };
        // This leaves a key in each shard, which gives away its prefix.
        deployment.admin().pause("q").unwrap();
        for (index, primary) in deployment.cluster.primaries.iter().enumerate() {
            for key in primary.keys("*reverk:paused:q") {
                let prefix = key.strip_suffix("reverk:paused:q").unwrap();
                let shard = prefix.split(['/', 'o']).nth(1).map_or(0, |n| n.parse().unwrap());
                let job =
                    |name| json!({"jid": format!("{name}-{shard}"), "class": "A", "args": []});
                primary.lpush(&format!("{prefix}queue:q"), job("waiting").to_string());
                primary.zadd(&format!("{prefix}dead"), shard as f64, job("dead").to_string());
                deployment.homes[shard] = index;
            }
        }
        deployment.admin().resume("q").unwrap();
        deployment.admin().set_limit("q", Some(9)).unwrap();
        deployment
    }

    /// Of a primary that no test kills.
    fn url(&self) -> String {
        self.cluster.primaries[(self.cluster.shard("{app}") + 2) % 3].public_url()
    }

    fn admin(&self) -> Admin {
        let config = Config::new(self.url()).namespace("{app}").shards(6);
        Admin::new(config.timeout(std::time::Duration::from_secs(1))).unwrap()
    }

    fn spawn(&self, args: &[&str]) -> Process {
        let reverk = Node::program(env!("CARGO_BIN_EXE_reverk"), &self.url()).args(args);
        reverk.env("REVERK_NAMESPACE", "{app}").env("REVERK_SHARDS", "6").spawn()
    }

    #[track_caller]
    fn run(&self, line: &str, code: i32, remark: &str) -> Value {
        let reverk = self.spawn(&Vec::from_iter(line.split(' ').chain(["--json"])));
        assert_eq!(reverk.wait_for_exit().code(), Some(code), "{line}: {:?}", reverk.stderr());
        assert!(reverk.stderr().concat().contains(remark), "{line}: {:?}", reverk.stderr());
        serde_json::from_str(&reverk.stdout().concat()).unwrap_or_default()
    }

    #[track_caller]
    fn doctor_says(&self, code: i32, text: &str) {
        let findings = self.run("doctor", code, "")["findings"].to_string();
        assert!(findings.contains(text), "{findings}");
    }

    /// Gives the body of a page that must be served.
    fn dashboard(&self) -> impl Fn(&str) -> String + use<> {
        let web = self.spawn(&["web", "--listen", "127.0.0.1:0"]);
        move |path| {
            let address = wait_for("the dashboard's address", || {
                web.stdout().first()?.split_once("http://")?.1.parse().ok()
            });
            let (status, body) = get(address, path).unwrap();
            assert_eq!(status, 200, "{path}: {body}");
            body
        }
    }
}

#[test]
fn every_tool_shows_one_namespace_and_its_shards() {
    let deployment = Deployment::start();
    let primaries = &deployment.cluster.primaries;
    assert_eq!(deployment.run("stats", 0, "")["enqueued"], 6);
    assert_eq!(deployment.run("list dead --shard 4", 0, "")["jobs"][0]["id"], "dead-4");
    assert_eq!(deployment.run("show waiting-3", 0, "")["state"], "enqueued");
    deployment.run("export dead queue:q", 0, "Exported 12 jobs");
    deployment.run("pause q --shard 1", 2, "takes no --shard");
    deployment.run("stats --shard 6", 2, "expected 0 to 5");
    let shards = deployment.run("shards", 0, "");
    for (shard, home) in deployment.homes.into_iter().enumerate() {
        let (row, port) = (&shards["shards"][shard], primaries[home].public_port());
        assert_eq!(
            (&row["primary"], &row["dead"]),
            (&json!(format!("127.0.0.1:{port}")), &json!(1))
        );
    }

    deployment.doctor_says(0, "6 on 3 servers");
    primaries[1].run(&["CONFIG", "SET", "cluster-require-full-coverage", "yes"]);
    primaries[1].run(&["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]);
    deployment.doctor_says(0, "Set cluster-require-full-coverage to no");
    deployment.doctor_says(0, &format!("{}: allkeys-lru", primaries[1].public_port()));

    let page = deployment.dashboard();
    let metrics = page("/metrics");
    for line in ["reverk_dead_jobs 6", "reverk_processed_total 0", "dead_jobs{shard=\"5\"} 1"] {
        assert!(metrics.contains(line), "{metrics}");
    }
    assert!(page("/shards").contains("Shard 5") && !page("/").contains("missing"));
    assert_eq!(page("/healthz"), "ok\n");
}

#[test]
fn doctor_names_the_shards_that_no_node_serves_after_a_split() {
    let redis = RedisServer::start();
    let config = Config::new(redis.url());
    let runner =
        |config: &Config| Runner::new(config.clone()).register_untyped("Ping", |(): (), _| Ok(()));
    let _from_before = runner(&config).start().unwrap();
    Admin::new(config.clone()).unwrap().split(4).unwrap();
    let doctor_says = |code: i32, text: &str| {
        let doctor = Node::program(env!("CARGO_BIN_EXE_reverk"), &redis.url());
        let doctor = doctor.env("REVERK_SHARDS", 4).args(["doctor", "--json"]).spawn();
        assert_eq!(doctor.wait_for_exit().code(), Some(code), "{:?}", doctor.stdout());
        assert!(doctor.stdout().concat().contains(text), "{:?}", doctor.stdout());
    };
    doctor_says(0, "no live node serves shards 1, 2, 3: 0 jobs waiting");

    let config = config.shards(4);
    let later = |_| job("Ping").delay(std::time::Duration::from_secs(600));
    Client::new(config.clone()).unwrap().push_all((0..400).map(later)).unwrap();
    doctor_says(7, "no live node serves shards 1, 2, 3: 300 jobs waiting");

    let start_on_every_shard = |queue: &str| {
        let node = runner(&config).queues([queue]).start().unwrap();
        let registered = || redis.keys(&format!("*verk:node:{}:queues", node.node_id())).len();
        wait_for_value("shards that have the node", 4, registered);
        node
    };
    let _for_another_queue = start_on_every_shard("other");
    Client::new(config.clone()).unwrap().push_all((0..400).map(|_| job("Ping"))).unwrap();
    doctor_says(7, "no live node serves default on shards 1, 2, 3");

    let _for_this_queue = start_on_every_shard("default");
    doctor_says(0, "4 on 1 server");
}

#[test]
fn every_tool_carries_on_without_a_primary_and_says_so() {
    carry_on_without(1);
}

#[test]
fn even_without_the_primary_of_shard_zero() {
    carry_on_without(0);
}

/// Kills the primary this many after shard 0's.
fn carry_on_without(distance: usize) {
    let deployment = Deployment::start();
    let (page, victim) = (deployment.dashboard(), (deployment.homes[0] + distance) % 3);
    let lost = Vec::from_iter((0..6).filter(|&shard| deployment.homes[shard] == victim));
    let kept = (0..6).find(|shard| !lost.contains(shard)).unwrap();
    let names = format!("{}, {}", lost[0], lost[1]);
    page("/");
    deployment.cluster.primaries[victim].kill();

    let admin = deployment.admin();
    assert_says(&admin.totals().unwrap_err(), &format!("shards {names}"));
    let part = admin.reachable().unwrap();
    assert_eq!(Vec::from_iter(part.missing_shards().iter().map(|it| it.shard)), lost);
    assert_eq!(part.list(&Place::Dead, 0, 9).unwrap().entries.len(), 4);
    assert_eq!(part.remove_queue("q").unwrap_err().kind(), ErrorKind::Unavailable);

    let gap = format!("leaves out 2 of 6 shards: {names}");
    assert_eq!(deployment.run("stats", 5, &gap)["enqueued"], 4);
    assert!(deployment.run("shards", 5, &gap)["shards"][lost[0]]["problem"].is_string());
    assert_eq!(deployment.run(&format!("show dead-{kept}"), 5, &gap)["state"], "dead");
    deployment.run(&format!("show dead-{}", lost[1]), 5, &gap);
    deployment.run(&format!("export dead --shard {kept}"), 0, "Exported 1 job");
    deployment.doctor_says(7, &format!("shard {} is missing", lost[1]));
    deployment.run("pause q", 5, "not every shard has the change");
    assert!(part.queue("q").unwrap().unwrap().is_paused);

    let job = format!("/job?id=dead-{kept}");
    for path in
        ["/", "/queues", "/queue?name=q", "/nodes", "/dead", "/dead/summary", "/shards", &job]
    {
        assert!(page(path).contains(&format!("Shards {names} are missing")), "{path}");
    }
    let metrics = page("/metrics");
    for line in ["reverk_dead_jobs 4", &format!("reverk_shard_up{{shard=\"{}\"}} 0", lost[1])] {
        assert!(metrics.contains(line), "{metrics}");
    }
    assert!(
        metrics.contains("shard_processed_total") && !metrics.contains("reverk_processed_total")
    );
    assert_eq!(page("/healthz"), "degraded\n");
    assert_eq!(deployment.run("clear dead --yes", 5, &gap)["deleted"], 4);
}
