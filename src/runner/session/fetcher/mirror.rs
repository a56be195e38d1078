//! A node's mirror of one of its in-progress lists, in the list's own order, oldest first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::job::{CrashRecord, Ending, Outcome};
use crate::store::queue::messages::{Ack, GroupSlots, Move};

/// The most that one settle script is given.
const SETTLE_JOBS: usize = 512;
const SETTLE_BYTES: usize = 1 << 20;
/// Hashing a job of this size, besides moving it, would hold Redis for too long.
const HUGE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Mirror {
    entries: Vec<Entry>,
    last_serial: u64,
    bytes: usize,
    reading: Option<Reading>,
    /// Whether any entry has ever had a group.
    has_had_groups: bool,
}

struct Entry {
    serial: u64,
    /// Empty for a job that the node found in its list without having received it.
    payload: Arc<Vec<u8>>,
    size: usize,
    crashes: CrashRecord,
    group: Option<Arc<str>>,
    progress: Progress,
    /// Part of the request that is on its way, or whose answer was lost.
    is_sent: bool,
    is_by_watcher: bool,
}

enum Progress {
    /// Running, or waiting to.
    Open,
    /// Needs only to be dropped from the list.
    Succeeded,
    Ended(Arc<Ending>),
    /// Its destination has the wrong type, so it is held until that is mended.
    Refused(Arc<Ending>),
}

impl Entry {
    /// The job may have been reaped, and then taken once more by a wait that came late. It would
    /// have a crash record by now, which its end has to clear.
    fn found_again(mut self) -> Self {
        if !self.payload.is_empty() {
            self.crashes.count = self.crashes.count.max(1);
        }
        if matches!(self.progress, Progress::Succeeded) {
            self.progress = Progress::Ended(Arc::new(Ending::DONE));
        }
        Self { is_by_watcher: false, ..self }
    }

    /// The node does not know its bytes, and only hands it back, which can lose no job.
    fn is_unreceived(&self) -> bool {
        self.payload.is_empty()
            && matches!(&self.progress, Progress::Ended(ending) if ending.outcome == Outcome::HandedBack)
    }
}

/// A comparison with the list, which Redis sends in parts.
struct Reading {
    length: usize,
    /// The serials of the entries that no job of the list has matched yet, by their bytes.
    unmatched: BTreeMap<Arc<Vec<u8>>, VecDeque<u64>>,
    /// For each job of the list so far, its entry's serial if it has one, and its size.
    found: Vec<(Option<u64>, usize)>,
}

impl Mirror {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many of the jobs did not come one by one, through a watcher, and are not stuck.
    pub fn taken_by_script(&self) -> usize {
        let is_stuck = |entry: &Entry| matches!(entry.progress, Progress::Refused(_));
        self.entries.iter().filter(|entry| !entry.is_by_watcher && !is_stuck(entry)).count()
    }

    pub fn next_serial(&self) -> u64 {
        self.last_serial + 1
    }

    /// Mirrors a push onto the list, and returns the job's serial.
    pub fn add(&mut self, payload: Arc<Vec<u8>>, crashes: CrashRecord, is_by_watcher: bool) -> u64 {
        let (serial, size) = (self.next_serial(), payload.len());
        (self.last_serial, self.bytes) = (serial, self.bytes + size);
        let progress = Progress::Open;
        self.entries.push(Entry {
            serial,
            payload,
            size,
            crashes,
            group: None,
            progress,
            is_sent: false,
            is_by_watcher,
        });
        serial
    }

    /// Gives the job that was added last its group. It has a slot there until it ends.
    pub fn set_last_group(&mut self, group: Arc<str>) {
        if let Some(entry) = self.entries.last_mut() {
            (entry.group, self.has_had_groups) = (Some(group), true);
        }
    }

    /// The node's slots in the groups of the sent jobs, if those have any; or in every group.
    pub fn group_slots(&self, is_complete: bool) -> Option<GroupSlots> {
        if !self.has_had_groups && !is_complete {
            return None;
        }
        let grouped = self.entries.iter().filter_map(|entry| Some((entry.group.as_ref()?, entry)));
        let named = grouped.clone().filter(|(_, entry)| is_complete || entry.is_sent);
        let mut counts: BTreeMap<_, _> = named.map(|(group, _)| (Arc::clone(group), 0)).collect();
        for (group, _) in grouped.filter(|(_, entry)| matches!(entry.progress, Progress::Open)) {
            counts.get_mut(group).into_iter().for_each(|count| *count += 1);
        }
        (is_complete || !counts.is_empty()).then_some(GroupSlots { counts, is_complete })
    }

    /// Mirrors a job that came in a lost reply. It is handed back, to be fetched in the ordinary way.
    pub fn add_unreceived(&mut self, size: usize) {
        self.add(Arc::default(), CrashRecord::default(), false);
        if let Some(entry) = self.entries.last_mut() {
            (entry.size, entry.progress) = (size, Progress::Ended(Arc::new(Ending::HAND_BACK)));
            self.bytes += size;
        }
    }

