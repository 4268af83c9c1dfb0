//! Bytes as text.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// A line that is longer than this may be cut between two pieces: minified JSON is a single one.
pub const PIECE_BYTES: usize = 8 << 10;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// UTF-8, or the UTF-16 that a byte-order mark announces. As for kubectl, a stray byte is U+FFFD.
pub fn decoded(bytes: impl Read) -> impl BufRead {
    let mut decoder = DecodeReaderBytesBuilder::new();
    BufReader::new(decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(bytes))
}

/// Some more lines of a decoded text, or nothing at its end.
pub fn next_piece(text: &mut dyn BufRead) -> io::Result<String> {
    let mut piece = Vec::with_capacity(PIECE_BYTES);
    text.take(PIECE_BYTES as u64).read_to_end(&mut piece)?;
    text.take(PIECE_BYTES as u64).read_until(b'\n', &mut piece)?;
    // Never stop inside a character or a line end.
    while let Some(&byte) = text.fill_buf()?.first()
        && (matches!(byte, 0x80..0xC0) || byte == b'\n' && piece.ends_with(b"\r"))
    {
        piece.push(byte);
        text.consume(1);
    }
    String::from_utf8(piece).map_err(io::Error::other)
}

/// A whole file's text, for editing.
pub struct Decoded {
    pub content: String,
    /// Some bytes were not valid, so writing the text back would lose them.
    pub lossy: bool,
    /// The byte-order mark of UTF-8, if the file has one.
    pub mark: &'static str,
}

impl Decoded {
    pub fn new(bytes: &[u8]) -> Self {
        let mut content = String::with_capacity(bytes.len());
        let is_read = decoded(bytes).read_to_string(&mut content).is_ok();
        let lossy = !is_read || content.contains('\u{fffd}') && str::from_utf8(bytes).is_err();
        let is_marked = bytes.starts_with(BYTE_ORDER_MARK.as_bytes());
        Self { content, lossy, mark: if is_marked { BYTE_ORDER_MARK } else { "" } }
    }

    /// Other text for the same file, as UTF-8.
    pub fn encode(&self, content: &str) -> Vec<u8> {
        [self.mark, content].concat().into()
    }
}
