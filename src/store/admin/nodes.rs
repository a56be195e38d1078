//! Reading the registered nodes, hundreds to a round trip, and asking one for quiet.

use std::collections::BTreeMap;

use serde_json::json;

use crate::error::Result;
use crate::report::{NodeReport, QuietRequest};
use crate::store::transport::{Effect, Link, Script, names};

static NODES: Script = Script::new(Effect::Reads, "admin/nodes");
static QUIET: Script = Script::new(Effect::Writes, "admin/quiet");

const STEP_COMMANDS: usize = 10_000;
/// Of reports.
const STEP_BYTES: usize = 4 << 20;

pub(crate) struct NodeReading {
    pub id: String,
    pub is_alive: bool,
    /// Absent if it was not asked for, or the node publishes none.
    pub report: Option<NodeReport>,
    /// The last that was left for it, heard or not. Read only with the report.
    pub quiet_request: Option<QuietRequest>,
    /// The length of its in-progress list for each queue that it has served.
    pub held: BTreeMap<String, u64>,
}

impl NodeReading {
    pub(super) fn queues(&self) -> impl Iterator<Item = String> {
        self.held.keys().chain(self.report.iter().flat_map(|report| &report.queues)).cloned()
    }
}

/// By id.
pub(crate) fn read_nodes(link: &mut Link, with_reports: bool) -> Result<Vec<NodeReading>> {
    type Row = (Vec<u8>, bool, Option<Vec<u8>>, Option<String>, Vec<Vec<u8>>, Vec<u64>);

    let (mut readings, mut unread) = (Vec::new(), None);
    while unread.as_ref().is_none_or(|ids: &Vec<_>| !ids.is_empty()) {
        let request = json!({
            "nodes": unread,
            "with_reports": with_reports,
            "commands": STEP_COMMANDS,
            "bytes": STEP_BYTES,
        });
        let (rows, rest): (Vec<Row>, _) = link.run(&NODES, request)?;
        readings.extend(rows.into_iter().filter_map(
            |(id, is_alive, report, quiet, queues, held)| {
                let queues = queues.iter().map(|queue| String::from_utf8_lossy(queue).into_owned());
                Some(NodeReading {
                    id: String::from_utf8(id).ok()?,
                    is_alive,
                    report: report.and_then(|json| serde_json::from_slice(&json).ok()),
                    quiet_request: quiet.map(QuietRequest),
                    held: queues.zip(held).collect(),
                })
            },
        ));
        unread = Some(names(rest));
    }
    readings.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(readings)
}

/// False if the node is not alive.
pub(crate) fn ask_for_quiet(link: &mut Link, node: &str, is_quiet: bool) -> Result<bool> {
    link.run(&QUIET, json!({ "node": node, "request": QuietRequest::new(is_quiet) }))
}
