//! JSON, indented and coloured. It works on the text, because parsing would round long numbers,
//! reorder keys, and read all of a megabyte to show the start of it.

use maud::{Markup, Render, html};

use crate::web::format::clip_lines;

/// No more tokens are shown once the markup is this long.
const MAX_MARKUP_BYTES: usize = 24_000;
const MAX_TOKEN_CHARS: usize = 2000;
const MAX_INDENT: usize = 16;

pub(super) fn indented(json: &str) -> Markup {
    let mut markup = html! {};
    let (mut rest, mut depth, mut has_opened) = (json.trim(), 0usize, false);
    while !rest.is_empty() {
        if markup.0.len() > MAX_MARKUP_BYTES {
            html! { "\n" i { "… and more" } }.render_to(&mut markup.0);
            break;
        }
        let (token, after) = rest.split_at(token_length(rest));
        rest = after.trim_start();
        let closes = matches!(token, "]" | "}");
        depth = depth.saturating_sub(closes.into());
        // An empty pair stays on one line.
        if closes != has_opened {
            new_line(&mut markup, depth);
        }
        coloured(token, rest.starts_with(':')).render_to(&mut markup.0);
        has_opened = matches!(token, "[" | "{");
        depth += usize::from(has_opened);
        if token == "," {
            new_line(&mut markup, depth);
        }
    }
    markup
}

fn new_line(markup: &mut Markup, depth: usize) {
    markup.0.push('\n');
    markup.0.push_str(&"  ".repeat(depth.min(MAX_INDENT)));
}

fn token_length(text: &str) -> usize {
    let is_mark = |c: char| "[]{},:".contains(c);
    if text.starts_with(is_mark) {
        return 1;
    }
    if !text.starts_with('"') {
        return text.find(|c: char| is_mark(c) || c.is_whitespace()).unwrap_or(text.len());
    }
    let mut is_escaped = false;
    let end = text.bytes().skip(1).position(|byte| {
        let ends = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    end.map_or(text.len(), |end| end + 2)
}

fn coloured(token: &str, is_key: bool) -> Markup {
    let shown = clip_lines(&unescaped(token, MAX_TOKEN_CHARS), MAX_TOKEN_CHARS);
    html! {
        @match token {
            ":" => ": ",
            "[" | "]" | "{" | "}" | "," => (token),
            _ if is_key => span.name { (shown) },
            _ if token.starts_with('"') => span.string { (shown) },
            _ => span.literal { (shown) },
        }
    }
}

/// JSON, which may be cut short, with `ë` in place of `\u00eb`. It stops soon after `max` characters.
pub(super) fn unescaped(json: &str, max: usize) -> String {
    let (mut plain, mut rest) = (String::new(), json);
    for _ in 0..=max {
        let Some(first) = rest.chars().next() else { break };
        let (shown, length) = match escaped_char(rest) {
            Some(found) => found,
            None if rest.starts_with(r"\\") => {
                plain.push(first);
                (first, 2)
            }
            None => (first, first.len_utf8()),
        };
        plain.push(shown);
        rest = &rest[length..];
    }
    plain
}

/// The character whose `\u` escape, or pair of them, starts the text, and the escape's length.
/// Quotes and the like stay escaped, as do characters that cannot be seen.
fn escaped_char(text: &str) -> Option<(char, usize)> {
    text.strip_prefix(r"\u")?;
    let read = |length| {
        Some((serde_json::from_str(&format!("\"{}\"", text.get(..length)?)).ok()?, length))
    };
    read(6)
        .or_else(|| read(12))
        .filter(|(c, _): &(char, _)| *c == '\'' || c.escape_debug().len() == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(json: &str) -> String {
        let markup = indented(json).into_string();
        let pieces =
            markup.split('<').map(|piece| piece.split_once('>').map_or(piece, |tag| tag.1));
        pieces.collect::<String>().replace("&quot;", "\"")
    }

    #[test]
    fn keeps_numbers_order_and_escapes() {
        assert_eq!(
            text(r#"[ {"z":123456789012345678901234567890,"a":"x\",[\\"}, [] ]"#),
            "[\n  {\n    \"z\": 123456789012345678901234567890,\n    \"a\": \"x\\\",[\\\\\"\n  },\n  []\n]"
        );
    }

    #[test]
    fn shows_escaped_letters_as_letters() {
        assert_eq!(text(r#""Zo\u00eb \ud83d\ude00""#), "\"Zoë 😀\"");
        let kept = r#"["\\u00eb \u0022 \u202e \u0000 \ud83d é\u00"#;
        assert_eq!(unescaped(kept, 99), kept);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn unescaping_keeps_the_meaning(body in r#"(\\u(00[0-9a-f]{2}|d83d|de00|202e)|\\\\|\\"|[u0eé])*"#) {
            let json = format!("\"{body}\"");
            let read = |json: &str| serde_json::from_str::<String>(json).ok();
            proptest::prop_assert_eq!(read(&unescaped(&json, 9999)), read(&json));
        }
    }

    #[test]
    fn stays_small_whatever_the_shape() {
        for json in
            ["[".repeat(500_000), "1,".repeat(500_000), format!("\"{}", "<".repeat(999_999))]
        {
            assert!(indented(&json).0.len() < 40_000);
        }
    }
}
