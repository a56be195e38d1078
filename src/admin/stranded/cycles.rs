//! Waits that go round in a circle, which an enqueue refuses only where that is cheap to see.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::error::Result;
use crate::job::JobState;
use crate::store::Link;
use crate::store::admin::{self as store, Links};
use crate::store::features::sequence;

/// A member waits for its batch to start, and the batch for the member to end, so the two are told apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Event<'a> {
    Start(&'a str),
    End(&'a str),
}

/// For each event, those that must come before it.
type Waits<'a> = BTreeMap<Event<'a>, Vec<Event<'a>>>;

pub(super) fn find(link: &mut Link, records: &BTreeMap<String, Links>) -> Result<Vec<Vec<String>>> {
    // A sequence whose jobs wait for nothing else comes to its end.
    let is_held = |it: &&Links| !it.waits_to_end.is_empty() || !it.waits_to_start.is_empty();
    let keys = records.values().filter(is_held).filter_map(|record| record.sequence.as_deref());
    let mut lines = HashMap::new();
    for key in BTreeSet::from_iter(keys) {
        lines.insert(key, sequence::all_ids(link, key)?);
    }

    // The records were not all read at one moment, so a cycle counts only if it has stood since.
    let mut lasting = Vec::new();
    for cycle in circles(&waits(records, &lines)) {
        let now = store::records(link, &cycle, false)?;
        let is_unchanged = |(id, now): (&String, Option<store::Record>)| {
            now.map(|now| now.links.version) == records.get(id).map(|then| then.version.clone())
        };
        lasting.extend(cycle.iter().zip(now).all(is_unchanged).then(|| cycle.clone()));
    }
    Ok(lasting)
}

fn waits<'a>(
    records: &'a BTreeMap<String, Links>,
    lines: &'a HashMap<&str, Vec<String>>,
) -> Waits<'a> {
    use Event::{End, Start};
    let mut waits = Waits::new();
    let mut add = |event, earlier| waits.entry(event).or_default().push(earlier);
    for job in records.values().filter(|job| job.is_batch || job.state == JobState::Blocked) {
        let id = &*job.id;
        add(End(id), Start(id));
        job.waits_to_end.iter().for_each(|earlier| add(Start(id), End(earlier)));
        job.waits_to_start.iter().for_each(|batch| add(Start(id), Start(batch)));
        if job.state.is_ended() {
            continue;
        }
        let called_by = job.callback_of.as_ref().and_then(|batch| records.get(batch));
        for batch in job.batch.iter().chain(called_by.and_then(|inner| inner.batch.as_ref())) {
            add(End(batch), End(id));
        }
        let line =
            job.sequence.as_deref().filter(|_| job.joins_late).and_then(|key| lines.get(key));
        line.and_then(|line| line.last()).into_iter().for_each(|last| add(Start(id), End(last)));
    }
    for pair in lines.values().flat_map(|line| line.windows(2)) {
        add(Start(&pair[1]), End(&pair[0]));
    }
    waits
}

/// The ids of cycles that have no event in common. It keeps its own stack, since chains can be long.
fn circles(waits: &Waits<'_>) -> Vec<Vec<String>> {
    let (mut found, mut depths) = (Vec::new(), HashMap::new());
    for &root in waits.keys() {
        let mut path = Vec::new();
        let mut next = Some(root);
        while let Some(event) = next {
            match depths.get(&event) {
                None => {
                    depths.insert(event, Some(path.len()));
                    path.push((event, waits.get(&event).into_iter().flatten()));
                }
                Some(&Some(depth)) => {
                    let mut ids = Vec::new();
                    for (event @ (Event::Start(id) | Event::End(id)), _) in path.drain(depth..) {
                        depths.insert(event, None);
                        ids.push(id.to_owned());
                    }
                    ids.dedup();
                    ids.truncate(
                        ids.len() - usize::from(ids.len() > 1 && ids.first() == ids.last()),
                    );
                    found.push(ids);
                }
                Some(None) => {}
            }
            next = None;
            while next.is_none()
                && let Some((event, earlier)) = path.last_mut()
            {
                next = earlier.next().copied();
                if next.is_none() {
                    depths.insert(*event, None);
                    path.pop();
                }
            }
        }
    }
    found
}
