//! A pull parser over quick-xml that steps over text without buffering it, and places its errors.

use std::io::{BufRead, BufReader, ErrorKind, Read, Take};

use quick_xml::errors::{Error, SyntaxError};
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::OutputError;
use super::outcome::Message;

/// Python's recursion limit keeps real outputs far below this.
const MAX_DEPTH: usize = 5000;
/// Of one tag, or of a text that is needed whole.
const MAX_WHOLE_BYTES: usize = 32 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub struct Xml<R> {
    /// It has a limit only while quick-xml reads a tag.
    reader: Reader<BufReader<Take<R>>>,
    markup: Vec<u8>,
    text: Vec<u8>,
    depth: usize,
    /// The current element is written `<name/>`.
    in_empty_element: bool,
}

impl<R: Read> Xml<R> {
    pub fn new(input: R) -> Self {
        let reader =
            Reader::from_reader(BufReader::with_capacity(BUFFER_BYTES, input.take(u64::MAX)));
        Self { reader, markup: Vec::new(), text: Vec::new(), depth: 0, in_empty_element: false }
    }

    /// Enters the document's root element, which must be called `name`.
    pub fn root(&mut self, name: &str) -> Result<BytesStart<'static>, OutputError> {
        let has_markup = self.read_text(256)?;
        let text = self.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.text);
        match text.trim_ascii_start().first() {
            None if has_markup => {}
            None => return Err(OutputError::Empty),
            Some(b'{' | b'[') => return Err(OutputError::Json),
            Some(_) => return Err(OutputError::NotRobot { found: "text".into(), position: 0 }),
        }
        match self.child()? {
            Some(root) if root.name().0 == name => Ok(root),
            Some(root) => Err(self.not_robot(format!("<{:.40}>", root.name().0))),
            None => Err(self.not_robot("an end tag")),
        }
    }

    /// Checks that nothing follows the root element, such as a second output.
    pub fn end(&mut self) -> Result<(), OutputError> {
        match self.child() {
            Err(OutputError::Truncated { .. }) => Ok(()),
            Err(error) => Err(error),
            Ok(_) => Err(self.malformed("more elements follow the end of the document")),
        }
    }

    /// Enters the next child of the current element, or leaves that element and gives `None`.
    pub fn child(&mut self) -> Result<Option<BytesStart<'static>>, OutputError> {
        self.child_with(|start| start.to_owned())
    }

    /// Like [`Self::child`], without the copy.
    pub fn child_with<T>(
        &mut self,
        inspect: impl FnOnce(&BytesStart) -> T,
    ) -> Result<Option<T>, OutputError> {
        if std::mem::take(&mut self.in_empty_element) {
            self.depth -= 1;
            return Ok(None);
        }
        loop {
            self.read_text(0)?;
            self.markup.clear();
            self.reader.get_mut().get_mut().set_limit(MAX_WHOLE_BYTES as u64);
            let event = self.reader.read_event_into(&mut self.markup);
            let input = self.reader.get_mut().get_mut();
            let is_too_long = input.limit() == 0;
            input.set_limit(u64::MAX);
            match event {
                _ if is_too_long => return Err(self.too_long("a tag")),
                Ok(Event::Start(start)) if self.depth < MAX_DEPTH => {
                    self.depth += 1;
                    return Ok(Some(inspect(&start)));
                }
                Ok(Event::Empty(start)) => {
                    self.depth += 1;
                    self.in_empty_element = true;
                    return Ok(Some(inspect(&start)));
                }
                Ok(Event::Start(_)) => {
                    return Err(OutputError::TooDeep { position: self.position() });
                }
                Ok(Event::End(_)) => {
                    self.depth = self.depth.saturating_sub(1);
                    return Ok(None);
                }
                Ok(Event::Eof) => return Err(OutputError::Truncated { position: self.position() }),
                Ok(_) => {}
                Err(error) => return Err(self.placed(error)),
            }
        }
    }

    /// Steps over the arguments, assignments and documentation that come next.
    ///
    /// They are half of an output's elements, and not parsing them saves a third of the time. Whatever
    /// is unusual, or crosses the end of the buffer, is left to the parser.
    pub fn skip_keyword_details(&mut self) {
        if self.in_empty_element {
            return;
        }
        let mut stream = self.reader.stream();
        let buffered = stream.get_ref().buffer();
        let mut rest = buffered;
        while let [b'<', a, b, c, b'>', content @ ..] = rest.trim_ascii_start()
            && matches!(&[*a, *b, *c], b"arg" | b"var" | b"doc")
            && let Some(end) = memchr::memchr(b'<', content)
            && let Some(after) = content[end..].strip_prefix(&[b'<', b'/', *a, *b, *c, b'>'])
        {
            rest = after;
        }
        let length = buffered.len() - rest.len();
        stream.consume(length);
    }

    /// Leaves the current element.
    pub fn skip(&mut self) -> Result<(), OutputError> {
        let depth = self.depth;
        while self.depth >= depth.max(1) {
            self.child_with(|_| ())?;
        }
        Ok(())
    }

    /// Leaves the current element and gives its text, shortened as a [`Message`] is.
    pub fn text(&mut self) -> Result<String, OutputError> {
        let mut message = Message::default();
        self.text_in_pieces(|piece| message.push(piece))?;
        Ok(message.finish())
    }

    /// Leaves the current element and gives all of its text.
    pub fn whole_text(&mut self) -> Result<String, OutputError> {
        let mut text = String::new();
        self.text_in_pieces(|piece| {
            if text.len() <= MAX_WHOLE_BYTES {
                text.push_str(piece);
            }
        })?;
        if text.len() > MAX_WHOLE_BYTES {
            Err(self.too_long("a suite's metadata"))
        } else {
            Ok(text)
        }
    }

    fn text_in_pieces(&mut self, mut take: impl FnMut(&str)) -> Result<(), OutputError> {
        let (mut pending, mut fault) = (Vec::new(), None);
        let mut decode = |escaped: &[u8]| match unescape(&String::from_utf8_lossy(escaped)) {
            Ok(text) if text.contains('\r') => take(&text.replace("\r\n", "\n")),
            Ok(text) => take(&text),
            Err(error) => _ = fault.get_or_insert(error),
        };
        self.scan_text(|chunk| {
            pending.extend_from_slice(chunk);
            if pending.len() >= BUFFER_BYTES {
                let length = decodable_length(&pending);
                decode(&pending[..length]);
                pending.drain(..length);
            }
        })?;
        decode(&pending);
        self.skip()?;
        fault.map_or(Ok(()), |fault| Err(self.malformed(fault)))
    }

    /// Leaves the current element and gives the first bytes of its text, still escaped.
    pub fn start_of_text(&mut self, length: usize) -> Result<&[u8], OutputError> {
        self.read_text(length)?;
        self.skip()?;
        Ok(&self.text)
    }

    /// Empty if the element lacks it.
    pub fn attribute(&self, element: &BytesStart, name: &str) -> Result<String, OutputError> {
        match element.try_get_attribute(name).map_err(|error| self.malformed(error))? {
            None => Ok(String::new()),
            Some(attribute) => match attribute.normalized_value(XmlVersion::Implicit1_0) {
                Ok(value) => Ok(value.into_owned()),
                Err(error) => Err(self.malformed(error)),
            },
        }
    }

    /// Moves to the next markup, if there is any, and keeps up to `limit` bytes in `self.text`.
    fn read_text(&mut self, limit: usize) -> Result<bool, OutputError> {
        if limit == 0 {
            return self.scan_text(|_| {});
        }
        let mut text = std::mem::take(&mut self.text);
        text.clear();
        let has_markup = self.scan_text(|chunk| {
            text.extend_from_slice(&chunk[..chunk.len().min(limit - text.len())])
        });
        self.text = text;
        has_markup
    }

    /// One logged message can be larger than memory allows, and quick-xml would buffer all of it.
    fn scan_text(&mut self, mut take: impl FnMut(&[u8])) -> Result<bool, OutputError> {
        if self.in_empty_element {
            return Ok(true);
        }
        loop {
            let mut stream = self.reader.stream();
            let chunk = match stream.fill_buf() {
                Ok([]) => return Ok(false),
                Ok(chunk) => chunk,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(self.placed(error.into())),
            };
            let markup = match chunk {
                [b'<', ..] => return Ok(true),
                [b'\n', b'<', ..] => Some(1),
                _ => memchr::memchr(b'<', chunk),
            };
            let length = markup.unwrap_or(chunk.len());
            take(&chunk[..length]);
            stream.consume(length);
            if markup.is_some() {
                return Ok(true);
            }
        }
    }

    pub fn position(&self) -> u64 {
        self.reader.buffer_position()
    }

    pub fn malformed(&self, cause: impl ToString) -> OutputError {
        let cause = super::outcome::capped(&cause.to_string());
        OutputError::Malformed { cause, position: self.position() }
    }

    fn too_long(&self, what: &str) -> OutputError {
        self.malformed(format!("{what} is longer than {} MiB", MAX_WHOLE_BYTES >> 20))
    }

    pub fn not_robot(&self, found: impl Into<String>) -> OutputError {
        OutputError::NotRobot { found: found.into(), position: self.position() }
    }

    fn placed(&self, error: Error) -> OutputError {
        let position = self.position();
        match error {
            Error::Io(cause) => OutputError::Io { cause: cause.to_string(), position },
            Error::Syntax(SyntaxError::InvalidBangMarkup) => self.malformed(error),
            // The other syntax errors are all markup that is still open when the input ends.
            Error::Syntax(_) => OutputError::Truncated { position },
            _ => self.malformed(error),
        }
    }
}

/// Of a long text that goes on: all but its last few bytes, so that no entity, character or line end
/// is cut in two.
fn decodable_length(escaped: &[u8]) -> usize {
    let end = escaped.len();
    let entity = (end - 16..end).find(|at| escaped[*at] == b'&');
    let character = || (end - 4..end).rfind(|at| escaped[*at] & 0xc0 != 0x80);
    let length = entity.or_else(character).unwrap_or(end);
    length - usize::from(escaped[length - 1] == b'\r')
}
