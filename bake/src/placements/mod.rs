//! Reads a CSV table of props, as people and spreadsheets write them. What could mean two things is
//! refused, never guessed.

mod header;
mod number;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use csv::StringRecord;

use crate::error::{Error, Fault, Place};
use crate::source::{Input, Placements, Prop, WorldSource, portable_path, read_text, rules};
use header::{Column, Header};
use number::{Evidence, Notation};

const MAX_TABLE_BYTES: u64 = 256 << 20;

/// The props of one table.
#[derive(Debug)]
pub(crate) struct Table {
    name: PathBuf,
    pub(crate) props: Vec<Prop>,
    lines: Vec<u64>,
    pub(crate) warnings: Vec<String>,
}

impl Table {
    pub(crate) fn read(source: &WorldSource, index: usize) -> Result<Self, Error> {
        let settings = &source.placements[index];
        let key = format!("placements[{index}].file");
        let text = settings.file.load(&source.folder, |path| {
            read_text(path, MAX_TABLE_BYTES).map_err(|cause| {
                source.explain(Fault::new(&key, format!("{}: {cause}", path.display())))
            })
        })?;
        let (name, folder) = match &settings.file {
            Input::File(path) => (source.folder.join(path), path.parent()),
            Input::Memory(_) => (key.into(), None),
        };
        let mut table = Self {
            name,
            props: Vec::new(),
            lines: Vec::new(),
            warnings: Vec::new(),
        };
        match table.parse(&text, settings, folder.unwrap_or(Path::new(""))) {
            Ok(()) => Ok(table),
            Err((line, fault)) => Err(table.explain_line(line, fault)),
        }
    }

    fn parse(
        &mut self,
        text: &str,
        settings: &Placements,
        folder: &Path,
    ) -> Result<(), (u64, Fault)> {
        let text = with_line_feeds(text.trim_start_matches('\u{feff}'));
        let header = Header::find(&text)?;
        for title in &header.ignored {
            let (file, line) = (self.name.display(), header.line);
            self.warnings.push(format!(
                "{file}:{line}: the column {title:?} is not one that is read"
            ));
        }
        let mut evidence = Evidence::default();
        each_row(&text, &header, |_, record| {
            header.numbers(record).for_each(|cell| evidence.note(cell));
            Ok(())
        })?;
        let notation = evidence.notation(settings.decimal, header.delimiter);
        each_row(&text, &header, |line, record| {
            let prop = Row {
                record,
                header: &header,
                notation,
            }
            .prop(settings, folder)?;
            rules::check_prop(&prop)?;
            self.props.push(prop);
            self.lines.push(line);
            Ok(())
        })?;
        self.warn_of_odd_ending();
        Ok(())
    }

    /// A failed export leaves only a header, and a spreadsheet's sums can pass for a prop.
    fn warn_of_odd_ending(&mut self) {
        let file = self.name.display();
        let is_sum = |name: &str| {
            ["total", "totals", "sum"]
                .iter()
                .any(|word| name.eq_ignore_ascii_case(word))
        };
        match self.props.last().zip(self.lines.last()) {
            None => self.warnings.push(format!("{file}: the table has no rows")),
            Some((prop, line)) if is_sum(&prop.name) => {
                self.warnings.push(format!(
                    "{file}:{line}: the row {:?} is placed as a prop; remove it if it holds sums",
                    prop.name
                ));
            }
            Some(_) => {}
        }
    }

    /// Puts a fault of one of `props` at its line.
    pub(crate) fn explain(&self, row: usize, fault: Fault) -> Error {
        self.explain_line(self.lines[row], fault)
    }

    fn explain_line(&self, line: u64, Fault { key, message }: Fault) -> Error {
        Error::input(
            Place {
                file: Some(self.name.clone()),
                line: Some(line),
                key,
            },
            message,
        )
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

/// Visits each row below the header that holds a prop, with its line.
fn each_row(
    text: &str,
    header: &Header,
    mut visit: impl FnMut(u64, &StringRecord) -> Result<(), Fault>,
) -> Result<(), (u64, Fault)> {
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
            .map_err(|cause| (line, Fault::new("", cause)))?
        {
            return Ok(());
        }
        let raw = rest[..(reader.position().byte() - start.byte()) as usize].trim();
        if raw.contains('\n') && raw.matches('"').count() % 2 == 1 {
            return Err((line, Fault::new("", "a quotation mark is never closed")));
        }
        if !header.is_filler(&record) {
            header
                .check_width(&record)
                .and_then(|()| visit(line, &record))
                .map_err(|fault| (line, fault))?;
        }
    }
}

struct Row<'a> {
    record: &'a StringRecord,
    header: &'a Header,
    notation: Notation,
}

