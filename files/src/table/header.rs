//! Finds a table's header, its delimiter, and what each column means.

use csv::StringRecord;

use super::{Column, TableError};

const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_TITLE_LINES: usize = 100;

#[derive(Debug)]
pub(super) struct Header<C> {
    pub(super) line: u64,
    /// Where the rows start in the text.
    pub(super) end: usize,
    pub(super) delimiter: u8,
    pub(super) titles: Vec<String>,
    pub(super) columns: Vec<Option<C>>,
}

impl<C: Column> Header<C> {
    /// The first line that has the columns that are needed.
    pub(super) fn find(text: &str) -> Result<Self, TableError> {
        let mut end = 0;
        for (line, row) in (1..)
            .zip(text.split_inclusive('\n'))
            .take(MAX_TITLE_LINES + 1)
        {
            end += row.len();
            if let Some(header) = DELIMITERS
                .iter()
                .find_map(|&delimiter| Self::of(row, delimiter, line, end))
            {
                return header.check().map(|()| header);
            }
        }
        let message = if text.contains('\0') {
            "it is not text, or is UTF-16 with no byte order mark; save it as UTF-8".to_owned()
        } else if end < text.len() {
            let lines = MAX_TITLE_LINES + 1;
            format!("in the first {lines} lines, {}", C::NO_HEADER)
        } else {
            C::NO_HEADER.to_owned()
        };
        Err(TableError::new(1, "", message))
    }

    fn of(row: &str, delimiter: u8, line: u64, end: usize) -> Option<Self> {
        let record = super::reader(row, delimiter).records().next()?.ok()?;
        let titles: Vec<String> = record.iter().map(|title| trim(title).to_owned()).collect();
        let columns = C::of_titles(&titles)?;
        Some(Self {
            line,
            end,
            delimiter,
            titles,
            columns,
        })
    }

    fn check(&self) -> Result<(), TableError> {
        for (place, (title, column)) in self.titles.iter().zip(&self.columns).enumerate() {
            if let Some(column) = *column
                && self.place(column) != Some(place)
            {
                let message = format!(
                    "it means the same as the earlier column {:?}",
                    self.title(column)
                );
                return Err(TableError::new(self.line, title, message));
            }
        }
        self.check_units()
    }

    /// To pass over `yaw (rad)` as an unknown column would leave every row unturned.
    fn check_units(&self) -> Result<(), TableError> {
        let bare = |(title, column): (&String, &Option<C>)| match title.split_once(['(', '[']) {
            Some((stem, _)) if column.is_none() => stem.to_owned(),
            _ => title.clone(),
        };
        let titles = || self.titles.iter().zip(&self.columns);
        let meanings = C::of_titles(&Vec::from_iter(titles().map(bare))).unwrap_or_default();
        for ((title, column), meaning) in titles().zip(meanings) {
            if column.is_none()
                && meaning.is_some_and(|it| it.is_numeric() && self.place(it).is_none())
            {
                let message = "its unit is not one that is read; use metres and degrees";
                return Err(TableError::new(self.line, title, message));
            }
        }
        Ok(())
    }

    pub(super) fn place(&self, column: C) -> Option<usize> {
        self.columns.iter().position(|&it| it == Some(column))
    }

    pub(super) fn title(&self, column: C) -> &str {
        self.place(column).map_or("", |place| &self.titles[place])
    }

    /// The cells of a row that should be numbers.
    pub(super) fn numbers<'r>(&self, record: &'r StringRecord) -> impl Iterator<Item = &'r str> {
        let cells = record.iter().zip(&self.columns);
        cells
            .filter(|(_, column)| column.is_some_and(C::is_numeric))
            .map(|(cell, _)| trim(cell))
    }

    /// Whether a row is empty, a comment, or the header again where two files were joined.
    pub(super) fn is_filler(&self, record: &StringRecord) -> bool {
        let cells = || record.iter().map(trim);
        let is_comment = cells()
            .next()
            .is_some_and(|first| first.starts_with("# ") || first == "#");
        is_comment || cells().all(str::is_empty) || cells().eq(&self.titles)
    }

    /// A row of another width has lost or gained a delimiter, and its cells may have shifted.
    pub(super) fn check_width(&self, line: u64, record: &StringRecord) -> Result<(), TableError> {
        let needed = self
            .titles
            .iter()
            .rposition(|title| !title.is_empty())
            .map_or(0, |last| last + 1);
        let spills = record
            .iter()
            .skip(needed)
            .any(|cell| !trim(cell).is_empty());
        if record.len() < needed || spills {
            let start: String = trim(&record[0]).chars().take(40).collect();
            let message = format!(
                "the row that starts {start:?} has {} cells, but the header has {needed}",
                record.len()
            );
            return Err(TableError::new(line, "", message));
        }
        Ok(())
    }
}

/// Takes off spaces, invisible marks, and quotes that a space after the delimiter kept in the cell.
pub(super) fn trim(cell: &str) -> &str {
    let cell = cell.trim_matches(|letter: char| {
        letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}' | '\x1a')
    });
    cell.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .unwrap_or(cell)
}
