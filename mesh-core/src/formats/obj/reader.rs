//! Reads the statements of an OBJ file into one mesh, which is then split into objects.

use openacre_files::decode_text;
use openacre_render::srgb;
use rustc_hash::FxHashMap;

use super::{library_reader, objects, smoothing};
use crate::formats::faces::{Faces, Triangulated, check_count, finite_or_zero, unit_or_zero};
use crate::formats::side_files::SideFiles;
use crate::formats::text::{Lines, Words, number, quoted};
use crate::{Attribute, Error, IndexedMesh, Scene};

/// The index of a corner that names no UV, or no normal.
const ABSENT: u32 = u32::MAX;

pub(in crate::formats) fn read(bytes: &[u8], sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
    if bytes.is_empty() {
        sides.warn("the file is empty");
    }
    let text = decode_text(bytes);
    if text.bytes().take(2).any(|byte| byte == 0) {
        return Err(Error::invalid(
            "it is not text, or is UTF-16 with no byte order mark; save it as UTF-8",
        ));
    }
    let mut lines = Lines::new(&text);
    let mut file = Statements::default();
    let mut joined = String::new();
    while let Some(mut line) = lines.next() {
        file.state.line = lines.number;
        if let Some(comment) = line.strip_prefix('#') {
            file.comment(comment);
            continue;
        }
        if line.ends_with('\\') {
            joined.clear();
            while let Some(part) = line.strip_suffix('\\') {
                joined.extend([part, " "]);
                line = lines.next().unwrap_or_default();
            }
            joined.push_str(line);
            line = &joined;
        }
        file.statement(Words(line), sides)
            .map_err(|error| error.at_line(file.state.line))?;
    }
    file.into_scene(sides)
}

/// Names in the order of their first use.
#[derive(Default)]
struct Names {
    list: Vec<String>,
    index: FxHashMap<String, u32>,
}

impl Names {
    fn intern(&mut self, name: &str) -> u32 {
        self.index.get(name).copied().unwrap_or_else(|| {
            self.index.insert(name.to_owned(), self.list.len() as u32);
            self.list.push(name.to_owned());
            self.list.len() as u32 - 1
        })
    }
}

/// What holds for a face because of the statements before it.
#[derive(Clone, Copy, Default)]
struct State {
    line: u64,
    material: Option<u32>,
    object: Option<u32>,
    group: Option<u32>,
    /// 0 is off.
    smoothing: u32,
}

#[derive(Default)]
struct Statements {
    positions: Vec<[f64; 3]>,
    /// As written, up to the last vertex that has one.
    colors: Vec<Option<[f32; 4]>>,
    uvs: Vec<[f32; 2]>,
    normals: Vec<[f32; 3]>,
    faces: Faces,
    /// For each corner, up to the last that has one.
    corner_uvs: Vec<u32>,
    corner_normals: Vec<u32>,
    face_states: Vec<State>,
    state: State,
    materials: Names,
    parts: Names,
    libraries: Names,
    /// Empty in a file with no `s` statement, which leaves the shading open.
    smoothing_groups: Names,
    /// ZBrush's colours, in the order of the vertices.
    polypaint: Vec<Option<[f32; 4]>>,
    copyright: Option<String>,
    first_unknown: Option<(u64, String)>,
}

impl Statements {
    fn statement(&mut self, mut words: Words<'_>, sides: &mut SideFiles<'_>) -> Result<(), Error> {
        let Some(keyword) = words.next() else {
            return Ok(());
        };
        // Files that were joined end to end have a byte order mark in the middle.
        match keyword.trim_start_matches('\u{feff}') {
            "v" | "V" => self.vertex(words)?,
            "f" | "F" | "fo" => self.face(words, sides)?,
            "vt" | "VT" => {
                let ([u, v], _) = numbers(words)?;
                self.uvs.push([u, 1.0 - v].map(finite_or_zero));
            }
            "vn" | "VN" => self.normals.push(unit_or_zero(numbers(words)?.0)),
            "o" | "O" => self.state.object = Some(self.parts.intern(words.rest())),
            "g" | "G" => self.state.group = Some(self.parts.intern(words.rest())),
            "usemtl" | "USEMTL" => {
                let name = Some(words.rest()).filter(|name| !matches!(*name, "" | "(null)"));
                self.state.material = name.map(|name| self.materials.intern(name));
            }
            "mtllib" | "MTLLIB" => drop(self.libraries.intern(words.rest())),
            "l" | "p" => sides.warn("lines and points are left out"),
            "curv" | "curv2" | "surf" => {
                sides.warn("free-form curves and surfaces are left out; export them as polygons")
            }
            "s" | "S" => {
                let name = words.next().unwrap_or("off");
                let is_off = name.parse() == Ok(0)
                    || ["off", "null"]
                        .iter()
                        .any(|it| name.eq_ignore_ascii_case(it));
                let group = self.smoothing_groups.intern(name) + 1;
                self.state.smoothing = if is_off { 0 } else { group };
            }
            "vp" | "mg" | "cstype" | "deg" | "parm" | "trim" | "hole" | "end" | "usemap"
            | "maplib" | "lod" | "" => {}
            other if other.starts_with('#') => {}
            // A vertex that is passed over would shift every later index.
            other
                if other
                    .strip_prefix('v')
                    .is_some_and(|rest| rest.starts_with(|c: char| !c.is_alphabetic())) =>
            {
                return Err(Error::invalid(format!(
                    "{} needs a plain space after the `v`",
                    quoted(other)
                )));
            }
            other => drop(
                self.first_unknown
                    .get_or_insert_with(|| (self.state.line, quoted(other))),
            ),
        }
        Ok(())
    }

