//! Reads text however an editor or a shell saved it.

use std::fs;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// The text of a file, or of standard input for `-`, with `\n` ending its lines.
pub fn read_text(path: &Path) -> Result<String> {
    let refuse = |reason: String| {
        Failure::new(Exit::BadInput, format!("cannot read {}: {reason}", name_of(path)))
    };
    let bytes = read_bytes(path).map_err(|error| refuse(error.to_string()))?;
    let mut text = decode(bytes).map_err(refuse)?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    // `copy` on Windows ends the files that it joins with Ctrl-Z.
    text.truncate(text.trim_end_matches('\u{1a}').len());
    Ok(with_plain_line_ends(text))
}

pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new("-") {
        return fs::read(path);
    }
    if io::stdin().is_terminal() {
        terminal::note("Reading from the terminal; end with Ctrl-D.");
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// JSON begins with an ASCII character, so zero bytes give UTF-16 away even without its mark.
fn decode(bytes: Vec<u8>) -> Result<String, String> {
    match bytes[..] {
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Err("it is compressed or an archive: unpack it first".to_owned())
        }
        [_, _, 0, 0, ..] | [0, 0, ..] => Err("it is UTF-32 or binary: save it as UTF-8".to_owned()),
        [0xff, 0xfe, ..] | [_, 0, ..] => decode_utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, _, ..] => decode_utf16(&bytes, u16::from_be_bytes),
        // Guessing at a legacy code page could silently change the arguments.
        _ => String::from_utf8(bytes).map_err(|error| {
            let (before, after) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
            let line = last_line_number(String::from_utf8_lossy(before).into_owned());
            format!("line {line} is not UTF-8 (byte 0x{:02X}): save the file as UTF-8", after[0])
        }),
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let broken = |before| format!("line {} is not valid UTF-16", last_line_number(before));
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match decoded {
            Ok(c) => text.push(c),
            Err(_) => return Err(broken(text)),
        }
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(broken(text)) }
}

fn last_line_number(text: String) -> usize {
    with_plain_line_ends(text).matches('\n').count() + 1
}

/// No JSON string holds a bare carriage return, so no value changes.
fn with_plain_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}
