//! Time as Redis and the job JSON count it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Longer waits are cut to this, so that adding one to a clock cannot overflow.
const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);

pub(crate) fn bounded(duration: Duration) -> Duration {
    duration.min(CENTURY)
}

pub(crate) fn millis(duration: Duration) -> u64 {
    bounded(duration).as_millis() as u64
}

/// A duration from seconds that came from outside, and so may be negative, huge or NaN.
pub(crate) fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).map_or(CENTURY, bounded)
}

pub(crate) fn to_epoch(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).map_or(0.0, |since| since.as_secs_f64())
}

pub(crate) fn from_epoch(epoch: f64) -> SystemTime {
    const YEAR_9999: f64 = 253_402_000_000.0;
    let since = Duration::try_from_secs_f64(epoch.clamp(0.0, YEAR_9999));
    UNIX_EPOCH + since.unwrap_or_default()
}

/// The UTC date of an epoch time, as `YYYY-MM-DD`.
pub(crate) fn date(epoch: f64) -> String {
    let mut day = (epoch / 86_400.0) as u32;
    let mut year = 1970_u32;
    let is_leap = |year: u32| {
        year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400))
    };
    while let Some(rest) = day.checked_sub(365 + u32::from(is_leap(year))) {
        (day, year) = (rest, year + 1);
    }
    let february = 28 + u32::from(is_leap(year));
    let mut month = 1;
    for length in [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30] {
        let Some(rest) = day.checked_sub(length) else { break };
        (day, month) = (rest, month + 1);
    }
    format!("{year}-{month:02}-{:02}", day + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_cross_leap_days_and_years() {
        assert_eq!(date(0.0), "1970-01-01");
        assert_eq!(date(951_868_799.0), "2000-02-29");
        assert_eq!(date(1_735_689_599.0), "2024-12-31");
        assert_eq!(date(1_735_689_600.0), "2025-01-01");
        assert_eq!(date(4_107_542_400.0), "2100-03-01");
    }

    #[test]
    fn wild_numbers_become_ordinary_times() {
        assert_eq!(seconds(-1.0), Duration::ZERO);
        assert_eq!(seconds(f64::NAN), Duration::ZERO);
        assert_eq!(seconds(f64::INFINITY), CENTURY);
        assert_eq!(from_epoch(f64::NAN), UNIX_EPOCH);
        assert!(from_epoch(f64::INFINITY) > SystemTime::now());
    }
}
