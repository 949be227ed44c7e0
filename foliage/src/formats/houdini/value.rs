//! The tree that Houdini's JSON and its binary JSON both hold. Houdini writes most maps as lists of
//! keys and values in turn, so real maps are kept in that way too.

use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};

use crate::half;

const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug, Default)]
pub(super) enum Value {
    #[default]
    Null,
    /// Flags are 0 and 1.
    Number(f64),
    Text(Rc<str>),
    /// A list with only numbers, or with nothing.
    Numbers(Vec<f64>),
    List(Vec<Value>),
}

impl Value {
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        let pairs = self.items().as_chunks::<2>().0;
        pairs
            .iter()
            .find(|[name, _]| name.text() == Some(key))
            .map(|[_, value]| value)
    }

    pub(super) fn items(&self) -> &[Self] {
        if let Self::List(items) = self {
            items
        } else {
            &[]
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub(super) fn numbers(&self) -> Option<&[f64]> {
        if let Self::Numbers(numbers) = self {
            Some(numbers)
        } else {
            None
        }
    }

    pub(super) fn count(&self) -> Option<usize> {
        match *self {
            Self::Number(number) if number as u32 as f64 == number => Some(number as usize),
            _ => None,
        }
    }

    fn push(&mut self, item: Self) {
        match (&mut *self, item) {
            (Self::Numbers(numbers), Self::Number(number)) => numbers.push(number),
            (Self::Numbers(numbers), item) => {
                *self = Self::List(
                    numbers
                        .iter()
                        .map(|&it| Self::Number(it))
                        .chain([item])
                        .collect(),
                )
            }
            (Self::List(items), item) => items.push(item),
            _ => {}
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Any)
    }
}

struct Any;

impl<'de> de::Visitor<'de> for Any {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Number(flag.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Value::Numbers(Vec::new());
        while let Some(item) = items.next_element()? {
            list.push(item);
        }
        Ok(list)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some((key, value)) = entries.next_entry()? {
            items.extend([key, value]);
        }
        Ok(Value::List(items))
    }
}

/// Reads binary JSON: a tag byte before each value, with strings defined once and then named.
pub(super) struct Binary<'a> {
    bytes: &'a [u8],
    pub(super) at: usize,
    is_big_endian: bool,
    tokens: HashMap<u64, Rc<str>>,
}

impl<'a> Binary<'a> {
    /// `None` if the bytes do not start as binary JSON does.
    pub(super) fn open(bytes: &'a [u8]) -> Option<Self> {
        let is_big_endian = bytes.starts_with(b"\x7fbJSN");
        (is_big_endian || bytes.starts_with(b"\x7fNSJb")).then(|| Self {
            bytes,
            at: 5,
            is_big_endian,
            tokens: HashMap::new(),
        })
    }

    fn take(&mut self, count: u64) -> Result<&'a [u8], String> {
        let taken = usize::try_from(count)
            .ok()
            .and_then(|count| self.bytes[self.at..].get(..count))
            .ok_or("the file is cut short")?;
        self.at += taken.len();
        Ok(taken)
    }

    fn unsigned(&mut self, width: u64) -> Result<u64, String> {
        let (bytes, push) = (self.take(width)?.iter(), |bits: u64, &byte: &u8| {
            bits << 8 | u64::from(byte)
        });
        Ok(if self.is_big_endian {
            bytes.fold(0, push)
        } else {
            bytes.rfold(0, push)
        })
    }

    fn length(&mut self) -> Result<u64, String> {
        match self.unsigned(1)? {
            short @ ..=0xf0 => Ok(short),
            long @ (0xf2 | 0xf4 | 0xf8) => self.unsigned(long - 0xf0),
            other => Err(format!("{other:#x} does not start a length")),
        }
    }

    fn string(&mut self) -> Result<Rc<str>, String> {
        let length = self.length()?;
        Ok(String::from_utf8_lossy(self.take(length)?).into())
    }

    /// The next tag that starts or ends a value.
    pub(super) fn tag(&mut self) -> Result<u8, String> {
        loop {
            match self.take(1)?[0] {
                b'+' => {
                    let (token, text) = (self.length()?, self.string()?);
                    self.tokens.insert(token, text);
                }
                b'-' => drop(self.length()?),
                b',' | b':' => {}
                tag => return Ok(tag),
            }
        }
    }

    pub(super) fn value(&mut self, tag: u8, depth: usize) -> Result<Value, String> {
        Ok(Value::Number(match tag {
            0x00 => return Ok(Value::Null),
            b'[' | b'{' | b'@' if depth == MAX_DEPTH => {
                return Err(format!("lists are nested over {MAX_DEPTH} deep"));
            }
            b'[' | b'{' => return self.list(tag + 2, depth),
            b'@' => return self.uniform_list(depth),
            b'\'' => return self.string().map(Value::Text),
            b'&' => {
                let token = self.length()?;
                return self
                    .tokens
                    .get(&token)
                    .cloned()
                    .map(Value::Text)
                    .ok_or_else(|| format!("string {token} is not defined"));
            }
            b'0' | b'1' => (tag - b'0').into(),
            0x10 | 0x21 => self.unsigned(1)? as f64,
            0x22 => self.unsigned(2)? as f64,
            0x11..=0x14 => {
                let spare_bits = 64 - (8 << (tag - 0x11));
                ((self.unsigned(1 << (tag - 0x11))? << spare_bits) as i64 >> spare_bits) as f64
            }
            0x18 => half::to_f32(self.unsigned(2)? as u16).into(),
            0x19 => f32::from_bits(self.unsigned(4)? as u32).into(),
            0x1a => f64::from_bits(self.unsigned(8)?),
            other => return Err(format!("{other:#x} does not start a value")),
        }))
    }

    fn list(&mut self, end: u8, depth: usize) -> Result<Value, String> {
        let mut list = Value::Numbers(Vec::new());
        loop {
            match self.tag()? {
                tag if tag == end => return Ok(list),
                tag => list.push(self.value(tag, depth + 1)?),
            }
        }
    }

    /// One tag, a count, and the values without tags. Flags are packed 32 to a word.
    fn uniform_list(&mut self, depth: usize) -> Result<Value, String> {
        let (tag, count, mut list) = (self.take(1)?[0], self.length()?, Value::Numbers(Vec::new()));
        let mut word = 0;
        for at in 0..count {
            list.push(match tag {
                0x10 => {
                    word = if at % 32 == 0 {
                        self.unsigned(4)?
                    } else {
                        word >> 1
                    };
                    Value::Number((word & 1) as f64)
                }
                0x11..=0x27 => self.value(tag, depth + 1)?,
                _ => return Err(format!("{tag:#x} cannot fill a list")),
            });
        }
        Ok(list)
    }
}
