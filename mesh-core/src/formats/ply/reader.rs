//! Reads the vertex, face and strip tables of a PLY file. Memory follows the rows found, not promised.

use super::header::{Element, Encoding, Header, Scalar};
use crate::files::decode_text;
use crate::formats::faces::{Faces, check_count, finite_or_zero, polygon_ids, unit_or_zero};
use crate::formats::side_files::SideFiles;
use crate::formats::text::{Lines, Words, number, quoted};
use crate::{Attribute, Error, IndexedMesh, Material, Scene, Texture, srgb};

pub(in crate::formats) fn read(bytes: &[u8], sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
    let (header, tables) = read_body::<Tables>(bytes)?;
    tables.into_scene(&header, sides)
}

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
}

/// One row of a table: a value for each scalar property, and the items of each list.
pub(super) struct Row {
    pub(super) scalars: Vec<f64>,
    lists: Vec<Vec<f64>>,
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
fn whole(value: f64, what: &str) -> Result<u32, Error> {
    Some(value as u32)
        .filter(|&whole| f64::from(whole) == value)
        .ok_or_else(|| Error::invalid(format!("{value} is not a {what}")))
}

/// Where the properties that we know lie in a row.
struct Columns {
    position: Option<[usize; 3]>,
    normal: Option<[usize; 3]>,
    uv: Option<[usize; 2]>,
    color: Option<[(usize, Scalar); 3]>,
    alpha: Option<(usize, Scalar)>,
    vertices: Option<usize>,
    corner_uvs: Option<usize>,
    texture: Option<usize>,
}

impl Columns {
    fn of(element: &Element) -> Self {
        let find = |names: &[&str], list: bool| {
            element.properties.iter().position(|property| {
                property.length.is_some() == list && names.contains(&property.name.as_str())
            })
        };
        let one = |names: &[&str]| find(names, false);
        let three = |[a, b, c]: [&str; 3]| Some([one(&[a])?, one(&[b])?, one(&[c])?]);
        let typed = |column: usize| (column, element.properties[column].scalar);
        let color = [
            ["red", "green", "blue"],
            ["diffuse_red", "diffuse_green", "diffuse_blue"],
            ["r", "g", "b"],
        ];
        Self {
            position: three(["x", "y", "z"]),
            normal: three(["nx", "ny", "nz"]).or(three(["normal_x", "normal_y", "normal_z"])),
            uv: one(&["s", "u", "texture_u", "texture_s"])
                .zip(one(&["t", "v", "texture_v", "texture_t"]))
                .map(Into::into),
            color: color
                .into_iter()
                .find_map(three)
                .map(|columns| columns.map(typed)),
            alpha: one(&["alpha", "diffuse_alpha", "a"]).map(typed),
            vertices: find(&["vertex_indices", "vertex_index"], true),
            corner_uvs: find(&["texcoord"], true),
            texture: one(&["texnumber"]),
        }
    }

    fn color(&self, row: &Row) -> Option<[f32; 4]> {
        let share = |(column, scalar): (usize, Scalar)| {
            let full = match scalar {
                Scalar::F32 | Scalar::F64 => 1.0,
                Scalar::U16 => 65_535.0,
                _ => 255.0,
            };
            finite_or_zero(row.scalars[column] / full).clamp(0.0, 1.0)
        };
        let [r, g, b] = self.color?.map(|(column, scalar)| match scalar {
            Scalar::U8 => srgb::LINEAR_OF_BYTE[usize::from(row.scalars[column] as u8)],
            _ => srgb::to_linear(share((column, scalar))),
        });
        Some([r, g, b, self.alpha.map_or(1.0, share)])
    }
}

#[derive(Default)]
struct Tables {
    /// As the header promises, since faces may come first.
    vertex_count: usize,
    positions: Vec<[f64; 3]>,
    normals: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    colors: Vec<[f32; 4]>,
    faces: Faces,
    /// These three reach as far as the last face that has them.
    corner_uvs: Vec<[f32; 2]>,
    face_colors: Vec<[f32; 4]>,
    face_textures: Vec<Option<u32>>,
}

impl Body for Tables {
    fn read(header: &Header, rows: &mut impl Rows) -> Result<Self, Error> {
        let vertices = header
            .elements
            .iter()
            .filter(|element| element.name == "vertex");
        let mut tables = Self {
            vertex_count: vertices.fold(0, |sum, element| element.count.saturating_add(sum)),
            ..Self::default()
        };
        check_count(tables.vertex_count, "vertices")?;
        for element in &header.elements {
            let (columns, width) = (Columns::of(element), element.properties.len());
            let add = match element.name.as_str() {
                "vertex" => Self::add_vertex,
                "face" => Self::add_face,
                "tristrips" => Self::add_strips,
                _ if width == 0 => continue,
                _ => |_: &mut Self, _: &Columns, _: &Row| Ok(()),
            };
            each_row(element, rows, |row| add(&mut tables, &columns, row))?;
        }
        Ok(tables)
    }
}

impl Tables {
    fn add_vertex(&mut self, columns: &Columns, row: &Row) -> Result<(), Error> {
        let at = |column: usize| row.scalars[column];
        let position = columns
            .position
            .ok_or_else(|| Error::invalid("the header lists no x, y and z"))?
            .map(at);
        if let Some(broken) = position.iter().find(|x| !x.is_finite()) {
            return Err(Error::invalid(format!(
                "the coordinate {broken} is not a finite number"
            )));
        }
        self.positions.push(position);
        self.normals
            .extend(columns.normal.map(|normal| unit_or_zero(normal.map(at))));
        self.uvs.extend(columns.uv.map(|uv| flipped(uv.map(at))));
        self.colors.extend(columns.color(row));
        Ok(())
    }

