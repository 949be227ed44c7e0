//! The header of a PLY file: its encoding, and the columns of each of its tables.

use crate::Error;
use crate::formats::text::{Lines, Words, quoted};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    F32,
    F64,
}

impl Scalar {
    fn named(name: &str) -> Result<Self, Error> {
        Ok(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "int64" | "uint64" => Self::I64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => {
                return Err(Error::invalid(format!(
                    "{} is not a PLY number type",
                    quoted(name)
                )));
            }
        })
    }
}

pub(super) struct Property {
    pub(super) name: String,
    /// For a list, the type of its length.
    pub(super) length: Option<Scalar>,
    pub(super) scalar: Scalar,
}

pub(super) struct Element {
    pub(super) name: String,
    pub(super) count: usize,
    pub(super) properties: Vec<Property>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Encoding {
    #[default]
    Text,
    LittleEndian,
    BigEndian,
}

#[derive(Default)]
pub(super) struct Header {
    pub(super) encoding: Encoding,
    pub(super) elements: Vec<Element>,
    pub(super) textures: Vec<String>,
}

impl Header {
    /// Reads up to and including `end_header`.
    pub(super) fn parse(lines: &mut Lines<'_>) -> Result<Self, Error> {
        if !lines
            .next()
            .is_some_and(|line| line.eq_ignore_ascii_case("ply"))
        {
            return Err(Error::invalid("the file does not start with `ply`"));
        }
        let mut header = Self::default();
        while let Some(line) = lines.next() {
            if line.eq_ignore_ascii_case("end_header") {
                return Ok(header);
            }
            header
                .statement(Words(line))
                .map_err(|error| error.at_line(lines.number))?;
        }
        Err(Error::invalid("the header has no `end_header`").at_line(lines.number))
    }

    fn statement(&mut self, mut words: Words<'_>) -> Result<(), Error> {
        let mut next = || words.next().unwrap_or_default().to_ascii_lowercase();
        match next().as_str() {
            "format" => {
                self.encoding = match next().as_str() {
                    "ascii" => Encoding::Text,
                    "binary_little_endian" => Encoding::LittleEndian,
                    "binary_big_endian" => Encoding::BigEndian,
                    other => {
                        return Err(Error::invalid(format!(
                            "{} is not a PLY encoding",
                            quoted(other)
                        )));
                    }
                }
            }
            "element" => {
                let (name, count) = (next(), next());
                let count = count
                    .parse()
                    .map_err(|_| Error::invalid(format!("{} is not a count", quoted(&count))))?;
                self.elements.push(Element {
                    name,
                    count,
                    properties: Vec::new(),
                });
            }
            "property" => {
                let (length, scalar) = match next().as_str() {
                    "list" => (Some(Scalar::named(&next())?), Scalar::named(&next())?),
                    scalar => (None, Scalar::named(scalar)?),
                };
                let element = self
                    .elements
                    .last_mut()
                    .ok_or_else(|| Error::invalid("a property comes before any element"))?;
                element.properties.push(Property {
                    name: next(),
                    length,
                    scalar,
                });
            }
            "comment" if next() == "texturefile" => self
                .textures
                .push(words.rest().trim_matches('"').to_owned()),
            // Passing over one of these would misread every row.
            other if other.contains("property") || other.contains("element") => {
                return Err(Error::invalid(format!(
                    "{} is not a PLY keyword",
                    quoted(other)
                )));
            }
            // Besides comments, some exporters leave a bare line of credits here.
            _ => {}
        }
        Ok(())
    }
}
