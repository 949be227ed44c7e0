//! The rows of a PLY file's tables, in any encoding. Memory follows the rows found, not promised.

use openacre_files::decode_text;

use super::header::{Element, Encoding, Header, Scalar};
use crate::Error;
use crate::formats::text::{Lines, Words, number, quoted};

/// What can be made of a file's rows.
pub(super) trait Body: Sized {
    fn read(header: &Header, rows: &mut impl Rows) -> Result<Self, Error>;
}

pub(super) fn read_body<B: Body>(bytes: &[u8]) -> Result<(Header, B), Error> {
    let (opening, body) = bytes.split_at(header_length(bytes));
    let header = Header::parse(&mut Lines::new(&decode_text(opening)))?;
    let tables = if header.encoding == Encoding::Text {
        let text = decode_text(bytes);
        let mut lines = Lines::new(&text);
        Header::parse(&mut lines)?;
        B::read(
            &header,
            &mut TextRows {
                lines,
                words: Words(""),
            },
        )?
    } else {
        B::read(
            &header,
            &mut BinaryRows {
                rest: body,
                swap: header.encoding == Encoding::BigEndian,
            },
        )?
    };
    Ok((header, tables))
}

/// Up to the end of the `end_header` line. UTF-16 text has no such bytes, and is all header.
fn header_length(bytes: &[u8]) -> usize {
    const END: &[u8] = b"end_header";
    let starts_line = |&at: &usize| {
        matches!(
            bytes[..at].iter().rfind(|&&byte| byte != b' '),
            Some(b'\n' | b'\r')
        )
    };
    let Some(at) = memchr::memmem::find_iter(bytes, END).find(starts_line) else {
        return bytes.len();
    };
    let end = at + END.len();
    let end = end
        + bytes[end..]
            .iter()
            .take_while(|&&byte| byte == b' ')
            .count();
    // After a header whose lines end in a lone CR, an LF is already data.
    let is_crlf = bytes[end..].starts_with(b"\r\n") && bytes[..end].contains(&b'\n');
    bytes.len().min(end + 1 + usize::from(is_crlf))
}

pub(super) trait Rows {
    fn begin_row(&mut self) -> Result<(), Error>;
    fn value(&mut self, scalar: Scalar) -> Result<f64, Error>;
    fn end_row(&mut self) -> Result<(), Error>;
    fn line(&self) -> Option<u64>;
    /// After the last table: whether a row follows that the header did not count.
    fn has_more(&mut self) -> bool;
}

fn cut_short() -> Error {
    Error::invalid("the file ends here")
}

struct TextRows<'a> {
    lines: Lines<'a>,
    words: Words<'a>,
}

impl Rows for TextRows<'_> {
    fn begin_row(&mut self) -> Result<(), Error> {
        self.words = Words(
            self.lines
                .find(|line| !line.starts_with('#'))
                .ok_or_else(cut_short)?,
        );
        Ok(())
    }

    fn value(&mut self, _: Scalar) -> Result<f64, Error> {
        number(
            self.words
                .next()
                .ok_or_else(|| Error::invalid("the line has fewer values than the header lists"))?,
        )
    }

    fn end_row(&mut self) -> Result<(), Error> {
        match self.words.next() {
            Some(word) => Err(Error::invalid(format!(
                "{} is one value more than the header lists",
                quoted(word)
            ))),
            None => Ok(()),
        }
    }

    fn line(&self) -> Option<u64> {
        Some(self.lines.number)
    }

    fn has_more(&mut self) -> bool {
        self.begin_row().is_ok() && self.value(Scalar::F64).is_ok()
    }
}

struct BinaryRows<'a> {
    rest: &'a [u8],
    swap: bool,
}

impl BinaryRows<'_> {
    #[inline]
    fn take<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (&(mut bytes), rest) = self.rest.split_first_chunk::<N>().ok_or_else(cut_short)?;
        self.rest = rest;
        if self.swap {
            bytes.reverse();
        }
        Ok(bytes)
    }
}

impl Rows for BinaryRows<'_> {
    fn begin_row(&mut self) -> Result<(), Error> {
        Ok(())
    }

    #[inline]
    fn value(&mut self, scalar: Scalar) -> Result<f64, Error> {
        Ok(match scalar {
            Scalar::I8 => i8::from_le_bytes(self.take()?).into(),
            Scalar::U8 => u8::from_le_bytes(self.take()?).into(),
            Scalar::I16 => i16::from_le_bytes(self.take()?).into(),
            Scalar::U16 => u16::from_le_bytes(self.take()?).into(),
            Scalar::I32 => i32::from_le_bytes(self.take()?).into(),
            Scalar::U32 => u32::from_le_bytes(self.take()?).into(),
            Scalar::I64 => i64::from_le_bytes(self.take()?) as f64,
            Scalar::F32 => f32::from_le_bytes(self.take()?).into(),
            Scalar::F64 => f64::from_le_bytes(self.take()?),
        })
    }

    fn end_row(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn line(&self) -> Option<u64> {
        None
    }

    /// Some writers pad the file, or end it with a line break.
    fn has_more(&mut self) -> bool {
        !(self.rest.iter()).all(|byte| *byte == 0 || byte.is_ascii_whitespace())
    }
}

pub(super) const UNCOUNTED_ROWS: &str = "the file has more rows than its header counts";

/// One row of a table: a value for each scalar property, and the items of each list.
pub(super) struct Row {
    pub(super) scalars: Vec<f64>,
    pub(super) lists: Vec<Vec<f64>>,
}

impl Row {
    fn fill(&mut self, element: &Element, rows: &mut impl Rows) -> Result<(), Error> {
        rows.begin_row()?;
        for (column, property) in element.properties.iter().enumerate() {
            let Some(length) = property.length else {
                self.scalars[column] = rows.value(property.scalar)?;
                continue;
            };
            self.lists[column].clear();
            for _ in 0..whole(rows.value(length)?, "list length")? {
                self.lists[column].push(rows.value(property.scalar)?);
            }
        }
        rows.end_row()
    }
}

pub(super) fn each_row(
    element: &Element,
    rows: &mut impl Rows,
    mut add: impl FnMut(&Row) -> Result<(), Error>,
) -> Result<(), Error> {
    let width = element.properties.len();
    let mut row = Row {
        scalars: vec![0.0; width],
        lists: vec![Vec::new(); width],
    };
    for at in 0..element.count {
        row.fill(element, rows)
            .and_then(|()| add(&row))
            .map_err(|mut error| {
                error.line = rows.line();
                error.within(format_args!(
                    "{} {} of {}",
                    element.name,
                    at + 1,
                    element.count
                ))
            })?;
    }
    Ok(())
}

#[inline]
pub(super) fn whole(value: f64, what: &str) -> Result<u32, Error> {
    Some(value as u32)
        .filter(|&whole| f64::from(whole) == value)
        .ok_or_else(|| Error::invalid(format!("{value} is not a {what}")))
}
