//! How every node of a run is set up.

use std::time::Duration;

pub const HEARTBEAT: Duration = Duration::from_millis(500);
pub const THREADS: usize = 8;
pub const CHUNK_JOBS: usize = 20;
pub const DISCONNECT_GRACE: Duration = Duration::from_millis(400);

/// About half of the nodes use quick recovery.
pub fn has_disconnect_grace(pid: u32) -> bool {
    pid.count_ones().is_multiple_of(2)
}
