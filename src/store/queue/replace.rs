//! Storing a job in the place of the one that has its id.

use std::thread;

use serde_json::json;

use super::admit::{describe, enqueue_by_script};
use crate::config::Dialect;
use crate::error::Result;
use crate::job::{Encoded, cannot_replace};
use crate::store::lifecycle::{CANCEL_NOTICE, JobTable};
use crate::store::transport::{Effect, Link, Named, Script};

static FIND: Script = Script::new(Effect::Reads, "queue/find_replaced");
static REPLACE: Script = Script::new(Effect::Writes, "queue/replace");

/// A node hands back a prefetched job within 100 ms, and publishes a running one sooner.
const MOST_LOOKS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Search {
    Free,
    Found,
    Further,
    Busy,
    Refused,
}

/// Gives the id of the job that this one duplicates, as an enqueue does.
pub(super) fn replace(link: &mut Link, job: &Encoded<'_>) -> Result<Option<String>> {
    let mut reason = "it keeps moving".to_owned();
    for _ in 0..MOST_LOOKS {
        let (search, mut reply) = find(link, &job.id)?;
        match search {
            Search::Free => match enqueue_by_script(link, std::slice::from_ref(job), None)?.pop() {
                Some(Some(holder)) if holder == job.id => {}
                holder => return Ok(holder.flatten()),
            },
            Search::Found if swap(link, job, &mut reply)? => return Ok(None),
            Search::Found | Search::Further => {}
            Search::Busy => {
                reason = reply.take("reason")?;
                thread::sleep(CANCEL_NOTICE);
            }
            Search::Refused => {
                reason = reply.take("reason")?;
                break;
            }
        }
    }
    Err(cannot_replace(&job.id, &reason))
}

fn find(link: &mut Link, id: &str) -> Result<(Search, Named)> {
    let (mut list, mut offset) = (0_u64, 0_u64);
    loop {
        let mut reply: Named =
            link.run(&FIND, json!({ "id": id, "list": list, "offset": offset }))?;
        let search = reply.status([
            ("free", Search::Free),
            ("found", Search::Found),
            ("further", Search::Further),
            ("busy", Search::Busy),
            ("refused", Search::Refused),
        ])?;
        if search != Search::Further {
            return Ok((search, reply));
        }
        (list, offset) = (reply.take("list")?, reply.take("offset")?);
    }
}

fn swap(link: &mut Link, job: &Encoded<'_>, found: &mut Named) -> Result<bool> {
    let (old, version): (Vec<u8>, String) = (found.take("job")?, found.take("version")?);
    let is_over: bool = found.take("is_over")?;
    let linked = (!is_over).then(|| job.in_place_of(&old)).transpose()?;
    let mut table = JobTable::default();
    describe(linked.as_ref().unwrap_or(job), &mut table);
    table.attach("old", &old);
    let whole_seconds = link.config().dialect == Dialect::Verk;
    let request = json!({ "version": version, "whole_seconds": whole_seconds });
    link.run(&REPLACE, table.into_arguments(request))
}
