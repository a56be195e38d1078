//! TLS with a private authority, to one server, through Sentinel and in a Cluster.

use std::time::Duration;

use reverk::{Client, Config, ErrorKind, NewJob, Runner};

use crate::rig::{Authority, Cluster, Member, PRIMARY_NAME, Sentinel};
use crate::rig::{assert_says, job, refusal, run_one_job};
use crate::support::{DEADLINE, Node, wait_for_value};

const NO_CLIENT_CERTIFICATE: [&str; 2] = ["--tls-auth-clients", "no"];

#[test]
fn a_private_authority_is_trusted_by_its_file() {
    let ca = Authority::for_server("DNS:localhost");
    let redis = Member::start(Some(&ca), &NO_CLIENT_CERTIFICATE);
    let url = format!("rediss://localhost:{}", redis.public_port());
    run_one_job(&Config::new(url).tls_ca_file(ca.file("ca.pem")));
    assert_eq!(redis.counter("stat:processed"), 1);
}

#[test]
fn a_client_certificate_is_shown_over_either_version_of_tls() {
    let ca = Authority::new();
    for version in ["TLSv1.2", "TLSv1.3"] {
        let redis = Member::start(Some(&ca), &["--tls-protocols", version]);
        run_one_job(&ca.admit(Config::new(redis.public_url())));
        assert_eq!(redis.counter("stat:processed"), 1);
    }
}

#[test]
fn without_a_file_the_systems_authorities_are_trusted() {
    let ca = Authority::new();
    let redis = Member::start(Some(&ca), &NO_CLIENT_CERTIFICATE);
    assert_says(&refusal(&Config::new(redis.public_url())), "certificate");

    redis.push_job("default", "Echo", serde_json::json!(["trusted"]));
    let node = Node::worker(&redis.public_url()).env("SSL_CERT_FILE", ca.file("ca.pem")).spawn();
    node.wait_for_line(r#"echo ["trusted"]"#);
}

#[test]
fn a_certificate_from_another_authority_or_for_another_name_is_refused() {
    let (ca, other) = (Authority::for_server("DNS:localhost"), Authority::new());
    let redis = Member::start(Some(&ca), &NO_CLIENT_CERTIFICATE);
    let by_name = Config::new(format!("rediss://localhost:{}", redis.public_port()));

    assert_says(&refusal(&by_name.tls_ca_file(other.file("ca.pem"))), "REVERK_TLS_CA_FILE");
    let by_address = Config::new(redis.public_url()).tls_ca_file(ca.file("ca.pem"));
    assert_says(&refusal(&by_address), "not valid for name");
    assert_eq!(redis.keys("*"), [""; 0]);
}

#[test]
fn a_server_that_demands_a_certificate_says_so() {
    let ca = Authority::new();
    let redis = Member::start(Some(&ca), &[]);
    let error = refusal(&Config::new(redis.public_url()).tls_ca_file(ca.file("ca.pem")));
    assert_says(&error, "REVERK_TLS_CERT_FILE");
}

#[test]
fn unusable_files_are_named_before_any_connection() {
    let (ca, other) = (Authority::new(), Authority::new());
    let redis = Member::start(Some(&ca), &[]);
    let config = || ca.admit(Config::new(redis.public_url()));
    let (cert, key) = (ca.file("client.pem"), ca.file("client.key"));
    for (config, variable) in [
        (config().tls_ca_file(ca.file("missing.pem")), "REVERK_TLS_CA_FILE"),
        (config().tls_ca_file(&key), "REVERK_TLS_CA_FILE"),
        (config().tls_identity(&key, &key), "REVERK_TLS_CERT_FILE"),
        (config().tls_identity(&cert, &cert), "REVERK_TLS_KEY_FILE"),
        (config().tls_identity(&cert, other.file("client.key")), "REVERK_TLS_KEY_FILE"),
    ] {
        let error = Client::new(config).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_says(&error, variable);
    }
}

#[test]
fn certificates_with_a_plain_url_are_refused_rather_than_ignored() {
    let (ca, redis) = (Authority::new(), Member::plain());
    let error = refusal(&ca.admit(Config::new(redis.url())));
    assert_eq!(error.kind(), ErrorKind::Config);
    assert_says(&error, "rediss://");
}

#[test]
fn a_connection_is_reused_and_mended_and_carries_large_jobs() {
    let ca = Authority::new();
    let redis = Member::start(Some(&ca), &[]);
    let config = ca.admit(Config::new(redis.public_url()));
    let client = Client::new(config.clone()).unwrap();
    for _ in 0..20 {
        client.push(job("Size")).unwrap();
    }
    assert!(redis.info("cmdstat_hello").unwrap().starts_with("calls=1,"));

    redis.restart();
    client.push(NewJob::untyped("Size", &["x".repeat(3 << 20)]).unwrap()).unwrap();
    let (sizes, seen) = crossbeam_channel::unbounded();
    let _runner = Runner::new(config.timeout(Duration::from_secs(20)))
        .register_untyped("Size", move |(text,): (String,), _| Ok(sizes.send(text.len())?))
        .start()
        .unwrap();
    assert_eq!(seen.recv_timeout(DEADLINE), Ok(3 << 20));
    wait_for_value("jobs processed", 1, || redis.counter("stat:processed"));
}

#[test]
fn sentinels_are_asked_over_tls_too() {
    let ca = Authority::new();
    let primary = Member::start(Some(&ca), &[]);
    let sentinel = Sentinel::start(&primary, Some(&ca), "");
    let config = Config::new(format!("rediss://{PRIMARY_NAME}")).sentinels([sentinel.address()]);
    run_one_job(&ca.admit(config));
    assert_eq!(primary.counter("stat:processed"), 1);
}

#[test]
fn a_cluster_is_followed_over_tls() {
    let ca = Authority::new();
    let cluster = Cluster::of((0..3).map(|_| Cluster::member(Some(&ca), &[])).collect(), vec![]);
    let shard = cluster.shard("{app}");
    let seed = cluster.primaries[(shard + 1) % 3].public_url();
    run_one_job(&ca.admit(Config::new(seed).namespace("{app}")));
    assert_eq!(cluster.primaries[shard].counter("{app}:stat:processed"), 1);
}
