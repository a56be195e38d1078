//! Prompts, table widths and progress bars, on a pseudo-terminal.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Child;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Winsize};

use crate::program::{command, failed_job, listed, redis_with_dead_jobs, reverk};
use crate::support::{RedisServer, wait_for, wait_until};

const COLUMNS: u16 = 60;

/// The binary with a terminal as all three of its streams.
struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Terminal {
    fn run(redis: &RedisServer, args: &[&str]) -> Terminal {
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs =
            rustix::fs::open(pty::ptsname(&ours, []).unwrap(), flags, Mode::empty()).unwrap();
        let size = Winsize { ws_row: 24, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&theirs, size).unwrap();
        let stream = || theirs.try_clone().unwrap();
        let mut command = command(&redis.url(), args);
        command.env("TERM", "xterm").env_remove("NO_COLOR");
        let child = command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();

        let (keyboard, screen) = (File::from(ours), Arc::new(Mutex::new(Vec::new())));
        let (mut source, sink) = (keyboard.try_clone().unwrap(), Arc::clone(&screen));
        let reader = thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = source.read(&mut buffer) {
                sink.lock().extend(&buffer[..length]);
            }
        });
        Terminal { child, keyboard, screen, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock()).into_owned()
    }

    fn wait_for_question(&self, question: &str) {
        wait_until("a question", || self.text().contains("[y/N]"));
        assert!(self.text().contains(question), "{}", self.text());
    }

    /// Types `keys`, and returns the exit code and all that was shown.
    fn finish(mut self, keys: &str) -> (i32, String) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        let status = wait_for("the command to end", || self.child.try_wait().unwrap());
        wait_until("the last of the output", || self.reader.is_finished());
        (status.code().unwrap(), self.text())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn only_a_yes_goes_ahead() {
    let redis = redis_with_dead_jobs();
    for (keys, code, left) in [("\n", 6, 3), ("no\n", 6, 3), ("\x04", 6, 3), ("Y\n", 0, 0)] {
        let terminal = Terminal::run(&redis, &["clear", "dead"]);
        terminal.wait_for_question("now 3 jobs");
        assert_eq!((terminal.finish(keys).0, redis.zcard("dead")), (code, left), "{keys:?}");
    }
}

#[test]
fn a_yes_covers_only_the_jobs_that_were_counted() {
    let redis = redis_with_dead_jobs();
    let terminal = Terminal::run(&redis, &["delete", "dead", "--class", "Mail"]);
    terminal.wait_for_question("delete 2 matching jobs");
    redis.zadd("dead", 1_800_000_000.0, failed_job("late", "Mail", ""));
    assert_eq!(terminal.finish("y\n").0, 0);
    assert_eq!(listed(&redis, &["dead"]), ["late", "b3"]);
}

#[test]
fn tables_fit_the_terminal_and_have_color_only_there() {
    let redis = RedisServer::start();
    let error = "a long explanation ".repeat(5) + "ends";
    redis.zadd("dead", redis.now(), failed_job("a1", "Mail", &error));
    let (_, screen) = Terminal::run(&redis, &["list", "dead"]).finish("");
    assert!(screen.starts_with("\x1b[1mID"), "{screen:?}");
    let row = screen.lines().nth(1).unwrap();
    assert_eq!((row.chars().count(), row.ends_with('…')), (COLUMNS.into(), true), "{row}");
    assert!(reverk(&redis, &["list", "dead"]).prints(&error).stdout.starts_with("ID "));
}

#[test]
fn progress_is_drawn_only_on_a_terminal() {
    let redis = redis_with_dead_jobs();
    let path = redis.dir().join("jobs.jsonl");
    let file = path.to_str().unwrap();
    let (_, screen) = Terminal::run(&redis, &["export", "dead", "-o", file]).finish("");
    assert!(screen.contains("Exporting ["), "{screen:?}");
    assert_eq!(fs::read_to_string(&path).unwrap().lines().count(), 3);
    let (_, screen) = Terminal::run(&redis, &["import", file]).finish("");
    assert!(screen.contains("Importing [") && screen.contains("3/3"), "{screen:?}");
    assert_eq!(reverk(&redis, &["import", file]).ok().stderr, "");
}
