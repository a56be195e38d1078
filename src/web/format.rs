//! Numbers, times and users' text, as people read them.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;

/// `1,234,567`.
pub(super) fn number(value: u64) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// `1 job`, `2 jobs`.
pub(super) fn counted(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// `1.5M`, for an axis.
pub(super) fn compact(value: u64) -> String {
    let units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")];
    match units.into_iter().find(|&(size, _)| value as f64 >= size) {
        Some((size, unit)) => format!("{}{unit}", (value as f64 / size * 10.0).round() / 10.0),
        None => value.to_string(),
    }
}

pub(super) fn bytes(size: usize) -> String {
    match size {
        ..1000 => format!("{size} bytes"),
        1000..999_950 => format!("{:.1} kB", size as f64 / 1e3),
        _ => format!("{:.1} MB", size as f64 / 1e6),
    }
}

/// The two largest units: `3h 20m`.
pub(super) fn duration(length: Duration) -> String {
    let seconds = length.as_secs();
    let (large, large_unit, small, small_unit) = match seconds {
        0 => return format!("{}ms", length.as_millis()),
        1..60 => (seconds, "s", 0, ""),
        60..3600 => (seconds / 60, "m", seconds % 60, "s"),
        3600..86_400 => (seconds / 3600, "h", seconds / 60 % 60, "m"),
        _ => (seconds / 86_400, "d", seconds / 3600 % 24, "h"),
    };
    match small {
        0 => format!("{}{large_unit}", number(large)),
        _ => format!("{}{large_unit} {small}{small_unit}", number(large)),
    }
}

/// `5m ago`, `in 2h`.
pub(super) fn relative(at: SystemTime, now: SystemTime) -> String {
    match now.duration_since(at).map_err(|ahead| ahead.duration()) {
        Ok(gap) | Err(gap) if gap.as_secs() == 0 => "now".to_owned(),
        Ok(behind) => format!("{} ago", duration(behind)),
        Err(ahead) => format!("in {}", duration(ahead)),
    }
}

pub(super) fn utc(at: SystemTime) -> String {
    match Timestamp::try_from(at) {
        Ok(at) => at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string(),
        Err(_) => "beyond the calendar".to_owned(),
    }
}

/// At most `max` characters, on one line.
pub(super) fn clip(text: &str, max: usize) -> String {
    clip_lines(text, max).replace(['\n', '\t'], " ")
}

/// At most `max` characters. Those that would hide or reorder their neighbours show as `�`.
pub(super) fn clip_lines(text: &str, max: usize) -> String {
    let mut chars = text.chars().filter(|&c| c != '\r').map(|c| match c {
        '\n' | '\t' => c,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        c if c.is_control() => char::REPLACEMENT_CHARACTER,
        c => c,
    });
    let mut shown: String = chars.by_ref().take(max).collect();
    shown.extend(chars.next().map(|_| '…'));
    shown
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;

    #[test]
    fn groups_and_shortens_numbers() {
        assert_eq!([0, 999, 1_002_030].map(number), ["0", "999", "1,002,030"]);
        assert_eq!([999, 2000, 1_500_000].map(compact), ["999", "2K", "1.5M"]);
    }

    #[test]
    fn tells_times_in_two_units() {
        let at = |seconds| UNIX_EPOCH + Duration::from_secs(seconds);
        assert_eq!(relative(at(0), at(3725)), "1h 2m ago");
        assert_eq!(relative(at(172_800), at(0)), "in 2d");
        assert_eq!(utc(at(86_461)), "1970-01-02 00:01:01 UTC");
        assert_eq!(utc(at(1 << 50)), "beyond the calendar");
    }

    #[test]
    fn clips_at_a_character_and_shows_hidden_ones() {
        assert_eq!(clip("żółw", 2), "żó…");
        assert_eq!(clip("a\r\nb\u{202e}\0", 9), "a b��");
    }
}
