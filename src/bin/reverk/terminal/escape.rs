//! Keeps users' text from steering a terminal.

use std::borrow::Cow;

/// Controls (C0, DEL and C1), line separators, and the marks that reorder text.
fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text for one line, with escapes such as `\n` and `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    replace_steering(text, |c| c.escape_default().to_string())
}

/// The same JSON value, on one line.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    replace_steering(json, |c| match c {
        // Unescaped, these are valid only between tokens, and the others only inside strings.
        '\t' | '\n' | '\r' => " ".to_owned(),
        _ => format!("\\u{:04x}", u32::from(c)),
    })
}

fn replace_steering(text: &str, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(steers) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        if steers(c) { safe.push_str(&escape(c)) } else { safe.push(c) }
    }
    safe.into()
}
