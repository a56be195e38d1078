//! Blocked jobs are listed, and counted by the questions that concern them. These run on shards.

use reverk::admin::Admin;
use reverk::{Config, JobOptions, NewJob};

use crate::site::Site;

fn start() -> (Site, Admin) {
    let site = Site::start_with(|web| web.env("REVERK_SHARDS", "3"));
    let admin = Admin::new(Config::new(site.redis.url()).shards(3)).unwrap();
    (site, admin)
}

fn job(class: &str, options: JobOptions) -> NewJob {
    NewJob::untyped(class, &[7]).unwrap().options(options.queue("mail"))
}

#[test]
fn a_tenants_blocked_jobs_are_listed_counted_and_deleted_with_the_rest() {
    let (site, admin) = start();
    let of = |tenant, n: u32| {
        job("Sync", JobOptions::new().group(tenant).sequence(format!("{tenant}-{}", n % 5)))
    };
    admin
        .client()
        .push_all((0..1000).map(|n| of("acme", n)).chain((0..7).map(|n| of("globex", n))))
        .unwrap();

    site.get("/").shows(200, "Blocked997");
    let list = site.get("/blocked");
    list.shows(200, "mail 997").shows(200, "its turn in acme-").shows(200, "1–25 of 997");
    site.follow(&list, "Sync")
        .shows(200, "SyncBlocked")
        .shows(200, "Its turn in the sequence acme-");
    let other = site.get("/blocked?name=mail&group=globex");
    site.post("/blocked/delete?name=mail", &format!("job={}", other.rows()[0]))
        .shows(200, "Deleted 1 job");

    let question = site.follow(&site.get("/queue/group?name=mail&group=acme"), "Delete its jobs");
    question.shows(200, "Delete 1,000 jobs").shows(200, "That includes 995 blocked jobs");
    let mut page = site.submit(&question, "Delete");
    while page.form("Continue").is_some() {
        page = site.submit(&page, "Continue");
    }
    page.shows(200, "Deleted 1,000 jobs");
    site.get("/queue/remove?name=mail").shows(200, "5 jobs waiting and 1 blocked");
}

#[test]
fn cancelling_a_job_counts_the_members_of_the_batch_that_comes_after_it() {
    let (site, admin) = start();
    admin.client().push(job("Export", JobOptions::new()).id("export")).unwrap();
    let members = (0..3900).map(|_| job("Mail", JobOptions::new()));
    admin.client().batch().after("export").push_all(members).unwrap();

    let member = site.follow(&site.get("/blocked"), "Mail");
    let member = site.follow(&member, "Lasting link");
    member.shows(200, "MailBlocked").shows(200, "Waits for").shows(200, "Arguments");
    let question = site.follow(&site.get("/job?id=export"), "Cancel job");
    question.shows(200, "This also affects 3,900 jobs");
    site.submit(&question, "Cancel job").shows(200, "Cancelled the job “export”");
}

#[test]
fn clearing_a_sequence_spares_the_jobs_that_came_after_the_question() {
    let (site, admin) = start();
    let push = |jobs| {
        admin.client().push_all(vec![job("Sync", JobOptions::new().sequence("k")); jobs]).unwrap()
    };
    push(30);
    let sequence = site.get("/sequence?key=k");
    site.follow(&sequence, "Next").shows(200, "26–30 of 30");
    let question = site.follow(&sequence, "Delete blocked jobs");
    push(3);
    site.submit(question.shows(200, "Delete 29 blocked jobs"), "Delete")
        .shows(200, "Deleted 29 jobs.")
        .shows(200, "3 jobs blocked");
}
