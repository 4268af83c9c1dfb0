//! Reads the JSON that an API server writes, in a fraction of serde_json's time.
//!
//! It gives up, without saying why, on anything else: a fault, a fraction, deep nesting. The caller
//! then asks serde_json. So it must accept nothing that serde_json would refuse or read otherwise.

mod scan;

use std::marker::PhantomData;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

/// It holds nothing, which keeps every `Result` on the way small.
#[derive(Debug, thiserror::Error)]
#[error("unusual JSON")]
pub struct Unusual;

impl de::Error for Unusual {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

type Result<T = ()> = std::result::Result<T, Unusual>;

fn require(holds: bool) -> Result {
    if holds { Ok(()) } else { Err(Unusual) }
}

pub fn from_str<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    let mut reader = Reader { text, at: 0, depth: 0 };
    let value = T::deserialize(&mut reader)?;
    require(reader.peek().is_err()).map(|()| value)
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: u32,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn peek(&mut self) -> Result<u8> {
        let byte;
        (byte, self.at) = scan::token(self.text.as_bytes(), self.at)?;
        Ok(byte)
    }

    #[inline(always)]
    fn expect(&mut self, wanted: u8) -> Result {
        self.at = scan::expect(self.text.as_bytes(), self.at, wanted)?;
        Ok(())
    }

    #[inline(always)]
    fn word(&mut self, word: &[u8]) -> Result {
        self.at = scan::word(self.text.as_bytes(), self.at, word)?;
        Ok(())
    }

    /// The next string, unless it has escapes.
    #[inline(never)]
    fn plain_string(&mut self) -> Result<&'a str> {
        let bytes = self.text.as_bytes();
        let start = scan::expect(bytes, self.at, b'"')?;
        let (stop, byte) = scan::next_special(bytes, start)?;
        require(byte == b'"')?;
        self.at = stop + 1;
        self.text.get(start..stop).ok_or(Unusual)
    }

    fn escaped_string(&mut self) -> Result<String> {
        self.expect(b'"')?;
        let text;
        (text, self.at) = scan::unescape(self.text.as_bytes(), self.at)?;
        Ok(text)
    }

    #[inline(always)]
    fn within<T>(
        &mut self,
        bracket: u8,
        visit: impl FnOnce(Items<'_, 'a>) -> Result<T>,
    ) -> Result<T> {
        self.expect(bracket)?;
        self.depth += 1;
        require(self.depth < scan::MOST_DEPTH)?;
        let value = visit(Items { reader: self, is_first: true })?;
        self.depth -= 1;
        self.expect(scan::closing(bracket)).map(|()| value)
    }
}

impl<'a> Deserializer<'a> for &mut Reader<'a> {
    type Error = Unusual;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.peek()? {
            b'"' => self.deserialize_str(visitor),
            b'{' => self.deserialize_map(visitor),
            b'[' => self.deserialize_seq(visitor),
            b't' => self.word(b"true").and_then(|()| visitor.visit_bool(true)),
            b'f' => self.word(b"false").and_then(|()| visitor.visit_bool(false)),
            b'n' => self.word(b"null").and_then(|()| visitor.visit_unit()),
            _ => {
                let number;
                (number, self.at) = scan::integer(self.text.as_bytes(), self.at)?;
                visitor.visit_i64(number)
            }
        }
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.plain_string() {
            Ok(text) => visitor.visit_borrowed_str(text),
            Err(Unusual) => visitor.visit_string(self.escaped_string()?),
        }
    }

    #[inline]
    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.within(b'{', |items| visitor.visit_map(items))
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.within(b'[', |items| visitor.visit_seq(items))
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.peek()? {
            b'n' => self.word(b"null").and_then(|()| visitor.visit_none()),
            _ => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.at = scan::value(self.text.as_bytes(), self.at)?;
        visitor.visit_unit()
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.plain_string()?))
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    /// This is how a `RawValue` asks to be read, and only serde_json can make one.
    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, _: V) -> Result<V::Value> {
        Err(Unusual)
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier
    }
}

/// The inside of an object or an array.
struct Items<'r, 'a> {
    reader: &'r mut Reader<'a>,
    is_first: bool,
}

impl<'a> Items<'_, 'a> {
    /// Passes the comma, if more is to come. A stray bracket is found by [`Reader::within`].
    #[inline(always)]
    fn has_more(&mut self) -> Result<bool> {
        let byte = self.reader.peek()?;
        if std::mem::take(&mut self.is_first) {
            return Ok(!matches!(byte, b'}' | b']'));
        }
        self.reader.at += usize::from(byte == b',');
        Ok(byte == b',')
    }

    /// No key of the API has an escape.
    #[inline(never)]
    fn key(&mut self) -> Result<&'a str> {
        let (text, at) = (self.reader.text, self.reader.at);
        let start = scan::expect(text.as_bytes(), at, b'"')?;
        let (stop, byte) = scan::next_special(text.as_bytes(), start)?;
        require(byte == b'"')?;
        self.reader.at = scan::expect(text.as_bytes(), stop + 1, b':')?;
        text.get(start..stop).ok_or(Unusual)
    }
}

impl<'a> MapAccess<'a> for Items<'_, 'a> {
    type Error = Unusual;

    #[inline(always)]
    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        if !self.has_more()? {
            return Ok(None);
        }
        seed.deserialize(BorrowedStrDeserializer::new(self.key()?)).map(Some)
    }

    #[inline(always)]
    fn next_key<K: Deserialize<'a>>(&mut self) -> Result<Option<K>> {
        self.next_key_seed(PhantomData)
    }

    #[inline(always)]
    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(&mut *self.reader)
    }
}

impl<'a> SeqAccess<'a> for Items<'_, 'a> {
    type Error = Unusual;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if !self.has_more()? {
            return Ok(None);
        }
        seed.deserialize(&mut *self.reader).map(Some)
    }
}

/// Panics if this reader accepts the text and serde_json does not, or reads it otherwise.
#[cfg(any(test, fuzzing))]
pub fn assert_agrees(text: &str) {
    if from_str::<de::IgnoredAny>(text).is_ok() {
        serde_json::from_str::<de::IgnoredAny>(text).expect(text);
    }
    if let Ok(value) = from_str::<serde_json::Value>(text) {
        assert_eq!(value, serde_json::from_str::<serde_json::Value>(text).expect(text));
    }
}

#[test]
fn every_change_of_one_byte_is_read_as_serde_json_reads_it_or_not_at_all() {
    let text =
        r#"{"a":[0,-12,true,false,null,{},[],[{"b":{}}]], "a long key, é!":"\"\u00e9\n","":""}"#;
    from_str::<de::IgnoredAny>(text).unwrap();
    from_str::<serde_json::Value>(text).unwrap();
    for (at, letter) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + letter.len_utf8()..]);
        assert_agrees(before);
        assert_agrees(&format!("{before}{after}"));
        for other in ('\0'..='\u{80}').chain(['¢', 'ܐ']) {
            assert_agrees(&format!("{before}{other}{after}"));
            assert_agrees(&format!("{before}{other}{letter}{after}"));
        }
    }
}
