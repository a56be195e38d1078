//! Writes each line of an export after the lines that it needs.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::admin::{Admin, Entry, Filter, Place};
use crate::error::{Error, Result};
use crate::job::{BatchMember, BatchState, Extras, JobState, Step, StepKind, StepState, Stored};
use crate::store::admin::{self as store, Found, Links, Record};
use crate::store::features::{batch, step};
use crate::store::lifecycle::read_cancels;
use crate::store::transfer::{self, Details, End, LINE_MEMBERS, Line, Member, Phase};

/// A longer chain of lines that each need another first is cut, and counted as missing.
const MOST_DEPTH: usize = 200;
const LINE_BYTES: usize = 512 << 10;

/// What [`Admin::export`] wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// The jobs.
    pub jobs: u64,
    /// Jobs that those come after, and that the export lacks. An import refuses their dependants unless
    /// it finds them there.
    pub missing_dependencies: u64,
    /// Members of their batches that the export lacks. An import that makes the batches counts them as
    /// cancelled.
    pub missing_members: u64,
}

pub(super) struct Writer<'a, E> {
    admin: &'a Admin,
    filter: &'a Filter,
    is_linked: bool,
    write: &'a mut dyn FnMut(&str) -> Result<(), E>,
    exported: Exported,
    /// Whether any job that has been cancelled may still be in its place.
    has_cancels: Option<bool>,
    /// By id, whether the export has a line for it.
    seen: HashMap<String, bool>,
    /// The blocked and kept jobs that are to be written.
    wanted: HashSet<String>,
    open: BTreeMap<String, OpenBatch>,
    depth: usize,
}

struct OpenBatch {
    phase: Phase,
    /// Whether it was cancelled only by a failure, which the import runs again.
    is_kept: bool,
    /// Those that are written as having ended.
    ended: HashSet<String>,
    /// Those that are written to run.
    live: HashSet<String>,
}

impl<'a, E: From<Error>> Writer<'a, E> {
    pub fn new(
        admin: &'a Admin,
        filter: &'a Filter,
        is_linked: bool,
        write: &'a mut dyn FnMut(&str) -> Result<(), E>,
    ) -> Self {
        let (exported, has_cancels, seen, wanted, open, depth) = Default::default();
        Self { admin, filter, is_linked, write, exported, has_cancels, seen, wanted, open, depth }
    }

    /// A job that waits for no other.
    pub fn ready_job(&mut self, entry: &Entry) -> Result<(), E> {
        self.job(entry, &[], None)
    }

