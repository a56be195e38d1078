//! Learning what happened to jobs, and mending it. These run on shards.

use reverk::admin::Admin;
use reverk::{Client, Config, Handle, JobError, JobOptions, JobState, NewJob, Runner};

use crate::site::Site;
use crate::support::{wait_for_value, wait_until};

struct Shop {
    client: Client,
    admin: Admin,
    _node: Handle,
    site: Site,
}

fn mail(id: &str, address: &str) -> NewJob {
    NewJob::untyped("Mail", &[address]).unwrap().id(id)
}

impl Shop {
    /// Its node sends mail to any address with an `@`, or to any at all once the key `mended` is set.
    fn start() -> Self {
        let site = Site::start_with(|web| web.env("REVERK_SHARDS", "3"));
        let config = Config::new(site.redis.url()).shards(3);
        let redis = redis::Client::open(site.redis.url()).unwrap();
        let runner = Runner::new(config.clone()).node_id("alpha");
        let runner = runner.register_untyped("Mail", move |[address]: [String; 1], _| {
            let is_mended: bool =
                redis::cmd("EXISTS").arg("mended").query(&mut redis.get_connection()?)?;
            match is_mended || address.contains('@') {
                true => Ok(()),
                false => Err(JobError::dead(format!("no such address: {address}"))),
            }
        });
        let admin = Admin::new(config).unwrap();
        Self { _node: runner.start().unwrap(), client: admin.client().clone(), admin, site }
    }

    #[track_caller]
    fn wait_for(&self, id: &str, state: JobState) {
        wait_for_value(id, Some(state), || self.client.status(id).unwrap().map(|it| it.state()));
    }
}

#[test]
fn a_customers_dead_job_is_found_by_its_tag_and_repaired_and_its_workflow_follows() {
    let shop = Shop::start();
    let site = &shop.site;
    let invoice = mail("invoice", "zoë.example.com").options(JobOptions::new().tag("customer:42"));
    shop.client.push_all([invoice, mail("thanks", "a@b").after("invoice")]).unwrap();
    shop.wait_for("thanks", JobState::Cancelled);
    site.get("/job?id=thanks").shows(200, "This job is kept").shows(200, "it came after invoice");

    let history = site.get(site.get("/find?id=+customer:42+").header("location").unwrap());
    let job = site.follow(history.shows(200, "Deadno such address: zoë"), "Mail");
    job.shows(200, "Attempt 1Failed").shows(200, "on alpha").shows(200, "What waits for it1 job");
    site.submit(&job, "Delete").shows(200, "This also affects 1 job");
    site.get("/dead/retry-all").shows(200, "lets 1 job follow");

    let form = site.follow(&job, "Repair");
    form.shows(200, r#"["zoë.example.com"]"#);
    let repair = |args| site.submit_with(&form, "Retry with these arguments", &[("args", args)]);
    repair("[zoë]").shows(400, "Not retried").shows(400, "[zoë]");
    repair("[\r\n\"zoë@example.com\"]\r\n")
        .shows(200, "with new arguments. Mail invoice A success lets 1 job follow");
    shop.wait_for("thanks", JobState::Succeeded);
    repair("[]").shows(200, "Enqueued 0 jobs");

    let job = site.get("/job?id=invoice");
    job.shows(200, "MailSucceeded").shows(200, "zoë@example.com").shows(200, "no such address");
    site.follow(&job, "customer:42").shows(200, "Succeeded");
    site.get("/history?q=customer:43").shows(200, "No job has this tag");
}

#[test]
fn a_halted_sequence_needs_attention_and_is_retried_and_skipped() {
    let shop = Shop::start();
    let site = &shop.site;
    let of = |key: &str, job: NewJob| job.options(JobOptions::new().sequence(key));
    shop.client
        .push(mail("idle", "a@b").options(JobOptions::new().sequence("calm").queue("later")))
        .unwrap();
    shop.client
        .push_all([mail("bad", "typo"), mail("good", "a@b")].map(|job| of("orders", job)))
        .unwrap();
    shop.wait_for("bad", JobState::Dead);

    site.get("/sequences").shows(200, "BlockedordersHaltedbad1calm");
    site.get("/sequences?q=CAL+").shows(200, "calm").lacks("orders");
    let overview = site.get("/");
    let sequence = site.follow(overview.shows(200, "reverk retry ID"), "Sequence orders");
    sequence.shows(200, "Halted by Mail, which is dead").shows(200, "no such address: typo");
    site.follow(&sequence, "Repair").shows(200, r#"["typo"]"#);

    site.submit(&sequence, "Retry now").shows(200, "Enqueued 1 job").shows(200, "1 job blocked");
    wait_until("a second failure", || {
        site.get("/job?id=bad").text().matches("Failed").count() == 2
    });
    let question = site.submit(&site.get("/sequence?key=orders"), "Skip");
    site.submit(question.shows(200, "A sequence goes on without"), "Delete")
        .shows(200, "Deleted 1 job");
    shop.wait_for("good", JobState::Succeeded);
}

#[test]
fn a_batchs_failed_members_are_retried_together() {
    let shop = Shop::start();
    let site = &shop.site;
    let members = (0..40).map(|n| mail(&format!("m{n}"), "typo"));
    let batch = shop.client.batch().name("newsletter").on_success(mail("report", "a@b"));
    batch.push_all(members).unwrap();
    wait_for_value("deaths", 40, || shop.admin.totals().unwrap().dead);
    shop.client.batch().name("digest").push_all([mail("d", "a@b")]).unwrap();

    site.get("/batches").shows(200, "Madenewsletter");
    let found = site.get("/batches?q=news");
    let page = site.follow(found.lacks("digest"), "newsletter");
    site.follow(&page, "Next").shows(200, "26–40 of 40");
    assert!(site.get("/job?id=m7").body.contains(&found.link("newsletter").unwrap()));

    site.redis.run(&["SET", "mended", "1"]);
    site.submit(&page, "Retry failed members")
        .shows(200, "Enqueued 40 jobs. A success lets 1 job follow");
    shop.wait_for("report", JobState::Succeeded);
}
