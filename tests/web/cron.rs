//! Making and operating cron entries.

use reverk::admin::Admin;
use reverk::{Config, Cron, JobOptions, NewJob};

use crate::site::Site;

const FORM: &str = "name=tidy&expression=0+3+*+*+*&time_zone=&class=Tidy&queue=&args=%5B30%5D";

#[test]
fn an_entry_is_made_paused_run_and_removed() {
    let site = Site::start();
    site.follow(&site.get("/cron"), "New entry").shows(200, "Timetable");
    site.post("/cron/put", &format!("new=&{FORM}")).shows(200, "Saved “tidy”.");
    site.get("/cron").shows(200, "tidyTidy [30]0 3 * * *UTCdefaultIn Redis");

    site.post("/cron/pause?name=tidy", "").shows(200, "Paused “tidy”.").shows(200, "Resume");
    site.post("/cron/run?name=tidy&from=entry", "").shows(200, "Enqueued the job of “tidy”.");
    assert_eq!(site.redis.llen("queue:default"), 1);
    site.post("/cron/resume?name=tidy", "").shows(200, "Resumed “tidy”.").lacks("Overdue");
    site.redis.zadd("reverk:cron-due", site.redis.now() - 60.0, "tidy");
    site.get("/cron").shows(200, "Overdue").shows(200, "cron feature");

    site.follow(&site.get("/cron/entry?name=tidy"), "Remove").shows(200, "“tidy”?");
    site.post("/cron/remove?name=tidy", "").shows(200, "Removed “tidy”.");
    site.post("/cron/put", FORM).shows(400, "the entry was removed while this form was open");
    site.get("/cron").shows(200, "No cron entries");
    site.post("/cron/pause?name=tidy", "").shows(404, "No cron entry is named “tidy”");
    site.get("/cron?done=cron-saved&name=Call+us").shows(200, "Saved the entry.").lacks("Call us");
}

#[test]
fn a_mistake_is_refused_in_the_form_which_keeps_what_was_typed() {
    let site = Site::start();
    let refusal = site.post("/cron/put", &format!("new=&{}", FORM.replace("0+3", "0+%3Cb%3E")));
    refusal.shows(400, "the hour").shows(400, "[30]");
    assert!(refusal.body.contains("value=\"0 &lt;b&gt; * * *\""));
    let make = |form: String| site.post("/cron/put", &format!("new=&{form}"));
    make(FORM.replace("%5B30%5D", "30")).shows(400, "JSON array");
    assert_eq!(site.redis.keys("reverk:cron*"), [""; 0]);

    make(FORM.replace("0+3", "*/90+*")).shows(400, "@every 90m");
    make(FORM.replace("0+3", "*/45+*")).shows(200, "only minutes 0, 45");
    site.post("/cron/put", &format!("new=&{FORM}")).shows(400, "already");
}

#[test]
fn a_new_timetable_keeps_the_jobs_options() {
    let site = Site::start();
    let admin = Admin::new(Config::new(site.redis.url())).unwrap();
    let job = NewJob::untyped("Tidy", &[30]).unwrap().options(JobOptions::new().retries(2));
    admin.put_cron(Cron::untyped("@yearly", job).name("tidy")).unwrap();

    site.post("/cron/put", FORM).shows(200, "Saved");
    assert_eq!(admin.cron().unwrap()[0].expression, "0 3 * * *");
    admin.run_cron("tidy").unwrap();
    assert!(site.redis.list("queue:default")[0].contains("\"retry\":2"));
}