    fn add_corner(&mut self, index: f64) -> Result<(), Error> {
        let vertex = whole(index, "vertex index")?;
        if vertex as usize >= self.vertex_count {
            return Err(Error::invalid(format!(
                "it uses vertex {vertex}, but the file has only {}",
                self.vertex_count
            )));
        }
        self.faces.corners.push(vertex);
        Ok(())
    }

    fn add_face(&mut self, columns: &Columns, row: &Row) -> Result<(), Error> {
        let (face, first_corner) = (self.faces.len(), self.faces.corners.len());
        let vertices = vertex_list(columns, row)?;
        vertices
            .iter()
            .try_for_each(|&index| self.add_corner(index))?;
        if !self.faces.close()? {
            return Ok(());
        }
        if let Some(uvs) = columns
            .corner_uvs
            .map(|column| &row.lists[column])
            .filter(|uvs| uvs.len() == vertices.len() * 2)
        {
            self.corner_uvs.resize(first_corner, [0.0; 2]);
            self.corner_uvs
                .extend(uvs.as_chunks().0.iter().map(|&uv| flipped(uv)));
        }
        if let Some(color) = columns.color(row) {
            self.face_colors.resize(face, [1.0; 4]);
            self.face_colors.push(color);
        }
        if let Some(column) = columns.texture {
            self.face_textures.resize(face, None);
            self.face_textures
                .push(whole(row.scalars[column], "texture").ok());
        }
        Ok(())
    }

    /// An index of -1 starts a new strip.
    fn add_strips(&mut self, columns: &Columns, row: &Row) -> Result<(), Error> {
        for strip in vertex_list(columns, row)?.split(|&index| index == -1.0) {
            for (at, &[a, b, c]) in strip.array_windows().enumerate() {
                if a != b && b != c && a != c {
                    let corners = if at % 2 == 0 { [a, b, c] } else { [b, a, c] };
                    corners
                        .into_iter()
                        .try_for_each(|index| self.add_corner(index))?;
                    self.faces.close()?;
                }
            }
        }
        Ok(())
    }

    fn into_scene(mut self, header: &Header, sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
        if self.faces.len() == 0 {
            if !self.positions.is_empty() {
                sides.warn("the file has points but no faces");
            }
            return Ok(Scene::default());
        }
        let cut = self
            .faces
            .triangulate(&self.positions)
            .map_err(|(face, error)| error.within(format!("face {}", face + 1)))?;
        let mut mesh = IndexedMesh::new(
            self.positions,
            cut.indices(|corner| self.faces.corners[corner]),
        );
        mesh.name = sides.model_stem();
        mesh.polygons = polygon_ids(&cut.faces);
        mesh.normals = per_vertex(self.normals);
        mesh.colors = per_vertex(self.colors);
        mesh.uvs.extend(per_vertex(self.uvs));
        if !self.corner_uvs.is_empty() {
            self.corner_uvs.resize(self.faces.corners.len(), [0.0; 2]);
            mesh.uvs = vec![Attribute {
                values: self.corner_uvs,
                corners: Some(cut.indices(|corner| corner as u32)),
            }];
        }
        if mesh.colors.is_none() && !self.face_colors.is_empty() {
            self.face_colors.resize(self.faces.len(), [1.0; 4]);
            mesh.colors = Some(Attribute {
                values: self.face_colors,
                corners: Some(cut.faces.iter().map(|&face| [face; 3]).collect()),
            });
        }
        if !header.textures.is_empty() {
            let texture_of = |&face: &u32| {
                self.face_textures
                    .get(face as usize)
                    .copied()
                    .unwrap_or(Some(0))
            };
            let is_listed = |&texture: &u32| (texture as usize) < header.textures.len();
            mesh.materials = cut
                .faces
                .iter()
                .map(|face| texture_of(face).filter(is_listed))
                .collect();
        }
        let mut scene = Scene::from(mesh);
        for path in &header.textures {
            let base_color_texture = sides.image(path, "").map(Texture::new);
            scene.materials.push(Material {
                name: path.clone(),
                base_color_texture,
                ..Material::default()
            });
        }
        Ok(scene)
    }
}

fn vertex_list<'a>(columns: &Columns, row: &'a Row) -> Result<&'a [f64], Error> {
    Ok(&row.lists[columns
        .vertices
        .ok_or_else(|| Error::invalid("the header lists no vertex_indices"))?])
}

fn flipped([u, v]: [f64; 2]) -> [f32; 2] {
    [u, 1.0 - v].map(finite_or_zero)
}

fn per_vertex<T: Copy>(values: Vec<T>) -> Option<Attribute<T>> {
    (!values.is_empty()).then(|| Attribute::per_vertex(values))
}
