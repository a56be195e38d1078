//! A cron expression without its zone: fields, a name such as `@daily`, or an interval.

use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};

use super::field::FIELDS;

/// Redis forgets an entry in code that has not ticked for 400 days.
const MAX_INTERVAL_SECONDS: i64 = 366 * 86_400;

pub(crate) struct Pattern {
    rule: Rule,
    /// What the expression will do, if that is not what it seems to say.
    pub warning: Option<String>,
    /// Explains a step that is never taken, as in `*/90` minutes. A new entry may not have one.
    pub overlong_step: Option<String>,
}

enum Rule {
    Calendar(Box<croner::Cron>),
    /// Counted from the epoch, so that nodes agree on the ticks whenever they started.
    Every {
        seconds: i64,
    },
}

impl Pattern {
    pub fn parse(expression: &str) -> Result<Self, String> {
        let words: Vec<_> = expression.split_whitespace().collect();
        let fields = match words[..] {
            [first, ref rest @ ..] if first.eq_ignore_ascii_case("@every") => {
                let seconds = interval_seconds(&rest.join(" ")).ok_or(
                    "expected whole seconds, from one second to 366 days, such as @every 90m",
                )?;
                return Ok(Self {
                    rule: Rule::Every { seconds },
                    warning: None,
                    overlong_step: None,
                });
            }
            [first, ..] if first.starts_with('@') => &[],
            [_, _, _, _, _] => &FIELDS[1..],
            [_, _, _, _, _, _] => &FIELDS[..],
            _ => {
                return Err(format!(
                    "expected five fields (minute, hour, day, month, weekday), or six with seconds \
                     first, but found {}",
                    words.len()
                ));
            }
        };
        let written = || fields.iter().zip(&words);
        let unwrapped: Vec<_> = written().map(|(field, word)| field.unwrap_ranges(word)).collect();
        let plain = if fields.is_empty() { expression.to_owned() } else { unwrapped.join(" ") };
        // Vixie cron's rule. croner would take only a bare star for one.
        let needs_both_days = matches!(words[..], [.., day, _, weekday] if day.starts_with('*') || weekday.starts_with('*'));
        let calendar =
            parser(needs_both_days).parse(&plain).map_err(|error| {
                match first_bad_field(&unwrapped) {
                    Some(index) => fields[index].complaint(words[index]),
                    None if fields.is_empty() => {
                        "expected @hourly, @daily, @weekly, @monthly, @yearly or @every".to_owned()
                    }
                    None => error.to_string(),
                }
            })?;
        let overlong = written().find(|(field, word)| field.has_overlong_step(word));
        Ok(Self {
            rule: Rule::Calendar(Box::new(calendar)),
            warning: written().find_map(|(field, word)| field.uneven_step(word)),
            overlong_step: overlong.and_then(|(field, word)| field.uneven_step(word)),
        })
    }

    /// The first tick after this time, in epoch seconds.
    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<f64> {
        let next = match &self.rule {
            Rule::Every { seconds } => (after.as_second().div_euclid(*seconds) + 1) * seconds,
            Rule::Calendar(calendar) => {
                let after = after.to_zoned_datetime(zone.clone());
                calendar.find_next_occurrence(&after, false).ok()?.timestamp().as_second()
            }
        };
        Some(next as f64)
    }
}

fn interval_seconds(text: &str) -> Option<i64> {
    let span: Span = text.to_ascii_lowercase().parse().ok()?;
    let interval = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    let seconds = interval.as_secs();
    (interval.subsec_nanos() == 0 && (1..=MAX_INTERVAL_SECONDS).contains(&seconds))
        .then_some(seconds)
}

fn parser(needs_both_days: bool) -> CronParser {
    CronParser::builder()
        .seconds(Seconds::Optional)
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        .dom_and_dow(needs_both_days)
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .build()
}

/// croner does not say which field it refused, so each is tried among stars.
fn first_bad_field(words: &[String]) -> Option<usize> {
    (0..words.len()).find(|&index| {
        let mut alone = vec!["*"; words.len()];
        alone[index] = &words[index];
        parser(false).parse(&alone.join(" ")).is_err()
    })
}
