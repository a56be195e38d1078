//! Pages that are left open, in real browsers.

use serde_json::json;

use crate::site::Site;
use crate::support::{Node, wait_until};
use crate::webdriver::{Browser, ENTER, TAB, in_each_browser};

in_each_browser!(
    an_open_page_follows_the_fleet,
    a_page_says_how_old_it_is_while_redis_is_away,
    a_list_of_jobs_holds_still_below_a_current_head,
    error_pages_recover,
    the_chart_leaves_a_gap_where_it_took_no_readings,
    a_limit_that_is_not_understood_is_refused_in_its_form,
    a_narrow_screen_and_a_keyboard_reach_everything,
);

fn an_open_page_follows_the_fleet(browser: &Browser) {
    let site = Site::start();
    let worker = Node::worker(&site.redis.url()).id("alpha").heartbeat_ms(1000).spawn();
    browser.open(&site.url("/nodes"));
    browser.run("window.wasNotReloaded = true");
    browser.type_into("//main//input[@name='q']", "half typed");
    site.redis.push_job("default", "Sleep", json!([600_000, "nap"]));
    browser.find("//code[contains(., 'nap')]");
    let field = "const { value } = document.activeElement; return [value, window.wasNotReloaded]";
    assert_eq!(browser.run(field), json!(["half typed", true]));

    browser.open(&site.url("/"));
    browser.find("//tr[@data-queue='default']//*[.='Active']");
    site.redis.run(&["SET", "reverk:paused:default", "1"]);
    browser.find("//tr[@data-queue='default'][.//*[.='Paused']]//button[.='Resume']");
    worker.kill();
    browser.find("//p[starts-with(., '0 live nodes')]");
    browser.find("//*[@id='attention']//li[contains(., 'Node alpha is dead and holds 1 job')]");
    browser.find("//*[@id='count-nodes'][.='0']");
    browser.assert_no_complaints();
}

fn a_page_says_how_old_it_is_while_redis_is_away(browser: &Browser) {
    let site = Site::start();
    browser.open(&site.url("/queues"));
    browser.find("//*[@id='live-state'][.='Live']");
    site.redis.kill();
    browser
        .find("//*[@id='age'][not(@hidden)][contains(., 'Redis cannot be reached. This page is')]");
    browser.find("//body[@class='outdated']//*[@id='live-state'][.='No contact']");

    site.redis.restart();
    site.redis.push_job("mail", "Noop", json!([]));
    browser.find("//tr[@data-queue='mail']");
    browser.find("//body[@class='']//*[@id='age'][@hidden]");
}

fn a_list_of_jobs_holds_still_below_a_current_head(browser: &Browser) {
    let site = Site::start();
    site.redis.push_job("mail", "First", json!([]));
    browser.open(&site.url("/queue?name=mail"));
    browser.type_into("//input[@name='limit']", "12");
    browser.click("//input[@name='ticked']");
    site.redis.push_job("mail", "Second", json!([]));
    site.redis.run(&["SET", "reverk:paused:mail", "1"]);

    browser.find("//header//*[.='Paused']");
    browser.find("//*[@id='count-enqueued'][.='2']");
    browser.find("//*[@id='age'][not(@hidden)][contains(., 'The list is')]");
    let kept = "const one = (name) => document.querySelector(`[name=${name}]`);
        return [one('limit').value, one('ticked').checked]";
    assert_eq!((browser.run(kept), browser.count("//a[.='Second']")), (json!(["12", true]), 0));
    browser.click("//*[@id='age']/button");
    browser.find("//a[.='Second']");
}

fn error_pages_recover(browser: &Browser) {
    let site = Site::start();
    browser.open(&site.url("/?days=7#history"));
    site.redis.kill();
    browser.reload();
    browser.find("//h2[.='Redis cannot be reached']");
    site.redis.restart();
    browser.find("//*[@id='history']//a[@aria-current][.='7d']");

    site.redis.run(&["SET", "dead", "no set"]);
    browser.open(&site.url("/dead"));
    browser.find("//h2[.='Redis refused the request']");
    site.redis.run(&["DEL", "dead"]);
    browser.find("//h2[.='No dead jobs']");

    browser.open(&site.url("/node?id=alpha"));
    browser.find("//p[contains(., 'no longer registered')]");
    let _worker = Node::worker(&site.redis.url()).id("alpha").spawn();
    browser.find("//h2[contains(., 'alpha')]/*[.='Live']");
}

