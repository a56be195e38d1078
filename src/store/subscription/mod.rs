//! Quick recovery. A killed process's sockets close at once, and a frozen one's do not, so a
//! subscription that peers can count from a script tells the two apart.

use std::time::Duration;

use serde_json::json;

use super::fleet::Identity;
use super::transport::{Effect, Link, Named, Script, names};
use crate::error::Result;
use crate::time::millis;

static CHECK: Script = Script::new(Effect::Writes, "subscription/check");
static WITHDRAW: Script = Script::new(Effect::Writes, "subscription/withdraw");

pub(crate) struct Checked {
    /// The script could see the node's own subscription.
    pub is_seen: bool,
    /// And the node's key was there, so peers now go by the subscription too.
    pub is_enrolled: bool,
    /// Nodes whose keys have just been deleted, to be reaped.
    pub dead: Vec<String>,
    pub next_in: Option<Duration>,
}

/// The link is then good for nothing but [`Link::stays_open`].
pub(crate) fn subscribe(link: &mut Link, identity: &Identity) -> Result<()> {
    link.read(redis::cmd("SUBSCRIBE").arg(link.key(&format!("reverk:alive:{}", identity.owner))))
}

/// `own` is the node that asks, with its grace, unless it has not registered yet.
pub(crate) fn check(
    link: &mut Link,
    own: Option<(&Identity, Duration)>,
    may_judge: bool,
) -> Result<Checked> {
    let own = own.map(|(identity, grace)| json!({ "node": identity.node, "owner": identity.owner, "grace_ms": millis(grace) }));
    let mut reply: Named = link.run(&CHECK, json!({ "own": own, "may_judge": may_judge }))?;
    Ok(Checked {
        is_seen: reply.take("is_seen")?,
        is_enrolled: reply.take("is_enrolled")?,
        dead: names(reply.take("dead")?),
        next_in: reply.take::<Option<u64>>("next_in_ms")?.map(Duration::from_millis),
    })
}

pub(crate) fn withdraw(link: &mut Link, identity: &Identity) -> Result<()> {
    link.run(&WITHDRAW, json!({ "node": identity.node, "owner": identity.owner }))
}
