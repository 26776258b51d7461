//! Traces in text: logs of translated blocks, Renode's function logs, and lists of addresses.

use memchr::{memchr, memmem};

use super::{CUT, Marks, Stream};

/// The first line of a log of blocks that testsieve has Renode write from a processor's start.
pub const WHOLE_LOG: &str = "# Every block that this processor has translated";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const HEAD_BYTES: usize = 4096;
const NO_DIGIT: u8 = 16;
const DIGITS: [u8; 256] = {
    let (mut digits, mut byte) = ([NO_DIGIT; 256], 0);
    while byte < 256 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            digits[byte] = digit as u8;
        }
        byte += 1;
    }
    digits
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    /// QEMU's `-d in_asm`, and Renode's `LogFile`. Each block is in it only once.
    Blocks,
    /// Renode's log, with `LogFunctionNames`.
    Functions,
    /// An address on each line, as probes' tools and Renode's text traces have it.
    Addresses,
}

fn format_of(start: &[u8]) -> Format {
    let head = &start[..start.len().min(HEAD_BYTES)];
    let has = |text: &str| memmem::find(head, text.as_bytes()).is_some();
    match () {
        () if has("\nIN:") || has(WHOLE_LOG) || head.starts_with(b"IN:") => Format::Blocks,
        () if ["[INFO] ", "[DEBUG] ", "[NOISY] "].into_iter().any(has) => Format::Functions,
        () => Format::Addresses,
    }
}

pub fn is_its_start(start: &[u8]) -> bool {
    let mut lines = start.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).take(3);
    format_of(start) != Format::Addresses || lines.any(|line| only_address(line).is_some())
}

/// Returns whether the format is one that is appended to.
pub fn read(stream: &mut Stream, marks: &mut Marks) -> Result<bool, String> {
    if stream.unread().starts_with(BYTE_ORDER_MARK) {
        stream.start = BYTE_ORDER_MARK.len();
    }
    let is_whole = stream.unread().starts_with(WHOLE_LOG.as_bytes());
    let format = format_of(stream.unread());
    let entering = memmem::Finder::new("Entering function ");
    let mut reader = Reader { marks, format, entering, is_open: false, has_title: false, width: 0 };
    stream.feed(|bytes| reader.lines(bytes))?;
    let last = stream.unread().trim_ascii();
    if !last.is_empty() {
        // A number that was cut is shorter than the one before it.
        if format != Format::Addresses || last.len() < reader.width {
            return Err(format!("its last line has no end, so {CUT}"));
        }
        reader.line(last)?;
    }
    match format {
        _ if reader.is_open => Err(CUT.into()),
        Format::Blocks if is_whole => Ok(true),
        _ if marks.is_empty => Err("it is empty, or is no trace".into()),
        Format::Blocks if !marks.shows_a_start => {
            Err("it does not go back to the firmware's start, so it lacks the blocks that the \
                 emulator had logged before"
                .into())
        }
        _ => Ok(format == Format::Addresses),
    }
}

struct Reader<'a, 'b> {
    marks: &'a mut Marks<'b>,
    format: Format,
    entering: memmem::Finder<'static>,
    /// Within a block, or while the machine of a function log runs.
    is_open: bool,
    has_title: bool,
    /// Of the last line that was an address.
    width: usize,
}

impl Reader<'_, '_> {
    /// Returns the length of the whole lines.
    fn lines(&mut self, bytes: &[u8]) -> Result<usize, String> {
        let mut rest = bytes;
        loop {
            let (address, digits) = number(rest);
            let is_known =
                digits > 0 && self.format != Format::Functions && self.marks.knows(address);
            let end = match rest.get(digits) {
                Some(b'\n') => digits,
                _ => match memchr(b'\n', &rest[digits..]) {
                    Some(more) => digits + more,
                    None => return Ok(bytes.len() - rest.len()),
                },
            };
            if is_known && matches!(rest[digits], b'\n' | b'\r' | b':') {
                self.width = end - usize::from(rest[end - 1] == b'\r');
            } else {
                self.line(rest[..end].trim_ascii())?;
            }
            rest = &rest[end + 1..];
        }
    }

