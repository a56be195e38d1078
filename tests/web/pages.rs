//! What the pages show.

use reverk::admin::Severity;
use reverk::{Cron, JobOptions, NewJob};
use serde_json::json;

use crate::site::Site;
use crate::support::{Node, wait_until};

const EMPTY_PAGES: [(&str, &str); 11] = [
    ("/", "No job has finished"),
    ("/queues", "No queues yet"),
    ("/queue?name=mail", "No job is waiting"),
    ("/nodes", "No node is running"),
    ("/blocked", "No job is blocked"),
    ("/history", "Look up a tag"),
    ("/sequences", "No sequence has jobs"),
    ("/scheduled", "Nothing is scheduled"),
    ("/retries", "Nothing to retry"),
    ("/dead", "No dead jobs"),
    ("/cron", "No cron entries"),
];

#[test]
fn empty_pages_explain_themselves_and_load_only_our_own_files() {
    let site = Site::start();
    for (path, advice) in EMPTY_PAGES {
        let page = site.get(path);
        page.shows(200, advice);
        assert!(page.header("content-security-policy").unwrap().starts_with("default-src 'none';"));
        for link in [page.attributes(" href="), page.attributes(" src=")].concat() {
            assert!(link.starts_with('/'), "{path} refers to {link}");
            assert_eq!(site.get(link.split('#').next().unwrap()).status, 200, "{link}");
        }
    }
}

#[test]
fn the_overview_counts_what_a_worker_did() {
    let site = Site::start();
    for class in ["Noop", "Noop", "Fail"] {
        site.redis.push_job("default", class, json!(["no"]));
    }
    site.redis.push_job("unserved", "Noop", json!([]));
    let _worker = Node::worker(&site.redis.url()).spawn();
    wait_until("three jobs to finish", || site.redis.counter("stat:processed") == 3);
    site.get("/")
        .shows(200, "Processed3Failed1Enqueued1Busy0Blocked0Scheduled0Retrying1Dead0")
        .shows(200, "defaultActive")
        .shows(200, "unservedNo node")
        .shows(200, "HistoryProcessed 3Failed 1");
}

#[test]
fn each_finding_is_on_the_overview_with_a_link_and_its_remedy() {
    let site = Site::start();
    let admin = site.admin();
    admin
        .put_cron(Cron::untyped("@yearly", NewJob::untyped("Tidy", &()).unwrap()).name("tidy"))
        .unwrap();
    site.redis.zadd("reverk:cron-due", site.redis.now() - 600.0, "tidy");
    for tenant in ["a", "b", "c", "d", "e"] {
        let job = NewJob::untyped("Noop", &()).unwrap().options(JobOptions::new().group(tenant));
        admin.client().push(job).unwrap();
        admin.pause_group("default", tenant).unwrap();
    }
    wait_until("every check", || {
        ["Group e", "Cron entry"].iter().all(|it| site.get("/").text().contains(it))
    });
    let overview = site.get("/");
    for finding in admin.examine().unwrap().iter().filter(|it| it.severity >= Severity::Warning) {
        overview.shows(200, &finding.remedy.unwrap().replace('`', ""));
    }
    site.follow(&overview, "Group e").shows(200, "An operator has paused this group");
    site.follow(&overview, "Cron entry tidy").shows(200, "Overdue");
    overview.shows(200, "Nodes: ");
}

#[test]
fn a_node_shows_its_running_jobs_and_then_its_death() {
    let site = Site::start();
    for number in 0..12 {
        site.redis.push_job("default", "Sleep", json!([60_000, format!("nap-{number}.")]));
    }
    let worker = Node::worker(&site.redis.url()).id("alpha").threads(12).heartbeat_ms(500).spawn();
    wait_until("every job to show", || site.get("/nodes").text().contains("12 of 12 threads busy"));
    let every_job = site.follow(&site.get("/nodes"), "All 12 running jobs →");
    assert_eq!(every_job.text().matches("nap-").count(), 12);
    site.get("/nodes?q=NAP-7").shows(200, "nap-7.").lacks("nap-6.");
    site.get("/nodes?q=beta").shows(200, "No match");

    worker.kill();
    wait_until("the node to show as dead", || site.get("/nodes").text().contains("alphaDead"));
}

#[cfg(feature = "cron")]
#[test]
fn cron_entries_are_listed_and_searched() {
    use reverk::{Config, Runner};

    let site = Site::start();
    let entry =
        |name: &str| Cron::untyped("0 3 1 1 *", NewJob::untyped("Tidy", &[7]).unwrap()).name(name);
    let runner = Runner::new(Config::new(site.redis.url()))
        .register_untyped("Tidy", |_: [u8; 1], _| Ok(()))
        .cron(entry("attic"))
        .cron(entry("cellar"));
    let _node = runner.start().unwrap();
    wait_until("the entries to show", || {
        site.get("/cron").text().contains("atticTidy [7]0 3 1 1 *")
    });
    site.get("/cron?q=cell").shows(200, "cellar").lacks("attic");
}

