//! Just enough of RESP to tell where commands end.

/// How many leading bytes of `bytes` can be passed on without splitting a command. Anything that
/// is not a RESP command, such as TLS, can be passed on at once.
pub fn whole_commands(bytes: &[u8]) -> usize {
    let mut end = 0;
    while end < bytes.len() {
        match command_end(bytes, end) {
            Ok(next) => end = next,
            Err(Stop::Incomplete) => break,
            Err(Stop::NotResp) => return bytes.len(),
        }
    }
    end
}

enum Stop {
    Incomplete,
    NotResp,
}

fn command_end(bytes: &[u8], start: usize) -> Result<usize, Stop> {
    let (words, mut at) = header(bytes, start, b'*')?;
    for _ in 0..words {
        let (length, body) = header(bytes, at, b'$')?;
        at = body + length + 2;
    }
    (at <= bytes.len()).then_some(at).ok_or(Stop::Incomplete)
}

/// Reads a line such as `$12\r\n`, and returns its number and where the next byte is.
fn header(bytes: &[u8], start: usize, marker: u8) -> Result<(usize, usize), Stop> {
    let line = bytes.get(start..).and_then(<[u8]>::split_first);
    let (&first, rest) = line.ok_or(Stop::Incomplete)?;
    if first != marker {
        return Err(Stop::NotResp);
    }
    let digits = rest.iter().take_while(|b| b.is_ascii_digit()).count();
    let number = String::from_utf8_lossy(&rest[..digits]).parse();
    match (&rest[digits..], number) {
        ([] | [b'\r'], _) => Err(Stop::Incomplete),
        ([b'\r', b'\n', ..], Ok(number)) => Ok((number, start + digits + 3)),
        _ => Err(Stop::NotResp),
    }
}
