//! An error's text without what differs from job to job, so that like failures can be counted.

const MAX_CHARS: usize = 160;
/// Shorter words, such as `db-1`, may be hexadecimal by chance.
const SHORTEST_ID: usize = 8;
/// A number after one of these tells failures apart, not jobs.
const BEFORE_A_CODE: [&str; 5] = ["http", "status", "code", "error", "errno"];
/// After these, only a number that could be the status of a failed HTTP request does.
const BEFORE_A_STATUS: [&str; 8] =
    ["with", "responded", "returned", "answered", "got", "received", "response", "was"];

/// The class and the message's first line, with `#` for each number or hexadecimal id.
pub(super) fn of(class: Option<&str>, message: Option<&str>) -> String {
    let line = message.and_then(|text| text.trim_start().lines().next()).map(without_numbers);
    let parts: Vec<_> = class.into_iter().chain(line.as_deref()).collect();
    let text: String = parts.join(": ").chars().take(MAX_CHARS).collect();
    // It must come back unchanged from a form or a command line.
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    match Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ") {
        cause if cause.is_empty() => "No error recorded".to_owned(),
        cause => cause,
    }
}

fn without_numbers(line: &str) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '-';
    let (mut plain, mut last) = (String::new(), "");
    for piece in line.split_inclusive(|c| !is_in_word(c)).take(MAX_CHARS) {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        if !word.contains(|c: char| c.is_ascii_digit()) || is_code(last, word) {
            plain += word;
        } else if word.len() >= SHORTEST_ID
            && word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        {
            plain.push('#');
        } else {
            for c in word.chars().map(|c| if c.is_ascii_digit() { '#' } else { c }) {
                plain.extend((c != '#' || !plain.ends_with('#')).then_some(c));
            }
        }
        plain += &piece[word.len()..];
        if !word.is_empty() {
            last = word;
        }
    }
    plain
}

fn is_code(lead: &str, word: &str) -> bool {
    let is_among = |leads: &[&str]| leads.iter().any(|known| lead.eq_ignore_ascii_case(known));
    word.len() <= 3 && is_among(&BEFORE_A_CODE)
        || word.parse().is_ok_and(|status: u16| (400..600).contains(&status))
            && is_among(&BEFORE_A_STATUS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_ids_and_keeps_codes() {
        for (message, cause) in [
            ("user 17 not found\nat line 3", "E: user # not found"),
            ("order 0b9e2f1c-abcd-4e11-9d2f-5a6b7c8d9e0f is locked", "E: order # is locked"),
            ("timed out after 1500ms on db-12", "E: timed out after #ms on db-#"),
            ("HTTP 503 for 88, status: 404", "E: HTTP 503 for #, status: 404"),
            (
                "responded with 503 to user 404 with 12 items",
                "E: responded with 503 to user # with # items",
            ),
            ("  żółw\t\u{1b}42 ", "E: żółw #"),
        ] {
            assert_eq!(of(Some("E"), Some(message)), cause);
        }
        assert_eq!(of(None, Some(" ")), "No error recorded");
        assert_eq!(of(None, Some(&"é".repeat(9000))).chars().count(), MAX_CHARS);
    }
}
