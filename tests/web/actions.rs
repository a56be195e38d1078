//! What the buttons do.

use serde_json::json;

use crate::site::Site;

#[test]
fn a_job_of_each_set_is_enqueued_once() {
    let site = Site::start();
    let sets = [("schedule", "/scheduled"), ("retry", "/retries"), ("dead", "/dead")];
    for (index, (set, path)) in sets.into_iter().enumerate() {
        site.add_failed(set, 1, "Chosen");
        let other = site.add_failed(set, 2, "Other");
        let retry = || site.post(&format!("{path}/retry"), "job=id1");
        retry().shows(200, "Enqueued 1 job.");
        retry().shows(200, "Enqueued 0 jobs. Skipped 1 job");
        assert_eq!(site.redis.zmembers(set), [other]);
        assert_eq!(site.redis.llen("queue:default"), index + 1);
    }
}

#[test]
fn ticked_jobs_are_deleted_unless_a_rows_own_button_was_pressed() {
    let site = Site::start();
    let jobs: Vec<_> = (0..4).map(|n| site.redis.push_job("mail", "Noop", json!([n]))).collect();
    let rows = site.get("/queue?name=mail").rows();
    let ticked = format!("ticked={}&ticked={}", rows[0], rows[2]);
    let delete = |form: &str| site.post("/queue/delete?name=mail", form);
    delete("").shows(200, "No job was selected.");
    delete(&format!("{ticked}&job={}", rows[1])).shows(200, "Deleted 1 job.");
    delete(&ticked).shows(200, "Deleted 2 jobs.");
    assert_eq!(site.redis.list("queue:mail"), jobs[3..]);
}

#[test]
fn a_change_to_all_asks_first_and_keeps_to_the_search() {
    let site = Site::start();
    for (number, class) in (0..).zip(["Mail", "Mail", "Sms", "Fax", "Fax", "Fax"]) {
        site.add_failed("dead", number, class);
    }
    let confirm = |path: &str, button: &str, question: &str| {
        let before = site.redis.zcard("dead");
        let page = site.follow(&site.get(path), button);
        assert_eq!(site.redis.zcard("dead"), before);
        site.post(&page.shows(200, question).attributes("\"post\" action=")[0], "")
    };
    confirm("/dead?q=mAiL", "Retry all matches", "Retry 2 dead jobs with the text “mAiL”?")
        .shows(200, "Enqueued 2 jobs.");
    confirm("/dead?q=sms", "Delete all matches", "Delete 1 dead job with the text “sms”?")
        .shows(200, "Deleted 1 job.");
    assert!(site.redis.zjobs("dead").iter().all(|job| job["class"] == "Fax"));
    confirm("/dead", "Delete all", "Delete 3 dead jobs?").shows(200, "Deleted 3 jobs.");
    assert_eq!((site.redis.zcard("dead"), site.redis.llen("queue:default")), (0, 2));
}

#[test]
fn limits_are_set_checked_and_lifted() {
    let site = Site::start();
    site.redis.push_job("mail", "Noop", json!([]));
    let limit = |form| site.post("/queue/limit?name=mail", form);
    let rate = |form| site.post("/queue/rate?name=mail", form);
    limit("limit=+3+").shows(200, "3 at once");
    rate("jobs=20&seconds=1.5").shows(200, "20 per 1.5s");

    limit("limit=many").shows(400, "limit \"many\" is not accepted");
    limit("").shows(400, "\"limit\" is missing");
    rate("jobs=5&seconds=-1").shows(400, "seconds \"-1\" is not accepted");
    rate("jobs=0&seconds=1").shows(400, "expected 1 to");
    let stored = || ["reverk:limit:mail", "reverk:rate:mail"].map(|key| site.redis.get(key));
    assert_eq!(stored(), [Some("3".into()), Some("20/1500".into())]);

    limit("limit=").shows(200, "Saved");
    rate("jobs=&seconds=1").shows(200, "Saved");
    assert_eq!(stored(), [None, None]);
}

#[test]
fn any_queue_name_survives_links_and_forms() {
    let site = Site::start();
    for name in ["..", "a/b?c=d&e#f", "50% +żółw", "\"><b>'"] {
        site.redis.run(&["FLUSHALL"]);
        site.redis.push_job(name, "Noop", json!([]));
        let link = &site.get("/queues").attributes("class=\"name\" href=")[0];
        let page = site.get(link);
        site.follow(page.shows(200, name), "Noop").shows(200, "Position1");

        let key = format!("reverk:paused:{name}");
        let paused = site.post(&page.attributes("\"post\" action=")[0], "");
        assert!(site.redis.exists(&key), "{name}");
        site.post(&paused.attributes("\"post\" action=")[0], "").shows(200, "Resumed");
        assert!(!site.redis.exists(&key), "{name}");
    }
}

#[test]
fn without_a_script_deleting_selected_jobs_asks_with_their_count() {
    let site = Site::start();
    (0..3).for_each(|number| drop(site.add_failed("dead", number, "Mail")));
    let list = site.get("/dead");
    assert!(list.body.contains("type=\"hidden\" name=\"ask\""));
    let rows = list.rows();
    let question =
        site.post("/dead/delete", &format!("ask=&ticked={}&ticked={}", rows[0], rows[1]));
    question.shows(200, "Delete 2 selected jobs?");
    assert_eq!(site.redis.zcard("dead"), 3);
    site.submit(&question, "Delete").shows(200, "Deleted 2 jobs.");
    assert_eq!(site.redis.zjobs("dead")[0]["jid"], "id0");
}
