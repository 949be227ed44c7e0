//! Reads a CSV table of props, as people and spreadsheets write them. What could mean two things is
//! refused, never guessed.

mod header;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use openacre_files::table;
use openacre_mesh_core::{Scene, matrix};
use rustc_hash::FxHashMap;

use crate::error::{Error, Fault, Place};
use crate::source::{Input, Placements, Prop, Reader, portable_path, read_text, rules};
use header::Column;

const MAX_TABLE_BYTES: u64 = 256 << 20;

/// The props of one table.
#[derive(Debug)]
pub(crate) struct PlacementTable {
    name: PathBuf,
    /// The first of each set of rows that differ only in name, pose and priority, with its index.
    pub(crate) kinds: Vec<(usize, Prop)>,
    pub(crate) rows: Vec<Placement>,
    /// The rows' names, end to end.
    names: String,
    pub(crate) warnings: Vec<String>,
}

/// What a row has of its own. A world may have millions, so it is small.
#[derive(Debug)]
pub(crate) struct Placement {
    pub(crate) position: [f64; 3],
    /// A quaternion, of any length but 0.
    pub(crate) rotation: [f64; 4],
    pub(crate) scale: [f64; 3],
    pub(crate) priority: i32,
    kind: u32,
    name_end: u32,
    line: u32,
}

impl Placement {
    /// Its index in [`PlacementTable::kinds`].
    pub(crate) fn kind(&self) -> usize {
        self.kind as usize
    }
}

/// All else that a row can set.
type KindKey = (Option<Input<Scene>>, [Option<String>; 5], bool);

fn key_of(prop: &Prop) -> KindKey {
    let names = [
        &prop.asset,
        &prop.material,
        &prop.engine_material,
        &prop.grid,
        &prop.layer,
    ];
    (prop.mesh.clone(), names.map(Clone::clone), prop.on_ground)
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
            kinds: Vec::new(),
            rows: Vec::new(),
            names: String::new(),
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
        // Lines and names are then counted in 32 bits.
        if u32::try_from(text.len()).is_err() {
            return Err(table::TableError::new(1, "", "the table is over 4 GiB"));
        }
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
        let mut kinds = FxHashMap::default();
        table.each_row(|row| {
            let (line, prop) = (row.line(), Row(row).prop(settings, folder)?);
            rules::check_prop(&prop)
                .map_err(|fault| table::TableError::new(line, fault.key, fault.message))?;
            let count = kinds.len() as u32;
            let kind = *kinds.entry(key_of(&prop)).or_insert(count);
            self.names.push_str(&prop.name);
            let rotation = prop.rotation.or(prop.euler.map(matrix::quaternion));
            self.rows.push(Placement {
                position: prop.position,
                rotation: rotation.unwrap_or([0.0, 0.0, 0.0, 1.0]),
                scale: prop.scale,
                priority: prop.priority,
                kind,
                name_end: self.names.len() as u32,
                line: line as u32,
            });
            if kind == count {
                self.kinds.push((self.rows.len() - 1, prop));
            }
            Ok(())
        })?;
        self.rows.shrink_to_fit();
        self.names.shrink_to_fit();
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
        let last = self.rows.len().checked_sub(1);
        match last.map(|row| (self.name_of(row), self.rows[row].line)) {
            None => self.warnings.push(format!("{file}: the table has no rows")),
            Some((name, line)) if is_sum(name) => {
                self.warnings.push(format!(
                    "{file}:{line}: the row {name:?} is placed as a prop; remove it if it holds sums"
                ));
            }
            Some(_) => {}
        }
    }

    pub(crate) fn name_of(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |it| self.rows[it].name_end);
        &self.names[start as usize..self.rows[row].name_end as usize]
    }

    /// Puts a fault of one of `rows` at its line.
    pub(crate) fn explain(&self, row: usize, fault: Fault) -> Error {
        self.explain_line(self.rows[row].line.into(), fault)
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
            lods: Vec::new(),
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
            is_water: false,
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
