//! Finding jobs on the pages, and changing exactly those.

use serde_json::json;

use crate::client::Reply;
use crate::site::Site;
use crate::support::{Node, wait_for};

fn form_of(page: &Reply) -> String {
    page.attributes("\"post\" action=").remove(0)
}

#[test]
fn a_search_matches_values_and_never_the_names_of_fields() {
    let site = Site::start();
    let add = |id: &str, class: &str, queue: &str, args: &str| {
        let job = format!(
            r#"{{"jid":"{id}","class":"{class}","queue":"{queue}","args":{args},"failed_at":1,"error_message":"{id} broke"}}"#
        );
        site.redis.zadd("dead", 1.0, job);
    };
    add("a", "Fail", "x", "[]");
    add("b", "Mail", "x", r#"["Zo\u00eb said \"hi\""]"#);
    add("c", "Mail", "y", "[]");
    for (query, ids) in [
        ("q=Fail", "a"),
        ("q=zo%C3%AB+said+%22hi%22", "b"),
        ("q=queue", ""),
        ("class=Mail&queue=&error=&q=", "cb"),
        ("class=Mail&queue=y", "c"),
        ("error=B+BROKE", "b"),
    ] {
        let rows = site.get(&format!("/dead?{query}")).rows();
        assert_eq!(String::from_iter(rows.iter().map(|row| &row[..1])), ids, "{query}");
    }
    for page in ["/dead", "/job?id=b"] {
        site.get(page).shows(200, r#""Zoë said \"hi\"""#);
    }
    let question = site.follow(&site.get("/dead?q=Fail"), "Retry all matches");
    site.post(&form_of(question.shows(200, "Retry 1 dead job")), "").shows(200, "Enqueued 1 job.");
    assert_eq!(site.redis.zcard("dead"), 2);
}

#[test]
fn an_answer_covers_only_what_the_question_counted_however_often_it_is_sent() {
    let site = Site::start();
    let counted = [250, 251, 252].map(|number| site.add_failed("dead", number, "Old"));
    let answer = form_of(site.get("/dead/delete-all").shows(200, "Delete 3 dead jobs?"));
    (0..250).chain(253..503).for_each(|number| drop(site.add_failed("dead", number, "New")));
    site.post(&answer, "").shows(200, "Deleted 3 jobs.");
    site.post(&answer, "").shows(200, "Deleted 0 jobs.");
    let left = site.redis.zmembers("dead");
    assert!(left.len() == 500 && !counted.iter().any(|job| left.contains(job)));

    site.get("/retries/retry-all").shows(200, "There are no retrying jobs");
    site.post("/dead/delete-all?selection=x", "").shows(400, "not the token of a selection");
    site.get("/dead?at=after-x").shows(400, "at \"after-x\" is not accepted");
}

#[test]
fn one_link_follows_a_job_from_place_to_place() {
    let site = Site::start();
    let job = json!({"class": "Sleep", "args": [60_000, "nap"], "queue": "default", "jid": "j1"});
    site.redis.zadd("dead", 1.0, job.to_string());
    let from_list = site.get("/dead").link("Sleep").unwrap();
    let lasting = site.get(&from_list).link("Lasting link").unwrap();
    site.get("/job?id=+%22j1%22+").shows(200, "SleepDead");

    site.post("/dead/retry", "job=j1").shows(200, "Enqueued 1 job. Sleep j1");
    site.get(&lasting).shows(200, "SleepEnqueued");
    site.get(&from_list).shows(200, "no longer as it was listed").shows(200, "SleepEnqueued");

    let _worker = Node::worker(&site.redis.url()).id("alpha").spawn();
    let running = wait_for("a report", || {
        Some(site.get(&lasting)).filter(|page| page.text().contains("Nodealpha"))
    });
    running.shows(200, "SleepRunning").shows(200, "nap");
    site.get("/job?id=j2").shows(404, "No job has this id");
}

#[test]
fn a_button_changes_its_own_job_and_not_its_twin() {
    let site = Site::start();
    let twin = |n: u32| json!({"class": "Twin", "args": [n], "jid": "same"}).to_string();
    (0..3).for_each(|n| site.redis.zadd("schedule", 4e9 + f64::from(n), twin(n)));
    let form = format!("job={}", site.get("/scheduled").rows()[1]);
    site.get("/job?id=same").shows(200, "3 jobs have this id");
    site.post("/scheduled/delete", "job=same").shows(400, "Several jobs here have the id same");

    site.redis.run(&["ZREM", "schedule", &twin(0)]);
    site.post("/scheduled/delete", &form).shows(200, "Deleted 1 job.");
    site.post("/scheduled/delete", &form).shows(200, "Skipped 1 job that had left this list.");
    assert_eq!(site.redis.zmembers("schedule"), [twin(2)]);
}

#[test]
fn each_line_of_the_summary_leads_to_its_jobs_and_their_actions() {
    let site = Site::start();
    for (set, path) in [("dead", "/dead"), ("retry", "/retries")] {
        for (number, class) in (0..).zip(["Mail", "Mail", "Sms"]) {
            site.add_failed(set, number, class);
        }
        let summary = site.follow(&site.get(path), "Summary");
        summary.shows(200, "MailIoError: failure-#2").shows(200, "SmsIoError: failure-#1");
        assert_eq!(site.follow(&summary, "Mail").rows().len(), 2);
        let question = site.follow(&summary, "Retry");
        question.shows(200, "of the class “Mail” with the cause “IoError: failure-#”?");
        site.post(&form_of(&question), "")
            .shows(200, "Enqueued 2 jobs.")
            .shows(200, "Sms")
            .lacks("Mail");
        assert_eq!(site.redis.zcard(set), 1);
    }
}

#[test]
fn errors_that_differ_in_a_status_code_are_two_lines_of_the_summary() {
    let site = Site::start();
    for (id, code) in [("a", 503), ("b", 404), ("c", 503)] {
        let job = json!({"jid": id, "class": "Hook", "args": [], "error_message": format!("responded with {code}")});
        site.redis.zadd("dead", 1.0, job.to_string());
    }
    let summary = site.get("/dead/summary");
    summary.shows(200, "responded with 5032").shows(200, "responded with 4041");
    site.follow(&summary, "Delete").shows(200, "Delete 2 dead jobs");
}

#[test]
fn an_active_job_shows_its_own_arguments_its_tags_and_its_backtrace() {
    let site = Site::start();
    let job = json!({
        "jid": "r1", "class": "Wrapper", "wrapped": "Report", "tags": ["<urgent>"],
        "args": [{"job_class": "Report", "arguments": [71]}], "error_backtrace": ["a.rb:1", "b.rb:2"],
    });
    site.redis.zadd("dead", 1.0, job.to_string());
    let list = site.get("/dead");
    list.shows(200, "Report<urgent>r1[71]");
    let page = site.follow(&list, "Report");
    page.shows(200, "a.rb:1\nb.rb:2")
        .shows(200, "Tags<urgent>")
        .shows(200, "71")
        .lacks("job_class");
}
