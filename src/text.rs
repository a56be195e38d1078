//! Keeps users' text short and harmless.

use std::fmt::{self, Write};

/// The first `max` characters of `text`.
pub(crate) fn cut(text: &str, max: usize) -> &str {
    match text.char_indices().nth(max) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// Text fit for one line of a log: control characters escaped, and cut when long.
pub(crate) struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = cut(self.0, 500);
        for c in shown.chars() {
            if c.is_control() {
                write!(f, "{}", c.escape_default())?;
            } else {
                f.write_char(c)?;
            }
        }
        if shown.len() < self.0.len() {
            f.write_char('…')?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_at_a_character() {
        assert_eq!(cut("żółw", 2), "żó");
        assert_eq!(cut("żółw", 9), "żółw");
    }

    #[test]
    fn escapes_what_a_terminal_would_obey() {
        assert_eq!(Printable("a\n\x1b[2Jé").to_string(), "a\\n\\u{1b}[2Jé");
    }
}