    fn comment(&mut self, text: &str) {
        if let Some(notice) = text.strip_prefix(" Copyright: ") {
            self.copyright.get_or_insert_with(|| notice.to_owned());
        } else if let Some(digits) = text.strip_prefix("MRGB ") {
            // A mask, red, green and blue for each vertex, in hexadecimal.
            let color = |digits: &[u8; 8]| {
                let word = u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
                let [_, r, g, b] = word.to_be_bytes().map(|level| f32::from(level) / 255.0);
                Some([r, g, b, 1.0])
            };
            let vertices = digits.trim().as_bytes().as_chunks().0;
            self.polypaint.extend(vertices.iter().map(color));
        }
    }

    fn vertex(&mut self, mut words: Words<'_>) -> Result<(), Error> {
        let point = words.point()?;
        // One more number is a weight, which polygons do not use. Three or four are a colour.
        let (mut color, count) = numbers::<4>(words)?;
        if count >= 3 {
            color[3] = if count == 3 {
                f64::from(f32::MAX)
            } else {
                color[3]
            };
            self.colors.resize(self.positions.len(), None);
            self.colors.push(Some(color.map(finite_or_zero)));
        }
        self.positions.push(point);
        check_count(self.positions.len(), "vertices")
    }

    fn face(&mut self, words: Words<'_>, sides: &mut SideFiles<'_>) -> Result<(), Error> {
        for word in words {
            let Some([position, uv, normal]) = corner_fields(word) else {
                return Err(Error::invalid(format!(
                    "{} is not a corner such as `7`, `7/2`, `7//3` or `7/2/3`",
                    quoted(word)
                )));
            };
            let corner = self.faces.corners.len();
            self.faces
                .corners
                .push(resolve(position, self.positions.len(), "vertex")?);
            for (index, list, count, what) in [
                (uv, &mut self.corner_uvs, self.uvs.len(), "UV"),
                (
                    normal,
                    &mut self.corner_normals,
                    self.normals.len(),
                    "normal",
                ),
            ] {
                if index != 0 {
                    list.resize(corner, ABSENT);
                    list.push(resolve(index, count, what)?);
                }
            }
        }
        if self.faces.close()? {
            self.face_states.push(self.state);
        } else {
            self.corner_uvs.truncate(self.faces.corners.len());
            self.corner_normals.truncate(self.faces.corners.len());
            sides.warn(format_args!(
                "line {}: a face with fewer than 3 corners is left out",
                self.state.line
            ));
        }
        Ok(())
    }

    /// Checked once the whole file is read, since a face may come before its vertices.
    fn check_range(&self, indices: &[u32], count: usize, what: &str) -> Result<(), Error> {
        let Some(corner) = indices
            .iter()
            .position(|&index| index != ABSENT && index as usize >= count)
        else {
            return Ok(());
        };
        let message = format!(
            "face uses {what} {}, but the file has only {count}",
            indices[corner] + 1
        );
        Err(Error::invalid(message)
            .at_line(self.face_states[self.faces.face_of_corner(corner)].line))
    }

