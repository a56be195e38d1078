//! What holds for every command: settings, exit codes, pipes and escaping.

use std::io;

use serde_json::json;

use crate::program::{Run, command, redis_with_dead_jobs, reverk};
use crate::support::RedisServer;

#[test]
fn flags_win_over_variables() {
    let (redis, other) = (RedisServer::start(), RedisServer::start());
    let enqueue = |flags: &[&str]| {
        let mut enqueue = command(&redis.url(), &[&["enqueue", "Noop"], flags].concat());
        Run::of(enqueue.env("REVERK_NAMESPACE", "env"), b"").ok();
    };
    enqueue(&[]);
    enqueue(&["--namespace", "flag"]);
    enqueue(&["--namespace", "", "--redis-url", &other.url()]);
    assert_eq!(redis.keys("*queue:*"), ["env:queue:default", "flag:queue:default"]);
    assert_eq!(other.keys("*queue:*"), ["queue:default"]);

    let mut stats = command(&redis.url(), &["stats"]);
    Run::of(stats.env("REVERK_NAMESPCE", "x"), b"").ok().notes("warning: REVERK_NAMESPCE");
    Run::of(stats.env("REVERK_DIALECT", "ruby"), b"").fails(2, "REVERK_DIALECT");
}

#[test]
fn no_password_is_ever_shown() {
    let redis = RedisServer::start_with(&["--requirepass", "sesame"]);
    let url = format!("redis://:hunter2@{}", redis.address());
    let malformed = format!("{url}/db");
    for (args, code) in [
        (&["--help"][..], 0),
        (&["web", "--help"], 0),
        (&["stats"], 1),
        (&["stats", &url], 2),
        (&["doctor", "--redis-url", &malformed], 2),
    ] {
        let run = Run::of(command(&url, args).env("REVERK_WEB_PASSWORD", "hunter2"), b"");
        assert_eq!(run.code, Some(code), "{run:#?}");
        assert!(!format!("{run:?}").contains("hunter2"), "{run:#?}");
    }
}

#[test]
fn a_server_that_is_down_has_its_own_exit_code() {
    let redis = RedisServer::start();
    redis.kill();
    for args in [
        &["stats", "--json"][..],
        &["enqueue", "Noop"],
        &["retry", "dead", "--yes"],
        &["clear", "dead", "--yes"],
        &["pause", "mail"],
        &["export", "dead"],
        &["import"],
        &["doctor"],
    ] {
        let run = Run::of(&mut command(&redis.url(), args), br#"{"class":"A","args":[]}"#);
        assert_eq!(run.fails(4, &redis.address().to_string()).stdout, "");
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let redis = redis_with_dead_jobs();
    redis.lpush("inprogress:mail:gone", "{}");
    for (args, code) in [
        (&["stats"][..], 0),
        (&["list", "dead", "--json"], 0),
        (&["export", "dead"], 0),
        (&["completions", "bash"], 0),
        (&["doctor"], 7),
    ] {
        let (_, closed) = io::pipe().unwrap();
        let mut command = command(&redis.url(), args);
        let status = command.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap();
        assert_eq!(status.code(), Some(code), "{args:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    let redis = redis_with_dead_jobs();
    for args in [["export", "dead"], ["list", "dead"]] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let status = command(&redis.url(), &args).stdout(full).output().unwrap().status;
        assert_eq!(status.code(), Some(1), "{args:?}");
    }
}

#[test]
fn no_text_from_a_job_can_steer_a_terminal() {
    const STEERING: &str = "\x1b\x07\r\x7f\u{9b}\u{202e}\u{2066}\u{2028}";
    let redis = RedisServer::start();
    let text = format!("a{STEERING}z");
    let job = json!({
        "jid": "a1", "class": text, "queue": text, "args": [text], "error_class": text,
        "error_message": text, "reverk": { "meta": { &text: text } },
    });
    redis.zadd("dead", 1.0, job.to_string());
    redis.push_job(&text, "Noop", json!([]));
    redis.run(&["SADD", "verk_nodes", &text]);
    redis.lpush(&format!("inprogress:{text}:gone"), "{}");

    let commands = [
        "queues",
        "nodes",
        "list dead",
        "list enqueued",
        "list queue:x",
        "show a1",
        "export dead",
        "doctor",
    ];
    let with_json = commands.map(|words| format!("{words} --json"));
    for words in
        commands.into_iter().chain(with_json.iter().map(String::as_str)).chain(["show a1 --raw"])
    {
        let run = reverk(&redis, &Vec::from_iter(words.split(' ')));
        let output = run.stdout + &run.stderr;
        assert!(output.contains("202e"), "{words}: {output:?}");
        assert!(!output.contains(|c| STEERING.contains(c)), "{words}: {output:?}");
    }
    reverk(&redis, &["list", "a\u{202e}z"]).fails(2, r"a\u{202e}z");
    assert_eq!(reverk(&redis, &["export", "dead"]).json(), job);
    assert_eq!(reverk(&redis, &["show", "a1", "--json"]).json()["args"], job["args"]);
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let redis = RedisServer::start();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        reverk(&redis, &["completions", shell]).ok().prints("restore-orphans");
    }
}

#[cfg(feature = "web")]
#[test]
fn web_tells_a_bad_option_from_a_port_in_use() {
    let redis = RedisServer::start();
    reverk(&redis, &["web", "--listen", "127.0.0.1:port"]).fails(2, "--listen");
    reverk(&redis, &["web", "--listen", &redis.address().to_string()]).fails(1, "cannot listen");
}

#[cfg(not(feature = "web"))]
#[test]
fn web_says_how_to_get_the_dashboard() {
    let redis = RedisServer::start();
    reverk(&redis, &["web", "--listen", "127.0.0.1:0"]).fails(2, "--features cli,web");
}