    pub fn holds(&self, serial: u64) -> bool {
        self.find(serial).is_some_and(|at| matches!(self.entries[at].progress, Progress::Open))
    }

    /// `None` is a plain success. A job that is no longer ours changes nothing.
    pub fn end(&mut self, serial: u64, ending: Option<Arc<Ending>>) {
        let Some(entry) = self.find(serial).map(|at| &mut self.entries[at]) else { return };
        if matches!(entry.progress, Progress::Open) {
            entry.progress = match ending {
                None if entry.crashes.count == 0 => Progress::Succeeded,
                ending => Progress::Ended(ending.unwrap_or_else(|| Arc::new(Ending::DONE))),
            };
        }
    }

    pub fn hand_back_all_open(&mut self) {
        for entry in
            self.entries.iter_mut().filter(|entry| matches!(entry.progress, Progress::Open))
        {
            entry.progress = Progress::Ended(Arc::new(Ending::HAND_BACK));
        }
    }

    pub fn has_huge_job(&self) -> bool {
        self.huge_jobs().next().is_some()
    }

    pub fn has_huge_move(&self) -> bool {
        self.huge_jobs().any(|entry| matches!(entry.progress, Progress::Ended(_)))
    }

    fn huge_jobs(&self) -> impl Iterator<Item = &Entry> {
        let entries = if self.bytes >= HUGE_BYTES { &self.entries[..] } else { &[] };
        entries.iter().filter(|entry| entry.payload.len() >= HUGE_BYTES)
    }

