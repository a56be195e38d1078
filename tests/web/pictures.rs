//! Screenshots of a fleet in some trouble. `scripts/screenshots` runs these; no other run does.

use std::f64::consts::TAU;
use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use reverk::admin::{Admin, Place};
use reverk::{Config, Cron, Handle, JobError, JobOptions, NewJob, Rate, Runner};
use serde_json::json;

use crate::site::Site;
use crate::support::kit::plant_suspect;
use crate::support::{Node, wait_until};
use crate::webdriver::Browser;

const WORK: [(&str, &str); 4] = [
    ("ChargeCard", "critical"),
    ("ResizeImage", "default"),
    ("SendReceipt", "mail"),
    ("DeliverWebhook", "webhooks"),
];

const STEPS: [&str; 5] = ["FetchOrder", "RenderInvoice", "MailInvoice", "MailReminder", "Archive"];

const PAGES: &[(&str, &str)] = &[
    ("overview", "/"),
    ("queues", "/queues"),
    ("queue", "/queue?name=search"),
    ("groups", "/queue/groups?name=mail"),
    ("group", "/queue/group?name=mail&group=globex"),
    ("queue-unused", "/queue?name=serach"),
    ("queue-remove", "/queue/remove?name=search"),
    ("nodes", "/nodes"),
    ("node", "/node?id=web-1"),
    ("node-dead", "/node?id=web-3"),
    ("blocked", "/blocked"),
    ("job-dead", "/job?id=invoice-42"),
    ("job-kept", "/job?id=archive-42"),
    ("job-blocked", "/job?id=import-3"),
    ("job-succeeded", "/job?id=fetch-42"),
    ("job-cancel", "/job/cancel?id=import-1"),
    ("history", "/history?q=customer:42"),
    ("sequences", "/sequences"),
    ("sequence", "/sequence?key=account:7"),
    ("batches", "/batches"),
    ("tenant-question", "/queue/delete-all?name=mail&group=acme"),
    ("scheduled", "/scheduled"),
    ("retries", "/retries"),
    ("dead", "/dead"),
    ("dead-summary", "/dead/summary"),
    ("classes", "/classes"),
    ("class", "/class?name=DeliverWebhook"),
    ("cron", "/cron"),
    ("cron-entry", "/cron/entry?name=nightly"),
    ("cron-new", "/cron/new"),
    ("question", "/dead/delete-all?class=ChargeCard"),
    ("no-job", "/job?id=none"),
];

struct Fleet {
    admin: Admin,
    nodes: [Handle; 2],
    site: Site,
}

fn job(class: &str, queue: &str, number: u32, options: JobOptions) -> NewJob {
    NewJob::untyped(class, &[number]).unwrap().options(options.queue(queue))
}

fn runner(site: &Site, id: &str) -> Runner {
    let runner = Runner::new(Config::new(site.redis.url())).node_id(id).threads(8);
    let runner = WORK.iter().fold(runner, |runner, &(class, _)| {
        runner.register_untyped(class, move |[number]: [u32; 1], context| {
            context.sleep(Duration::from_millis(u64::from(number % 20)))?;
            match (class, number % 1000) {
                ("DeliverWebhook", ..60) => {
                    Err(JobError::from(std::io::Error::other("503 Service Unavailable")))
                }
                ("ChargeCard", ..8) => Err(JobError::from(std::io::Error::other("card declined"))),
                _ => Ok(()),
            }
        })
    });
    let runner = runner.register_untyped("BuildReport", |_: [u32; 1], context| {
        for page in 1.. {
            context.set_progress(page + 50, 600);
            context.check_in("drawing the charts");
            context.sleep(Duration::from_secs(1))?;
        }
        Ok(())
    });
    let runner = runner.register_untyped("Sleep", |(millis, label): (u64, String), context| {
        Ok(context.sleep(Duration::from_millis(if label == "suspect" { millis } else { 0 }))?)
    });
    let runner = STEPS.iter().fold(runner, |runner, class| {
        runner.register_untyped(*class, |[address]: [String; 1], _| match address.contains('@') {
            true => Ok(()),
            false => Err(JobError::from(std::io::Error::other(format!(
                "550 no such address: {address}"
            )))),
        })
    });
    let queues = ["critical", "default", "mail", "reports", "webhooks"];
    runner.queues(queues).heartbeat(Duration::from_secs(1)).shutdown_timeout(Duration::ZERO)
}

