//! What a node of the release leaves waiting when it runs tracked jobs and sequences.

use reverk::{JobState, NewJob};

use crate::command_line::reverk;
use crate::peer;
use crate::support::define_custom_node;
use crate::support::kit::*;
use crate::versions::{Version, open_gate};

#[test]
fn doctor_releases_what_an_older_worker_left() {
    define_custom_node(peer::run);
    let fleet = Fleet::start();
    let doctor = |options: &str| {
        let process = reverk(&fleet.redis, format!("doctor {options}").trim()).spawn();
        (process.wait_for_exit().code(), process.stdout().join("\n"))
    };
    let in_sequence = |job: NewJob| job.options(options().sequence("k"));
    fleet
        .client
        .push_all([in_sequence(hold("a")), in_sequence(on("new", note("b"))), hold("c").id("c")])
        .unwrap();
    let older = Version::Released.worker(&fleet.redis).spawn();
    older.wait_for_line("start a");
    assert!(fleet.admin.check_stranded().unwrap().stranded.is_empty());

    open_gate(&fleet.redis);
    fleet.wait_for_processed(2);
    assert!(older.stop().success());
    let (code, report) = doctor("");
    assert_eq!(code, Some(7));
    assert_contains(&report, "the sequence k still waits");
    assert_contains(&report, "job c of queue default has gone");
    assert_eq!(doctor("--release-stranded").0, Some(6));

    let seen = fleet.admin.check_stranded().unwrap().stranded;
    assert_contains(doctor("--release-stranded --yes").1, "Released what waited for 2 jobs.");
    assert_eq!(fleet.client.status("c").unwrap().unwrap().state(), JobState::Discarded);
    assert_eq!(fleet.redis.llen("queue:new"), 1);
    assert!(seen.iter().all(|job| !fleet.admin.release_stranded(job).unwrap()));
    assert!(fleet.admin.check_stranded().unwrap().stranded.is_empty());
}
