//! Back, double clicks, draining queues and long changes, in real browsers.

use std::time::Duration;

use serde_json::json;

use crate::site::Site;
use crate::support::{stays, wait_for_value};
use crate::webdriver::{Browser, ENTER, TAB, in_each_browser};

in_each_browser!(
    going_back_ticks_no_other_jobs,
    a_double_click_makes_one_change_and_names_it,
    a_draining_queue_keeps_its_rows_and_pages_true,
    a_long_change_shows_its_progress_and_stops,
    a_long_change_goes_through_every_shard,
    everything_is_within_reach_of_a_phone_and_a_keyboard,
);

fn notice(browser: &Browser, text: &str) {
    browser.find(&format!("//*[@role='status'][contains(., '{text}')]"));
}

/// Jobs with the ids `j{first}` to `j{last}`, added by an `LPUSH` or a `ZADD`.
fn fill(site: &Site, command: &str, first: u32, last: u32) {
    let job = r#"'{"class":"Noop","args":[],"queue":"bulk","jid":"j' .. n .. '"}'"#;
    let script = format!("for n = {first}, {last} do redis.call({command}, {job}) end");
    site.redis.run(&["EVAL", &script, "0"]);
}

fn going_back_ticks_no_other_jobs(browser: &Browser) {
    let site = Site::start();
    (0..8).for_each(|number| drop(site.add_failed("dead", number, "Mail")));
    browser.open(&site.url("/dead"));
    for row in 1..=3 {
        browser.click(&format!("//tbody/tr[{row}]//input"));
    }
    browser.click("//button[.='Delete selected']");
    browser.accept();
    notice(browser, "Deleted 3 jobs");

    browser.back();
    browser.find("//tbody[count(tr) = 5][not(//*[@role='status'])]");
    stays(Duration::from_millis(500), "nothing is ticked", || {
        browser.run("return document.querySelectorAll(':checked').length") == 0
    });
    assert_eq!(site.redis.zcard("dead"), 5);
}

fn a_double_click_makes_one_change_and_names_it(browser: &Browser) {
    let site = Site::start();
    (0..9).for_each(|number| drop(site.add_failed("schedule", number, "Mail")));
    for name in ["a", "b", "c", "d", "e"] {
        site.redis.push_job(name, "Noop", json!([]));
    }
    let paused = || {
        ["a", "b", "c", "d", "e"].map(|name| site.redis.exists(&format!("reverk:paused:{name}")))
    };
    for (round, gap) in [0, 80, 350].map(Duration::from_millis).into_iter().enumerate() {
        // With a notice already there, the next row comes to lie exactly under the pointer.
        browser.open(&site.url("/scheduled?done=deleted"));
        browser.double_click("//tbody/tr[1]//button[.='Enqueue']", gap);
        notice(browser, &format!("Enqueued 1 job. Mail id{round}"));
        stays(Duration::from_millis(700), "one job", || {
            site.redis.llen("queue:default") == round + 1
        });

        let name = ["b", "c", "d"][round];
        browser.open(&site.url("/queues?done=deleted"));
        browser.double_click(&format!("//tr[.//a='{name}']//button[.='Pause']"), gap);
        browser.find(&format!("//*[@role='status'][contains(., 'Paused')][contains(., '{name}')]"));
        let expected = [false, true, round > 0, round > 1, false];
        stays(Duration::from_millis(700), "one queue", || paused() == expected);
    }
    browser.assert_no_complaints();
}

fn a_draining_queue_keeps_its_rows_and_pages_true(browser: &Browser) {
    let site = Site::start();
    let push = |first, last| fill(&site, "'LPUSH', 'queue:bulk'", first, last);
    let drain = |jobs: &str| site.redis.run(&["RPOP", "queue:bulk", jobs]);
    let first_row_is = |id: &str| browser.find(&format!("//tbody/tr[1]//code[.='{id}']"));
    push(1, 20_000);
    browser.open(&site.url("/queue?name=bulk"));
    browser.click("//a[.='Last']");
    first_row_is("j19976");

    drain("5000");
    push(20_001, 23_000);
    browser.click("//a[.='Previous']");
    first_row_is("j19951");
    drain("3000");
    browser.click("//a[.='Next']");
    first_row_is("j19976");

    drain("4000");
    push(23_001, 26_000);
    browser.click("//tbody/tr[last()]//button[.='Delete']");
    browser.accept();
    notice(browser, "Deleted 1 job. Noop j20000");
    first_row_is("j19976");
    let left = site.redis.list("queue:bulk");
    assert!(left.len() == 13_999 && !left.iter().any(|job| job.contains("j20000")));
}