    fn into_scene(mut self, sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
        match &self.first_unknown {
            Some((line, word)) if self.positions.is_empty() => {
                return Err(Error::invalid(format!(
                    "{word} is not an OBJ statement, and the file has no vertices"
                ))
                .at_line(*line));
            }
            Some((line, word)) => sides.warn(format_args!(
                "line {line}: unknown statements such as {word} are left out"
            )),
            None => {}
        }
        if self.faces.len() == 0 && !self.positions.is_empty() {
            sides.warn("the file has vertices but no faces");
        }
        self.check_range(&self.faces.corners, self.positions.len(), "vertex")?;
        // Some exporters write `1/1/1` even when they write no UVs or no normals at all.
        for (indices, count, what) in [
            (&self.corner_uvs, self.uvs.len(), "UV"),
            (&self.corner_normals, self.normals.len(), "normal"),
        ] {
            if count > 0 {
                self.check_range(indices, count, what)?;
            }
        }
        let cut = (self.faces.triangulate(&self.positions))
            .map_err(|(face, error)| error.at_line(self.face_states[face].line))?;
        let states = || {
            cut.faces
                .iter()
                .map(|&face| &self.face_states[face as usize])
        };

        let mut whole = IndexedMesh::new(
            std::mem::take(&mut self.positions),
            cut.indices(|corner| self.faces.corners[corner]),
        );
        whole
            .uvs
            .extend(attribute(self.uvs, &self.corner_uvs, &cut));
        whole.normals = attribute(self.normals, &self.corner_normals, &cut);
        if !self.smoothing_groups.list.is_empty() {
            let groups: Vec<_> = states().map(|state| state.smoothing).collect();
            smoothing::apply(&mut whole, &groups, &cut.faces);
        }
        whole.colors = vertex_colors(&self.colors, whole.positions.len())
            .or_else(|| vertex_colors(&self.polypaint, whole.positions.len()));
        if !self.materials.list.is_empty() {
            whole.materials = states().map(|state| state.material).collect();
        }
        // Groups stand in for objects in files from tools that write no `o`.
        let unnamed = self.parts.intern(&sides.model_stem());
        let has_objects = self.state.object.is_some();
        let part_of: Vec<u32> = states()
            .map(|state| {
                if has_objects {
                    state.object
                } else {
                    state.group
                }
                .unwrap_or(unnamed)
            })
            .collect();

        let mut scene = Scene::default();
        scene.metadata.copyright = self.copyright;
        for mesh in objects::split(&whole, &cut.faces, &part_of, &self.parts.list) {
            scene.add_mesh(mesh);
        }
        scene.materials = library_reader::read(&self.libraries.list, &self.materials.list, sides);
        Ok(scene)
    }
}

/// Up to `N` numbers, padded with zeros, and how many there were.
fn numbers<const N: usize>(words: Words<'_>) -> Result<([f64; N], usize), Error> {
    let (mut values, mut count) = ([0.0; N], 0);
    for word in words.take(N) {
        values[count] = number(word)?;
        count += 1;
    }
    Ok((values, count))
}

/// The position, UV and normal of a corner, with 0 for those left out.
#[inline]
fn corner_fields(word: &str) -> Option<[i64; 3]> {
    let (mut fields, mut field, mut sign) = ([0i64; 3], 0, 1);
    for byte in word.bytes() {
        match byte {
            b'0'..=b'9' => {
                fields[field] = fields[field]
                    .checked_mul(10)?
                    .checked_add(sign * i64::from(byte - b'0'))?
            }
            b'/' if field < 2 => (field, sign) = (field + 1, 1),
            b'-' if fields[field] == 0 => sign = -1,
            b'+' if fields[field] == 0 => {}
            b'#' => break,
            _ => return None,
        }
    }
    Some(fields)
}

/// From an index that counts from 1, or back from the `count` read so far, to one that counts from 0.
#[inline]
fn resolve(index: i64, count: usize, what: &str) -> Result<u32, Error> {
    let resolved = if index < 0 {
        count as i64 + index
    } else {
        index - 1
    };
    u32::try_from(resolved)
        .ok()
        .filter(|&resolved| resolved != ABSENT)
        .ok_or_else(|| match index {
            0 => Error::invalid(format!("face uses {what} 0, but OBJ counts from 1")),
            _ => Error::invalid(format!(
                "face uses {what} {index}, but only {count} come before it"
            )),
        })
}

/// Corners that name no value share a zero.
fn attribute<T: Default>(
    mut values: Vec<T>,
    of_corner: &[u32],
    cut: &Triangulated,
) -> Option<Attribute<T>> {
    if values.is_empty() || of_corner.is_empty() {
        return None;
    }
    let blank = values.len() as u32;
    values.push(T::default());
    let corners = cut.indices(|corner| {
        of_corner
            .get(corner)
            .map_or(blank, |&index| index.min(blank))
    });
    Some(Attribute {
        values,
        corners: Some(corners),
    })
}

/// Colours are sRGB, from 0 to 1 or, in some scanners' files, to 255.
fn vertex_colors(written: &[Option<[f32; 4]>], count: usize) -> Option<Attribute<[f32; 4]>> {
    let brightest = written
        .iter()
        .flatten()
        .flat_map(|color| &color[..3])
        .copied()
        .reduce(f32::max)?;
    let full = if brightest > 2.0 { 255.0 } else { 1.0 };
    let linear = |[r, g, b, a]: [f32; 4]| {
        let [r, g, b] = [r, g, b].map(|level| srgb::to_linear(level / full));
        [r, g, b, (a / full).clamp(0.0, 1.0)]
    };
    let values = (0..count).map(|vertex| {
        written
            .get(vertex)
            .copied()
            .flatten()
            .map_or([1.0; 4], linear)
    });
    Some(Attribute::per_vertex(values.collect()))
}
