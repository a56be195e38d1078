//! The short form of an exchange, for a node that gets its jobs one by one.

use super::common::{in_progress_key, session_key};
use super::messages::{Ack, Exchange, QueueReply, QueueRequest, Reply};
use crate::error::Result;
use crate::store::transport::{Answer, Arguments, Effect, Link, Script};
use crate::time;

static ACKNOWLEDGE: Script = Script::without_prelude(Effect::Writes, "queue/acknowledge");

/// Beyond this, a job's digest is cheaper to send than the job.
const MOST_BYTES: usize = 16 << 10;

/// Gives nothing, and has changed nothing, if the request needs the whole exchange script. That script
/// is also the one to say what is wrong.
pub(super) fn acknowledge(
    link: &mut Link,
    node: &str,
    Exchange { fence, queues, .. }: &Exchange,
) -> Result<Option<Answer<Reply>>> {
    let [asked] = &queues[..] else { return Ok(None) };
    let Some(jobs) = oldest_jobs(asked) else { return Ok(None) };
    let (expected, queue) = (&asked.expected, &asked.expected.queue);
    let texts = [
        fence.last_step.to_string(),
        fence.step.unwrap_or(fence.last_step).to_string(),
        node.to_owned(),
        session_key(link, node),
        format!("taken:{queue}"),
        expected.taken.to_string(),
        in_progress_key(link, queue, node),
        expected.length.to_string(),
        link.key(&format!("reverk:held:{queue}")),
        link.key("stat:processed"),
        link.key(&format!("stat:processed:{queue}")),
        link.key(&format!("stat:processed:{}", time::date(link.now()))),
    ];
    let arguments = Arguments {
        request: fence.epoch.as_bytes().to_vec(),
        blobs: texts.iter().map(String::as_bytes).chain(jobs).collect(),
    };
    let complaint: Option<Vec<u8>> = link.run(&ACKNOWLEDGE, arguments)?;
    let reply = QueueReply { is_acknowledged: true, ..QueueReply::default() };
    Ok(complaint.map(|complaint| Answer::new(Reply::Exchanged(vec![reply]), &complaint)))
}

/// The jobs to drop, if they are the oldest and small, and nothing else is asked.
fn oldest_jobs(QueueRequest { expected, take, ack, .. }: &QueueRequest) -> Option<Vec<&[u8]>> {
    let count = match ack {
        None => 0,
        Some(Ack::AllBut { span, keep }) if keep.is_empty() => *span,
        Some(_) => return None,
    };
    let jobs = Vec::from_iter(expected.unvouched.iter().map(|(_, job)| &job[..]));
    let is_all = expected.is_watched && take.is_none() && expected.slots.is_none();
    let is_small = jobs.iter().map(|job| job.len()).sum::<usize>() <= MOST_BYTES;
    (is_all && is_small && jobs.len() == count).then_some(jobs)
}