impl Row<'_> {
    fn prop(&self, table: &Placements, folder: &Path) -> Result<Prop, Fault> {
        let text_or = |column, default: &Option<String>| {
            self.text(column)
                .map(str::to_owned)
                .or_else(|| default.clone())
        };
        let mesh = self
            .text(Column::Mesh)
            .map(|path| Input::File(folder.join(portable_path(path))));
        let (mesh, asset) = match (mesh, text_or(Column::Asset, &None)) {
            (None, None) => (table.mesh.clone(), table.asset.clone()),
            named => named,
        };
        let on_ground = self.flag(Column::OnGround)?.unwrap_or(table.on_ground);
        let y = match self.number(Column::Position(1))? {
            None if on_ground => 0.0,
            _ => self.required(Column::Position(1))?,
        };
        let uniform = self.number(Column::UniformScale)?.unwrap_or(1.0);
        let scale = self.any(Column::Scale, 1.0)?.unwrap_or([1.0; 3]);
        Ok(Prop {
            name: text_or(Column::Name, &None).unwrap_or_default(),
            mesh,
            pipeline: table.pipeline.clone(),
            variables: table.variables.clone(),
            collision: table.collision,
            collision_mesh: None,
            asset,
            position: [
                self.required(Column::Position(0))?,
                y,
                self.required(Column::Position(2))?,
            ],
            rotation: self.quaternion()?,
            euler: self.any(Column::Euler, 0.0)?,
            scale: scale.map(|factor| factor * uniform),
            on_ground,
            material: text_or(Column::Material, &table.material),
            engine_material: text_or(Column::EngineMaterial, &table.engine_material),
            grid: text_or(Column::Grid, &table.grid),
            layer: text_or(Column::Layer, &table.layer),
            always_loaded: table.always_loaded,
            references: Vec::new(),
            priority: self.whole(Column::Priority)?.unwrap_or(table.priority),
        })
    }

    fn text(&self, column: Column) -> Option<&str> {
        let cell = self.record.get(self.header.place(column)?)?;
        Some(header::trim(cell)).filter(|cell| !cell.is_empty())
    }

    fn fault(&self, column: Column, cause: impl std::fmt::Display) -> Fault {
        let cell: String = self.text(column).unwrap_or("").chars().take(60).collect();
        Fault::new(self.header.title(column), format!("{cell:?} {cause}"))
    }

    fn number(&self, column: Column) -> Result<Option<f64>, Fault> {
        let number = self.text(column).map(|cell| self.notation.parse(cell));
        number
            .transpose()
            .map_err(|cause| self.fault(column, cause))
    }

    fn required(&self, column: Column) -> Result<f64, Fault> {
        self.number(column)?
            .ok_or_else(|| match self.header.place(column) {
                Some(_) => Fault::new(
                    self.header.title(column),
                    "it is empty, but a number is needed",
                ),
                None => Fault::new(
                    "",
                    "the table has no column y; add one, or set `on_ground = true`",
                ),
            })
    }

    /// Three numbers, unless the row gives none of them.
    fn any(&self, column: fn(u8) -> Column, default: f64) -> Result<Option<[f64; 3]>, Fault> {
        let parts = [
            self.number(column(0))?,
            self.number(column(1))?,
            self.number(column(2))?,
        ];
        Ok((parts != [None; 3]).then(|| parts.map(|part| part.unwrap_or(default))))
    }

    fn quaternion(&self) -> Result<Option<[f64; 4]>, Fault> {
        if (0..4).all(|axis| self.text(Column::Quaternion(axis)).is_none()) {
            return Ok(None);
        }
        let part = |axis| self.required(Column::Quaternion(axis));
        Ok(Some([part(0)?, part(1)?, part(2)?, part(3)?]))
    }

    fn whole(&self, column: Column) -> Result<Option<i32>, Fault> {
        match self.number(column)? {
            Some(number) if f64::from(number as i32) != number => {
                Err(self.fault(column, "is not a 32-bit whole number"))
            }
            number => Ok(number.map(|number| number as i32)),
        }
    }

    fn flag(&self, column: Column) -> Result<Option<bool>, Fault> {
        match self.text(column).map(str::to_lowercase).as_deref() {
            None => Ok(None),
            Some("1" | "true" | "yes" | "y") => Ok(Some(true)),
            Some("0" | "false" | "no" | "n") => Ok(Some(false)),
            Some(_) => Err(self.fault(column, "is neither true nor false")),
        }
    }
}