fn the_chart_leaves_a_gap_where_it_took_no_readings(browser: &Browser) {
    let site = Site::start();
    let line = || browser.run("return document.querySelector('.line.processed').getAttribute('d')");
    let lines = || line().as_str().unwrap_or_default().matches('M').count();
    browser.open(&site.url("/"));
    wait_until("a line", || lines() > 0);
    browser.open(&site.url("/dead"));
    // As if the overview had been left for 40 seconds, in which much was done.
    browser.run(
        "const samples = JSON.parse(sessionStorage.getItem('/live'));
        for (const sample of samples) sample.time -= 40;
        sessionStorage.setItem('/live', JSON.stringify(samples))",
    );
    site.redis.run(&["SET", "stat:processed", "40000"]);

    browser.open(&site.url("/"));
    wait_until("a second line", || lines() > 1);
    browser.find("//*[@id='live']//*[@class='y-axis']/span[1][.='1']");
    browser.find("//*[@id='rate-processed'][.='0/s']");
}

fn a_limit_that_is_not_understood_is_refused_in_its_form(browser: &Browser) {
    let site = Site::start();
    site.redis.push_job("mail", "Noop", json!([]));
    site.redis.run(&["SET", "reverk:limit:mail", "2"]);
    let retype = |field: &str, keys: &str| {
        browser.run(&format!("document.querySelector('[name={field}]').value = ''"));
        browser.type_into(&format!("//input[@name='{field}']"), keys);
    };
    browser.open(&site.url("/queue?name=mail"));
    retype("limit", &format!("four{ENTER}"));
    browser.find("//form[.//input[@value='four']]/*[@role='alert'][contains(., 'whole number')]");
    assert_eq!(site.redis.get("reverk:limit:mail").unwrap(), "2");

    retype("jobs", "500");
    retype("period", &format!("15m{ENTER}"));
    browser.find("//*[.='500 per 15m']");
    assert_eq!(site.redis.get("reverk:rate:mail").unwrap(), "500/900000");
}

fn a_narrow_screen_and_a_keyboard_reach_everything(browser: &Browser) {
    let site = Site::start();
    site.redis.run(&["SADD", "queues", "cracked"]);
    site.redis.run(&["SET", "queue:cracked", "text"]);
    let receipt = site.redis.push_job("default", "Sleep", json!([600_000, "nap"]));
    let id = serde_json::from_str::<serde_json::Value>(&receipt).unwrap()["jid"].take();
    let _worker = Node::worker(&site.redis.url()).spawn();
    let shown = || browser.run("return document.body.innerText").as_str().unwrap().to_owned();
    browser.resize(500, 800);

    for (path, text) in
        [("/", "WRONGTYPE"), ("/queues", "WRONGTYPE"), ("/nodes", id.as_str().unwrap())]
    {
        browser.open(&site.url(path));
        wait_until(text, || shown().contains(text));
        let overflow =
            "const page = document.documentElement; return page.scrollWidth > page.clientWidth";
        assert_eq!(browser.run(overflow), false, "{path}");
    }

    browser.open(&site.url("/queues"));
    browser.press(&format!("{TAB}{ENTER}{TAB}"));
    assert_eq!(browser.run("return document.activeElement.matches('main [name=q]')"), true);
    // A row that moves keeps the focus.
    browser.run("document.querySelector('[data-queue=default] button').focus()");
    site.redis.run(&["DEL", "queue:cracked"]);
    site.redis.run(&["SET", "reverk:paused:default", "1"]);
    browser.find("//tr[1][@data-queue='default']");
    browser.press(ENTER);
    wait_until("the queue to be resumed", || !site.redis.exists("reverk:paused:default"));
}
