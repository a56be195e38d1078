//! Checks of Redis itself.

use std::time::{Duration, Instant, SystemTime};

use crate::admin::{Admin, ServerInfo};

use super::{Finding, Severity};
use crate::admin::words::rough;
use crate::error::Result;

const TOLERABLE_SKEW: Duration = Duration::from_secs(1);

pub(super) fn examine(admin: &Admin) -> Result<Vec<Finding>> {
    let server = admin.server()?;
    let or_unknown = |check, finding: Option<Finding>| {
        finding.unwrap_or(Finding::new(check, Severity::Unknown, "the server does not say"))
    };
    let findings = [
        or_unknown("version", version(&server)),
        or_unknown("eviction", eviction(&server)),
        or_unknown("memory", memory(&server)),
        or_unknown("persistence", persistence(&server)),
        writes(admin),
        or_unknown("keys", server.splits_keys.map(|are_split| keys(admin, are_split))),
        clock(admin)?,
    ];
    Ok(findings.into_iter().chain(server.is_certificate_checked.map(tls)).collect())
}

fn writes(admin: &Admin) -> Finding {
    match admin.ping() {
        Ok(()) => Finding::new("writes", Severity::Ok, "the server has not stopped them"),
        Err(error) => Finding::new("writes", Severity::Problem, error.to_string())
            .advise("Mend this first: no job can be enqueued or run. Redis's log has the cause."),
    }
}

fn keys(admin: &Admin, are_split: bool) -> Finding {
    if !are_split {
        let is_sharded = admin.shard_count() > 1;
        let message = if is_sharded { "each shard's stay together" } else { "all on one shard" };
        return Finding::new("keys", Severity::Ok, message);
    }
    Finding::new(
        "keys",
        Severity::Problem,
        "the server spreads them over shards, so jobs never run",
    )
    .advise("Use a namespace in braces, such as REVERK_NAMESPACE={app}.")
}

fn tls(is_checked: bool) -> Finding {
    if is_checked {
        return Finding::new("tls", Severity::Ok, "the server's certificate is checked");
    }
    Finding::new("tls", Severity::Warning, "the server's certificate is not checked")
        .advise("If its authority is to be had, name that in REVERK_TLS_CA_FILE instead.")
}

/// The library refuses to talk to a server that is too old, so this one will do.
fn version(server: &ServerInfo) -> Option<Finding> {
    let (name, version) = (server.name.as_ref()?, server.version.as_ref()?);
    Some(Finding::new("version", Severity::Ok, format!("{name} {version}")))
}

fn eviction(server: &ServerInfo) -> Option<Finding> {
    let (severity, message) = match server.eviction_policy.as_deref()? {
        "noeviction" => return Some(Finding::new("eviction", Severity::Ok, "noeviction")),
        policy if server.max_memory == Some(0) => {
            (Severity::Warning, format!("{policy}, which will evict keys once maxmemory is set"))
        }
        policy if policy.starts_with("volatile") => (
            Severity::Problem,
            format!("{policy} may evict heartbeats and locks, so that jobs run twice"),
        ),
        policy => (Severity::Problem, format!("{policy} may evict whole queues")),
    };
    Some(Finding::new("eviction", severity, message).advise("Set maxmemory-policy to noeviction."))
}

fn memory(server: &ServerInfo) -> Option<Finding> {
    let (used, max) = (server.used_memory?, server.max_memory?);
    if max == 0 {
        let message = format!("{} used, with no limit", mebibytes(used));
        return Some(Finding::new("memory", Severity::Ok, message));
    }
    let message = format!("{} used of {}", mebibytes(used), mebibytes(max));
    let severity = match used as f64 / max as f64 {
        ..0.9 => return Some(Finding::new("memory", Severity::Ok, message)),
        ..1.0 => Severity::Warning,
        _ => Severity::Problem,
    };
    let advice = "Raise maxmemory or clear jobs: a full server takes no new ones.";
    Some(Finding::new("memory", severity, message).advise(advice))
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

fn persistence(server: &ServerInfo) -> Option<Finding> {
    let risk = match (server.append_only?, server.snapshots) {
        (true, _) => {
            let fsync = server.append_fsync.as_ref().map(|when| format!(", appendfsync {when}"));
            let message = format!("append-only file{}", fsync.unwrap_or_default());
            return Some(Finding::new("persistence", Severity::Ok, message));
        }
        (false, Some(true)) => "snapshots only: a crash of Redis loses the jobs since the last one",
        (false, Some(false)) => "none: a restart of Redis loses every job",
        (false, None) => "no append-only file: a crash of Redis may lose jobs",
    };
    Some(Finding::new("persistence", Severity::Warning, risk).advise("Set appendonly to yes."))
}

fn clock(admin: &Admin) -> Result<Finding> {
    let start = Instant::now();
    let theirs = admin.now()?;
    let round_trip = start.elapsed();
    Ok(judge_clock(SystemTime::now() - round_trip / 2, theirs, round_trip))
}

fn judge_clock(ours: SystemTime, theirs: SystemTime, round_trip: Duration) -> Finding {
    let (skew, side) = match ours.duration_since(theirs) {
        Ok(skew) => (skew, "ahead of"),
        Err(behind) => (behind.duration(), "behind"),
    };
    if skew <= TOLERABLE_SKEW + round_trip / 2 {
        let bound = rough(skew + round_trip / 2 + Duration::from_millis(1));
        return Finding::new(
            "clock",
            Severity::Ok,
            format!("this host is within {bound} of Redis"),
        );
    }
    let message = format!("this host is {} {side} Redis", rough(skew));
    Finding::new("clock", Severity::Warning, message)
        .advise("Jobs fall due by Redis's clock. Keep both in time with NTP.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_is_off_only_beyond_what_the_round_trip_explains() {
        let (now, seconds) = (SystemTime::now(), Duration::from_secs);
        assert!(judge_clock(now + seconds(3), now, seconds(6)).severity == Severity::Ok);
        let behind = judge_clock(now, now + seconds(90), seconds(0));
        assert!(behind.severity == Severity::Warning);
        assert_eq!(behind.message, "this host is 1m 30s behind Redis");
    }
}
