//! CSV tables as people and spreadsheets write them: with any of four delimiters, a decimal point
//! or comma, title lines, comments and empty rows. What could mean two things is refused.
//!
//! ```
//! use openacre_files::table::{Column, Table, plain_title};
//!
//! #[derive(Clone, Copy, PartialEq)]
//! struct Height;
//!
//! impl Column for Height {
//!     const NO_HEADER: &'static str = "no line names a column `height`";
//!
//!     fn of_titles(titles: &[String]) -> Option<Vec<Option<Self>>> {
//!         let meaning = |title: &String| (plain_title(title, &["m"])? == "height").then_some(Self);
//!         let columns: Vec<_> = titles.iter().map(meaning).collect();
//!         columns.contains(&Some(Self)).then_some(columns)
//!     }
//!
//!     fn is_numeric(self) -> bool {
//!         true
//!     }
//! }
//!
//! let text = "Trees of the north wood\r\nName;Height (m)\r\noak;21,5\r\n;\r\nash;18\r\n";
//! let mut heights = Vec::new();
//! Table::open(text, None)?.each_row(|row| row.required(Height).map(|it| heights.push(it)))?;
//! assert_eq!(heights, [21.5, 18.0]);
//! # Ok::<(), openacre_files::table::TableError>(())
//! ```

mod header;
mod number;
mod totals;

use std::borrow::Cow;
use std::fmt::{self, Display};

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

/// What is wrong with a table, and where. Reads as: `line 3: y: "five" is not a number`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableError {
    /// Counted from 1.
    pub line: u64,
    /// The column's title; may be empty.
    pub column: String,
    /// The cause, with the bad value.
    pub message: String,
}

impl TableError {
    /// An error at a line, under a column's title.
    pub fn new(line: u64, column: impl Display, message: impl Display) -> Self {
        Self {
            line,
            column: column.to_string(),
            message: message.to_string(),
        }
    }
}

impl Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: ", self.line)?;
        if !self.column.is_empty() {
            write!(f, "{}: ", self.column)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for TableError {}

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
    pub fn open(text: &'a str, decimal: Option<DecimalMark>) -> Result<Self, TableError> {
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
        mut visit: impl FnMut(&Row<'_, C>) -> Result<(), TableError>,
    ) -> Result<(), TableError> {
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
    mut visit: impl FnMut(u64, &StringRecord) -> Result<bool, TableError>,
) -> Result<(), TableError> {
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
            .map_err(|cause| TableError::new(line, "", cause))?
        {
            return Ok(());
        }
        let raw = rest[..(reader.position().byte() - start.byte()) as usize].trim();
        if raw.contains('\n') && raw.matches('"').count() % 2 == 1 {
            return Err(TableError::new(
                line,
                "",
                "a quotation mark is never closed",
            ));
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

    /// An error that quotes a cell, then gives `cause`.
    pub fn error(&self, column: C, cause: impl Display) -> TableError {
        let cell: String = self.text(column).unwrap_or("").chars().take(60).collect();
        TableError::new(
            self.line,
            self.header.title(column),
            format!("{cell:?} {cause}"),
        )
    }

    /// A finite number, unless the cell is empty.
    ///
    /// # Errors
    /// If the cell holds anything else.
    pub fn number(&self, column: C) -> Result<Option<f64>, TableError> {
        let number = self.text(column).map(|cell| self.notation.parse(cell));
        number
            .transpose()
            .map_err(|cause| self.error(column, cause))
    }

    /// A finite number.
    ///
    /// # Errors
    /// If the cell is empty, or holds anything else.
    pub fn required(&self, column: C) -> Result<f64, TableError> {
        let empty = || {
            TableError::new(
                self.line,
                self.header.title(column),
                "it is empty, but a number is needed",
            )
        };
        self.number(column)?.ok_or_else(empty)
    }
}
