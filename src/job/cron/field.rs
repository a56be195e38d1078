//! What we add to croner's reading of one field: ranges that wrap, and plain words for mistakes.

pub(super) struct Field {
    unit: &'static str,
    /// The span in which the field goes round once.
    round: &'static str,
    first: u32,
    count: u32,
    names: &'static [&'static str],
}

const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

pub(super) const FIELDS: [Field; 6] = [
    Field { unit: "second", round: "minute", first: 0, count: 60, names: &[] },
    Field { unit: "minute", round: "hour", first: 0, count: 60, names: &[] },
    Field { unit: "hour", round: "day", first: 0, count: 24, names: &[] },
    Field { unit: "day", round: "month", first: 1, count: 31, names: &[] },
    Field { unit: "month", round: "year", first: 1, count: 12, names: &MONTHS },
    Field { unit: "weekday", round: "week", first: 0, count: 7, names: &WEEKDAYS },
];

pub(super) fn starts_with_weekday(word: &str) -> bool {
    word.get(..3).is_some_and(|start| WEEKDAYS.iter().any(|day| day.eq_ignore_ascii_case(start)))
}

impl Field {
    /// Spells out each range that wraps, such as `22-2`, as a list. The rest is left to croner.
    pub fn unwrap_ranges(&self, word: &str) -> String {
        let unwrap = |item: &str| {
            let (range, step) = item.split_once('/').unwrap_or((item, "1"));
            let step = step.parse().ok().filter(|step| *step > 0)?;
            let (from, to) = range.split_once('-')?;
            let (from, to) = (self.value(from)?, self.value(to)?);
            let wrap = |value| self.first + (value - self.first) % self.count;
            (from > to).then(|| list((from..=to + self.count).step_by(step).map(wrap), ","))
        };
        let items = word.split(',').map(|item| unwrap(item).unwrap_or_else(|| item.to_owned()));
        items.collect::<Vec<_>>().join(",")
    }

    /// Whether a step is longer than the field's round, and so is never taken, as `*/90` for minutes.
    pub fn has_overlong_step(&self, word: &str) -> bool {
        let steps = word.split(',').filter_map(|item| item.split_once('/')?.1.parse::<u32>().ok());
        steps.max().is_some_and(|step| step > self.count)
    }

    /// Explains a step that reads as an interval but is none, such as `*/45` for minutes.
    pub fn uneven_step(&self, word: &str) -> Option<String> {
        let Self { unit, round, first, count, .. } = *self;
        word.split(',').find_map(|item| {
            let (range, step) = item.split_once('/')?;
            let step = step.parse().ok().filter(|step| *step > 0)?;
            let start = range.split('-').next().and_then(|from| self.value(from)).unwrap_or(first);
            // No step divides a month or a week, and people who write `*/2` there know it.
            let should_divide = !range.contains('-') && !matches!(unit, "day" | "weekday");
            if step <= count && (count.is_multiple_of(step) || !should_divide) {
                return None;
            }
            let values = list((start..=self.last()).step_by(step as usize), ", ");
            let plural = if values.contains(',') { "s" } else { "" };
            Some(format!(
                "{item} does not mean every {step} {unit}s: steps start again each {round}, so it \
                 matches only {unit}{plural} {values}"
            ))
        })
    }

    pub fn complaint(&self, word: &str) -> String {
        let Self { unit, first, names, .. } = self;
        let names = match names {
            [from, .., to] => format!(" or {from} to {to}"),
            _ => String::new(),
        };
        format!(
            "the {unit} \"{word}\" should be *, or values from {first} to {}{names}, alone or as in \
             1,3 or 1-3 or */2",
            self.last()
        )
    }

    /// Sunday is both 0 and 7.
    fn last(&self) -> u32 {
        self.first + self.count - u32::from(self.unit != "weekday")
    }

    fn value(&self, text: &str) -> Option<u32> {
        let named = self.names.iter().position(|name| name.eq_ignore_ascii_case(text));
        let value = named.map(|index| self.first + index as u32).or_else(|| text.parse().ok())?;
        (self.first..=self.last()).contains(&value).then_some(value)
    }
}

fn list(values: impl Iterator<Item = u32>, separator: &str) -> String {
    values.map(|value| value.to_string()).collect::<Vec<_>>().join(separator)
}