    pub fn has_successes(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.progress, Progress::Succeeded))
    }

    /// Marks the plain successes as sent, and names them in whichever way costs Redis less.
    pub fn send_successes(&mut self) -> Option<Ack> {
        let is_success = |entry: &Entry| matches!(entry.progress, Progress::Succeeded);
        let span = 1 + self.entries.iter().rposition(is_success)?;
        let (mut kept, mut kept_bytes) = (0, 0);
        for entry in &mut self.entries[..span] {
            entry.is_sent = is_success(entry);
            if !entry.is_sent {
                (kept, kept_bytes) = (kept + 1, kept_bytes + entry.size);
            }
        }
        let positions = |is_sent| {
            (1..=span).filter(|position| self.entries[position - 1].is_sent == is_sent).collect()
        };
        // Kept jobs are copied through Lua; dropped ones are only overwritten.
        Some(match kept + kept_bytes / 1024 <= span - kept {
            true => Ack::AllBut { span, keep: positions(false) },
            false => Ack::Only { drop: positions(true) },
        })
    }

    /// Marks a batch of the other endings as sent, and gives them newest first.
    pub fn send_moves(&mut self) -> Vec<Move> {
        let mut ended: Vec<_> = (self.entries.iter().zip(1..))
            .filter_map(|(entry, position)| match &entry.progress {
                Progress::Ended(ending) => Some((position, entry, ending)),
                _ => None,
            })
            .collect();
        // The oldest leave the list most cheaply. But each job that is handed back goes in front of
        // the last, so they keep their order only if the newest go first.
        if ended.iter().any(|(.., ending)| ending.outcome == Outcome::HandedBack) {
            ended.reverse();
        }
        let (mut moves, mut bytes) = (Vec::new(), 0);
        for (position, entry, ending) in ended.into_iter().take(SETTLE_JOBS) {
            let (ending, group) = (Arc::clone(ending), entry.group.clone());
            bytes += entry.size + ending.report_bytes();
            moves.push(Move { position, ending, crashes: entry.crashes, group });
            if bytes >= SETTLE_BYTES {
                break;
            }
        }
        moves.sort_by_key(|planned| Reverse(planned.position));
        moves.iter().for_each(|planned| self.entries[planned.position - 1].is_sent = true);
        moves
    }

    /// What Redis has to check before it believes the positions of the sent jobs.
    pub fn unvouched_of_sent(&self, first_trusted: u64) -> Vec<(usize, Arc<Vec<u8>>)> {
        let needs_check =
            |entry: &Entry| entry.is_sent && entry.serial < first_trusted && !entry.is_unreceived();
        let unchecked = self.entries.iter().zip(1..).filter(|(entry, _)| needs_check(entry));
        unchecked.map(|(entry, at)| (at, Arc::clone(&entry.payload))).collect()
    }

    /// The sent entries have left the list, but for those at the refused positions.
    pub fn confirm_sent(&mut self, refused: &[usize]) {
        for position in refused {
            let Some(entry) = self.entries.get_mut(position.wrapping_sub(1)) else { continue };
            entry.is_sent = false;
            if let Progress::Ended(ending) = &entry.progress {
                entry.progress = Progress::Refused(Arc::clone(ending));
            }
        }
        self.entries.retain(|entry| {
            self.bytes -= if entry.is_sent { entry.size } else { 0 };
            !entry.is_sent
        });
    }

    /// The sent entries are still in the list.
    pub fn unsend(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.is_sent = false);
    }

    pub fn retry_refused(&mut self) {
        for entry in &mut self.entries {
            if let Progress::Refused(ending) = &entry.progress {
                entry.progress = Progress::Ended(Arc::clone(ending));
            }
        }
    }

    /// Begins a comparison with the list, which has this length; or with `None`, gives one up.
    pub fn begin_reading(&mut self, length: Option<usize>) {
        self.reading = length.map(|length| {
            let mut unmatched = BTreeMap::<_, VecDeque<_>>::new();
            for entry in &self.entries {
                unmatched.entry(Arc::clone(&entry.payload)).or_default().push_back(entry.serial);
            }
            Reading { length, unmatched, found: Vec::new() }
        });
    }

    /// During a comparison, how many of the list's jobs have been read.
    pub fn jobs_read(&self) -> Option<usize> {
        self.reading.as_ref().map(|reading| reading.found.len())
    }

    /// Takes the list's next jobs. After the last, becomes its mirror, and says how many jobs have
    /// been taken away that the node had not given back.
    pub fn read(&mut self, jobs: Vec<Vec<u8>>) -> Option<usize> {
        let reading = self.reading.as_mut()?;
        for job in jobs.into_iter().take(reading.length - reading.found.len()) {
            let serial = reading.unmatched.get_mut(&job).and_then(VecDeque::pop_front);
            reading.found.push((serial, job.len()));
        }
        let reading = self.reading.take_if(|reading| reading.found.len() == reading.length)?;
        let mut old: BTreeMap<_, _> =
            self.entries.drain(..).map(|entry| (entry.serial, entry)).collect();
        self.bytes = 0;
        for (serial, size) in reading.found {
            match serial.and_then(|serial| old.remove(&serial)) {
                Some(entry) => {
                    self.bytes += entry.size;
                    self.entries.push(entry.found_again());
                }
                None => self.add_unreceived(size),
            }
        }
        Some(old.values().filter(|entry| !entry.is_unreceived()).count())
    }

    fn find(&self, serial: u64) -> Option<usize> {
        // Under a backlog, no job newer than this one has left the list.
        let guess = self.entries.len().checked_sub((self.next_serial() - serial) as usize);
        if guess.is_some_and(|at| self.entries[at].serial == serial) {
            return guess;
        }
        // Serials are in order, unless a comparison found an unreceived job among them.
        let sorted = self.entries.binary_search_by_key(&serial, |entry| entry.serial);
        sorted.ok().or_else(|| self.entries.iter().rposition(|entry| entry.serial == serial))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mirror(payloads: &[&str]) -> Mirror {
        let mut mirror = Mirror::default();
        for payload in payloads {
            mirror.add(Arc::new(payload.as_bytes().to_vec()), CrashRecord::default(), false);
        }
        mirror
    }

    #[test]
    fn successes_are_named_the_cheaper_way() {
        let mut mirror = mirror(&["a", "b", "c", "d", "e"]);
        mirror.end(4, None);
        assert_eq!(mirror.send_successes(), Some(Ack::Only { drop: vec![4] }));
        mirror.unsend();
        mirror.end(1, None);
        mirror.end(3, None);
        assert_eq!(mirror.send_successes(), Some(Ack::AllBut { span: 4, keep: vec![2] }));
        mirror.confirm_sent(&[]);
        assert_eq!((mirror.len(), mirror.bytes()), (2, 2));
        assert!(mirror.holds(2) && mirror.holds(5));
    }

    #[test]
    fn the_oldest_endings_go_first_unless_a_job_is_handed_back() {
        let first_batch = |ending: Ending| {
            let (mut mirror, ending) = (mirror(&["job"; SETTLE_JOBS + 2]), Arc::new(ending));
            (1..=mirror.last_serial).for_each(|serial| mirror.end(serial, Some(ending.clone())));
            let moves = mirror.send_moves();
            (moves[0].position, moves[moves.len() - 1].position)
        };
        assert_eq!(first_batch(Ending::DONE), (SETTLE_JOBS, 1));
        assert_eq!(first_batch(Ending::HAND_BACK), (SETTLE_JOBS + 2, 3));
    }

    #[test]
    fn reading_the_list_forgets_the_reaped_and_hands_back_the_unreceived() {
        let mut mirror = mirror(&["twin", "reaped", "twin"]);
        let part = |jobs: [&str; 2]| jobs.map(|payload| payload.as_bytes().to_vec()).into();
        mirror.begin_reading(Some(4));
        assert_eq!(mirror.read(part(["unreceived", "twin"])), None);
        assert_eq!(mirror.read(part(["twin", "twin"])), Some(1));
        assert!(mirror.holds(1) && !mirror.holds(2) && mirror.holds(3));

        mirror.end(2, None);
        assert!(!mirror.has_successes());
        let positions = mirror.send_moves().into_iter().map(|planned| planned.position);
        assert_eq!(positions.collect::<Vec<_>>(), [4, 1]);
    }
}
