//! When a cron entry ticks: an expression, read in a time zone.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::field;
use super::pattern::Pattern;

const MAX_EXPRESSION_BYTES: usize = 1000;

pub(crate) struct Schedule {
    /// As it was written, less its zone.
    pub expression: String,
    pub time_zone: String,
    pub pattern: Pattern,
    zone: TimeZone,
}

/// Why a schedule is not accepted.
#[derive(Debug)]
pub(crate) struct Refusal {
    /// "expression" or "time zone".
    pub part: &'static str,
    pub value: String,
    pub reason: String,
}

impl Schedule {
    /// The zone is `time_zone`, or the one that `written` names, or else UTC.
    pub fn parse(written: &str, time_zone: Option<&str>) -> Result<Self, Refusal> {
        let refuse =
            |reason: String| Refusal { part: "expression", value: written.to_owned(), reason };
        if written.len() > MAX_EXPRESSION_BYTES {
            return Err(refuse(format!("expected at most {MAX_EXPRESSION_BYTES} bytes")));
        }
        let (expression, own_zone) = split_zone(written);
        let time_zone = match (own_zone, time_zone.map(str::trim)) {
            (Some(own), Some(given)) if !own.eq_ignore_ascii_case(given) => {
                return Err(refuse(format!("it names the zone {own}, but {given} is set as well")));
            }
            (own, given) => given.or(own).unwrap_or("UTC"),
        };

        let pattern = Pattern::parse(expression).map_err(refuse)?;
        let zone = TimeZone::get(time_zone).map_err(|_| Refusal {
            part: "time zone",
            value: time_zone.to_owned(),
            reason: "expected an IANA name, such as Europe/Paris or UTC".to_owned(),
        })?;

        let schedule = Self {
            expression: expression.to_owned(),
            time_zone: time_zone.to_owned(),
            pattern,
            zone,
        };
        match schedule.next_after(Timestamp::now().as_second() as f64) {
            Some(_) => Ok(schedule),
            None => Err(refuse("it names a day that never comes".to_owned())),
        }
    }

    /// The first tick after this epoch time.
    pub fn next_after(&self, epoch: f64) -> Option<f64> {
        self.pattern.next_after(Timestamp::from_second(epoch as i64).ok()?, &self.zone)
    }
}

