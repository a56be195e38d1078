//! Jobs named by id. Where several have one id, `ID@DIGEST` picks one.

use reverk::admin::{Entry, JobInfo};

use crate::failure::{Exit, Failure, Result};

const CHOICES_SHOWN: usize = 10;

pub fn find(
    name: &str,
    with_id: impl Fn(&str) -> reverk::Result<Vec<JobInfo>>,
) -> Result<Vec<JobInfo>> {
    let name = name.trim();
    if let Some((id, _)) = name.rsplit_once('@') {
        let mut found = with_id(id)?;
        found.retain(|job| job.entry.as_ref().is_some_and(|entry| full_name(entry) == name));
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(with_id(name)?)
}

/// Refuses to guess between jobs, unless they are alike in every way.
pub fn the_stored_one<'a>(name: &str, found: &'a [JobInfo]) -> Result<&'a Entry> {
    let mut entries = found.iter().filter_map(|job| job.entry.as_ref());
    let first = entries.next().ok_or_else(|| not_waiting(name, found.first()))?;
    if entries.all(|other| full_name(other) == full_name(first)) {
        return Ok(first);
    }
    let message = format!("{} jobs have the id {name}; name one of them:", found.len());
    Err(choices(found).fold(Failure::new(Exit::BadInput, message), Failure::detail))
}

/// A line for each job, led by what names it.
pub fn choices(found: &[JobInfo]) -> impl Iterator<Item = String> {
    found.iter().take(CHOICES_SHOWN).filter_map(|job| {
        let Some(entry) = &job.entry else {
            return Some(format!("{} running on {}", job.id, job.running.as_ref()?.node));
        };
        let (class, args) = entry.job().map(|job| (job.own_class(), job.own_args_json()))?;
        Some(format!("{} in {}: {class:.80} {args:.60}", full_name(entry), entry.place()))
    })
}

pub fn not_waiting(id: &str, found: Option<&JobInfo>) -> Failure {
    let message = match found {
        Some(JobInfo { running: Some(run), .. }) => {
            format!("job {id} is not waiting: it is running on {}", run.node)
        }
        Some(JobInfo { is_batch: true, .. }) => format!("{id} is a batch, and not a job"),
        Some(job) => format!("job {id} is not waiting: its state is {}", job.state),
        None => format!("no job has the id \"{id}\"; a job that has succeeded leaves no record"),
    };
    Failure::new(Exit::NotFound, message)
}

fn full_name(entry: &Entry) -> String {
    let mut digest = sha1_smol::Sha1::from(entry.place().to_string());
    digest.update(entry.raw());
    format!("{}@{:.8}", entry.id(), digest.digest().to_string())
}
