//! Who is turned away, and what stays text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::site::Site;

const PAUSE: &str = "/queue/pause?name=mail";
const PAUSED: &str = "reverk:paused:mail";

#[test]
fn only_a_post_from_our_own_pages_changes_anything() {
    let site = Site::start();
    for foreign in [
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
        ("Origin", "https://other.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
        ("Referer", "https://other.example/page"),
    ] {
        site.send("POST", PAUSE, &[foreign]).shows(403, "another site");
    }
    for method in ["GET", "HEAD", "PUT"] {
        let reply = site.send(method, PAUSE, &[]);
        assert_eq!((reply.status, reply.header("allow")), (405, Some("POST")));
    }
    assert!(!site.redis.exists(PAUSED));

    for ours in [("Sec-Fetch-Site", "same-origin"), ("Origin", &site.url(""))] {
        assert_eq!(site.send("POST", PAUSE, &[ours]).status, 303);
        assert_eq!(site.redis.query::<u8>(&["DEL", PAUSED]), 1);
    }
}

#[test]
fn host_names_must_be_allowed() {
    let site = Site::start_with(|web| web.args(["--allow-host", "Ops.Example:8443"]));
    for host in ["localhost:1", "[::1]:5040", "192.0.2.7", "ops.example", "OPS.example.:80"] {
        assert_eq!(site.send("GET", "/", &[("Host", host)]).status, 200, "{host}");
    }
    for host in ["other.example", "localhost.other.example", "127.0.0.1.example", "x.ops.example"] {
        site.send("GET", "/metrics", &[("Host", host)]).shows(403, &format!("--allow-host {host}"));
        assert_eq!(site.send("POST", PAUSE, &[("Host", host)]).status, 403);
        assert_eq!(site.send("GET", "/healthz", &[("Host", host)]).status, 200);
    }
    assert!(!site.redis.exists(PAUSED));
}

#[test]
fn the_password_guards_all_but_the_health_check() {
    let site = Site::start_with(|web| web.env("REVERK_WEB_PASSWORD", "sé:same"));
    let status = |method, path, pair: &str| {
        let header = format!("Basic {}", STANDARD.encode(pair));
        site.send(method, path, &[("Authorization", &header)]).status
    };
    for path in ["/", "/metrics", "/live", "/dead/raw?job=a", "/nowhere"] {
        let reply = site.get(path);
        assert_eq!(reply.status, 401, "{path}");
        assert!(reply.header("www-authenticate").unwrap().starts_with("Basic "));
    }
    for wrong in ["", "me:", "me:sé", "me:sé:same!", "sé:same"] {
        assert_eq!(status("POST", PAUSE, wrong), 401, "{wrong}");
    }
    assert!(!site.redis.exists(PAUSED));
    assert_eq!([status("GET", "/", "me:sé:same"), status("GET", "/metrics", ":sé:same")], [200; 2]);
    assert_eq!(site.get("/healthz").status, 200);
}

#[test]
fn wrong_passwords_are_slowed_and_logged() {
    let site = Site::start_with(|web| web.env("REVERK_WEB_PASSWORD", "x"));
    let status = |pair: &str| {
        let header = format!("Basic {}", STANDARD.encode(pair));
        site.send("GET", "/live", &[("Authorization", &header)]).status
    };
    let start = std::time::Instant::now();
    assert_eq!([":mistyped"; 8].map(status), [401; 8]);
    assert_eq!(status(":x"), 200);
    assert!(start.elapsed().as_millis() >= 1500, "the right password jumped the line");
    site.process.wait_for_log("wrong password from 127.0.0.1");
    assert!(!site.process.logged("mistyped"));
}

#[test]
fn read_only_has_no_buttons_and_takes_no_change() {
    let site = Site::start_with(|web| web.args(["--read-only"]));
    site.redis.push_job("mail", "Noop", json!([]));
    site.add_failed("dead", 1, "Charge");
    for path in ["/", "/queues", "/queue?name=mail", "/dead", "/dead/job?job=id1"] {
        let page = site.get(path);
        page.shows(200, "Read-only").lacks("Delete");
        assert_eq!(
            page.body.matches("<button").count(),
            page.body.matches("<button hidden").count()
        );
    }
    for path in [PAUSE, "/dead/delete?job=id1", "/dead/retry-all", "/queue/delete-all?name=mail"] {
        site.post(path, "").shows(403, "read-only");
    }
    assert_eq!((site.redis.zcard("dead"), site.redis.llen("queue:mail")), (1, 1));
    assert!(!site.redis.exists(PAUSED));
}

#[test]
fn markup_stays_text() {
    const MARKUP: &str = "\"><x-mark a='1'>";
    const ENCODED: &str = "%22%3E%3Cx-mark%20a%3D%271%27%3E";
    let site = Site::start();
    let job = json!({
        "class": MARKUP, "queue": MARKUP, "args": [{MARKUP: MARKUP}], "jid": MARKUP,
        "error_class": MARKUP, "error_message": MARKUP,
    });
    site.redis.zadd("dead", 1.0, job.to_string());
    site.redis.push_job(MARKUP, MARKUP, json!([MARKUP]));
    site.redis.run(&["SADD", "verk_nodes", MARKUP]);
    let job_page = site.get("/dead").attributes("class=\"name\" href=").remove(0);
    let searches = ["/queue?name=", "/cron?q=", "/dead/delete-all?q=", "/node?id=", "/?days="];
    let plain = ["/", "/queues", "/nodes", "/dead", &job_page].map(str::to_owned);
    for path in searches.map(|start| format!("{start}{ENCODED}")).into_iter().chain(plain) {
        let page = site.get(&path);
        assert!(page.text().contains(MARKUP) && !page.body.contains("<x-mark"), "{path}");
    }
    let raw = site.get(&job_page.replace("/job", "/raw"));
    assert_eq!(raw.header("content-type"), Some("text/plain; charset=utf-8"));
    assert_eq!(raw.header("x-content-type-options"), Some("nosniff"));
}
