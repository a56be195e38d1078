//! What is on the screen can be seen, and clicks and keys reach what they were aimed at. These run in Chromium.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use reverk::{Cron, JobOptions, NewJob};

use crate::site::Site;
use crate::webdriver::{Browser, ENTER};

#[test]
fn no_row_moves_under_the_pointer() {
    let (site, browser) = (Site::start(), Browser::chromium());
    let admin = site.admin();
    let send = |tenant: &str, jobs| {
        let options = JobOptions::new().queue("mail").group(tenant);
        let job = NewJob::untyped("Noop", &()).unwrap().options(options);
        admin.client().push_all(vec![job; jobs]).unwrap();
    };
    send("acme", 5);
    send("globex", 3);
    browser.open(&site.url("/queue/groups?name=mail"));
    browser.point_at("//button[@aria-label='Pause acme']");
    // Figures stay current for as long as nothing has to move.
    send("acme", 1);
    browser.find("//tr[.//a='acme']/td[@data-label='Waiting'][.='6']");

    send("globex", 100);
    browser.find("//*[@id='live-state'][.='Held still']");
    browser.click_here();
    browser.find("//*[@role='status'][contains(., 'Paused the group “acme”')]");
    browser.find("//button[@aria-label='Pause globex']");
    browser.assert_no_complaints();
}

#[test]
fn enter_pauses_a_cron_entry_and_then_resumes_it() {
    let (site, browser) = (Site::start(), Browser::chromium());
    let entry = Cron::untyped("@yearly", NewJob::untyped("Tidy", &()).unwrap());
    site.admin().put_cron(entry.name("tidy")).unwrap();
    for page in ["/cron", "/cron/entry?name=tidy"] {
        browser.open(&site.url(page));
        browser.type_into("//button[.='Pause']", ENTER);
        browser.find("//*[@role='status'][contains(., 'Paused “tidy”')][@tabindex]");
        browser.press(ENTER);
        browser.find("//*[@role='status'][contains(., 'Resumed “tidy”')]");
    }
    assert_eq!(site.redis.llen("queue:default"), 0);
}

#[test]
fn the_last_page_of_a_draining_queue_has_its_last_jobs() {
    let (site, browser) = (Site::start(), Browser::chromium());
    let fill = r#"for n = 1, 100000 do
        redis.call('LPUSH', 'queue:bulk', '{"class":"Noop","args":[],"jid":"j' .. n .. '"}')
    end"#;
    site.redis.run(&["EVAL", fill, "0"]);
    browser.open(&site.url("/queue?name=bulk"));
    browser.click("//a[.='Last']");
    browser.find("//code[.='j100000']");
    let is_done = AtomicBool::new(false);
    let rows: Vec<_> = thread::scope(|scope| {
        scope.spawn(|| {
            for _ in (0..3000).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                site.redis.run(&["RPOP", "queue:bulk", "30"]);
            }
        });
        let load = |_| {
            browser.reload();
            (browser.count("//tbody/tr"), browser.count("//code[.='j100000']"))
        };
        let rows = (0..8).map(load).collect();
        is_done.store(true, Ordering::Relaxed);
        rows
    });
    assert_eq!(rows, [(25, 1); 8]);
}

#[test]
fn all_of_a_workflow_of_five_steps_is_in_view_with_its_ids() {
    let (site, browser) = (Site::start(), Browser::chromium());
    let id = |n: u32| format!("{n:024}");
    let step = |n| {
        (n > 0)
            .then(|| id(n - 1))
            .into_iter()
            .fold(NewJob::untyped("Step", &()).unwrap().id(id(n)), NewJob::after)
    };
    site.admin().client().push_all((0..5).map(step)).unwrap();
    let in_view = "const card = document.querySelector('.workflow').getBoundingClientRect();
        const fits = (box) => box.left >= card.left && box.right <= card.right;
        const steps = [...document.querySelectorAll('.step')].filter((it) => fits(it.getBoundingClientRect()));
        return steps.map((it) => it.querySelector('.id').textContent).sort()";
    for (width, steps) in [(1280, 0..5), (375, 4..5)] {
        browser.emulate(width, 700, 1.0, "light");
        browser.open(&site.url(&format!("/job?id={}", id(4))));
        assert_eq!(browser.run(in_view), serde_json::json!(Vec::from_iter(steps.map(id))));
    }
}
