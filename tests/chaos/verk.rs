//! The steps of Verk's reaper, which knows none of reverk's own keys.

use crate::deployment::Deployment;
use crate::node::pid_in;

/// The queue whose list it empties. Jobs with features would lose their promises with it, as
/// `docs/migrating/from-verk.md` says. Deregistering the node strikes every queue.
pub const QUEUE: &str = "beside-verk";

const MOVE_LIST: &str = "
    local list, queue = prefix .. 'inprogress:' .. ARGV[1] .. ':' .. ARGV[2], prefix .. 'queue:' .. ARGV[1]
    while redis.call('LMOVE', list, queue, 'LEFT', 'RIGHT') do end";

const DEREGISTER: &str = "
    redis.call('DEL', prefix .. 'verk:node:' .. ARGV[1], prefix .. 'verk:node:' .. ARGV[1] .. ':queues')
    redis.call('SREM', prefix .. 'verk_nodes', ARGV[1])";

/// The id of the node with this pid, if it holds a job of the queue.
pub fn holder(deployment: &Deployment, pid: u32) -> Option<String> {
    let find = "return redis.call('KEYS', prefix .. 'inprogress:' .. ARGV[1] .. ':*')";
    let lists = deployment.eval_everywhere::<Vec<String>>(find, &[QUEUE]).ok()?.concat();
    let list = lists.into_iter().find(|list| pid_in(list) == pid)?;
    list.rsplit(':').next().map(str::to_owned)
}

/// Redis may be away or full, and then the step is simply not taken.
pub fn reap(deployment: &Deployment, node: &str, between_steps: impl FnOnce()) {
    let _ = deployment.eval_everywhere::<()>(MOVE_LIST, &[QUEUE, node]);
    between_steps();
    let _ = deployment.eval_everywhere::<()>(DEREGISTER, &[node]);
}
