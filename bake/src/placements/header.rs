//! Finds a table's header, its delimiter, and what each column means.

use csv::StringRecord;

use crate::error::Fault;

const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_TITLE_LINES: usize = 100;

/// What a column holds. A number is an axis: x, y, z, then w.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    Position(u8),
    Quaternion(u8),
    Euler(u8),
    /// Part of a quaternion if the table has all four, and otherwise an Euler angle.
    Rotation(u8),
    Scale(u8),
    UniformScale,
    Priority,
    Name,
    Mesh,
    Asset,
    Material,
    EngineMaterial,
    Grid,
    Layer,
    OnGround,
}

impl Column {
    fn titled(title: &str) -> Option<Self> {
        let title = title.to_lowercase();
        // A title with another unit is not known, so that feet are never taken for metres.
        let (stem, unit) = title.split_once(['(', '[']).unwrap_or((&title, ""));
        let units = ["", "m", "metres", "meters", "deg", "degrees", "°"];
        if !units.contains(&unit.trim_matches([')', ']', ' '])) {
            return None;
        }
        let word: String = stem
            .chars()
            .filter(|letter| letter.is_alphanumeric())
            .collect();
        Some(match word.as_str() {
            "name" => Self::Name,
            "mesh" | "model" => Self::Mesh,
            "asset" => Self::Asset,
            "material" => Self::Material,
            "enginematerial" => Self::EngineMaterial,
            "grid" => Self::Grid,
            "datalayer" => Self::Layer,
            "priority" => Self::Priority,
            "onground" => Self::OnGround,
            "scale" | "pscale" => Self::UniformScale,
            "pitch" => Self::Euler(0),
            "yaw" => Self::Euler(1),
            "roll" => Self::Euler(2),
            _ => return Self::along_an_axis(&word),
        })
    }

    fn along_an_axis(word: &str) -> Option<Self> {
        let axis = "xyzw".find(word.chars().next_back()?)? as u8;
        match (&word[..word.len() - 1], axis) {
            ("" | "p" | "t" | "pos" | "position" | "loc" | "location", 0..3) => {
                Some(Self::Position(axis))
            }
            ("q" | "quat" | "quaternion" | "orient", _) => Some(Self::Quaternion(axis)),
            ("r" | "rot" | "rotation", _) => Some(Self::Rotation(axis)),
            ("euler", 0..3) => Some(Self::Euler(axis)),
            ("s" | "scale", 0..3) => Some(Self::Scale(axis)),
            _ => None,
        }
    }

    fn is_numeric(self) -> bool {
        use Column::{Euler, Position, Priority, Quaternion, Scale, UniformScale};
        matches!(
            self,
            Position(_) | Quaternion(_) | Euler(_) | Scale(_) | UniformScale | Priority
        )
    }
}

#[derive(Debug)]
pub(super) struct Header {
    pub(super) line: u64,
    /// Where the rows start in the text.
    pub(super) end: usize,
    pub(super) delimiter: u8,
    pub(super) ignored: Vec<String>,
    titles: Vec<String>,
    columns: Vec<Option<Column>>,
}

impl Header {
    /// The first line that has the columns x and z.
    pub(super) fn find(text: &str) -> Result<Self, (u64, Fault)> {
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
                return header
                    .check()
                    .map(|()| header)
                    .map_err(|fault| (line, fault));
            }
        }
        let message =
            "no line names the columns x and z; start the table with a header such as `mesh,x,y,z`";
        Err((1, Fault::new("", message)))
    }

    fn of(row: &str, delimiter: u8, line: u64, end: usize) -> Option<Self> {
        let record = super::reader(row, delimiter).records().next()?.ok()?;
        let titles: Vec<String> = record.iter().map(|title| trim(title).to_owned()).collect();
        let mut columns: Vec<_> = titles.iter().map(|title| Column::titled(title)).collect();
        let is_quaternion = columns.contains(&Some(Column::Rotation(3)));
        for column in columns.iter_mut().flatten() {
            if let Column::Rotation(axis) = *column {
                *column = if is_quaternion {
                    Column::Quaternion(axis)
                } else {
                    Column::Euler(axis)
                };
            }
        }
        let ignored = (titles.iter().zip(&columns))
            .filter(|(title, column)| column.is_none() && !title.is_empty())
            .map(|(title, _)| title.clone())
            .collect();
        let header = Self {
            line,
            end,
            delimiter,
            ignored,
            titles,
            columns,
        };
        header
            .place(Column::Position(0))
            .and(header.place(Column::Position(2)))?;
        Some(header)
    }

    fn check(&self) -> Result<(), Fault> {
        for (place, (title, column)) in self.titles.iter().zip(&self.columns).enumerate() {
            if let Some(column) = *column
                && self.place(column) != Some(place)
            {
                return Err(Fault::new(
                    title,
                    format!(
                        "it means the same as the earlier column {:?}",
                        self.title(column)
                    ),
                ));
            }
        }
        let parts = (0..4).filter_map(|axis| self.place(Column::Quaternion(axis)));
        match parts.count() {
            0 | 4 => Ok(()),
            count => Err(Fault::new(
                "",
                format!(
                    "a quaternion needs 4 columns, such as qx, qy, qz and qw, but there are {count}"
                ),
            )),
        }
    }

    pub(super) fn place(&self, column: Column) -> Option<usize> {
        self.columns.iter().position(|&it| it == Some(column))
    }

    pub(super) fn title(&self, column: Column) -> &str {
        self.place(column).map_or("", |place| &self.titles[place])
    }

    /// The cells of a row that should be numbers.
    pub(super) fn numbers<'r>(&self, record: &'r StringRecord) -> impl Iterator<Item = &'r str> {
        let cells = record.iter().zip(&self.columns);
        cells
            .filter(|(_, column)| column.is_some_and(Column::is_numeric))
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
    pub(super) fn check_width(&self, record: &StringRecord) -> Result<(), Fault> {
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
            return Err(Fault::new("", message));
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
