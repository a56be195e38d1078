//! Keeps the SHA-1 of every file in a folder up to date, and prints each as it changes.
//!
//! ```sh
//! cargo run --example checksums --features cron -- ./src
//! ```
//!
//! `Scan` walks one folder, and fans out to a `Checksum` for each file. Every minute cron scans
//! again, and has `Prune` forget the files that are gone.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context as _;
use parking_lot::Mutex;
use reverk::{
    Backoff, Client, Context, Cron, Job, JobError, JobOptions, JobResult, Runner, Unique,
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Scan {
    folder: PathBuf,
}

impl Job for Scan {
    const NAME: &'static str = "Scan";

    fn options() -> JobOptions {
        // The next scan is a minute away, so a failed one is not worth keeping.
        JobOptions::new().queue("folders").unique(Unique::by_args()).retries(0).skip_dead(true)
    }
}

#[derive(Serialize, Deserialize)]
struct Checksum {
    file: PathBuf,
}

impl Job for Checksum {
    const NAME: &'static str = "Checksum";

    fn options() -> JobOptions {
        JobOptions::new()
            .queue("files")
            // A large file may still be in hand when the next scan comes by.
            .unique(Unique::by_args().until_finished())
            .timeout(Duration::from_secs(600))
            .retries(3)
            .backoff(Backoff::exponential(Duration::from_secs(1), Duration::from_secs(30)))
    }
}

#[derive(Serialize, Deserialize)]
struct Prune;

impl Job for Prune {
    const NAME: &'static str = "Prune";

    fn options() -> JobOptions {
        JobOptions::new().queue("folders")
    }
}

/// What the worker threads share. With more than one node, this would be a database.
#[derive(Default)]
struct Index {
    /// When each file had last been modified at the time of its checksum.
    files: Mutex<HashMap<PathBuf, SystemTime>>,
}

impl Index {
    fn scan(&self, job: Scan, context: &Context) -> JobResult {
        let mut changed = Vec::new();
        for entry in fs::read_dir(&job.folder)? {
            let entry = entry?;
            let (path, metadata) = (entry.path(), entry.metadata()?);
            if path.to_str().is_none() {
                log::warn!("skipping {path:?}: JSON cannot carry its name");
            } else if metadata.is_dir() {
                context.client().enqueue(&Scan { folder: path })?;
            } else if metadata.is_file() && !self.is_current(&path, metadata.modified()?) {
                changed.push(Checksum { file: path });
            }
        }
        context.client().enqueue_all(&changed)?;
        Ok(())
    }

    fn checksum(&self, job: Checksum, context: &Context) -> JobResult {
        let mut file = match File::open(&job.file) {
            // No retry brings a deleted file back.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(JobError::discard(error));
            }
            opened => opened?,
        };
        let before = file.metadata()?;
        let (mut hash, mut buffer, mut done) = (sha1_smol::Sha1::new(), vec![0; 1 << 16], 0);
        while let read @ 1.. = file.read(&mut buffer)? {
            context.check_cancelled()?;
            hash.update(&buffer[..read]);
            done += read as u64;
            context.check_in(format_args!("{done} of {} bytes", before.len()));
        }
        if file.metadata()?.modified()? != before.modified()? {
            // Somebody is still writing it, which is no failure.
            return Err(JobError::snooze(Duration::from_secs(5)));
        }
        println!("{} {:?}", hash.digest(), job.file);
        self.files.lock().insert(job.file, before.modified()?);
        Ok(())
    }

    fn prune(&self, _: Prune, _: &Context) -> JobResult {
        let known: Vec<_> = self.files.lock().keys().cloned().collect();
        for file in known.iter().filter(|file| !file.exists()) {
            self.files.lock().remove(file);
            println!("gone {file:?}");
        }
        Ok(())
    }

    fn is_current(&self, file: &Path, modified: SystemTime) -> bool {
        self.files.lock().get(file) == Some(&modified)
    }
}

fn main() -> anyhow::Result<()> {
    env_logger::init_from_env(env_logger::Env::default().default_filter_or("info"));
    let folder = std::env::args_os().nth(1).context("usage: checksums FOLDER")?;
    let folder = fs::canonicalize(&folder).with_context(|| format!("cannot open {folder:?}"))?;
    let scan = Scan { folder };
    Client::from_env()?.enqueue(&scan)?;

    let index = Arc::new(Index::default());
    Runner::from_env()?
        .queues(["folders", "files"])
        // Large files then cannot keep the scans from running.
        .queue_threads("files", 4)
        .register_with(&index, Index::scan)
        .register_with(&index, Index::checksum)
        .register_with(&index, Index::prune)
        .cron(Cron::new("* * * * *", &scan))
        .cron(Cron::new("* * * * *", &Prune))
        .run_until_signal()?;
    Ok(())
}
