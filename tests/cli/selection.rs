//! Summaries, twins, what Ruby adds to a job, and stopping a long change.

use serde_json::json;

use crate::program::{command, failed_job, json_of, listed, redis_with_dead_jobs, reverk};
use crate::support::{Process, RedisServer, wait_until};

#[test]
fn a_line_of_the_summary_leads_to_its_jobs() {
    let redis = RedisServer::start();
    let failures = [("Mail", "user 1 is gone"), ("Mail", "user 22 is gone"), ("Mail", "Timed out")];
    for (n, (class, error)) in (0..).zip(failures) {
        redis.zadd("dead", f64::from(n), failed_job(&format!("j{n}"), class, error));
    }
    let line = &json_of(&redis, &["summary"])["lines"][0];
    let cause = line["cause"].as_str().unwrap();
    assert_eq!((&line["class"], &line["jobs"]), (&json!("Mail"), &json!(2)));
    assert!(cause.ends_with("user # is gone"), "{cause}");
    reverk(&redis, &["summary", "dead"]).ok().prints(cause);

    assert_eq!(listed(&redis, &["dead", "--error", "TIMED"]), ["j2"]);
    let retry = ["retry", "dead", "--class", "Mail", "--cause", cause, "--yes"];
    assert_eq!(json_of(&redis, &retry), json!({ "retried": 2 }));
    assert_eq!(listed(&redis, &["dead"]), ["j2"]);
    reverk(&redis, &["summary", "retry"]).ok().notes("no jobs in the retry set");
    reverk(&redis, &["summary", "scheduled"]).fails(2, "expected dead or retry");
}

#[test]
fn an_id_that_two_jobs_have_is_not_guessed_at() {
    let redis = redis_with_dead_jobs();
    redis.zadd("dead", 1.0, failed_job("a1", "Twin", "no"));
    let refusal = reverk(&redis, &["delete", "a1"]).fails(2, "2 jobs have the id a1");
    reverk(&redis, &["show", "a1"]).ok().notes("2 jobs have this id");
    assert_eq!(redis.zcard("dead"), 4);

    let line = refusal.stderr.lines().find(|line| line.contains("Twin")).unwrap();
    let name = line.split_whitespace().next().unwrap();
    assert_eq!(json_of(&redis, &["show", name])["class"], "Twin");
    assert_eq!(json_of(&redis, &["delete", name]), json!({ "deleted": 1 }));
    assert_eq!(json_of(&redis, &["show", "a1"])["class"], "Mail");
}

#[test]
fn an_active_job_shows_its_own_arguments_its_tags_and_its_backtrace() {
    let redis = RedisServer::start();
    let job = json!({
        "jid": "r1", "class": "Wrapper", "wrapped": "Report", "tags": ["urgent"],
        "args": [{"job_class": "Report", "arguments": [7]}], "error_backtrace": ["a.rb:1", "b.rb:2"],
    });
    redis.zadd("dead", 1.0, job.to_string());
    reverk(&redis, &["list", "dead"]).ok().prints("Report #urgent [7]");
    reverk(&redis, &["show", "r1"]).ok().prints(" [7]").prints("urgent").prints("b.rb:2");
    let shown = json_of(&redis, &["show", "r1"]);
    assert_eq!([&shown["wrapped_args"], &shown["args"]], [&json!([7]), &job["args"]]);
    assert_eq!([&shown["tags"], &shown["backtrace"]], [&job["tags"], &job["error_backtrace"]]);
    assert_eq!(listed(&redis, &["dead", "--text", "urgent"]), ["r1"]);
    assert!(listed(&redis, &["dead", "--text", "job_class"]).is_empty());
}

#[test]
fn an_interrupt_stops_a_change_after_its_step_and_says_how_far_it_came() {
    let redis = RedisServer::start();
    let fill = r#"for n = 1, 60000 do redis.call('ZADD', 'dead', n, '{"class":"A","args":[' .. n .. ']}') end"#;
    redis.run(&["EVAL", fill, "0"]);
    let retry = Process::spawn(&mut command(&redis.url(), &["retry", "dead", "--yes"]));
    wait_until("the first step", || redis.llen("queue:default") > 0);
    retry.signal("INT");

    assert_eq!(retry.wait_for_exit().code(), Some(5));
    let (moved, left) = (redis.llen("queue:default"), redis.zcard("dead"));
    assert_eq!(retry.stdout().concat().replace(',', ""), format!("Enqueued {moved} jobs."));
    let remark = retry.stderr().concat().replace(',', "");
    assert!(remark.contains(&format!("stopped with {left} jobs to go")), "{remark}");
    assert!(left > 0 && moved + left == 60_000);
}
