//! Splits a job into its fields, if it is written as producers write it: with no blanks, and no
//! escapes in its own fields. serde_json takes three times as long over that, which is a third of
//! all that a quick job costs a node. It still reads the nested values, and every other text.

use std::borrow::Cow;

use serde::de::IgnoredAny;

pub(super) fn split(text: &str) -> Option<Vec<(&str, Cow<'_, str>)>> {
    let mut fields = Vec::with_capacity(12);
    let mut rest = text.strip_prefix('{')?;
    loop {
        let name;
        (name, rest) = rest.split_at(string_length(rest.as_bytes())?);
        rest = rest.strip_prefix(':')?;
        let value;
        (value, rest) = rest.split_at(value_length(rest)?);
        fields.push((&name[1..name.len() - 1], value.into()));
        if rest == "}" {
            return Some(fields);
        }
        rest = rest.strip_prefix(',')?;
    }
}

fn value_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        bytes @ [b'"', ..] => string_length(bytes),
        bytes @ [b'0'..=b'9', ..] => number_length(bytes),
        [b'[' | b'{' | b't' | b'f' | b'n', ..] => {
            let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
            values.next()?.ok().map(|_| values.byte_offset())
        }
        _ => None,
    }
}

#[inline(always)]
fn string_length(bytes: &[u8]) -> Option<usize> {
    let inner = bytes.strip_prefix(b"\"")?;
    let end = first_of(inner, |word| {
        below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1) | below(word, 0x20)
    });
    (*inner.get(end)? == b'"').then_some(end + 2)
}

/// Whatever follows the digits and their fraction, such as an exponent, is for the caller to refuse.
fn number_length(bytes: &[u8]) -> Option<usize> {
    let digits =
        |from: usize| first_of(&bytes[from..], |word| !below(word ^ each(b'0'), 10) & each(0x80));
    let whole = if bytes[0] == b'0' { 1 } else { digits(0) };
    match bytes.get(whole) {
        Some(b'.') => Some(digits(whole + 1)).filter(|n| *n > 0).map(|n| whole + 1 + n),
        _ => Some(whole),
    }
}

/// The index of the first byte whose top bit `flags` sets, among eight at a time. The text is read as if
/// zero bytes followed it, which must be flagged.
#[inline]
fn first_of(bytes: &[u8], flags: impl Fn(u64) -> u64) -> usize {
    let (words, tail) = bytes.as_chunks();
    let find = |at: usize, word| match flags(u64::from_le_bytes(word)) {
        0 => None,
        found => Some(8 * at + found.trailing_zeros() as usize / 8),
    };
    let in_tail = || find(words.len(), std::array::from_fn(|at| *tail.get(at).unwrap_or(&0)));
    let found = words.iter().enumerate().find_map(|(at, word)| find(at, *word));
    found.or_else(in_tail).unwrap_or(bytes.len())
}

/// The top bit of each byte that is less than `bound`, which is at most 128.
const fn below(word: u64, bound: u8) -> u64 {
    !(((word | each(0x80)) - each(bound)) | word) & each(0x80)
}

const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}
