//! What really ran, kept outside Redis: each node process appends to a file of its own.
//!
//! A line is `start SERIAL TIME JOB ATTEMPT SNOOZES` or `end SERIAL TIME`. Each is one unbuffered
//! write, so a killed process leaves behind all that it did.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::clock::{Micros, now};

/// One of the runs a job is meant to have. Taking the same step twice is a repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    /// How many times the job had failed before.
    pub attempt: u32,
    pub snoozes: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub job: u64,
    pub step: Step,
    pub pid: u32,
    pub start: Micros,
    /// `None` if the process ended first.
    pub end: Option<Micros>,
}

pub struct Ledger {
    file: File,
    next_serial: AtomicU64,
}

impl Ledger {
    pub fn create(dir: &Path) -> Ledger {
        let path = path(dir, std::process::id());
        let file = File::options().append(true).create_new(true).open(path);
        Ledger { file: file.expect("a new ledger file"), next_serial: AtomicU64::new(0) }
    }

    /// Notes the start of a run, and its end when the result is dropped, by a panic too.
    pub fn start(&self, job: u64, step: Step) -> OpenRun<'_> {
        let serial = self.next_serial.fetch_add(1, Relaxed);
        let (time, attempt, snoozes) = (now(), step.attempt, step.snoozes);
        self.append(format!("start {serial} {time} {job} {attempt} {snoozes}\n"));
        OpenRun { ledger: self, serial }
    }

    fn append(&self, line: String) {
        // A panic would pass for a failed job, and the run would go on with a gap in its evidence.
        if let Err(error) = (&self.file).write_all(line.as_bytes()) {
            eprintln!("cannot write the ledger: {error}");
            std::process::exit(2);
        }
    }
}

pub struct OpenRun<'a> {
    ledger: &'a Ledger,
    serial: u64,
}

impl Drop for OpenRun<'_> {
    fn drop(&mut self) {
        let line = format!("end {} {}\n", self.serial, now());
        self.ledger.append(line);
    }
}

/// Every run that the process `pid` began.
pub fn read(dir: &Path, pid: u32) -> Vec<Run> {
    let text = fs::read_to_string(path(dir, pid)).expect("every node leaves a ledger");
    // A kill can cut the last line short.
    let whole_lines = text.rsplit_once('\n').map_or("", |(whole, _)| whole);
    let (mut runs, mut open) = (Vec::new(), HashMap::new());
    for line in whole_lines.lines() {
        read_line(line, pid, &mut open, &mut runs)
            .unwrap_or_else(|| panic!("bad line in the ledger of {pid}: {line}"));
    }
    runs
}

fn read_line<'a>(
    line: &'a str,
    pid: u32,
    open: &mut HashMap<&'a str, usize>,
    runs: &mut Vec<Run>,
) -> Option<()> {
    let mut words = line.split(' ');
    let (event, serial, time) = (words.next()?, words.next()?, words.next()?.parse().ok()?);
    if event == "end" {
        runs[open.remove(serial)?].end = Some(time);
        return Some(());
    }
    open.insert(serial, runs.len());
    runs.push(Run {
        job: words.next()?.parse().ok()?,
        step: Step { attempt: words.next()?.parse().ok()?, snoozes: words.next()?.parse().ok()? },
        pid,
        start: time,
        end: None,
    });
    Some(())
}

fn path(dir: &Path, pid: u32) -> PathBuf {
    dir.join(format!("{pid}.ledger"))
}
