//! Jobs of durable steps: a step, an at-most-once step, a sleep, two messages that are each sent
//! twice, and a child. No recorded step runs again, and no message is lost or given twice.

use std::time::Duration;

use reverk::{Context, JobResult};

use super::{Kind, Share, millis};
use crate::clock::{Span, micros, now};
use crate::evidence::{Answer, Evidence};
use crate::ledger::{Note, OpenRun};
use crate::options::Options;
use crate::sender::{PRODUCERS, Sender, answer_to};
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::Work;

/// In a parent's `n`, each message that was accepted in time is a bit.
const MESSAGES: [u32; 2] = [1, 2];
const CHILD: u32 = 4;
const TIMEOUT: Duration = Duration::from_secs(2);

/// What a run notes, besides each message that it is given.
const STEP_RAN: i64 = 10;
const STEP_RECORDED: i64 = 11;
const CHARGED: i64 = 12;
const OUTCOME_UNKNOWN: i64 = 13;
const FINISHED: i64 = 14;

pub struct Durable;

/// It is the next that the parent's producer made.
fn child_of(parent: Work) -> Work {
    Work { id: parent.id + PRODUCERS, n: CHILD, ..parent }
}

impl Kind for Durable {
    fn name(&self) -> &'static str {
        "durable"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(2)
    }

    fn send(&self, sender: &mut Sender) {
        let (mut work, _) = (sender.new_work(0), sender.new_work(CHILD));
        let (client, id) = (sender.client.clone(), format!("durable-{}", work.id));
        let pushed = client.push(work.job(work.options().track_for(millis(1000))).id(&id));
        let answer = pushed.map_or_else(|error| answer_to(&error), |_| Answer::Accepted);
        for message in
            [MESSAGES, MESSAGES].concat().into_iter().filter(|_| answer == Answer::Accepted)
        {
            let sent = client.send_once(&id, "go", &message, &message.to_string());
            if sent.is_ok() && now() < work.at + micros(TIMEOUT) {
                work.n |= message;
            }
        }
        sender.record(&[work], answer);
        // A parent that faults have buried starts no child.
        sender.record(&[child_of(work)], Answer::Unknown);
    }

    fn replays(&self, work: Work) -> bool {
        work.n != CHILD
    }

    fn perform(&self, work: Work, context: &Context, run: &OpenRun) -> JobResult {
        if work.n == CHILD {
            return Ok(());
        }
        let noting = |note| {
            move || {
                run.note(note);
                Ok(())
            }
        };
        context.step("reserve", noting(STEP_RAN))?;
        run.note(STEP_RECORDED);
        match context.step_at_most_once("charge", noting(CHARGED)) {
            Err(error) if error.is_outcome_unknown() => run.note(OUTCOME_UNKNOWN),
            result => result?,
        }
        let mut messages = Vec::from_iter(context.receive::<i64>("go", TIMEOUT)?);
        context.suspend("nap", millis((work.id % 200) as u32))?;
        for timeout in [TIMEOUT, millis(50)] {
            messages.extend(context.receive::<i64>("go", timeout)?);
        }
        let child = child_of(work);
        match context.child("child", child.job(child.options().track_for(millis(1000)))) {
            // Other checks judge a child that is buried.
            Err(error) if error.is_child_failure() => {}
            result => result?,
        }
        messages.into_iter().chain([FINISHED]).for_each(|note| run.note(note));
        Ok(())
    }

    fn waits_in(&self) -> &'static [&'static str] {
        &["reverk:blocked:*"]
    }

    fn check(
        &self,
        jobs: &mut dyn Iterator<Item = Work>,
        evidence: &Evidence,
        timeline: &Timeline,
        verdict: &mut Verdict,
    ) {
        let (mut finished, mut unknown) = (0, 0);
        for work in jobs.filter(|work| work.n != CHILD) {
            let notes = evidence.notes_of(work.id);
            let until = evidence.runs_of(work.id).iter().map(|run| timeline.held_until(run)).max();
            let until = until.into_iter().chain(notes.last().map(|note| note.at)).max();
            if until.is_none_or(|until| timeline.may_forget(Span { from: work.at, until })) {
                continue;
            }
            finished += usize::from(notes.iter().any(|note| note.value == FINISHED));
            unknown += usize::from(notes.iter().any(|note| note.value == OUTCOME_UNKNOWN));
            if let Some(fault) = fault_in(work, notes, evidence) {
                verdict.flag(fault, format!("job {}", work.id));
            }
        }
        let figure = format!("{finished}, of which {unknown} had an unknown outcome");
        verdict.figures.push(("durable jobs checked", figure));
    }
}

fn fault_in(work: Work, notes: &[Note], evidence: &Evidence) -> Option<&'static str> {
    let all = |value| notes.iter().filter(move |note| note.value == value);
    let recorded = all(STEP_RECORDED).next();
    if all(STEP_RAN).any(|ran| recorded.is_some_and(|recorded| recorded.at < ran.run.start)) {
        return Some("a recorded step ran again");
    }
    if all(CHARGED).count() > 1 {
        return Some("an at-most-once step ran twice");
    }
    let Some(end) = all(FINISHED).next() else {
        let is_dead =
            !evidence.admin.client().steps(&format!("durable-{}", work.id)).ok()?.is_empty();
        return (!is_dead && !notes.is_empty()).then_some("a job never took its last step");
    };
    let is_of_last_run =
        |note: &&Note| (note.run.pid, note.run.start) == (end.run.pid, end.run.start);
    MESSAGES.into_iter().find_map(|message| {
        match all(message.into()).filter(is_of_last_run).count() {
            0 if work.n & message != 0 => Some("a message was lost"),
            0 | 1 => None,
            _ => Some("a message was given twice"),
        }
    })
}
