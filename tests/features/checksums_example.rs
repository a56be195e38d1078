//! The example application, run as its reader would.

use std::fs;

use crate::kit::*;
use crate::support::{Node, example_binary, wait_for_value};

#[test]
fn it_checksums_a_tree_and_forgets_a_deleted_file() {
    let (fleet, folder) = (Fleet::start(), tempfile::tempdir().unwrap());
    let root = folder.path().canonicalize().unwrap();
    let (short, long) = (root.join("short"), root.join("inner/long"));
    fs::create_dir(root.join("inner")).unwrap();
    fs::write(&short, "abc").unwrap();
    fs::write(&long, "a".repeat(1_000_000)).unwrap();
    let app = Node::program(example_binary("checksums"), &fleet.redis.url()).args([&root]).spawn();

    // Two of the test vectors of SHA-1.
    app.wait_for_line(&format!("a9993e364706816aba3e25717850c26c9cd0d89d {short:?}"));
    app.wait_for_line(&format!("34aa973cd4c4daa4f61eeb2bdbad27316534016f {long:?}"));
    wait_for_value("jobs in progress", 0, || fleet.redis.in_progress());

    fs::remove_file(&short).unwrap();
    fleet.push(on("folders", reverk::NewJob::untyped("Prune", &()).unwrap()));
    app.wait_for_line(&format!("gone {short:?}"));
    assert!(app.stop().success());
    assert_eq!(app.count_lines("gone"), 1);
}
