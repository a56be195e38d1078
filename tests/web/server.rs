//! The binary's server: its flags, caps and timeouts.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use crate::client::{Reply, send, send_raw};
use crate::site::Site;
use crate::support::DEADLINE;

// Elsewhere a port taken on loopback may still be free on 0.0.0.0.
#[cfg(target_os = "linux")]
#[test]
fn a_start_that_cannot_work_says_why() {
    let site = Site::start();
    let taken = site.address.to_string();
    // With the port taken, a guard that failed would still open nothing to the network.
    let exposed = format!("0.0.0.0:{}", site.address.port());
    for (args, password, code, cause) in [
        (&["--listen", &exposed][..], " ", 2, "set REVERK_WEB_PASSWORD, or pass --no-password"),
        (&["--listen", &exposed], "sesame", 1, "cannot listen on 0.0.0.0"),
        (&["--listen", &exposed, "--no-password"], "", 1, "cannot listen on 0.0.0.0"),
        (&["--listen", &taken], "", 1, "cannot listen on 127.0.0.1"),
        (&["--listen", "127.0.0.1"], "", 2, "expected an address and a port"),
        (&["--listen", &taken, "--password", ""], "", 2, "--password"),
    ] {
        let web = crate::site::reverk_web(&site.redis)
            .args(args)
            .env("REVERK_WEB_PASSWORD", password)
            .spawn();
        assert_eq!(web.wait_for_exit().code(), Some(code), "{args:?}");
        assert!(web.logged(cause), "{args:?}: {:?}", web.stderr());
    }
}

#[test]
fn oversized_and_malformed_requests_are_refused() {
    let site = Site::start();
    let long = "x".repeat(70_000);
    site.send("GET", "/healthz", &[("Cookie", &long[..30_000])]).shows(200, "ok");
    site.send("GET", "/", &[("Cookie", &long)]).shows(431, "bytes");
    site.send("GET", "/", &[("A", "b"); 101]).shows(431, "headers");
    send(site.address, "POST", "/dead/delete", &[], &long).shows(413, "over 65536 bytes");
    site.send("POST", "/dead/delete", &[("Transfer-Encoding", "chunked")]).shows(411, "Length");
    site.send("POST", "/dead/delete", &[("Content-Length", "1")]).shows(400, "Content-Length");
    send_raw(site.address, "hello\r\n\r\n").shows(400, "not valid HTTP");

    let head = site.send("HEAD", "/healthz", &[]);
    assert_eq!((head.status, head.header("content-length"), &*head.body), (200, Some("3"), ""));
}

#[test]
fn requests_and_responses_are_as_the_rfcs_say() {
    let site = Site::start();
    for (start, headers, status) in [
        ("GET /healthz HTTP/1.1", "Host: localhost\r\nHost: other.example", 400),
        ("GET /healthz HTTP/1.1", "Host: local host", 400),
        ("GET /healthz HTTP/1.1", "Host: me@localhost", 400),
        ("GET /healthz HTTP/1.1", "Accept: */*", 400),
        ("GET /healthz HTTP/1.0", "Accept: */*", 200),
        ("GET http://other.example/live HTTP/1.1", "Host: localhost", 403),
        ("GET http://localhost/live HTTP/1.1", "Host: other.example", 200),
        ("GET /healthz HTTP/1.1", "Host: localhost\r\nContent-Length: +0", 400),
        ("GET /healthz HTTP/1.1", "Host: localhost\r\nTransfer-Encoding: gzip", 400),
        ("BREW /healthz HTTP/1.1", "Host: localhost", 501),
        (&format!("GET /{} HTTP/1.1", "x".repeat(40_000)), "Host: localhost", 414),
    ] {
        let reply = send_raw(site.address, &format!("{start}\r\n{headers}\r\n\r\n"));
        assert_eq!(reply.status, status, "{start:.50} with {headers}");
        let date = reply.header("date").unwrap();
        let sent = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).unwrap();
        assert!(
            date.ends_with(" GMT") && (sent.as_second() as f64 - site.redis.now()).abs() < 60.0
        );
    }

    let (mut stream, mut refusal) = (TcpStream::connect(site.address).unwrap(), String::new());
    stream.write_all(b"HEAD / HTTP/1.1\r\nno header\r\n\r\n").unwrap();
    stream.read_to_string(&mut refusal).unwrap();
    assert!(refusal.starts_with("HTTP/1.1 400") && refusal.ends_with("\r\n\r\n"), "{refusal}");
}

#[test]
fn idle_connections_give_way_to_a_probe_and_slow_ones_are_cut_off() {
    let site = Site::start();
    let start = Instant::now();
    let connect = |_| TcpStream::connect(site.address).unwrap();
    let (idle, mut trickling): (Vec<_>, _) = ((0..66).map(connect).collect(), connect(66));
    trickling.write_all(b"GET / HTTP/1.1\r\nCookie: ").unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            while (&trickling).write_all(b"x").is_ok() && start.elapsed() < DEADLINE {
                thread::sleep(Duration::from_millis(100));
            }
        });
        assert_eq!(site.get("/healthz").status, 200);
        let waited = start.elapsed();
        assert!(waited < Duration::from_secs(5), "the probe waited for their time to run out");
        assert_eq!((&idle[0]).read(&mut [0]).unwrap(), 0);
        Reply::read(&trickling).shows(408, "took over 5s");
    });
}

/// PID 1 ignores a signal that it does not handle. Any other process would die of it, with no code.
#[test]
fn sigterm_is_handled() {
    let redis = crate::support::RedisServer::start();
    let web = crate::site::reverk_web(&redis).args(["--listen", "127.0.0.1:0"]).spawn();
    crate::support::wait_until("it to listen", || web.count_lines("Listening") == 1);
    assert_eq!(web.stop().code(), Some(0));
}

#[test]
fn a_blank_password_is_warned_of() {
    let redis = crate::support::RedisServer::start();
    let web = crate::site::reverk_web(&redis).args(["--listen", "127.0.0.1:0"]);
    web.env("REVERK_WEB_PASSWORD", " ").spawn().wait_for_log("REVERK_WEB_PASSWORD is blank");
}

#[test]
fn links_keep_the_path_at_which_a_proxy_shows_the_dashboard() {
    let site = Site::start_with(|web| web.args(["--mount-at", "ops/jobs/"]));
    site.redis.push_job("mail", "Noop", serde_json::json!([]));
    // A proxy may take the prefix off, or leave it on.
    for path in ["/queue?name=mail", "/ops/jobs/queue?name=mail", "/", "/ops/jobs"] {
        let page = site.get(path);
        let links = [" href=", " src=", " action=", "data-source="].map(|at| page.attributes(at));
        for link in links.concat() {
            assert!(link.starts_with("/ops/jobs/"), "{path} refers to {link}");
        }
        page.shows(200, "mail");
    }
    let paused = send(site.address, "POST", "/queue/pause?name=mail", &[], "");
    assert!(paused.header("location").unwrap().starts_with("/ops/jobs/queue?"));

    let whole = ["--listen", "127.0.0.1:0", "--mount-at", "https://example.com/jobs"];
    let web = crate::site::reverk_web(&site.redis).args(whole).spawn();
    assert_eq!(web.wait_for_exit().code(), Some(2));
    assert!(web.logged("only the path"));
}