    fn line(&mut self, line: &[u8]) -> Result<(), String> {
        match self.format {
            Format::Blocks => self.of_blocks(line),
            Format::Functions => self.of_functions(line),
            Format::Addresses => self.of_addresses(line),
        }
    }

    fn of_blocks(&mut self, line: &[u8]) -> Result<(), String> {
        if line.is_empty() || line.starts_with(b"IN:") || line.starts_with(b"------") {
            self.is_open = !line.is_empty();
        }
        // With other `-d` options, the lines between the blocks have addresses of the host.
        match number(line) {
            (address, digits @ 3..) if self.is_open && line.get(digits) == Some(&b':') => {
                self.marks.note(address, &opcode(&line[digits + 1..]))
            }
            _ => Ok(()),
        }
    }

    fn of_functions(&mut self, line: &[u8]) -> Result<(), String> {
        if self.entering.find(line).is_none() {
            let says = |text: &str| memmem::find(line, text.as_bytes()).is_some();
            self.is_open &= !(says(": Machine paused.") || says(": Disposed."));
            return Ok(());
        }
        self.is_open = true;
        let start = memchr::memrchr(b'x', line).and_then(|at| at.checked_sub(1));
        match number(&line[start.unwrap_or_default()..]) {
            (address, 3..) if self.marks.knows(address) => Ok(()),
            (address, 3..) => self.marks.note(address, &[]),
            _ => Err("it has a function without an address".into()),
        }
    }

    fn of_addresses(&mut self, line: &[u8]) -> Result<(), String> {
        const OF_RENODES_TRACKING: [&str; 3] = ["Memory", "Vector configured", "AMO operands"];
        if let Some((address, rest)) = only_address(line) {
            self.width = line.len();
            let is_known = self.marks.knows(address);
            return if is_known { Ok(()) } else { self.marks.note(address, &opcode(rest)) };
        }
        let is_blank = line.iter().all(|byte| b",;\" \t".contains(byte)) || line[0] == b'#';
        if is_blank || OF_RENODES_TRACKING.iter().any(|it| line.starts_with(it.as_bytes())) {
            return Ok(());
        }
        let is_title = self.marks.is_empty && !line[0].is_ascii_digit();
        if is_title && !std::mem::replace(&mut self.has_title, true) {
            return Ok(());
        }
        let shown = String::from_utf8_lossy(&line[..line.len().min(40)]).into_owned();
        Err(format!("it is no trace, or its line {shown:?} is not one address in hexadecimal"))
    }
}

/// The address on a line of a list, and what follows its colon.
fn only_address(line: &[u8]) -> Option<(u64, &[u8])> {
    let line = line.strip_prefix(b"\"").unwrap_or(line);
    let (address, digits @ 1..) = number(line) else { return None };
    match &line[digits..] {
        [b':', rest @ ..] if line.starts_with(b"0x") => Some((address, rest)),
        rest => rest.iter().all(|byte| b",;\" \t".contains(byte)).then_some((address, &[])),
    }
}

/// The hexadecimal number at the start, and its length with any `0x`. That is zero without one.
#[inline(always)]
fn number(text: &[u8]) -> (u64, usize) {
    let start = if matches!(text, [b'0', b'x' | b'X', ..]) { 2 } else { 0 };
    let (mut value, mut length) = (0, start);
    for byte in text[start..].iter().take(16) {
        let digit = DIGITS[usize::from(*byte)];
        if digit == NO_DIGIT {
            break;
        }
        (value, length) = (value << 4 | u64::from(digit), length + 1);
    }
    (value, if length == start { 0 } else { length })
}

/// The bytes in the first column, which ends at a tab or at two spaces.
fn opcode(columns: &[u8]) -> Vec<u8> {
    let column = columns.trim_ascii_start().split(|byte| *byte == b'\t').next().unwrap_or_default();
    let words = column.split(|byte| *byte == b' ');
    let words = words.map(|word| word.strip_prefix(b"0x").unwrap_or(word));
    let is_hex = |word: &&[u8]| {
        !word.is_empty() && word.len().is_multiple_of(2) && word.iter().all(u8::is_ascii_hexdigit)
    };
    let pairs = words.take_while(is_hex).flat_map(|word| word.chunks(2));
    pairs.map(|pair| number(pair).0 as u8).collect()
}
