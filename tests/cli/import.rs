//! `import`: files as people save them, faulty files, and a server that fails midway.

use serde_json::{Value, json};

use crate::program::{Run, command, json_of, reverk};
use crate::support::{Proxy, RedisServer, Then, containing};

const FIRST: &str = r#"{"class":"Greet","args":["Zoë \"🎨\" ",1.50]}"#;
const SECOND: &str = r#"{"class":"Greet","args":[{"a":"b\r\n"}]}"#;

fn import(redis: &RedisServer, bytes: impl AsRef<[u8]>) -> Run {
    Run::of(&mut command(&redis.url(), &["import"]), bytes.as_ref())
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn numbered(jobs: usize) -> String {
    (1..=jobs).map(|n| format!("{{\"class\":\"Noop\",\"args\":[\"n{n}\"]}}\n")).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_jobs() {
    let redis = RedisServer::start();
    let windows = format!("{FIRST}\r\n{SECOND}\r\n");
    let spread =
        |job: &str| job.replace(",\"args\":[", ",\n  \"args\": [\n    ").replace("]}", "\n  ]\n}");
    let files: [(&str, Vec<u8>); 12] = [
        ("plain", format!("{FIRST}\n{SECOND}\n").into()),
        ("no final newline", format!("{FIRST}\n{SECOND}").into()),
        ("CRLF", windows.clone().into()),
        ("CR", format!("{FIRST}\r{SECOND}\r").into()),
        ("blank lines", format!("\n \t\n  {FIRST} \n\n{SECOND}\n\n").into()),
        ("BOM", format!("\u{feff}{windows}").into()),
        ("joined files", format!("\u{feff}{FIRST}\r\n\u{feff}{SECOND}\r\n\u{1a}").into()),
        ("UTF-16 LE", utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes)),
        ("UTF-16 BE", utf16(&format!("\u{feff}{windows}"), u16::to_be_bytes)),
        ("array", format!("[{FIRST}, {SECOND}]").into()),
        ("pretty array", format!("[\n{},\n{}\n]\n", spread(FIRST), spread(SECOND)).into()),
        ("pretty objects", format!("{}\n{}\n", spread(FIRST), spread(SECOND)).into()),
    ];
    let path = redis.dir().join("jobs.jsonl");
    for (form, bytes) in files {
        std::fs::write(&path, bytes).unwrap();
        reverk(&redis, &["import", path.to_str().unwrap()]).ok().prints("Imported 2 jobs.");
        for job in [FIRST, SECOND] {
            let stored: String = redis.query(&["RPOP", "queue:default"]);
            assert!(stored.starts_with(&job[..job.len() - 1]), "{form}: {stored}");
        }
    }
}

#[test]
fn a_fault_is_named_by_its_line_and_nothing_is_enqueued() {
    let redis = RedisServer::start();
    for (line, cause) in [
        (&br#"{"class":"A","args":[1,"#[..], "line 3: the JSON stops before its end"),
        (br#"{"class":"A","args":["cut"#, "line 3: the JSON stops before its end"),
        (br#"{"args":[]}"#, "line 3: not a job: \"class\" is missing"),
        (
            br#"{"class":"A","args":[NaN]}"#,
            "line 3: not valid JSON: JSON has no NaN or Infinity, at column 22",
        ),
        (br#"{"class":"A","args":[],}"#, "line 3: not valid JSON: a comma too many"),
        ("{“class”:“A”}".as_bytes(), "line 3: not valid JSON: strings need straight double quotes"),
        (br#"{"class":"A","args":[],"Queue":"q"}"#, "line 3: the field \"Queue\" should be"),
        (br#"{"class":"A","args":[],"retry":"3"}"#, "line 3: \"retry\" should be a number"),
        (br#"{"class":"A","args":[],"at":"noon"}"#, "line 3: not a job: \"at\""),
        (br#"{"class":"A","args":[],"queue":" q"}"#, "line 3: queue name"),
        (b"class,args", "line 3: expected a job such as"),
        (b"{\"class\":\"A\",\"args\":[\"Zo\xeb\"]}", "line 3 is not UTF-8 (byte 0xEB)"),
    ] {
        let file = [FIRST.as_bytes(), b"\r\n\r\n", line, b"\r\n", SECOND.as_bytes()].concat();
        let run = import(&redis, file).fails(2, cause);
        assert!(!run.stderr.contains("line 4"), "{run:#?}");
    }
    import(&redis, format!("[{FIRST},7]")).fails(2, "line 1, item 2: not a job");
    import(&redis, format!("[\n{FIRST}\n{SECOND}\n]")).fails(2, "has 1 fault").notes("line 3:");
    import(&redis, numbered(600) + &"{}\n".repeat(12)).fails(2, "line 610:").notes("and 2 more");
    import(&redis, b"\x1f\x8b\x08\0").fails(2, "line 1 is not UTF-8 (byte 0x8B)");
    import(&redis, b"\xff\xfe\0\0{\0\0\0}\0\0\0").fails(2, "line 1 has a zero byte");
    import(&redis, b"\xff\xfe{\0\n\0}").fails(2, "line 2 is not valid UTF-16");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        import(&redis, utf16(FIRST, order)).fails(2, "UTF-16 without a byte order mark");
    }
    reverk(&redis, &["import", "no-such-file"]).fails(2, "cannot read no-such-file");
    let mut limited = command(&redis.url(), &["import"]);
    Run::of(limited.env("REVERK_MAX_JOB_BYTES", "50"), FIRST.as_bytes())
        .fails(2, "line 1: Greet is too large");
    assert_eq!(redis.keys("*"), [""; 0]);
}

#[test]
fn a_dry_run_or_an_empty_file_enqueues_nothing() {
    let redis = RedisServer::start();
    let mut dry_run = command(&redis.url(), &["import", "-", "--dry-run"]);
    Run::of(&mut dry_run, FIRST.as_bytes()).ok().prints("Checked 1 job");
    import(&redis, "\n").ok().notes("standard input has no jobs");
    assert_eq!(redis.keys("*"), [""; 0]);
}

#[test]
fn a_refusal_midway_says_how_to_finish() {
    let redis = RedisServer::start();
    redis.run(&["SET", "queue:blocked", "not a list"]);
    let file = numbered(500) + r#"{"class":"Noop","args":[],"queue":"blocked"}"#;
    import(&redis, &file).fails(5, "first 500 of 501 jobs").notes("line 501").notes("--skip 500");

    redis.run(&["DEL", "queue:blocked"]);
    let rest = Run::of(
        &mut command(&redis.url(), &["import", "--skip", "500", "--json"]),
        file.as_bytes(),
    );
    let tally =
        json!({ "total": 501, "skipped": 500, "imported": 1, "duplicates": 0, "in_doubt": 0 });
    assert_eq!(rest.ok().json(), tally);
    assert_eq!((redis.llen("queue:default"), redis.llen("queue:blocked")), (500, 1));
    Run::of(&mut command(&redis.url(), &["import", "--skip", "2"]), FIRST.as_bytes())
        .fails(2, "cannot skip 2");
}

#[test]
fn a_lost_answer_names_the_jobs_in_doubt() {
    let redis = RedisServer::start();
    let proxy = Proxy::start(redis.address());
    proxy.drop_reply_to(containing("\"n501\""), Then::Cut);
    let run = Run::of(&mut command(&proxy.url(), &["import", "--json"]), numbered(1001).as_bytes());
    let run = run.fails(5, "The next 500, through line 1000, may or may not").notes("--skip 1000");
    assert_eq!((&run.json()["imported"], &run.json()["in_doubt"]), (&json!(500), &json!(500)));

    let id = run.stderr.split_once("`reverk show ").unwrap().1.split_once('`').unwrap().0;
    assert_eq!(json_of(&redis, &["show", id])["args"], Value::from(["n501"]));
}