/// The expression, and the zone that comes before it as `CRON_TZ=Zone` or after it as a last word.
pub(super) fn split_zone(written: &str) -> (&str, Option<&str>) {
    if let Some((first, rest)) = written.trim().split_once(char::is_whitespace)
        && let Some((name, zone)) = first.split_once('=')
        && ["CRON_TZ", "TZ"].iter().any(|known| known.eq_ignore_ascii_case(name))
    {
        return (rest.trim_start(), Some(zone.trim_matches(['"', '\''])));
    }
    let Some((fields, last)) = written.trim().rsplit_once(char::is_whitespace) else {
        return (written, None);
    };
    // An interval may end in its unit, as in `@every 90 minutes`.
    let is_complete = match fields.starts_with('@') {
        true => Pattern::parse(written).is_err() && Pattern::parse(fields).is_ok(),
        false => fields.split_whitespace().count() >= 5,
    };
    // No zone's name begins as a weekday's does, so a sixth word is one or the other.
    let is_word = last.bytes().take(2).filter(u8::is_ascii_alphabetic).count() == 2;
    match is_complete && is_word && !field::starts_with_weekday(last) {
        true => (fields.trim_end(), Some(last)),
        false => (written, None),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The ticks in some days from `start`.
    fn ticks(expression: &str, start: &str, days: f64) -> Vec<f64> {
        let schedule = Schedule::parse(expression, None).unwrap();
        let start = start.parse::<Timestamp>().unwrap().as_second() as f64;
        // A node asks from the moment it fired, which is a little after the tick.
        let ticks = std::iter::successors(schedule.next_after(start), |tick| {
            schedule.next_after(tick + 0.02)
        });
        ticks.take_while(|tick| *tick < start + days * 86_400.0).collect()
    }

    fn a_year_of(expression: &str) -> Vec<f64> {
        ticks(expression, "2027-01-01T00:00:00Z", 365.0)
    }

    fn reason(expression: &str) -> String {
        Schedule::parse(expression, None).err().unwrap().reason
    }

    const AROUND_CLOCK_CHANGES: [&str; 2] =
        ["2027-03-13T00:00:00-05:00", "2027-11-06T00:00:00-04:00"];

    #[test]
    fn every_minute_has_no_gap_when_the_clocks_change() {
        for start in AROUND_CLOCK_CHANGES {
            let ticks = ticks("* * * * * America/New_York", start, 3.0);
            assert_eq!(ticks.len(), 3 * 1440 - 1);
            assert!(ticks.windows(2).all(|pair| pair[1] - pair[0] == 60.0));
        }
    }

    #[test]
    fn a_fixed_time_fires_once_a_day_when_the_clocks_change() {
        for start in AROUND_CLOCK_CHANGES {
            for expression in ["30 1 * * * America/New_York", "30 2 * * * America/New_York"] {
                let ticks = ticks(expression, start, 3.0);
                assert_eq!(ticks.len(), 3, "{expression} from {start}");
                assert!(
                    ticks.windows(2).all(|pair| (pair[1] - pair[0] - 86_400.0).abs() <= 3600.0)
                );
            }
        }
    }

    #[test]
    fn a_zone_may_come_first_or_last() {
        for (written, same) in [
            ("0 0 * * * UTC", "0 0 * * *"),
            (" 0 9 * * MON\tasia/tokyo \n", "0 0 * * MON"),
            ("0 0 9 * * mon Asia/Tokyo", "0 0 0 * * mon"),
            ("@daily Asia/Kolkata", "30 18 * * *"),
            ("CRON_TZ=Asia/Tokyo 0 9 * * MON", "0 0 * * MON"),
            (" tz=\"Asia/Kolkata\"\n@daily", "30 18 * * *"),
        ] {
            assert_eq!(a_year_of(written), a_year_of(same), "{written}");
        }
        let twice = Schedule::parse("0 0 * * * UTC", Some("Asia/Tokyo")).err().unwrap();
        assert!(twice.reason.contains("UTC, but Asia/Tokyo"));
        let unknown = Schedule::parse("0 0 * * * Mars/Base", None).err().unwrap();
        assert_eq!((unknown.part, &*unknown.value), ("time zone", "Mars/Base"));
    }

    #[test]
    fn a_day_must_match_both_day_fields_only_if_one_begins_with_a_star() {
        // January 2027 begins on a Friday.
        let days = |expression| {
            let ticks = ticks(expression, "2026-12-31T12:00:00Z", 31.0);
            Vec::from_iter(ticks.iter().map(|tick| (tick - 1_798_761_600.0) as u32 / 86_400 + 1))
        };
        assert_eq!(days("0 0 1-7 * */7"), [3]);
        assert_eq!(days("0 0 */2 * MON"), [11, 25]);
        assert_eq!(days("0 0 0 */2 * MON"), [11, 25]);
        assert_eq!(days("0 0 * * MON"), [4, 11, 18, 25]);
        assert_eq!(days("0 0 15 * *"), [15]);
        assert_eq!(days("0 0 1,15 * MON"), [1, 4, 11, 15, 18, 25]);
        assert_eq!(days("0 0 1-31/15 * MON"), [1, 4, 11, 16, 18, 25, 31]);
    }

    #[test]
    fn an_interval_is_even_through_midnight_and_a_change_of_the_clocks() {
        let every = |expression| ticks(expression, AROUND_CLOCK_CHANGES[0], 3.0);
        let expected = every("@every 90m");
        assert_eq!((expected.len(), expected[0] % 5400.0), (48, 0.0));
        assert!(expected.windows(2).all(|pair| pair[1] - pair[0] == 5400.0));
        for same in [
            "@every 1h30m",
            " @EVERY  1h 30m ",
            "@every 90 minutes",
            "@every 5400s America/New_York",
            "CRON_TZ=America/New_York @every 1.5h",
        ] {
            assert_eq!(every(same), expected, "{same}");
        }
        assert_eq!(every("@every 1d"), every("@daily"));
        for bad in ["", " 90", " often", " 0s", " -5m", " 1500ms", " 1 month", " 367d"] {
            assert!(reason(&format!("@every{bad}")).contains("such as @every 90m"), "{bad}");
        }
    }

    #[test]
    fn ranges_wrap_in_every_field() {
        for (written, same) in [
            ("0 22-2 * * *", "0 22,23,0,1,2 * * *"),
            ("0 21-4/3,12 * * *", "0 21,0,3,12 * * *"),
            ("58-1 59-0 0 1 * *", "58,59,0,1 59,0 0 1 * *"),
            ("0 0 30-2 * *", "0 0 30,31,1,2 * *"),
            ("0 0 1 nov-FEB *", "0 0 1 11,12,1,2 *"),
            ("0 0 * * FRI-MON", "0 0 * * 5,6,0,1"),
            ("0 0 * * 6-2/2", "0 0 * * 6,1"),
            ("0 0 * * 7-2", "0 0 * * 0,1,2"),
            ("0 0 * * MON-SUN/2", "0 0 * * 1-7/2"),
        ] {
            assert_eq!(a_year_of(written), a_year_of(same), "{written}");
        }
    }

    #[test]
    fn a_step_that_is_no_interval_is_explained() {
        let warning = |expression| Schedule::parse(expression, None).unwrap().pattern.warning;
        assert_eq!(
            warning("*/90 * * * *").unwrap(),
            "*/90 does not mean every 90 minutes: steps start again each hour, so it matches only \
             minute 0"
        );
        assert_eq!(a_year_of("*/90 * * * *"), a_year_of("@hourly"));
        assert!(warning("0 */7 * * *").unwrap().ends_with("only hours 0, 7, 14, 21"));
        assert!(warning("0 0 */45 * *").unwrap().ends_with("only day 1"));
        assert_eq!(a_year_of("0 0 */45 * *"), a_year_of("@monthly"));
        assert!(warning("5/90 * * * * *").unwrap().ends_with("only second 5"));
        for even in ["*/15 */6 */2 */3 *", "*/60 */24 * * *", "0 9-17/5 * * *", "@daily"] {
            assert_eq!(warning(even), None, "{even}");
        }
    }

    #[test]
    fn a_refusal_names_the_field() {
        assert!(reason("61 * * * *").starts_with("the minute \"61\""));
        assert!(reason("0 25-2 * * *").contains("from 0 to 23"));
        assert!(reason("0 0 0 * * MONDAY").starts_with("the weekday"));
        assert!(reason("* * * *").ends_with("found 4"));
        assert!(reason("@often").contains("@hourly"));
        assert!(reason("0 0 30 2 *").contains("never comes"));
        assert!(reason(&"1,".repeat(501)).contains("at most"));
    }

    /// What jiff falls back on when the host has no zone files.
    #[test]
    fn zones_are_built_in() {
        let built_in = jiff::tz::TimeZoneDatabase::bundled();
        assert!(built_in.get("UTC").is_ok() && built_in.get("Europe/Paris").is_ok());
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn any_text_is_refused_or_ticks_later(
            text in r"((\*|[0-9]{1,2}|[0-9]-[0-9]|FRI-MON|é|L)(/[0-9]{1,6})? ){4,6}(\*|UTC|żó)",
        ) {
            match Schedule::parse(&text, None) {
                Ok(schedule) => prop_assert!(schedule.next_after(1.8e9).unwrap() > 1.8e9),
                Err(refusal) => prop_assert!(!refusal.reason.is_empty()),
            }
        }

        #[test]
        fn a_range_of_hours_holds_those_from_its_start_to_its_end(from in 0..24_u64, to in 0..24_u64) {
            let ticks = ticks(&format!("30 {from}-{to} * * *"), "2027-01-01T00:00:00Z", 1.0);
            let hours: Vec<_> = ticks.iter().map(|tick| *tick as u64 / 3600 % 24).collect();
            let is_within = |hour: &u64| (hour + 24 - from) % 24 <= (to + 24 - from) % 24;
            prop_assert_eq!(hours, (0..24).filter(is_within).collect::<Vec<_>>());
        }
    }
}
