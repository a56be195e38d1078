//! Reads text however an editor or a shell saved it.

use std::fs;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use encoding_rs::{DecoderResult, UTF_8};

use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// The text of a file, or of standard input for `-`, with `\n` ending its lines.
pub fn read_text(path: &Path) -> Result<String> {
    let refuse = |reason: String| {
        Failure::new(Exit::BadInput, format!("cannot read {}: {reason}", name_of(path)))
    };
    let bytes = read_bytes(path).map_err(|error| refuse(error.to_string()))?;
    let mut text = decode(&bytes).map_err(refuse)?;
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

/// A byte order mark decides the encoding. Bytes that do not fit it are refused, because replacing
/// them would silently change a job's arguments.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let mut decoder = UTF_8.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.ok_or("it is too large")?);
    let (result, read) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    // No JSON has a bare zero, and UTF-16 has one in every ASCII character.
    if let Some(at) = text.find('\0') {
        let line = with_plain_line_ends(text[..at].to_owned()).matches('\n').count() + 1;
        return Err(format!(
            "line {line} has a zero byte, as UTF-16 without a byte order mark has: save the file \
             as plain UTF-8 text"
        ));
    }
    let DecoderResult::Malformed(length, read_beyond) = result else { return Ok(text) };
    let line = with_plain_line_ends(text).matches('\n').count() + 1;
    if decoder.encoding() != UTF_8 {
        return Err(format!("line {line} is not valid UTF-16"));
    }
    let byte = bytes[read - usize::from(length + read_beyond)];
    Err(format!("line {line} is not UTF-8 (byte 0x{byte:02X}): save the file as plain UTF-8 text"))
}

/// No JSON string holds a bare carriage return, so no value changes.
fn with_plain_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}