fn a_long_change_shows_its_progress_and_stops(browser: &Browser) {
    const JOBS: usize = 100_000;
    let site = Site::start();
    fill(&site, "'ZADD', 'schedule', 4e9 + n", 1, JOBS as u32);
    browser.open(&site.url("/scheduled"));
    browser.click("//a[.='Enqueue all']");
    browser.click("//h2[.='Enqueue 100,000 scheduled jobs?']/..//button");
    browser.find("//progress[@max='100000']");
    let shown = browser.run("return document.querySelector('progress').value");
    browser.find(&format!("//progress[@value > {shown}]"));
    browser.click("//a[.='Stop']");
    notice(browser, "Stopped with");

    let (moved, left) = (site.redis.llen("queue:bulk"), site.redis.zcard("schedule"));
    let said =
        browser.run("return document.querySelector('.notice').textContent.replaceAll(',', '')");
    assert_eq!(said, format!("Enqueued {moved} jobs. Stopped with {left} jobs to go."));
    assert!(left > 0 && moved + left == JOBS);

    // More than one request's worth again, and this time left to finish.
    site.redis.run(&["ZREMRANGEBYRANK", "schedule", "0", "-12001"]);
    browser.open(&site.url("/scheduled/delete-all"));
    browser.click("//button[.='Delete']");
    notice(browser, "Deleted");
    assert_eq!(site.redis.zcard("schedule"), 0);
}

fn a_long_change_goes_through_every_shard(browser: &Browser) {
    let site = Site::start_with(|web| web.env("REVERK_SHARDS", "3"));
    site.redis.run(&["SET", "reverk:shards", "3"]);
    for set in ["dead", "reverk:shard:2:dead"] {
        fill(&site, &format!("'ZADD', '{set}', n"), 1, 6000);
    }
    browser.open(&site.url("/dead/delete-all"));
    fill(&site, "'ZADD', 'reverk:shard:1:dead', n", 1, 1);
    browser.click("//h2[.='Delete 12,000 dead jobs?']/..//button");
    notice(browser, "Deleted 12,000 jobs");
    assert_eq!(site.redis.keys("*dead"), ["reverk:shard:1:dead"]);
}

fn everything_is_within_reach_of_a_phone_and_a_keyboard(browser: &Browser) {
    let site = Site::start();
    (0..4).for_each(|number| drop(site.add_failed("dead", number, "Mail")));
    let focus = || browser.run("return document.activeElement.getAttribute('aria-label')");
    browser.open(&site.url("/dead"));
    browser.type_into("//tbody/tr[2]//button[.='Retry']", ENTER);
    notice(browser, "Enqueued 1 job. Mail id2");
    wait_for_value("the focus", json!("Select Mail id1"), focus);
    // Enter changes nothing there, even once the box is ticked, and the row's link is next.
    browser.press(&format!(" {ENTER}"));
    stays(Duration::from_millis(500), "three dead jobs", || site.redis.zcard("dead") == 3);
    browser.press(&format!("{TAB}{ENTER}"));
    browser.find("//pre[.='failure-1']");

    browser.resize(500, 800);
    browser.type_into("//aside//input[@name='id']", &format!("id2{ENTER}"));
    browser.find("//*[contains(@class, 'badge')][.='Enqueued']");
    browser.open(&site.url("/dead"));
    let shown = browser.run("return document.querySelector('main').innerText");
    assert!(
        ["id3", "failure-3", "Select all"]
            .iter()
            .all(|text| shown.as_str().unwrap().contains(text))
    );
    browser.click("//label[.='Select all']");
    browser.click("//button[.='Retry selected']");
    notice(browser, "Enqueued 3 jobs");
}