impl Fleet {
    fn start() -> Self {
        let site = Site::start();
        let admin = Admin::new(Config::new(site.redis.url())).unwrap();
        let url = site.redis.url();
        site.redis.run(&["CONFIG", "SET", "appendonly", "yes"]);
        site.redis.push_job("default", "Sleep", json!([600_000, "doomed"]));
        let doomed = Node::worker(&url).id("web-3").heartbeat_ms(1000).spawn();
        doomed.wait_for_line("start doomed");
        wait_until("its report", || site.redis.exists("reverk:node:web-3"));
        let nodes = ["web-1", "web-2"].map(|id| runner(&site, id).start().unwrap());
        doomed.kill();

        let since = site.redis.now() - 1100.0;
        for number in 0..128 {
            let job = json!({"class": "IndexPage", "args": [number], "enqueued_at": since});
            site.redis.lpush("queue:search", job.to_string());
        }
        let later =
            |n| job("SendReceipt", "mail", n, JobOptions::new()).delay(Duration::from_secs(900));
        let report = |n| job("BuildReport", "reports", n, JobOptions::new());
        admin.client().push_all((0..342).map(later).chain((0..3).map(report))).unwrap();
        admin.set_limit("reports", Some(3)).unwrap();
        admin.set_rate_limit("webhooks", Some(Rate::new(200, Duration::from_secs(1)))).unwrap();
        wait_until("the reaping", || !admin.recent_deaths().unwrap().is_empty());
        Self { admin, nodes, site }
    }

    /// A workflow, a sequence and a batch, each of which fails on a mistyped address.
    fn fail_workflows(&self) {
        let client = self.admin.client();
        let step = |class: &str, is_bad: bool, options: JobOptions| {
            let address = if is_bad { "zoë.example.com" } else { "zoë@example.com" };
            NewJob::untyped(class, &[address])
                .unwrap()
                .options(options.queue("critical").retries(0))
        };
        let ids = ["fetch-42", "render-42", "invoice-42", "remind-42", "archive-42"];
        let chain = (0..5).map(|n| {
            let job = step(STEPS[n], n == 2, JobOptions::new().tag("customer:42")).id(ids[n]);
            if n == 0 { job } else { job.after(ids[n - 1]) }
        });
        let ordered =
            (0..9).map(|n| step("MailReminder", n == 1, JobOptions::new().sequence("account:7")));
        client.push_all(chain.chain(ordered)).unwrap();
        let members = (0..400).map(|n| step("MailInvoice", n % 50 == 0, JobOptions::new()));
        let batch = client.batch().name("December invoices");
        batch.on_success(step("Archive", false, JobOptions::new())).push_all(members).unwrap();
        wait_until("the workflow to fail", || client.status(ids[4]).unwrap().unwrap().is_ended());
    }

    /// Enqueues at a rate that swells and ebbs.
    fn work_for(&self, length: Duration) {
        let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
        while start.elapsed() < length {
            let wave = |period: f64| (start.elapsed().as_secs_f64() / period * TAU).sin();
            let jobs = (0..(24.0 + 9.0 * wave(53.0) + 5.0 * wave(19.0)) as usize).map(|_| {
                let (class, queue) = WORK[random.usize(..WORK.len())];
                let retries = if class == "ChargeCard" { 0 } else { 25 };
                job(class, queue, random.u32(..100_000), JobOptions::new().retries(retries))
            });
            self.admin.client().push_all(jobs).unwrap();
            thread::sleep(Duration::from_millis(100));
        }
    }
}

#[test]
#[ignore = "writes docs/operating/dashboard.png, and takes two minutes to fill the chart"]
fn for_the_manual() {
    let (fleet, browser) = (Fleet::start(), Browser::chromium());
    fleet.fail_workflows();
    browser.emulate(1280, 1010, 1.5, "light");
    browser.open(&fleet.site.url("/"));
    fleet.work_for(Duration::from_secs(124));
    browser.find("//*[@id='live-state'][.='Live']");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/operating/dashboard.png");
    fs::write(path, browser.screenshot()).unwrap();
}

