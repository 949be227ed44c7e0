//! Joins a glTF mesh's primitives into one mesh, decoding only the vertices that they use.

use std::borrow::Cow;

use super::accessor::{Accessor, Component};
use super::buffers::Buffers;
use super::document::{self, Primitive, Whole, item};
use super::draco::{self, Unpacked};
use super::pose::{Morphed, Pose, Vertices};
use super::{MAX_COLOR_SETS, MAX_UV_SETS};
use crate::formats::faces::{check_count, compact, finite_or_zero, unit_or_zero};
use crate::formats::side_files::SideFiles;
use crate::formats::text::quoted;
use crate::{Attribute, Error, IndexedMesh, Shading};

pub(super) fn read_mesh(
    source: &document::Mesh,
    pose: Pose<'_>,
    buffers: &Buffers<'_>,
    sides: &mut SideFiles<'_>,
) -> Result<IndexedMesh, Error> {
    let mut mesh = IndexedMesh::default();
    let mut number = 0;
    // Primitives with the same attributes share their vertices, and go on sharing them. Under Draco
    // each has vertices of its own, whatever accessors it names.
    let is_plain = |primitive: &Primitive| draco::extension_of(primitive, buffers).is_none();
    for run in source.primitives.chunk_by(|a, b| {
        a.attributes == b.attributes && a.targets == b.targets && is_plain(a) && is_plain(b)
    }) {
        let place =
            |number: usize| move |error: Error| error.within(format_args!("primitives[{number}]"));
        let mut part = IndexedMesh::default();
        let unpacked = draco::unpack(&run[0], buffers).map_err(place(number))?;
        let unpacked = unpacked.as_ref();
        for primitive in run {
            add_triangles(&mut part, primitive, unpacked, buffers, sides).map_err(place(number))?;
            number += 1;
        }
        if part.triangles.is_empty() {
            continue;
        }
        add_vertices(&mut part, &run[0], unpacked, pose, buffers, sides)
            .map_err(place(number - run.len()))?;
        warn_of_unread(&run[0], &part, sides);
        check_count(mesh.triangles.len() + part.triangles.len(), "triangles")?;
        if mesh.triangles.is_empty() {
            mesh = part;
        } else {
            buffers.spend(blanks(&mesh, &part) + blanks(&part, &mesh))?;
            mesh.append(&part);
        }
    }
    if mesh.materials.iter().all(Option::is_none) {
        mesh.materials = Vec::new();
    }
    mesh.name = source.name.clone().unwrap_or_default();
    mesh.extras = source.extras.text();
    Ok(mesh)
}

/// How many values `mesh` gains when it is joined to `other`, which may have more attributes.
fn blanks(mesh: &IndexedMesh, other: &IndexedMesh) -> usize {
    let sets = other.uvs.len().saturating_sub(mesh.uvs.len())
        + (other.extra_colors.len()).saturating_sub(mesh.extra_colors.len())
        + (other.morph_targets.len()).saturating_sub(mesh.morph_targets.len());
    let gained = [
        mesh.normals.is_none() && other.normals.is_some(),
        mesh.tangents.is_none() && other.tangents.is_some(),
        mesh.colors.is_none() && other.colors.is_some(),
    ];
    (sets + gained.iter().filter(|&&it| it).count()) * mesh.positions.len()
}

fn add_triangles(
    part: &mut IndexedMesh,
    primitive: &Primitive,
    unpacked: Option<&Unpacked>,
    buffers: &Buffers<'_>,
    sides: &mut SideFiles<'_>,
) -> Result<(), Error> {
    let mode = primitive.mode.map_or(4, |mode| mode.0);
    let (Some(&positions), 4..) = (primitive.attributes.get("POSITION"), mode) else {
        sides.warn("lines, points and primitives without positions are left out");
        return Ok(());
    };
    let (indices, mode) = match unpacked {
        // Draco gives a list, even for a strip.
        Some(unpacked) => (Cow::Borrowed(&unpacked.indices[..]), 4),
        None => {
            let vertex_count = Accessor::open(buffers, positions, 3..=3)?.count;
            (
                read_indices(primitive.indices, vertex_count, buffers)?.into(),
                mode,
            )
        }
    };
    let steps = indices.array_windows();
    // Strips are stitched together with triangles that repeat a vertex.
    let is_real = |&[a, b, c]: &[u32; 3]| a != b && b != c && a != c;
    match mode {
        4 => {
            let (triangles, spare) = indices.as_chunks();
            part.triangles.extend_from_slice(triangles);
            if !spare.is_empty() {
                sides.warn("a triangle list ends with an unfinished triangle, which is left out");
            }
        }
        5 => part.triangles.extend(
            steps
                .enumerate()
                .map(|(at, &[a, b, c])| if at % 2 == 0 { [a, b, c] } else { [a, c, b] })
                .filter(is_real),
        ),
        6 => part
            .triangles
            .extend(steps.map(|&[_, b, c]| [indices[0], b, c]).filter(is_real)),
        _ => return Err(Error::invalid(format!("{mode} is not a primitive mode"))),
    }
    if let Some(material) = primitive.material {
        item(&buffers.document.materials, material, "materials")?;
    }
    part.materials.resize(
        part.triangles.len(),
        primitive.material.map(|material| material.0 as u32),
    );
    Ok(())
}

