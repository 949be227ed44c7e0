//! Reads a CSV table of props, as people and spreadsheets write them. What could mean two things is
//! refused, never guessed.

mod header;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use openacre_files::table;

use crate::error::{Error, Fault, Place};
use crate::source::{Input, Placements, Prop, Reader, portable_path, read_text, rules};
use header::Column;

const MAX_TABLE_BYTES: u64 = 256 << 20;

/// The props of one table.
#[derive(Debug)]
pub(crate) struct PlacementTable {
    name: PathBuf,
    pub(crate) props: Vec<Prop>,
    lines: Vec<u64>,
    pub(crate) warnings: Vec<String>,
}

impl PlacementTable {
    pub(crate) fn read(reader: &Reader<'_>, index: usize) -> Result<Self, Error> {
        let source = reader.source;
        let settings = &source.placements[index];
        let key = format!("placements[{index}].file");
        let text = reader.load(&settings.file, |path| {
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
            Err(fault) => {
                Err(table.explain_line(fault.line, Fault::new(fault.column, fault.message)))
            }
        }
    }

    fn parse(
        &mut self,
        text: &str,
        settings: &Placements,
        folder: &Path,
    ) -> Result<(), table::TableError> {
        let table = table::Table::open(text, settings.decimal)?;
        if let count @ 1..4 = (0..4)
            .filter(|&axis| table.has(Column::Quaternion(axis)))
            .count()
        {
            let message = format!(
                "a quaternion needs 4 columns, such as qx, qy, qz and qw, but there are {count}"
            );
            return Err(table::TableError::new(table.line(), "", message));
        }
        self.warnings.extend(table.ignored(self.name.display()));
        table.each_row(|row| {
            let (line, prop) = (row.line(), Row(row).prop(settings, folder)?);
            rules::check_prop(&prop)
                .map_err(|fault| table::TableError::new(line, fault.key, fault.message))?;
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

/// A row, read as a prop.
struct Row<'a>(&'a table::Row<'a, Column>);

impl<'a> std::ops::Deref for Row<'a> {
    type Target = table::Row<'a, Column>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl Row<'_> {
    fn prop(&self, table: &Placements, folder: &Path) -> Result<Prop, table::TableError> {
        let text_or = |column, default: &Option<String>| {
            self.text(column)
                .map(str::to_owned)
                .or_else(|| default.clone())
        };
        let mesh = (self.text(Column::Mesh).map(portable_path).transpose())
            .map_err(|_| self.error(Column::Mesh, "holds a control character, so it is no path"))?
            .map(|path| Input::File(folder.join(path)));
        let (mesh, asset) = match (mesh, text_or(Column::Asset, &None)) {
            (None, None) => (table.mesh.clone(), table.asset.clone()),
            named => named,
        };
        let on_ground = self.flag(Column::OnGround)?.unwrap_or(table.on_ground);
        let y = match self.number(Column::Position(1))? {
            None if on_ground => 0.0,
            None if !self.has(Column::Position(1)) => {
                let message = "the table has no column y; add one, or set `on_ground = true`";
                return Err(table::TableError::new(self.line(), "", message));
            }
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

    /// Three numbers, unless the row gives none of them.
    fn any(
        &self,
        column: fn(u8) -> Column,
        default: f64,
    ) -> Result<Option<[f64; 3]>, table::TableError> {
        let parts = [
            self.number(column(0))?,
            self.number(column(1))?,
            self.number(column(2))?,
        ];
        Ok((parts != [None; 3]).then(|| parts.map(|part| part.unwrap_or(default))))
    }

    fn quaternion(&self) -> Result<Option<[f64; 4]>, table::TableError> {
        if (0..4).all(|axis| self.text(Column::Quaternion(axis)).is_none()) {
            return Ok(None);
        }
        let part = |axis| self.required(Column::Quaternion(axis));
        Ok(Some([part(0)?, part(1)?, part(2)?, part(3)?]))
    }

    fn whole(&self, column: Column) -> Result<Option<i32>, table::TableError> {
        match self.number(column)? {
            Some(number) if f64::from(number as i32) != number => {
                Err(self.error(column, "is not a 32-bit whole number"))
            }
            number => Ok(number.map(|number| number as i32)),
        }
    }

    fn flag(&self, column: Column) -> Result<Option<bool>, table::TableError> {
        match self.text(column).map(str::to_lowercase).as_deref() {
            None => Ok(None),
            Some("1" | "true" | "yes" | "y") => Ok(Some(true)),
            Some("0" | "false" | "no" | "n") => Ok(Some(false)),
            Some(_) => Err(self.error(column, "is neither true nor false")),
        }
    }
}