#[test]
#[ignore = "writes pictures for a person to look at"]
fn of_every_page() {
    let (fleet, browser) = (Fleet::start(), Browser::chromium());
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
    fs::create_dir_all(&folder).unwrap();
    fleet.work_for(Duration::from_secs(5));
    fleet.fail_workflows();
    fleet.nodes[1].quiet();
    // Or a node would take the job before its crashes are on record.
    fleet.admin.pause("default").unwrap();
    plant_suspect(&fleet.site.redis, 3);
    fleet.admin.resume("default").unwrap();
    let nightly = Cron::untyped("0 3 * * *", job("BuildReport", "reports", 1, JobOptions::new()));
    fleet.admin.put_cron(nightly.name("nightly")).unwrap();
    fleet.admin.pause("serach").unwrap();
    fleet.admin.pause("mail").unwrap();
    for (tenant, jobs) in [("acme", 1200), ("globex", 85), ("initech", 4)] {
        let receipt = |n| job("SendReceipt", "mail", n, JobOptions::new().group(tenant));
        fleet.admin.client().push_all((0..jobs).map(receipt)).unwrap();
    }
    let import = |n: u32| {
        let options = JobOptions::new().group("acme").sequence(format!("acme:{}", n % 2));
        job("ImportContacts", "mail", n, options).id(format!("import-{n}"))
    };
    let imports = (0..3000)
        .map(|n| if n == 3 { import(n).after("import-0").after("import-1") } else { import(n) });
    fleet.admin.client().push_all(imports).unwrap();
    fleet.admin.set_group_limit("mail", None, Some(2)).unwrap();
    fleet.admin.pause_group("mail", "globex").unwrap();
    fleet.admin.set_limit("webhooks", Some(0)).unwrap();
    fleet.site.redis.run(&["SADD", "queues", "exports"]);
    fleet.site.redis.run(&["SET", "queue:exports", "no list"]);
    fleet.work_for(Duration::from_secs(2));

    let take = |name: &str| {
        for (screen, width, height) in [("wide", 1280, 1000), ("phone", 375, 1500)] {
            for scheme in ["light", "dark"] {
                browser.emulate(width, height, 1.0, scheme);
                let overflow = "const page = document.documentElement;
                    return page.scrollWidth - page.clientWidth";
                assert_eq!(browser.run(overflow), 0, "{name} is wider than a {screen} screen");
                let file = folder.join(format!("{name}-{screen}-{scheme}.png"));
                fs::write(file, browser.screenshot()).unwrap();
            }
        }
    };
    for &(name, path) in PAGES {
        browser.open(&fleet.site.url(path));
        take(name);
    }
    for (name, path, link) in [
        ("batch", "/batches", "December invoices"),
        ("job-repair", "/job?id=invoice-42", "Repair"),
        ("job-running", "/nodes", "BuildReport"),
    ] {
        browser.open(&fleet.site.url(&fleet.site.get(path).link(link).unwrap()));
        take(name);
    }
    let dead = fleet.admin.list(&Place::Dead, 0, 1).unwrap().entries.remove(0);
    browser.open(&fleet.site.url(&format!("/job?id={}", dead.id())));
    take("job");
    browser.open(&fleet.site.url("/"));
    fleet.site.redis.kill();
    browser.find("//*[@id='live-state'][.='No contact']");
    take("outdated");
    browser.reload();
    take("error");

    let site = Site::start_with(|web| web.env("REVERK_SHARDS", "4"));
    let client = reverk::Client::new(Config::new(site.redis.url()).shards(4)).unwrap();
    client.push_all((0..1700).map(|n| job("IndexPage", "search", n, JobOptions::new()))).unwrap();
    // A shard whose keys the user may not read is missing.
    let readable = ["~[^r]*", "~retry", "~reverk:[^s]*", "~reverk:shards", "~reverk:shard:[13]:*"];
    site.redis.run(&[&["ACL", "SETUSER", "default", "resetkeys"][..], &readable].concat());
    for (name, path) in [("shards", "/shards"), ("shard-missing", "/queue?name=search")] {
        browser.open(&site.url(path));
        take(name);
    }
    println!("The pictures are in {}", folder.display());
}
