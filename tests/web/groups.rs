//! The groups' pages and forms.

use reverk::admin::{Admin, GroupState};
use reverk::{JobOptions, NewJob};

use crate::site::Site;
use crate::support::Node;

const ODD: &str = " <b>&x ";
const ODD_IN_QUERY: &str = "name=mail&group=%20%3Cb%3E%26x%20";

/// Sends so many jobs to each group of the queue `mail`.
fn fill(site: &Site, groups: impl IntoIterator<Item = (String, usize)>) -> Admin {
    let admin = site.admin();
    let jobs = groups.into_iter().flat_map(|(key, jobs)| {
        let options = JobOptions::new().queue("mail").group(key);
        vec![NewJob::untyped("Noop", &()).unwrap().options(options); jobs]
    });
    admin.client().push_all(jobs).unwrap();
    admin
}

#[test]
fn held_groups_and_then_the_largest_come_first_with_why_they_wait() {
    let site = Site::start();
    let admin = fill(&site, [("big".to_owned(), 9), ("held".to_owned(), 5)]);
    let metrics = || site.get("/metrics").text().lines().count();
    let lines = metrics();
    fill(&site, (0..300).map(|n| (format!("g{n}"), 1)));
    admin.set_group_limit("mail", Some("big"), Some(0)).unwrap();
    site.redis.zadd("reverk:group-holds:mail", (site.redis.now() + 7230.0) * 1e6, "held");

    let page = site.follow(&site.get("/queue?name=mail"), "302 groups");
    page.shows(200, "bigAt its limit0 at once9").shows(200, "BlockedheldHeld back for 2h5");
    page.shows(200, "1–25 of 302").shows(200, "no live node takes from it");
    site.follow(&page, "held").shows(200, "A handler has held this group back");
    site.post("/queue/group/lift?name=mail&group=held", "").shows(200, "heldReady");
    site.get("/queue/group?name=mail&group=").shows(400, "has 0 bytes");
    site.get("/metrics").shows(200, "reverk_queue_size{queue=\"mail\"} 314");
    assert_eq!(metrics(), lines);
}

#[test]
fn a_group_with_any_key_is_limited_paused_and_cleared() {
    let site = Site::start();
    let admin = fill(&site, [(ODD.to_owned(), 3), (ODD.trim().to_owned(), 2)]);
    let post = |path: &str, form| site.post(&format!("/queue/group/{path}?{ODD_IN_QUERY}"), form);
    site.post("/queue/groups/limit?name=mail", "limit=2").shows(200, "Saved the limit");
    site.post("/queue/groups/rate?name=mail", "jobs=5&period=1m").shows(200, "5 per 1m");
    site.post("/queue/groups/rate?name=mail", "jobs=5&period=x").shows(400, "with its unit");
    post("limit", "limit=7").shows(200, "7 at once5 per 1m");
    post("weight", "weight=0").shows(400, "from 1 to 1,000");
    post("weight", "weight=4").shows(200, "4 in a turn");
    let page = post("pause", "");
    let stands = |key| admin.group("mail", key).map(|it| (it.state, it.limit, it.size)).unwrap();
    assert_eq!(stands(ODD), (GroupState::Paused, Some(7), 3));

    let jobs = site.follow(&page, "Its jobs");
    jobs.shows(200, "3 found in 5 jobs");
    let question = site.follow(&page, "Delete its jobs");
    site.post(&question.shows(200, "Delete 3 jobs").attributes("\"post\" action=")[0], "");
    post("resume", "").shows(200, "Resumed the group");
    assert_eq!(stands(ODD), (GroupState::Empty, Some(7), 0));
    assert_eq!(stands(ODD.trim()), (GroupState::Ready, Some(2), 2));
}

#[test]
fn a_search_ignores_a_stray_space_and_a_group_that_does_not_exist_has_no_buttons() {
    let site = Site::start();
    fill(&site, [("acme".to_owned(), 2), ("globex".to_owned(), 1)]);
    let found = site.get("/queue/groups?name=mail&q=acme+");
    site.submit(found.lacks("globex"), "Pause")
        .shows(200, "Paused the group “acme”")
        .lacks("globex");
    site.get("/queue/groups?name=mail&q=initech").shows(200, "No match");
    let absent = site.get("/queue/group?name=mail&group=acme+");
    assert!(absent.shows(404, "There is no such group").form("Pause").is_none());
}

#[test]
fn a_queue_at_its_own_limit_is_the_reason_that_its_groups_wait() {
    let site = Site::start();
    let admin = site.admin();
    admin.set_limit("mail", Some(1)).unwrap();
    let nap = NewJob::untyped("Sleep", &(600_000, "nap")).unwrap();
    admin
        .client()
        .push_all(vec![nap.options(JobOptions::new().queue("mail").group("acme")); 2])
        .unwrap();
    let worker = Node::worker(&site.redis.url()).queues("mail").spawn();
    worker.wait_for_line("start nap");
    site.get("/queue/groups?name=mail").shows(200, "acmeQueue at its limit");
    site.get("/queue/group?name=mail&group=acme")
        .shows(200, "the queue's own limit")
        .lacks("its turn");
}
