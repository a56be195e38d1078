//! Quieting a node, and the trace that a dead one leaves.

use std::time::Duration;

use reverk::{Config, Runner};
use serde_json::json;

use crate::site::Site;
use crate::support::kit::plant_suspect;
use crate::support::{Node, wait_until};

#[test]
fn a_node_is_quieted_and_set_to_work_again() {
    let site = Site::start();
    let worker = Node::worker(&site.redis.url()).id("a&b").heartbeat_ms(1000).spawn();
    let press = || {
        wait_until("the button", || site.get("/nodes").body.contains("quiet?id="));
        site.post(&site.get("/nodes").attributes("\"post\" action=")[0], "")
    };
    press().shows(200, "Asked the node “a&b” to finish its jobs");
    wait_until("the node to be quiet", || site.get("/nodes").body.contains(">Quiet</span>"));
    site.redis.push_job("default", "Echo", json!(["later"]));
    site.get("/").shows(200, "Node a&b is quiet").shows(200, "defaultNo node");

    press().shows(200, "Asked the node “a&b” to take jobs again");
    worker.wait_for_line(r#"echo ["later"]"#);
    site.post("/node/quiet?id=gone", "").shows(200, "That node is no longer alive");
}

#[test]
fn a_reaped_node_leaves_its_name_its_time_and_its_count_of_jobs() {
    let site = Site::start();
    for label in ["one", "two"] {
        site.redis.push_job("mail", "Sleep", json!([600_000, label]));
    }
    let start = |id| Node::worker(&site.redis.url()).id(id).threads(2).heartbeat_ms(1000);
    let (doomed, _peer) = (start("doomed").queues("mail").spawn(), start("peer").spawn());
    wait_until("both jobs to start", || doomed.count_lines("start") == 2);
    doomed.kill();
    wait_until("the reaping", || site.redis.exists("reverk:deaths"));

    site.get("/").shows(200, "Node doomed: 1 node died").shows(200, "2 jobs recovered");
    for (path, status) in [("/nodes", 200), ("/node?id=doomed", 404)] {
        let page = site.get(path);
        page.shows(status, "Found deaddoomed");
        assert!(page.body.contains("\"Jobs recovered\">2<") && page.body.contains(" UTC\""));
    }
}

#[test]
fn a_suspect_is_pointed_out_with_the_reason() {
    let site = Site::start();
    let id = plant_suspect(&site.redis, 3);
    let _worker = Node::worker(&site.redis.url()).id("alpha").spawn();
    let line =
        format!("Sleep {id} is running. It may have caused 1 since, and is dead after 2 more");
    wait_until("the suspect to run", || site.get("/nodes").text().contains(&line));
    site.get("/node?id=alpha").shows(200, "held through two crashes").shows(200, &line);
    site.get("/").shows(200, &format!("Node alpha: Sleep {id} runs on alpha as a suspect"));
}

#[test]
fn a_job_that_is_not_tracked_has_a_progress_bar_too() {
    let site = Site::start();
    let runner = Runner::new(Config::new(site.redis.url())).shutdown_timeout(Duration::ZERO);
    let runner = runner.register_untyped("Import", |(): (), context| {
        context.set_progress(51, 600);
        Ok(context.sleep(Duration::from_secs(600))?)
    });
    site.redis.push_job("default", "Import", json!([]));
    let _node = runner.start().unwrap();
    wait_until("the bar", || {
        site.get("/nodes").body.contains("<progress value=\"51\" max=\"600\"")
    });
    site.get("/nodes").shows(200, "51 of 600");
}
