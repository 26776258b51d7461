//! Just enough of GDB's remote protocol to read and write a halted target's memory.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(10);
/// Twice this fits the smallest packet that servers take.
const CHUNK_BYTES: usize = 128;
const LONGEST_PACKET: u64 = 1 << 16;

/// The target goes on when this is dropped.
pub struct Halted<Server: Read + Write>(BufReader<Server>);

impl Halted<TcpStream> {
    pub fn connect(server: &str) -> io::Result<Self> {
        let mut stream = Err(io::ErrorKind::NotFound.into());
        for address in server.to_socket_addrs()? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
        }
        let stream = stream?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_nodelay(true)?;
        Self::greet(stream)
    }
}

impl<Server: Read + Write> Halted<Server> {
    pub fn greet(server: Server) -> io::Result<Self> {
        let mut target = Self(BufReader::new(server));
        // Servers halt the target as a debugger connects, and some then report that unasked.
        target.0.get_mut().write_all(b"+")?;
        target.ask("qSupported")?;
        Ok(target)
    }

    pub fn read(&mut self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let (at, wanted) =
                (address + bytes.len() as u64, CHUNK_BYTES.min(length - bytes.len()));
            let answer = self.ask(&format!("m{at:x},{wanted:x}"))?;
            let more = decode(&answer).filter(|more| (1..=wanted).contains(&more.len()));
            bytes.extend(more.ok_or_else(|| refusal("read", at, &answer))?);
        }
        Ok(bytes)
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        for (chunk, at) in bytes.chunks(CHUNK_BYTES).zip((address..).step_by(CHUNK_BYTES)) {
            let hex = String::from_iter(chunk.iter().map(|byte| format!("{byte:02x}")));
            let answer = self.ask(&format!("M{at:x},{:x}:{hex}", chunk.len()))?;
            (answer == "OK").then_some(()).ok_or_else(|| refusal("write", at, &answer))?;
        }
        Ok(())
    }

    /// The link register and the program counter.
    pub fn whereabouts(&mut self) -> io::Result<[u64; 2]> {
        let answer = self.ask("g")?;
        let bytes = answer.get(14 * 8..16 * 8).and_then(decode);
        let bytes = bytes.ok_or_else(|| io::Error::other("it does not tell the registers"))?;
        let words = bytes.as_chunks().0;
        Ok([words[0], words[1]].map(|word| u32::from_le_bytes(word).into()))
    }

    fn send(&mut self, packet: &str) -> io::Result<()> {
        write!(
            io::BufWriter::new(self.0.get_mut()),
            "${packet}#{:02x}",
            checksum(packet.as_bytes())
        )
    }

    fn ask(&mut self, packet: &str) -> io::Result<String> {
        self.send(packet)?;
        loop {
            let answer = self.receive()?;
            let is_news = match answer.as_bytes() {
                [b'T' | b'S', a, b, ..] => a.is_ascii_hexdigit() && b.is_ascii_hexdigit(),
                [b'O', ..] => answer != "OK",
                _ => false,
            };
            if !is_news {
                return Ok(answer);
            }
        }
    }

    fn receive(&mut self) -> io::Result<String> {
        let (mut packet, mut sum) = (Vec::new(), [0; 2]);
        self.0.by_ref().take(LONGEST_PACKET).skip_until(b'$')?;
        self.0.by_ref().take(LONGEST_PACKET).read_until(b'#', &mut packet)?;
        self.0.read_exact(&mut sum)?;
        packet.pop();
        if decode(&String::from_utf8_lossy(&sum)) != Some(vec![checksum(&packet)]) {
            return Err(io::Error::other("its answer is damaged, or it is no GDB server"));
        }
        self.0.get_mut().write_all(b"+")?;
        // `*` repeats the character before it, as often as the one after it says.
        let (mut text, mut bytes) = (String::new(), packet.into_iter());
        while let Some(byte) = bytes.next() {
            match (byte, text.chars().next_back()) {
                (b'*', Some(last)) => {
                    let count = bytes.next().unwrap_or_default().saturating_sub(29);
                    text.extend(std::iter::repeat_n(last, count.into()));
                }
                _ => text.push(byte.into()),
            }
        }
        Ok(text)
    }
}

impl<Server: Read + Write> Drop for Halted<Server> {
    /// Not every server resumes the target when a debugger detaches, so it is told to continue.
    fn drop(&mut self) {
        let _ = self.send("c").and_then(|()| self.0.read_exact(&mut [0]));
    }
}

fn checksum(packet: &[u8]) -> u8 {
    packet.iter().fold(0, |sum, byte| sum.wrapping_add(*byte))
}

fn decode(hex: &str) -> Option<Vec<u8>> {
    let pairs = (0..hex.len()).step_by(2).map(|at| hex.get(at..at + 2));
    pairs.map(|pair| u8::from_str_radix(pair?, 16).ok()).collect()
}

fn refusal(verb: &str, address: u64, answer: &str) -> io::Error {
    io::Error::other(format!("it cannot {verb} the memory at {address:#x}, and answers {answer:?}"))
}
