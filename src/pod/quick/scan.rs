//! JSON's grammar. Each function takes the position of its token and returns the one after it.

use wide::u8x16;

use super::{Result, Unusual, require};

pub const MOST_DEPTH: u32 = 60;

pub const fn closing(bracket: u8) -> u8 {
    if bracket == b'{' { b'}' } else { b']' }
}

/// The next byte that is not white space, and its position.
#[inline(always)]
pub fn token(bytes: &[u8], at: usize) -> Result<(u8, usize)> {
    #[cold]
    fn after_space(bytes: &[u8], at: usize) -> usize {
        let rest = bytes.iter().skip(at);
        at + rest.take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t')).count()
    }
    match bytes.get(at) {
        Some(&byte @ b'!'..) => Ok((byte, at)),
        _ => {
            let at = after_space(bytes, at);
            Ok((*bytes.get(at).ok_or(Unusual)?, at))
        }
    }
}

#[inline(always)]
pub fn expect(bytes: &[u8], at: usize, wanted: u8) -> Result<usize> {
    #[cold]
    fn after_space(bytes: &[u8], at: usize, wanted: u8) -> Result<usize> {
        let (byte, at) = token(bytes, at)?;
        require(byte == wanted).map(|()| at + 1)
    }
    if bytes.get(at) == Some(&wanted) { Ok(at + 1) } else { after_space(bytes, at, wanted) }
}

#[inline(always)]
pub fn word(bytes: &[u8], at: usize, word: &[u8]) -> Result<usize> {
    require(bytes.get(at..at + word.len()) == Some(word)).map(|()| at + word.len())
}

/// A fraction or an exponent is left over, for whatever reads next to give up on.
pub fn integer(bytes: &[u8], at: usize) -> Result<(i64, usize)> {
    let is_negative = bytes.get(at) == Some(&b'-');
    let start = at + usize::from(is_negative);
    let rest = bytes.get(start..).ok_or(Unusual)?;
    let digits = &rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()];
    // serde_json takes -0 for a fraction.
    let is_zero = digits == b"0" && !is_negative;
    require(is_zero || (matches!(digits, [b'1'..=b'9', ..]) && digits.len() <= 18))?;
    let value = digits.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
    Ok((if is_negative { -value } else { value }, start + digits.len()))
}

/// The position of the next quote, backslash or control character, and that byte.
#[inline(always)]
pub fn next_special(bytes: &[u8], mut at: usize) -> Result<(usize, u8)> {
    #[cold]
    fn near_the_end(bytes: &[u8], at: usize) -> Result<(usize, u8)> {
        let mut rest = bytes.iter().copied().enumerate().skip(at);
        rest.find(|(_, byte)| matches!(byte, b'"' | b'\\' | ..0x20)).ok_or(Unusual)
    }
    while let Some(chunk) = bytes.get(at..at + 16).and_then(<[u8]>::first_chunk) {
        let lanes = u8x16::from_array(*chunk);
        let is = |byte| lanes.simd_eq(u8x16::splat(byte));
        let is_control = lanes.min(u8x16::splat(0x1f)).simd_eq(lanes);
        let found = (is(b'"') | is(b'\\') | is_control).to_bitmask();
        if found != 0 {
            let offset = found.trailing_zeros() as usize % 16;
            return Ok((at + offset, chunk[offset]));
        }
        at += 16;
    }
    near_the_end(bytes, at)
}

/// The letter of the escape at `at`. Go writes all beyond U+FFFF as it is, with no surrogates.
#[inline(always)]
fn escape(bytes: &[u8], at: usize) -> Result<(char, usize)> {
    let letter = match *bytes.get(at + 1).ok_or(Unusual)? {
        same @ (b'"' | b'\\' | b'/') => char::from(same),
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'u' => {
            let mut digits = bytes.get(at + 2..at + 6).ok_or(Unusual)?.iter();
            let code = digits
                .try_fold(0, |code, digit| Some(code * 16 + char::from(*digit).to_digit(16)?));
            return Ok((code.and_then(char::from_u32).ok_or(Unusual)?, at + 6));
        }
        _ => return Err(Unusual),
    };
    Ok((letter, at + 2))
}

