//! What one worker thread does: it takes a job or a chunk, runs it, and reports how it ended.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::channel::Channel;
use super::executor::Executor;
use super::gathering::Taken;
use super::metrics::{Recorder, Run};
use super::slot::{Delivery, WorkerSlot};
use super::source::Source;
use crate::error::Error;
use crate::job::{Ending, Outcome};
use crate::runner::common::{JobSummary, MAX_RETRY_WAIT, Named, Signal};

pub(super) struct Worker<'a> {
    pub executor: &'a Executor,
    /// One for each shard.
    pub sources: &'a [Arc<dyn Source>],
    pub channel: &'a Channel,
    pub stop: &'a Signal,
    pub slot: &'a WorkerSlot,
    pub recorder: Recorder<'a>,
    /// The shard of the last job, if that joined a chunk and its fetcher has yet to hear.
    pub gathered_from: Option<usize>,
}

impl Worker<'_> {
    pub fn step(&mut self) {
        let (channel, gathering) = (self.channel, &self.channel.gathering);
        // Jobs that have been fetched still join a chunk that is due.
        if self.gathered_from.is_none()
            && let Some((deliveries, taken)) = gathering.take_due()
        {
            return self.run_chunk(deliveries, taken);
        }
        let Some(delivery) = channel.take() else {
            self.report_gathered();
            return channel.wait();
        };
        let Some((class, limits)) = self.executor.chunks_of(&delivery.job) else {
            self.before_running();
            return self.run(&delivery);
        };
        self.gathered_from = Some(delivery.shard);
        if let Some((deliveries, taken)) = gathering.add(delivery, class, limits) {
            self.run_chunk(deliveries, taken);
        }
    }

    /// At shutdown, a job may have joined a chunk just after the fetcher took the others back.
    pub fn leave(&mut self) {
        self.report_gathered();
        for shard in (0..self.sources.len()).filter(|_| self.stop.is_raised()) {
            self.channel.gathering.recall(shard).iter().for_each(|it| self.hand_back(it));
        }
    }

    fn report_gathered(&mut self) {
        if let Some(shard) = self.gathered_from.take() {
            self.sources[shard].gathered();
        }
    }

    /// The run may be long, so another worker has to look after the open chunks.
    fn before_running(&mut self) {
        self.report_gathered();
        if self.channel.gathering.needs_watching() {
            self.channel.wake_one();
        }
    }

    fn run(&mut self, delivery: &Delivery) {
        let (source, started) = (&*self.sources[delivery.shard], Instant::now());
        if !self.may_start(delivery, started) {
            return self.hand_back(delivery);
        }
        let result = self.executor.run(&delivery.job, delivery.shard, self.slot, source, started);
        let run = self.slot.vacate();
        match result {
            Ok(ending) => self.end(delivery, ending, run, started, started.elapsed()),
            Err(error) => self.fail_to_start(std::slice::from_ref(delivery), &error, started),
        }
    }

    fn run_chunk(&mut self, mut deliveries: Vec<Delivery>, mut taken: Taken<'_>) {
        self.before_running();
        let started = Instant::now();
        let stale = deliveries.extract_if(.., |delivery| !self.may_start(delivery, started));
        stale.for_each(|delivery| self.hand_back(&delivery));
        let result = match &deliveries[..] {
            [Delivery { shard, .. }, _, ..] => {
                let jobs = Vec::from_iter(deliveries.iter().map(|delivery| &delivery.job));
                self.executor.run_chunk(&jobs, *shard, self.slot, &*self.sources[*shard], started)
            }
            _ => Ok(None),
        };
        self.slot.vacate();
        match result {
            Ok(Some(endings)) => {
                // Before any end is reported, or the fetcher would count more room than there is.
                drop(taken);
                let share = started.elapsed() / deliveries.len() as u32;
                for (delivery, (ending, run)) in deliveries.iter().zip(endings) {
                    self.end(delivery, ending, run, started, share);
                }
            }
            Ok(None) => {
                for (done, delivery) in deliveries.iter().enumerate() {
                    taken.shrink_to(deliveries.len() - done);
                    self.run(delivery);
                }
            }
            Err(error) => self.fail_to_start(&deliveries, &error, started),
        }
    }

    fn may_start(&self, delivery: &Delivery, now: Instant) -> bool {
        !self.stop.is_raised() && self.sources[delivery.shard].may_start(delivery, now)
    }

    fn hand_back(&self, delivery: &Delivery) {
        self.sources[delivery.shard].ended(delivery.job.ticket, Ending::HAND_BACK, None);
    }

    fn end(
        &mut self,
        Delivery { job, shard, .. }: &Delivery,
        ending: Ending,
        run: Option<Run>,
        started: Instant,
        took: Duration,
    ) {
        let source = &self.sources[*shard];
        if ending.outcome == Outcome::UnknownClass {
            source.warn("unknown class", &|| {
                let job = Named(JobSummary::new(&job.payload, &job.queue));
                format!(
                    "{job} has an unknown class or feature, and waits for a node that can run it"
                )
            });
        }
        self.channel.note_run_time(took);
        if let Some(run) = run {
            self.recorder.record(run, started, took, ending.outcome.error().is_some());
        }
        source.ended(job.ticket, ending, Some(took));
    }

    fn fail_to_start(&self, deliveries: &[Delivery], error: &Error, started: Instant) {
        let source = &self.sources[deliveries[0].shard];
        source.report("starting a job", error);
        // Without a pause, the jobs would be fetched and handed back in a hot loop.
        if self.sources.len() == 1 || source.may_start(&deliveries[0], Instant::now()) {
            self.stop.rest_until(started + MAX_RETRY_WAIT);
        }
        deliveries.iter().for_each(|delivery| self.hand_back(delivery));
    }
}
