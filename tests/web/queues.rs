//! The queues' pages and forms.

use serde_json::json;

use crate::site::Site;

#[test]
fn the_overview_puts_first_what_needs_attention() {
    let site = Site::start();
    site.redis.run(&["SADD", "verk_nodes", "n"]);
    site.redis.run(&["SET", "verk:node:n", "alive"]);
    for queue in ["a", "b", "c", "d", "e", "f", "g"] {
        site.redis.run(&["SADD", "verk:node:n:queues", queue]);
        (0..20).for_each(|_| drop(site.redis.push_job(queue, "Noop", json!([]))));
    }
    site.get("/").lacks("Queue ");

    let old = json!({"class": "Noop", "args": [], "enqueued_at": site.redis.now() - 7210.0});
    site.redis.lpush("queue:small", old.to_string());
    site.post("/queue/limit?name=g", "limit=0").shows(200, "gStopped");
    site.post("/queue/pause?name=typo", "").shows(200, "typoNever usedPaused");
    let overview = site.get("/");
    overview.shows(200, "Queue small: no live node serves small: 1 job waiting, latency 2h");
    overview.shows(200, "Queue g has a limit of 0").shows(200, "and 8 queues");
    overview.shows(200, "Queue typo has a pause or a limit, but has never had a job");
    assert_eq!(overview.attributes("data-queue="), ["small", "g", "a", "b", "c", "d"]);
    let listed = site.get("/queues").attributes("data-queue=");
    assert_eq!(listed, ["small", "g", "a", "b", "c", "d", "e", "f", "typo"]);
    site.get("/metrics").shows(200, "small").lacks("typo");
}

#[test]
fn limits_are_read_as_on_the_command_line_or_refused_in_their_form() {
    let site = Site::start();
    site.redis.push_job("mail", "Noop", json!([]));
    let rate = |form: &str| site.post("/queue/rate?name=mail", form);
    for (typed, stored, shown) in [
        ("period=15m", "5/900000", "15m"),
        ("period=+1H30M+", "5/5400000", "90m"),
        ("period=hour", "5/3600000", "1h"),
        ("period=1500ms", "5/1500", "1.5s"),
        ("seconds=2d", "5/172800000", "2d"),
    ] {
        let page = rate(&format!("jobs=5&{typed}"));
        assert_eq!(site.redis.get("reverk:rate:mail").unwrap(), stored, "{typed}");
        assert_eq!(page.attributes("name=\"period\" value="), [shown]);
    }
    for period in ["15", "", "0s", "-1m", "1 month", "soon"] {
        let page = rate(&format!("jobs=6&period={period}"));
        page.shows(400, "a length of time with its unit");
        assert_eq!(page.attributes("name=\"period\" value="), [period]);
    }
    rate("jobs=six&period=1s").shows(400, "jobs \"six\" is not accepted");
    assert_eq!(site.redis.get("reverk:rate:mail").unwrap(), "5/172800000");
    rate("jobs=None&period=1s");
    assert!(!site.redis.exists("reverk:rate:mail"));
}

#[test]
fn a_queue_is_removed_after_a_question_and_only_when_empty() {
    let site = Site::start();
    site.redis.push_job("mail", "Noop", json!([]));
    site.post("/queue/limit?name=mail", "limit=2");
    let question = || site.follow(&site.get("/queue?name=mail"), "Remove");
    question().shows(200, "It has 1 job waiting");
    site.post("/queue/remove?name=mail", "").shows(400, "jobs are waiting");

    site.redis.run(&["DEL", "queue:mail"]);
    let action =
        &question().shows(200, "Remove the queue “mail”?").attributes("\"post\" action=")[0];
    site.post(action, "").shows(200, "Removed the queue").shows(200, "No queues yet");
    assert_eq!(site.redis.keys("*"), [""; 0]);
    site.post(action, "").shows(200, "There was no such queue");
}

#[test]
fn thousands_of_queues_and_hundreds_of_nodes_take_a_few_round_trips() {
    let site = Site::start();
    let fill = r#"for n = 1, 5000 do
        redis.call('SADD', 'queues', 'q' .. n)
        redis.call('LPUSH', 'queue:q' .. n, '{"class":"Noop","args":[]}')
        local node = 'n' .. n % 300
        redis.call('SADD', 'verk_nodes', node)
        redis.call('SET', 'verk:node:' .. node, 'alive')
        redis.call('SADD', 'verk:node:' .. node .. ':queues', 'q' .. n)
    end"#;
    site.redis.run(&["EVAL", fill, "0"]);
    let reads = || site.redis.info("cmdstat_evalsha").unwrap_or_else(|| "calls=0,".into());
    let scripts = || reads()["calls=".len()..].split(',').next().unwrap().parse::<u64>().unwrap();
    for (path, text) in [
        ("/live", "\"nodes\":300"),
        ("/blocked?name=q7", "No job is blocked"),
        ("/queues", "of 5,000"),
        ("/nodes", "of 300"),
        ("/queue?name=q7", "q7Active"),
        ("/dead", "Queues5,000"),
    ] {
        let before = scripts();
        site.get(path).shows(200, text);
        assert!(scripts() - before <= 12, "{path} ran {} scripts", scripts() - before);
    }
    // These read what `/live` does, and start checks in the background, which would be counted too.
    site.get("/").shows(200, "300 live nodes and 5,000 queues");
    site.get("/metrics").shows(200, "reverk_queue_size{queue=\"q5000\"} 1");
}
