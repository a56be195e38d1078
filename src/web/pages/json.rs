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
    let shown = clip_lines(token, MAX_TOKEN_CHARS);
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
    fn stays_small_whatever_the_shape() {
        for json in
            ["[".repeat(500_000), "1,".repeat(500_000), format!("\"{}", "<".repeat(999_999))]
        {
            assert!(indented(&json).0.len() < 40_000);
        }
    }
}
