//! The dashboard as a function inside someone else's server.

use http::Request;
use reverk::Config;
use reverk::admin::Admin;
use reverk::web::Dashboard;
use serde_json::json;

use crate::client::Reply;
use crate::support::RedisServer;

fn dashboard(redis: &RedisServer) -> Dashboard {
    Dashboard::new(Admin::new(Config::new(redis.url())).unwrap())
}

fn get(dashboard: &Dashboard, url: &str) -> Reply {
    let response = dashboard.handle(&Request::get(url).body("").unwrap());
    let status = response.status().as_u16();
    Reply { status, head: String::new(), body: String::from_utf8(response.into_body()).unwrap() }
}

#[test]
fn every_link_and_redirect_stays_under_the_mount_path() {
    let redis = RedisServer::start();
    redis.push_job("mail", "Noop", json!([]));
    let dashboard = dashboard(&redis).mount_at("admin/my jobs/");
    for path in ["", "/", "/queues", "/queue?name=mail", "/nowhere"] {
        let page = get(&dashboard, &format!("http://localhost/admin/my%20jobs{path}"));
        assert_eq!(page.status, if path == "/nowhere" { 404 } else { 200 });
        let links =
            [" href=", " src=", "action=", "data-source="].map(|name| page.attributes(name));
        for link in links.concat() {
            assert!(link.starts_with("/admin/my%20jobs/"), "{path} refers to {link}");
        }
    }
    // As a router passes it on after taking the prefix off.
    let request = Request::post("http://localhost/queue/pause").body("name=mail").unwrap();
    let response = dashboard.handle(&request);
    assert_eq!(response.headers()["location"], "/admin/my%20jobs/queue?name=mail&done=paused");
    assert!(redis.exists("reverk:paused:mail"));
}

#[test]
fn the_host_is_checked_unless_the_server_says_that_it_does() {
    let redis = RedisServer::start();
    let status = |dashboard: Dashboard| get(&dashboard, "https://app.example/dead").status;
    assert_eq!(status(dashboard(&redis)), 403);
    assert_eq!(status(dashboard(&redis).allow_host("https://app.example/jobs")), 200);
    assert_eq!(status(dashboard(&redis).allow_host("*")), 200);
    get(&dashboard(&redis), "/dead").shows(400, "no Host header");
}

#[test]
fn an_empty_password_admits_nobody_and_none_is_printed() {
    let redis = RedisServer::start();
    let request = Request::get("http://localhost/").header("authorization", "Basic Og==");
    let response = dashboard(&redis).password("").handle(&request.body("").unwrap());
    assert_eq!(response.status(), 401);
    assert!(!format!("{:?}", dashboard(&redis).password("sesame")).contains("sesame"));
}
