//! Applications that share a Redis under different namespaces.

use reverk::admin::{Admin, Place};
use reverk::{Rate, Unique};

use crate::kit::*;
use crate::support::wait_for_value;

fn admin_of(fleet: &Fleet, namespace: &str) -> Admin {
    Admin::new(fleet.config().namespace(namespace)).unwrap()
}

#[test]
fn every_key_of_every_feature_is_under_the_namespace() {
    let fleet = Fleet::start();
    let admin = admin_of(&fleet, "{app}");
    let unique = options().unique(Unique::by_key("k").newest_wins());
    let later = |label| note(label).options(unique.clone()).delay(HOUR);
    let dying = fail("dead").options(options().retries(0));
    let jobs = [note("done"), fail("retry"), dying, later("old"), later("new"), hold("held")];
    admin.client().push_all(jobs).unwrap();
    admin.pause("other").unwrap();
    let runner = fleet.runner().namespace("{app}").sidekiq_presence(true);
    let runner = runner.limit("default", 5).rate_limit("default", Rate::new(100, HOUR));
    #[cfg(feature = "cron")]
    let runner = runner.cron(reverk::Cron::untyped("0 0 1 1 *", note("tick")));
    let _node = runner.start().unwrap();

    wait_for_value("the totals", [3, 1, 1, 1, 1], || {
        let totals = admin.totals().unwrap();
        [totals.processed, totals.scheduled, totals.retry, totals.dead, totals.busy]
    });
    wait_for_value("running jobs", 1, || admin.nodes().unwrap()[0].running.len());
    let is_sidekiqs = |key: &&String| *key != "{app}:reverk:work";
    wait_for_value("running jobs in Sidekiq's form", 1, || {
        fleet.redis.keys("*:work").iter().filter(is_sidekiqs).count()
    });
    let keys = fleet.redis.keys("*");
    assert!(keys.iter().all(|key| key.starts_with("{app}:")), "{keys:?}");
    assert_eq!(fleet.redis.zcard("{app}:dead"), 1);
}

#[test]
fn namespaces_share_neither_jobs_nor_locks_nor_controls() {
    let fleet = Fleet::start();
    let (blue, green) = (admin_of(&fleet, "blue"), admin_of(&fleet, "green"));
    let job = |label| note(label).options(options().unique(Unique::by_key("same")));
    for (admin, label) in [(&blue, "blue"), (&green, "green"), (&fleet.admin, "plain")] {
        assert!(!admin.client().push(job(label)).unwrap().is_duplicate());
    }
    green.pause("default").unwrap();
    fleet.admin.set_limit("default", Some(0)).unwrap();
    let _node = fleet.runner().namespace("blue").start().unwrap();

    fleet.settle_at(1);
    assert_eq!(fleet.started.all(), ["blue"]);
    assert_eq!([&blue, &green].map(|admin| admin.nodes().unwrap().len()), [1, 0]);
    assert_eq!(green.clear(&Place::queue("default")).unwrap(), 1);
    assert_eq!(fleet.redis.llen("queue:default"), 1);
}