#[test]
fn paging_meets_every_job_once() {
    let site = Site::start();
    for number in 0..60 {
        site.add_failed("retry", number, if number % 2 == 0 { "Even" } else { "Odd" });
    }
    let walk = |path: &str, onward: &str| {
        let mut page = site.get(path);
        let mut rows = page.rows();
        while page.link(onward).is_some() {
            page = site.follow(&page, onward);
            rows.extend(page.rows());
        }
        Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.split('.').take(2)).join(".")))
    };
    let pointer = |number| format!("id{number}.{number}");
    assert_eq!(walk("/retries", "Next"), (0..60).map(pointer).collect::<Vec<_>>());
    assert_eq!(
        walk("/retries?q=even", "Keep searching"),
        (0..60).step_by(2).map(pointer).collect::<Vec<_>>()
    );
    site.follow(&site.get("/retries"), "Last").shows(200, "36–60 of 60");
    site.get("/retries?offset=9000").shows(200, "36–60 of 60");
    site.get("/retries?q=prime").shows(200, "No match");
}

#[test]
fn queues_are_paged_and_searched() {
    let site = Site::start();
    for number in 10..40 {
        site.redis.run(&["SADD", "queues", &format!("tenant-{number}")]);
    }
    let first = site.get("/queues");
    first.shows(200, "tenant-34").lacks("tenant-35");
    site.follow(&first, "Next").shows(200, "tenant-35").lacks("tenant-34");
    site.get("/queues?q=T-39").shows(200, "tenant-39").lacks("tenant-10");
}

#[test]
fn a_jobs_link_follows_it_until_it_is_gone() {
    let site = Site::start();
    let raw = site.add_failed("dead", 1, "Charge");
    let link = site.get("/dead").link("Charge").unwrap();
    site.add_failed("dead", 2, "Newer");
    site.get(&link).shows(200, "\"argument-1\"").shows(200, "IoErrorfailure-1");
    assert_eq!(site.get(&link.replace("/job", "/raw")).body, raw);

    site.redis.run(&["ZREM", "dead", &raw]);
    site.get(&link).shows(404, "This job has gone");
}

#[test]
fn odd_entries_can_be_seen_and_deleted() {
    let site = Site::start();
    site.redis.zadd("dead", 1.0, b"\xff not json");
    site.redis.zadd("dead", 1e300, r#"{"class":"NoId","args":[],"created_at":-1e300}"#);
    site.redis.zadd("dead", 3.0, r#"{"class":"OddId","args":[],"jid":"a.b/\"c"}"#);
    let list = site.get("/dead");
    site.follow(&list, "Unreadable job").shows(200, "� not json");
    site.follow(&list, "NoId").shows(200, "Arguments");
    site.follow(&list, "OddId").shows(200, "a.b/\"c");
    let form: String = list.rows().iter().map(|row| format!("ticked={row}&")).collect();
    site.post("/dead/delete", &form).shows(200, "Deleted 3 jobs.");
    assert_eq!(site.redis.zcard("dead"), 0);
}

#[test]
fn a_broken_queue_is_marked_and_hides_no_other() {
    let site = Site::start();
    site.redis.push_job("sound", "Noop", json!([]));
    site.redis.run(&["SADD", "queues", "cracked"]);
    site.redis.run(&["SET", "queue:cracked", "text"]);
    site.get("/queues").shows(200, "crackedBroken").shows(200, "sound");
    site.get("/queue?name=cracked").shows(502, "queue:cracked");
}

#[test]
fn bad_requests_are_told_why() {
    let site = Site::start();
    site.get("/dead?offset=-1").shows(400, "offset \"-1\" is not accepted");
    site.get("/?days=5").shows(400, "expected 7, 30, 90 or 180");
    site.get("/queue").shows(400, "\"name\" is missing");
    site.get("/dead/job?job=a.b").shows(400, "expected a job's id");
    site.get("/node?id=nobody").shows(404, "no longer registered");
    site.get("/nowhere").shows(404, "There is no page at /nowhere");
}

#[test]
fn pages_say_when_redis_is_down_and_come_back_with_it() {
    let site = Site::start();
    assert_eq!(site.get("/healthz").shows(200, "ok").body, "ok\n");
    site.redis.kill();
    for (path, _) in EMPTY_PAGES {
        site.get(path).shows(503, "Redis cannot be reached");
    }
    site.post("/queue/pause?name=mail", "").shows(503, "may not have been made");
    assert_eq!([site.get("/healthz").status, site.get("/metrics").status], [503, 503]);
    site.redis.restart();
    wait_until("the dashboard to recover", || site.get("/").status == 200);
}
