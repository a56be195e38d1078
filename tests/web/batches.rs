//! Batches and workflows.

use reverk::{Client, Config, NewJob};

use crate::site::Site;

fn job(class: &str) -> NewJob {
    NewJob::untyped(class, &()).unwrap()
}

#[test]
fn a_batch_shows_its_progress_and_is_cancelled() {
    let site = Site::start();
    site.get("/batches").shows(200, "No batches");
    let client = Client::new(Config::new(site.redis.url())).unwrap();
    let batch = client.batch().name("<b>upload</b>").on_complete(job("Summary"));
    batch.push_all([job("Chunk").id("first"), job("Chunk")]).unwrap();
    client.cancel("first").unwrap();

    let list = site.get("/batches");
    list.shows(200, "1 of 2 ended, 1 cancelled");
    assert!(list.body.contains("aria-valuenow=\"1\"") && !list.body.contains("<b>upload"));
    let question = site.follow(&list, "Cancel");
    question.shows(200, "1 pending member");
    let page = site.post(&list.link("Cancel").unwrap(), "");
    page.shows(200, "cancelled").shows(200, "blocked, on complete");
    assert_eq!(page.link("Cancel"), None);
    site.get("/batch?id=nobody").shows(404, "No batch has the id");
}

#[test]
fn a_blocked_job_shows_what_it_waits_for_and_its_workflow() {
    let site = Site::start();
    let client = Client::new(Config::new(site.redis.url())).unwrap();
    let publish = job("Publish").id("d").after("b").after("c");
    let middle = ["b", "c"].map(|id| job("Resize").id(id).after("a"));
    client.push_all([job("Fetch").id("a")].into_iter().chain(middle).chain([publish])).unwrap();

    site.get("/job?id=d").shows(200, "Waits for").shows(200, "Resizebblocked");
    let picture = site.get("/workflow?id=a");
    picture.shows(200, "Fetchaenqueued").shows(200, "Publishdblocked");
    assert_eq!(picture.body.matches("class=\"arrow").count(), 4);
    site.get("/workflow?id=nobody").shows(404, "No tracked job or batch");
}
