//! Sends a fetcher's requests.

use std::sync::Arc;
use std::time::Duration;

use redis::Value;
use serde::Serialize;
use serde_json::json;

use super::acknowledge::acknowledge;
use super::common::SessionRequest;
use super::messages::{Exchange, GroupsReply, Opened, QueueReply, Reply, Request, Supply};
use super::poll::Poll;
use super::settle::settle;
use crate::config::DeadLimits;
use crate::error::{Error, ErrorKind, Result};
use crate::job::SUSPECT_AT;
use crate::store::fleet::Identity;
use crate::store::poison::{self};
use crate::store::transport::{Answer, Arguments, Effect, Link, Named, Script, convert, refusal};

static OPEN: Script = Script::new(Effect::Writes, "queue/open");
static READ: Script = Script::new(Effect::Reads, "queue/read");
static EXCHANGE: Script = Script::new(Effect::Writes, "queue/exchange");

pub(crate) fn send(
    link: &mut Link,
    identity: &Identity,
    dead: DeadLimits,
    request: &Request,
) -> Result<Answer<Reply>> {
    let node = &identity.node;
    let reply = match request {
        Request::Exchange(request) => return exchange(link, node, request),
        Request::Settle(request) => return settle(link, node, request, dead),
        Request::Open { epoch, queues } => open(link, identity, epoch, queues)?,
        Request::Read { fence, queue, skip } => {
            let request = json!({ "node": node, "epoch": *fence.epoch, "last_step": fence.last_step, "queue": **queue, "skip": skip });
            link.run::<Option<_>>(&READ, request)?.map_or(Reply::Void, Reply::Read)
        }
        Request::Suspects(update) => {
            let fence = &update.fence;
            poison::record(link, node, &fence.epoch, &update.records, update.starting.as_deref())?
                .map_or(Reply::Void, |may_start| Reply::Recorded { may_start })
        }
        Request::Poll(queues) => Reply::Polled(Poll::find(link, queues)?),
    };
    Ok(Answer::new(reply, b""))
}

fn open(link: &mut Link, identity: &Identity, epoch: &str, queues: &[Arc<str>]) -> Result<Reply> {
    let queues: Vec<&str> = queues.iter().map(|queue| &**queue).collect();
    let request =
        json!({ "node": identity.node, "owner": identity.owner, "epoch": epoch, "queues": queues });
    let Some(mut reply) = link.run::<Option<Named>>(&OPEN, request)? else {
        return Ok(Reply::Void);
    };
    let (lengths, taken): (Vec<usize>, Vec<u64>) = (reply.take("lengths")?, reply.take("taken")?);
    Ok(Reply::Opened(Opened {
        previous_epoch: reply.take("previous_epoch")?,
        step: reply.take("step")?,
        lists: lengths.into_iter().zip(taken).collect(),
        former_queues: reply.take("former_queues")?,
    }))
}

fn exchange(link: &mut Link, node: &str, exchange: &Exchange) -> Result<Answer<Reply>> {
    #[derive(Serialize)]
    struct Body<'a> {
        #[serde(flatten)]
        exchange: &'a Exchange,
        suspect_at: u32,
    }
    if let Some(answer) = acknowledge(link, node, exchange)? {
        return Ok(answer);
    }
    let request = SessionRequest::new(link, node, Body { exchange, suspect_at: SUSPECT_AT });
    let reply: Option<(Vec<u8>, Vec<Value>)> =
        link.run(&EXCHANGE, Arguments::default().with(&request))?;
    let Some((complaint, queues)) = reply else { return Ok(Answer::new(Reply::Void, b"")) };
    let queues = queues.into_iter().map(read_queue).collect::<Result<_>>()?;
    Ok(Answer::new(Reply::Exchanged(queues), &complaint))
}

fn read_groups(reply: Value) -> Result<GroupsReply> {
    let (wait_ms, names): (i64, Vec<Vec<u8>>) = convert(reply)?;
    Ok(GroupsReply {
        of_jobs: names.iter().map(|name| String::from_utf8_lossy(name).into()).collect(),
        wait: wait_ms.try_into().ok().map(Duration::from_millis),
    })
}

fn read_queue(mut reply: Value) -> Result<QueueReply> {
    let groups = match &mut reply {
        Value::Array(fields) if fields.len() > 7 => fields.pop().map(read_groups).transpose()?,
        _ => None,
    };
    type Fields = (bool, String, Vec<u8>, bool, Vec<Vec<u8>>, Vec<Value>, Option<i64>);
    let (is_acknowledged, status, detail, is_plain, jobs, crashes, waits): Fields = convert(reply)?;
    let supply = match status.as_str() {
        "unasked" => None,
        "more" => Some(Supply::More),
        "empty" => Some(Supply::Empty),
        "paused" => Some(Supply::Paused),
        "limited" => {
            Some(Supply::Limited(Duration::from_millis(convert(Value::BulkString(detail))?)))
        }
        "saturated" => Some(Supply::Saturated),
        "lapsed" => Some(Supply::Lapsed),
        "error" => Some(Supply::Broken(refusal(&detail))),
        _ => {
            let message = format!("unexpected answer from Redis: status {status:?}");
            return Err(Error::new(ErrorKind::Redis, message));
        }
    };
    let crashes = crashes.into_iter().map(poison::read_record);
    let jobs = jobs.into_iter().zip(crashes.chain(std::iter::repeat_with(Default::default)));
    Ok(QueueReply { is_acknowledged, supply, is_plain, jobs: jobs.collect(), waits, groups })
}