fn read_indices(
    accessor: Option<Whole>,
    vertex_count: usize,
    buffers: &Buffers<'_>,
) -> Result<Vec<u32>, Error> {
    let Some(accessor) = accessor else {
        buffers.spend(vertex_count)?;
        return Ok((0..vertex_count as u32).collect());
    };
    let source = Accessor::open(buffers, accessor, 1..=1)?;
    if !matches!(
        source.component,
        Component::U8 | Component::U16 | Component::U32
    ) {
        return Err(Error::invalid(format!(
            "accessors[{}]: indices must be unsigned integers",
            accessor.0
        )));
    }
    buffers.spend(source.count)?;
    let indices: Vec<u32> = (0..source.count)
        .map(|at| source.get::<1>(at)[0] as u32)
        .collect();
    match indices
        .iter()
        .find(|&&index| index as usize >= vertex_count)
    {
        Some(index) => Err(Error::invalid(format!(
            "accessors[{}] uses vertex {index}, but there are only {vertex_count}",
            accessor.0
        ))),
        None => Ok(indices),
    }
}

fn add_vertices(
    part: &mut IndexedMesh,
    primitive: &Primitive,
    unpacked: Option<&Unpacked>,
    pose: Pose<'_>,
    buffers: &Buffers<'_>,
    sides: &mut SideFiles<'_>,
) -> Result<(), Error> {
    let used = compact(part.triangles.as_flattened_mut());
    let vertices = Vertices {
        buffers,
        primitive,
        unpacked,
        used: &used,
        pose,
    };
    if let Some(positions) = vertices.open("POSITION", 3..=3)? {
        part.positions = gather(&positions, &used, |position| position).values;
    }
    if let Some(at) = part
        .positions
        .iter()
        .position(|point| !point.iter().all(|x| x.is_finite()))
    {
        return Err(Error::invalid(format!(
            "POSITION: vertex {} is not a finite number",
            used[at]
        )));
    }
    let normals = vertices.open("NORMAL", 3..=3)?;
    part.normals = normals.map(|normals| gather(&normals, &used, unit_or_zero));
    // Without normals, the specification asks for flat ones and for tangents to be ignored.
    if part.normals.is_none() {
        part.shading = Shading::Flat;
    }
    let tangents = vertices.open("TANGENT", 3..=4)?;
    part.tangents = tangents.filter(|_| part.normals.is_some()).map(|tangents| {
        gather(&tangents, &used, |[x, y, z, w]| {
            let [x, y, z] = unit_or_zero([x, y, z]);
            [x, y, z, if w < 0.0 { -1.0 } else { 1.0 }]
        })
    });
    for set in 0..MAX_COLOR_SETS {
        let Some(colors) = vertices.open(&format!("COLOR_{set}"), 3..=4)? else {
            break;
        };
        let colors = colors.normalized();
        if set == 0 {
            let share = |level| finite_or_zero(level).clamp(0.0, 1.0);
            part.colors = Some(gather(&colors, &used, |color| color.map(share)));
        } else {
            // Later sets often hold data, which may lie beyond 0 to 1.
            let values = gather(&colors, &used, |color| color.map(finite_or_zero));
            part.extra_colors.push(values);
        }
    }
    for set in 0..MAX_UV_SETS {
        let Some(uvs) = vertices.open(&format!("TEXCOORD_{set}"), 2..=3)? else {
            break;
        };
        part.uvs
            .push(gather(&uvs, &used, |uv| uv.map(finite_or_zero)));
    }
    match vertices.morph_targets() {
        Ok(targets) => part.morph_targets = targets,
        Err(cause) => sides.warn(format_args!("morph targets are left out: {cause}")),
    }
    match vertices.joint_weights() {
        Ok(weights) => part.joint_weights = weights,
        // The saved pose does not need them.
        Err(cause) if pose.joints.is_empty() => {
            sides.warn(format_args!("skin weights are left out: {cause}"))
        }
        Err(cause) => return Err(cause),
    }
    vertices.skin(part)
}

fn warn_of_unread(primitive: &Primitive, part: &IndexedMesh, sides: &mut SideFiles<'_>) {
    let color_sets = usize::from(part.colors.is_some()) + part.extra_colors.len();
    for name in primitive.attributes.keys() {
        let (kind, set) = name.split_once('_').unwrap_or((name, ""));
        let is_among = |count| set.parse().is_ok_and(|set: usize| set < count);
        let is_read = match kind {
            "POSITION" | "NORMAL" | "TANGENT" | "JOINTS" | "WEIGHTS" => true,
            "TEXCOORD" => is_among(part.uvs.len()),
            "COLOR" => is_among(color_sets),
            _ => false,
        };
        if !is_read {
            sides.warn(format_args!("the attribute {} is left out", quoted(name)));
        }
    }
}

fn gather<T: Copy, const N: usize>(
    source: &Morphed<'_>,
    used: &[u32],
    convert: impl Fn([f64; N]) -> T,
) -> Attribute<T> {
    Attribute::per_vertex(used.iter().map(|&it| convert(source.get(it))).collect())
}
