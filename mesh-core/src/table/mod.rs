//! CSV tables as people and spreadsheets write them: with any of four delimiters, a decimal point
//! or comma, title lines, comments and empty rows. What could mean two things is refused.

mod header;
mod number;
mod totals;

use std::borrow::Cow;
use std::fmt::Display;

use csv::StringRecord;

use header::Header;
use number::{Evidence, Notation};

/// What separates a number's whole part from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// As in 1.5.
    Point,
    /// As in 1,5.
    Comma,
}

/// What the columns of one kind of table can mean.
pub trait Column: Copy + PartialEq {
    /// What to say of a table in which no line is a header.
    const NO_HEADER: &'static str;

    /// The meaning of each title, or `None` if these titles are not a header.
    fn of_titles(titles: &[String]) -> Option<Vec<Option<Self>>>;

    /// Whether its cells are numbers, and so show which decimal mark the table uses.
    fn is_numeric(self) -> bool;
}

/// A title's letters and digits in lower case, less a unit in brackets. `None` if that unit is
/// not one of `units`, so that feet are never taken for metres.
pub fn plain_title(title: &str, units: &[&str]) -> Option<String> {
    let title = title.to_lowercase();
    let (stem, unit) = title.split_once(['(', '[']).unwrap_or((&title, ""));
    let unit = unit.trim_matches([')', ']', ' ']);
    let letters = stem.chars().filter(|letter| letter.is_alphanumeric());
    (unit.is_empty() || units.contains(&unit)).then(|| letters.collect())
}

/// What is wrong with a table, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// Counted from 1.
    pub line: u64,
    /// The column's title; may be empty.
    pub column: String,
    /// The cause, with the bad value.
    pub message: String,
}

impl Fault {
    /// A fault at a line, under a column's title.
    pub fn new(line: u64, column: impl Display, message: impl Display) -> Self {
        Self {
            line,
            column: column.to_string(),
            message: message.to_string(),
        }
    }
}

/// A table whose header has been found.
#[derive(Debug)]
pub struct Table<'a, C> {
    text: Cow<'a, str>,
    header: Header<C>,
    notation: Notation,
    totals_line: Option<u64>,
}

impl<'a, C: Column> Table<'a, C> {
    /// Finds the header, and the decimal mark if none is given.
    ///
    /// # Errors
    /// If there is no usable header, or the table's notation is malformed or ambiguous.
    pub fn open(text: &'a str, decimal: Option<DecimalMark>) -> Result<Self, Fault> {
        let text = with_line_feeds(text.trim_start_matches('\u{feff}'));
        let header = Header::find(&text)?;
        let mut evidence = Evidence::default();
        each_record(&text, &header, |_, record| {
            header.numbers(record).for_each(|cell| evidence.note(cell));
            Ok(!evidence.is_settled())
        })?;
        let notation = evidence.notation(decimal, header.delimiter);
        let totals_line = totals::line(&text, &header, notation);
        Ok(Self {
            text,
            header,
            notation,
            totals_line,
        })
    }

    /// The header's line.
    pub fn line(&self) -> u64 {
        self.header.line
    }

    /// Each title, with its meaning if it has one.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Option<C>)> {
        let titles = self.header.titles.iter().map(String::as_str);
        titles.zip(self.header.columns.iter().copied())
    }

    /// A warning for each column that has a title but no meaning.
    pub fn ignored(&self, file: impl Display) -> Vec<String> {
        let unknown = self
            .columns()
            .filter(|(title, column)| column.is_none() && !title.is_empty());
        let warning = |(title, _)| {
            format!(
                "{file}:{}: the column {title:?} is not one that is read",
                self.line()
            )
        };
        unknown.map(warning).collect()
    }

    /// Whether it has this column.
    pub fn has(&self, column: C) -> bool {
        self.header.place(column).is_some()
    }

    /// Visits each row below the header that holds something, less a last row of sums.
    ///
    /// # Errors
    /// If a row is malformed, or `visit` fails.
    pub fn each_row(
        &self,
        mut visit: impl FnMut(&Row<'_, C>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        each_record(&self.text, &self.header, |line, record| {
            if Some(line) == self.totals_line {
                return Ok(false);
            }
            visit(&Row {
                line,
                record,
                header: &self.header,
                notation: self.notation,
            })
            .map(|()| true)
        })
    }
}

fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
}

/// Visits rows, with their lines, while `visit` returns true.
fn each_record<C: Column>(
    text: &str,
    header: &Header<C>,
    mut visit: impl FnMut(u64, &StringRecord) -> Result<bool, Fault>,
) -> Result<(), Fault> {
    let body = &text[header.end..];
    let (mut reader, mut record) = (reader(body, header.delimiter), StringRecord::new());
    loop {
        let start = reader.position().clone();
        let rest = &body[start.byte() as usize..];
        // The reader steps over empty lines without counting them as the record's start.
        let line = header.line
            + start.line()
            + rest.bytes().take_while(|&byte| byte == b'\n').count() as u64;
        if !reader
            .read_record(&mut record)
            .map_err(|cause| Fault::new(line, "", cause))?
        {
            return Ok(());
        }
        let raw = rest[..(reader.position().byte() - start.byte()) as usize].trim();
        if raw.contains('\n') && raw.matches('"').count() % 2 == 1 {
            return Err(Fault::new(line, "", "a quotation mark is never closed"));
        }
        if !header.is_filler(&record) {
            header.check_width(line, &record)?;
            if !visit(line, &record)? {
                return Ok(());
            }
        }
    }
}

/// One row of a [`Table`].
#[derive(Debug)]
pub struct Row<'a, C> {
    line: u64,
    record: &'a StringRecord,
    header: &'a Header<C>,
    notation: Notation,
}

impl<C: Column> Row<'_, C> {
    /// The line that it starts on.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Whether the table has this column.
    pub fn has(&self, column: C) -> bool {
        self.header.place(column).is_some()
    }

    /// A cell, trimmed; `None` if it is empty or there is no such column.
    pub fn text(&self, column: C) -> Option<&str> {
        self.text_at(self.header.place(column)?)
    }

    /// As [`text`](Self::text), by the column's place from the left.
    pub fn text_at(&self, place: usize) -> Option<&str> {
        Some(header::trim(self.record.get(place)?)).filter(|cell| !cell.is_empty())
    }

    /// A fault that quotes a cell, then gives `cause`.
    pub fn fault(&self, column: C, cause: impl Display) -> Fault {
        let cell: String = self.text(column).unwrap_or("").chars().take(60).collect();
        Fault::new(
            self.line,
            self.header.title(column),
            format!("{cell:?} {cause}"),
        )
    }

    /// A finite number, unless the cell is empty.
    ///
    /// # Errors
    /// If the cell holds anything else.
    pub fn number(&self, column: C) -> Result<Option<f64>, Fault> {
        let number = self.text(column).map(|cell| self.notation.parse(cell));
        number
            .transpose()
            .map_err(|cause| self.fault(column, cause))
    }

    /// A finite number.
    ///
    /// # Errors
    /// If the cell is empty, or holds anything else.
    pub fn required(&self, column: C) -> Result<f64, Fault> {
        let empty = || {
            Fault::new(
                self.line,
                self.header.title(column),
                "it is empty, but a number is needed",
            )
        };
        self.number(column)?.ok_or_else(empty)
    }
}