    /// Blocked and kept jobs, stand-ins and batches.
    pub fn waiting(&mut self, ids: Vec<String>) -> Result<(), E> {
        self.wanted = HashSet::from_iter(ids.iter().cloned());
        for ids in ids.chunks(50) {
            let records = store::records(&mut self.admin.store.pooled(), ids, true)?;
            let details = transfer::details(&mut self.admin.store.pooled(), ids)?;
            for (record, details) in records.into_iter().zip(details) {
                if let Some(record) = record.filter(|it| !self.seen.contains_key(&it.links.id)) {
                    self.record(record, details)?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Exported, E> {
        while let Some((id, open)) = self.open.pop_first() {
            self.close(id, open)?;
        }
        Ok(self.exported)
    }

    fn line(&mut self, line: &Line) -> Result<(), E> {
        (self.write)(&serde_json::to_string(line).unwrap_or_default())
    }

    fn job(&mut self, entry: &Entry, unmet: &[String], due: Option<f64>) -> Result<(), E> {
        let extras = Stored::parse(entry.raw()).map(|job| job.extras).unwrap_or_default();
        if self.is_cancelled(entry, &extras)? {
            return Ok(());
        }
        let mut links = HashSet::new();
        if self.is_linked && extras.goes_by_id() {
            self.seen.insert(entry.id(), true);
            let callback_of = extras.callback.and(extras.after.first());
            for batch in extras.batch.iter().chain(callback_of) {
                links.extend(self.need(batch)?.then(|| batch.clone()));
            }
            links.extend(self.dependencies(extras.dependencies(), unmet, extras.even_if_failed)?);
            if let Some(batch) = extras.batch.as_ref().and_then(|batch| self.open.get_mut(batch)) {
                batch.live.insert(entry.id());
            }
        }
        if extras.track {
            self.steps(&entry.id())?;
        }
        (self.write)(&entry.to_line(due, |id| links.contains(id)))?;
        self.exported.jobs += 1;

        // A callback that has the turn in a sequence takes it again only once its batch is closed.
        let has_turn = extras.sequence.is_some() && !matches!(entry.place(), Place::Blocked(_));
        if let Some(id) = extras.callback.and(extras.after.first()).filter(|_| has_turn)
            && self
                .admin
                .client()
                .batch_status(id)?
                .is_some_and(|it| it.state == BatchState::Succeeded)
            && let Some((id, open)) = self.open.remove_entry(id)
        {
            self.close(id, open)?;
        }
        Ok(())
    }

    /// Writes a job's steps and messages, after each child that has ended and has yet to be joined.
    fn steps(&mut self, id: &str) -> Result<(), E> {
        let [steps, inbox] = step::read_fields(&mut self.admin.store.pooled(), id)?;
        let parsed = steps.iter().filter_map(|(field, entry)| Step::parse(field, entry).ok());
        let children =
            parsed.filter(|it| (it.kind, it.state) == (StepKind::Child, StepState::Pending));
        let children = Vec::from_iter(children.map(|step| step.subject));
        // The others are written in their own places, and so keep their order.
        let records = store::records(&mut self.admin.store.pooled(), &children, false)?;
        for Record { links, .. } in records.into_iter().flatten() {
            if links.state.is_ended() && !links.may_return {
                self.need(&links.id)?;
            }
        }
        for (is_inbox, fields) in [(false, steps), (true, inbox)] {
            let (mut fields, mut chunk, mut bytes) = (fields.into_iter(), BTreeMap::new(), 0);
            while let Some((field, value)) = fields.next() {
                bytes += field.len() + value.len();
                chunk.insert(field, value);
                if bytes >= LINE_BYTES || fields.len() == 0 {
                    let (full, none) = (std::mem::take(&mut chunk), BTreeMap::new());
                    let (steps, inbox) = if is_inbox { (none, full) } else { (full, none) };
                    self.line(&Line::Steps { id: id.to_owned(), steps, inbox })?;
                    bytes = 0;
                }
            }
        }
        Ok(())
    }

    /// A cancel may leave a job in its place, for a node to drop.
    fn is_cancelled(&mut self, entry: &Entry, extras: &Extras) -> Result<bool> {
        if !extras.keeps_result() || *entry.place() == Place::Dead {
            return Ok(false);
        }
        let link = &mut self.admin.store.pooled();
        if self.has_cancels.is_none() {
            self.has_cancels = Some(!read_cancels(link, None)?.is_empty());
        }
        let id = if extras.track { Some(entry.id()) } else { extras.batch.clone() };
        Ok(self.has_cancels == Some(true) && !read_cancels(link, id.as_deref())?.is_empty())
    }

    /// Those to keep: the unmet ones, and those whose ends an import will find met again.
    fn dependencies(
        &mut self,
        after: &[String],
        unmet: &[String],
        even_if_failed: bool,
    ) -> Result<Vec<String>, E> {
        let (mut kept, records) =
            (Vec::new(), store::records(&mut self.admin.store.pooled(), after, false)?);
        for (id, record) in after.iter().zip(records) {
            let is_met = |Record { links, .. }: Record| {
                links.state == JobState::Succeeded
                    || even_if_failed && links.state.is_ended() && !links.may_return
            };
            if unmet.contains(id) {
                self.exported.missing_dependencies += u64::from(!self.need(id)?);
                kept.push(id.clone());
            } else if record.is_some_and(is_met) && self.need(id)? {
                kept.push(id.clone());
            }
        }
        Ok(kept)
    }

    /// Writes the line for this id, unless it has one or can have none. Says whether it has one.
    fn need(&mut self, id: &String) -> Result<bool, E> {
        if !self.seen.contains_key(id) && self.depth < MOST_DEPTH {
            let (mut link, ids) = (self.admin.store.pooled(), std::slice::from_ref(id));
            let record = store::records(&mut link, ids, true)?.swap_remove(0);
            let details = transfer::details(&mut link, ids)?.swap_remove(0);
            drop(link);
            self.seen.insert(id.clone(), false);
            self.depth += 1;
            record.map_or(Ok(()), |record| self.record(record, details))?;
            self.depth -= 1;
        }
        Ok(self.seen.get(id) == Some(&true))
    }

    fn record(&mut self, record: Record, details: Details) -> Result<(), E> {
        let Record { links, status, job, .. } = record;
        let id = links.id.clone();
        let is_wanted = self.wanted.contains(&id);
        if links.is_batch {
            return self.batch(id, &links, details);
        }
        let line = if links.state.is_ended() && !links.may_return {
            let state = match links.state {
                JobState::Succeeded => End::Succeeded,
                JobState::Cancelled => End::Cancelled,
                _ => End::Discarded,
            };
            let (class_name, result, error) = (status.class, status.result, status.error);
            Line::Ended { id: id.clone(), class_name, queue: links.queue, state, result, error }
        } else if let Some((queue, raw)) = links.queue.zip(job).filter(|_| is_wanted) {
            let found = Found { group: None, offset: 0, behind: 0, raw, score: None };
            let entry = self.admin.read_entry(0, &Place::Blocked(queue), found)?;
            return match self.filter.matches(&entry) {
                true => self.job(&entry, &details.unmet, links.due),
                false => Ok(()),
            };
        } else if let Some(holder) = links.stands_for
            && self.need(&holder)?
        {
            let counts_as = details.terms.counts_as;
            let batch = self.join(links.batch, counts_as.as_ref().unwrap_or(&id))?;
            Line::StandIn { id: id.clone(), batch, after: vec![holder], counts_as }
        } else {
            return Ok(());
        };
        self.seen.insert(id, true);
        self.line(&line)
    }

    /// Gives the batch back, if the export has it and has yet to count this member.
    fn join(&mut self, batch: Option<String>, member: &String) -> Result<Option<String>, E> {
        let Some(id) = batch else { return Ok(None) };
        self.need(&id)?;
        let open = self.open.get_mut(&id).filter(|open| !open.ended.contains(member));
        Ok(open.map(|open| open.live.insert(member.clone())).map(|_| id))
    }

    fn batch(
        &mut self,
        id: String,
        links: &Links,
        Details { terms, phase, after, unmet }: Details,
    ) -> Result<(), E> {
        self.seen.insert(id.clone(), true);
        let batch = self.join(links.batch.clone(), &id)?;
        // Only a job can read the results of what it came after.
        let after = if links.state == JobState::Running { Vec::new() } else { after };
        let after = self.dependencies(&after, &unmet, terms.even_if_failed)?;
        self.line(&Line::Batch {
            id: id.clone(),
            name: terms.name,
            batch,
            after,
            even_if_failed: terms.even_if_failed,
            keep_ms: terms.keep_ms.map(|ms| ms as u64),
            patience_ms: terms.patience_ms as u64,
        })?;
        let mut open = OpenBatch {
            phase,
            is_kept: links.is_kept(),
            ended: HashSet::new(),
            live: HashSet::new(),
        };
        self.members(&id, &mut open, self.admin.client().batch_results(&id))?;
        self.open.insert(id, open);
        Ok(())
    }

    /// Writes, as having ended, those that are not written to run.
    fn members(
        &mut self,
        id: &str,
        open: &mut OpenBatch,
        members: impl Iterator<Item = Result<BatchMember>>,
    ) -> Result<(), E> {
        let (mut members, mut chunk, mut bytes) = (members.peekable(), Vec::new(), 0);
        while let Some(member) = members.next() {
            let BatchMember { id: member, result_json: result, error } = member?;
            if !open.live.contains(&member) && open.ended.insert(member.clone()) {
                bytes += result.as_ref().map_or(0, String::len);
                chunk.push(Member { id: member, result, error });
            }
            let is_full = chunk.len() == LINE_MEMBERS || bytes >= LINE_BYTES;
            if is_full || members.peek().is_none() && !chunk.is_empty() {
                let first = (open.ended.len() - chunk.len()) as u64;
                self.line(&Line::Members { id: id.to_owned(), first, members: chunk })?;
                (chunk, bytes) = (Vec::new(), 0);
            }
        }
        Ok(())
    }

    fn close(&mut self, id: String, mut open: OpenBatch) -> Result<(), E> {
        self.members(&id, &mut open, self.admin.client().batch_failures(&id))?;
        let Some(batch) = batch::read(&mut self.admin.store.pooled(), &id)? else { return Ok(()) };
        let cancelled = batch.total.saturating_sub((open.ended.len() + open.live.len()) as u64);
        let is_cancelled = batch.state == BatchState::Cancelled && !open.is_kept;
        if !is_cancelled {
            self.exported.missing_members += cancelled.saturating_sub(batch.cancelled);
        }
        let reason = batch.error.filter(|_| is_cancelled);
        self.line(&Line::Close { id, phase: open.phase, cancelled, reason })
    }
}
