//! Asks a Cluster's members who owns our slot.

use redis::{Value, cmd};

use super::Topology;
use crate::config::Endpoint;
use crate::error::{Error, ErrorKind, Result};
use crate::store::transport::connection::{Connection, Failure, convert};

impl Topology {
    /// A member that is dead, cut off or no longer in the Cluster must not hide the others.
    pub(super) fn ask_last(&self, member: &Endpoint) {
        self.members.lock().sort_by_key(|node| node == member);
        self.seeds.lock().sort_by_key(|node| node == member);
    }

    pub(super) fn known_members(&self) -> Vec<Endpoint> {
        let mut members = self.members.lock();
        if members.is_empty() {
            members.clone_from(&self.seeds.lock());
        }
        members.clone()
    }

    pub(super) fn slot_owner(&self, connection: &mut Connection) -> Result<Endpoint, Failure> {
        let tag = self.anchor.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
        if tag.is_none_or(|(tag, _)| tag.is_empty()) {
            return Err(Error::config(format!(
                "{} is part of a Redis Cluster, where all of reverk's keys must share a slot: \
                 use a namespace in braces, such as REVERK_NAMESPACE={{app}}",
                connection.endpoint
            ))
            .into());
        }
        // A member that is cut off from the rest still lists the slots as they once were.
        if let Err(Failure::Transient(error)) =
            connection.ask::<()>(cmd("EXISTS").arg(&self.anchor))
            && error.to_string().contains("CLUSTERDOWN")
        {
            return Err(Failure::Transient(error));
        }
        let slot: u16 = connection.ask(cmd("CLUSTER").arg("KEYSLOT").arg(&self.anchor))?;
        let ranges: Vec<Vec<Value>> = connection.ask(cmd("CLUSTER").arg("SLOTS"))?;
        let (mut owner, mut nodes) = (None, Vec::new());
        for range in ranges {
            let [first, last, members @ ..] = &range[..] else { continue };
            let members: Vec<_> = members
                .iter()
                .filter_map(|member| member_endpoint(member, &connection.endpoint))
                .collect();
            if (convert(first.clone())?..=convert(last.clone())?).contains(&slot) {
                owner = members.first().cloned();
            }
            for member in members {
                if !nodes.contains(&member) {
                    nodes.push(member);
                }
            }
        }
        let Some(owner) = owner else {
            let message = format!("no node of the Cluster serves slot {slot}");
            return Err(Failure::Transient(Error::new(ErrorKind::Unavailable, message)));
        };
        nodes.sort_by_key(|node| *node != connection.endpoint);
        self.seeds.lock().clone_from(&nodes);
        *self.owner.lock() = Some(owner.clone());
        nodes.sort_by_key(|node| *node != owner);
        *self.members.lock() = nodes;
        Ok(owner)
    }
}

/// A member of CLUSTER SLOTS. One without a host is on the host that we asked.
fn member_endpoint(member: &Value, asked: &Endpoint) -> Option<Endpoint> {
    let [host, port, ..] = member.as_sequence()? else { return None };
    let host = match (convert::<Option<String>>(host.clone()).ok()?, asked) {
        (Some(host), _) if !host.is_empty() => host,
        (_, Endpoint::Tcp { host, .. }) => host.clone(),
        (_, Endpoint::Unix(_)) => return Some(asked.clone()),
    };
    Some(Endpoint::Tcp { host, port: convert(port.clone()).ok()? })
}
