//! Renode's binary execution traces, in versions 4 and 5.

use super::{CUT, Marks, Stream};

const SIGNATURE: &[u8] = b"ReTrace";
/// What may follow an instruction: nothing more, a memory access, or RISC-V's vector settings.
const ADDITIONS: [usize; 3] = [0, 25, 16];

pub fn is_its_start(head: &[u8]) -> bool {
    head.starts_with(SIGNATURE)
}

struct Layout {
    address_bytes: usize,
    has_opcodes: bool,
    /// Each block then starts with its instruction set and the number of its instructions.
    has_blocks: bool,
}

pub fn read(stream: &mut Stream, marks: &mut Marks) -> Result<(), String> {
    let (layout, header) = header(stream.unread())?;
    stream.start = header;
    let mut left_in_block = 0;
    stream.feed(|bytes| {
        let mut rest = bytes;
        loop {
            // The usual trace, without anything but addresses of 32 bits.
            while let (4, false, [a, b, c, d, 0, after @ ..]) =
                (layout.address_bytes, layout.has_opcodes, rest)
                && marks.knows(u32::from_le_bytes([*a, *b, *c, *d]).into())
            {
                rest = after;
            }
            if layout.has_blocks && left_in_block == 0 {
                let Some(([_, count @ ..], after)) = rest.split_first_chunk::<9>() else { break };
                (left_in_block, rest) = (u64::from_le_bytes(*count), after);
                continue;
            }
            let Some((address, opcode, after)) = layout.instruction(rest)? else { break };
            if !marks.knows(address) {
                marks.note(address, opcode)?;
            }
            (left_in_block, rest) = (left_in_block.saturating_sub(1), after);
        }
        Ok(bytes.len() - rest.len())
    })?;
    match () {
        () if !stream.unread().is_empty() || left_in_block > 0 => Err(CUT.into()),
        () if marks.is_empty => Err("it is empty".into()),
        () => Ok(()),
    }
}

/// With the header's length.
fn header(head: &[u8]) -> Result<(Layout, usize), String> {
    let byte = |at: usize| head.get(at).copied().map(usize::from).ok_or(CUT);
    let (version, address_bytes, has_opcodes) = (byte(7)?, byte(8)?, byte(9)? == 1);
    if !(4..=5).contains(&version) {
        return Err(format!(
            "its format is Renode's version {version}, not 4 or 5; write it as text"
        ));
    }
    if !(1..=8).contains(&address_bytes) {
        return Err("it has no addresses; trace with the format `PC` or `PCAndOpcode`".into());
    }
    let (mut length, mut has_blocks) = (10, false);
    if has_opcodes {
        let sets = byte(length)?;
        has_blocks = if version == 4 { sets == 1 } else { sets > 1 };
        length += 1;
        for _ in 0..if version == 4 { 1 } else { sets } {
            length += 1 + byte(length)?;
        }
        byte(length - 1)?;
    }
    Ok((Layout { address_bytes, has_opcodes, has_blocks }, length))
}

/// An address, its opcode, and the bytes after them.
type Instruction<'a> = (u64, &'a [u8], &'a [u8]);

impl Layout {
    /// `None` if `bytes` ends within it.
    #[inline]
    fn instruction<'a>(&self, bytes: &'a [u8]) -> Result<Option<Instruction<'a>>, String> {
        let Some((address, mut rest)) = bytes.split_at_checked(self.address_bytes) else {
            return Ok(None);
        };
        let address = match *address {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => address.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte)),
        };
        let mut opcode: &[u8] = &[];
        if self.has_opcodes {
            let split = rest.split_first().and_then(|(n, it)| it.split_at_checked((*n).into()));
            let Some(split) = split else { return Ok(None) };
            (opcode, rest) = split;
        }
        while let Some((kind, after)) = rest.split_first() {
            if *kind == 0 {
                return Ok(Some((address, opcode, after)));
            }
            let unknown = "it is damaged, or tracks more than memory accesses; write it as text";
            rest = after.get(*ADDITIONS.get(usize::from(*kind)).ok_or(unknown)?..).unwrap_or(&[]);
        }
        Ok(None)
    }
}
