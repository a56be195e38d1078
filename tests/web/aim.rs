//! A click or a key changes what it was aimed at. These run in Chromium.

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
