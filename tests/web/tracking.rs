//! The pages of tracked jobs and of sequences.

use reverk::{Client, Config, NewJob};

use crate::site::Site;
use crate::support::kit::*;
use crate::support::{Node, wait_until};

#[test]
fn a_job_shows_what_it_waits_for_and_its_progress_and_can_be_cancelled() {
    let site = Site::start();
    let client = Client::new(Config::new(site.redis.url())).unwrap();
    let push = |job: NewJob| client.push(job.options(options().sequence("<b>&k"))).unwrap();
    push(NewJob::untyped("Steps", &(100_000, 10, "s")).unwrap().id("first"));
    push(labelled("Echo", "<i>").id("a&b"));
    let untracked = push(labelled("Echo", "last"));

    let sequence =
        site.follow(site.get("/sequences").shows(200, "<b>&kUnder wayfirst2"), "&lt;b&gt;&amp;k");
    sequence.shows(200, "2 jobs blocked").shows(200, "its turn in <b>&k");
    let waiting = "Its turn in the sequence <b>&k. It is now the turn of first.";
    site.get("/job?id=a%26b").shows(200, waiting).shows(200, "Cancel job");
    site.get(&format!("/job?id={}", untracked.id())).shows(200, waiting).lacks("Cancel job");
    site.get("/job?id=first").shows(200, "StepsEnqueued").shows(200, "Position1");

    let _worker = Node::worker(&site.redis.url()).spawn();
    wait_until("a progress bar", || site.get("/job?id=first").body.contains("max=\"100000\""));
    site.post("/job/cancel?id=first", "");
    wait_until("the next job", || site.get("/job?id=a%26b").text().contains("Succeeded"));
    site.get("/job?id=a%26b").shows(200, "\"<i>\"").lacks("Cancel job");
    site.get("/job?id=first").shows(200, "Cancelled").shows(200, "cancelled on request");
    site.post("/job/cancel?id=nobody", "").shows(404, "has no status");
}