/// From inside a string to after it.
#[inline(always)]
fn rest_of_string(bytes: &[u8], at: usize) -> Result<usize> {
    #[cold]
    fn with_escapes(bytes: &[u8], mut at: usize) -> Result<usize> {
        loop {
            match next_special(bytes, at)? {
                (stop, b'"') => return Ok(stop + 1),
                (stop, b'\\') => (_, at) = escape(bytes, stop)?,
                _ => return Err(Unusual),
            }
        }
    }
    match next_special(bytes, at)? {
        (stop, b'"') => Ok(stop + 1),
        (stop, _) => with_escapes(bytes, stop),
    }
}

/// As [`rest_of_string`], with the text. kubectl's last-applied annotation has an escape every
/// few bytes, so runs are copied sixteen bytes at a time and then cut, which needs no call.
pub fn unescape(bytes: &[u8], mut at: usize) -> Result<(String, usize)> {
    let mut text = Vec::with_capacity(256);
    loop {
        let (stop, byte) = next_special(bytes, at)?;
        let length = text.len() + (stop - at);
        match bytes.get(at..at + 16).and_then(<[u8]>::first_chunk::<16>) {
            Some(chunk) if stop - at <= 16 => text.extend_from_slice(chunk),
            _ => text.extend_from_slice(&bytes[at..stop]),
        }
        text.truncate(length);
        if byte == b'"' {
            return Ok((String::from_utf8(text).map_err(|_| Unusual)?, stop + 1));
        }
        require(byte == b'\\')?;
        let letter;
        (letter, at) = escape(bytes, stop)?;
        match u8::try_from(letter) {
            Ok(ascii @ ..0x80) => text.push(ascii),
            _ => text.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

/// Passes any value. Most of a review is skipped, so this is where the time goes.
pub fn value(bytes: &[u8], mut at: usize) -> Result<usize> {
    // A bit for each open container, set for an object, under a leading 1.
    let mut open = 1_u64;
    loop {
        let byte;
        (byte, at) = token(bytes, at)?;
        if byte == b'"' {
            at = rest_of_string(bytes, at + 1)?;
        } else if byte == b'{' || byte == b'[' {
            let next;
            (next, at) = token(bytes, at + 1)?;
            if next != closing(byte) {
                require(open >> MOST_DEPTH == 0)?;
                open = open << 1 | u64::from(byte == b'{');
                if byte == b'{' {
                    at = keys(bytes, at)?;
                }
                continue;
            }
            at += 1;
        } else {
            at = match byte {
                b't' => word(bytes, at, b"true")?,
                b'f' => word(bytes, at, b"false")?,
                b'n' => word(bytes, at, b"null")?,
                _ => integer(bytes, at)?.1,
            };
        }
        loop {
            if open == 1 {
                return Ok(at);
            }
            let (byte, is_object);
            ((byte, at), is_object) = (token(bytes, at)?, open & 1 == 1);
            at += 1;
            if byte == b',' {
                if is_object {
                    at = keys(bytes, at)?;
                }
                break;
            }
            require(byte == if is_object { b'}' } else { b']' })?;
            open >>= 1;
        }
    }
}

/// Passes a key and its colon, and before it any run of `"key":{},`, which fills managedFields.
#[inline(always)]
fn keys(bytes: &[u8], mut at: usize) -> Result<usize> {
    loop {
        at = rest_of_string(bytes, expect(bytes, at, b'"')?)?;
        match word(bytes, at, b":{},") {
            Ok(next) => at = next,
            Err(Unusual) => return expect(bytes, at, b':'),
        }
    }
}
