//! A job's durable steps, and the message that it waits for.

use reverk::{Config, JobState, NewJob, Runner};

use crate::site::Site;
use crate::support::{DEADLINE, wait_for_value};

#[test]
fn a_waiting_job_shows_its_steps_and_its_text_stays_text() {
    let site = Site::start();
    let runner =
        Runner::new(Config::new(site.redis.url())).register_untyped("Order", |(): (), context| {
            context.step("<i>reserve</i>", || Ok("<b>hold".to_owned()))?;
            context.receive_any("answer", &["paid", "gave up"], 100 * DEADLINE).map(drop)
        });
    let (client, _node) = (site.admin().client(), runner.start().unwrap());
    client.push(NewJob::untyped("Order", &()).unwrap().id("order-7")).unwrap();
    wait_for_value("the wait", JobState::Blocked, || {
        client.status("order-7").unwrap().unwrap().state()
    });

    let list = site.get("/blocked");
    list.shows(200, "the message paid or gave up");
    let page = site.follow(&list, "Order");
    page.shows(200, "Waits for paid or gave up").shows(200, "Done");
    assert!(page.body.contains("&lt;i&gt;reserve") && page.body.contains("&lt;b&gt;hold"));
}
