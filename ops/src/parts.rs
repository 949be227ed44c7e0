//! Putting meshes together, and taking them apart.

use std::borrow::Borrow;

use openacre_mesh_core::mesh::Layer;
use rustc_hash::FxHashMap;

use crate::region::edit_triangles;
use crate::{Error, Mesh, TriangleId, VertexId, patch};

/// Takes a mesh apart.
#[derive(Clone, Debug, PartialEq, Default)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Split {
    /// What makes a part. Default connection.
    pub by: SplitBy,
}

/// What makes a part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum SplitBy {
    /// Triangles that are joined by edges.
    #[default]
    Connection,
    /// Triangles with one material.
    Material,
    /// Triangles in one polygon group.
    Group,
    /// Triangles of one node of the model's file.
    Node,
}

/// Adds a copy of another mesh, and returns the new triangles in the order of the other's.
///
/// The other's material `n` becomes `materials[n]`, or stays `n` past the end of that list. Its
/// groups get ids of their own. A layer that only one of the two has is filled with its default.
///
/// # Errors
/// If the mesh would grow too large, or the two use one layer name for different types.
pub fn append(mesh: &mut Mesh, other: &Mesh, materials: &[u32]) -> Result<Vec<TriangleId>, Error> {
    Error::check_growth(mesh.triangle_count(), other.triangle_count() as f64)?;
    copy_all(mesh, other, materials)
}

/// As [`append`], for putting together the parts of one model, which adds no triangles to it.
pub(crate) fn copy_all(
    mesh: &mut Mesh,
    other: &Mesh,
    materials: &[u32],
) -> Result<Vec<TriangleId>, Error> {
    let mut vertices = vec![None; other.slots::<VertexId>()];
    let copy =
        |mesh: &mut Mesh| copy_into(mesh, other, other.triangles(), &mut vertices, materials);
    mesh.transaction(|mesh| edit_triangles(mesh, other.triangle_count(), copy))
}

/// The name of the triangle layer that numbers a mesh's pieces.
pub(crate) const PIECE: &str = "piece";

/// Copies each piece into `whole`, with its number in `numbers`.
pub(crate) fn join_pieces(
    whole: &mut Mesh,
    numbers: Layer<TriangleId, u32>,
    pieces: impl IntoIterator<Item = impl Borrow<Mesh>>,
) -> Result<(), Error> {
    for (piece, number) in pieces.into_iter().zip(0..) {
        let piece: &Mesh = piece.borrow();
        Error::check_room(whole.triangle_count(), piece.triangle_count() as f64)?;
        for triangle in copy_all(whole, piece, &[])? {
            whole.set(numbers, triangle, number);
        }
    }
    Ok(())
}

/// A copy of the selected triangles, with every layer.
///
/// # Errors
/// If the selection is not in the mesh.
pub fn extract(mesh: &Mesh, selection: &[TriangleId]) -> Result<Mesh, Error> {
    let triangles = patch::triangles_of(mesh, Some(selection))?;
    Ok(extract_each(mesh, [triangles])?.remove(0))
}

/// Copies of the mesh's parts, in order of their first triangles.
///
/// # Errors
/// If the mesh refuses to be copied, which a valid one does not.
pub fn split(mesh: &Mesh, settings: &Split) -> Result<Vec<Mesh>, Error> {
    extract_each(mesh, partition(mesh, settings.by))
}

pub(crate) fn extract_each(
    mesh: &Mesh,
    parts: impl IntoIterator<Item = Vec<TriangleId>>,
) -> Result<Vec<Mesh>, Error> {
    let mut vertices = vec![None; mesh.slots::<VertexId>()];
    let extract = |triangles: Vec<TriangleId>| {
        let mut part = Mesh::new();
        copy_into(
            &mut part,
            mesh,
            triangles.iter().copied(),
            &mut vertices,
            &[],
        )?;
        for vertex in triangles
            .iter()
            .flat_map(|&triangle| mesh.triangle_vertices(triangle))
        {
            vertices[vertex.index()] = None;
        }
        Ok(part)
    };
    parts.into_iter().map(extract).collect()
}

/// The triangles of each part, in order of their first.
pub fn partition(mesh: &Mesh, by: SplitBy) -> Vec<Vec<TriangleId>> {
    match by {
        SplitBy::Material => grouped(mesh, |triangle| mesh.material(triangle)),
        SplitBy::Group => grouped(mesh, |triangle| mesh.group(triangle).ok_or(triangle)),
        SplitBy::Node => {
            let labels = mesh.layer::<TriangleId, u32>(crate::hierarchy::NODE);
            grouped(mesh, |triangle| labels.map(|it| mesh.get(it, triangle)))
        }
        SplitBy::Connection => {
            let mut seen = vec![false; mesh.slots::<TriangleId>()];
            let part = |seed| {
                Some(flood(mesh, [seed], &mut seen, |_| true)).filter(|part| !part.is_empty())
            };
            mesh.triangles().filter_map(part).collect()
        }
    }
}

/// The triangles with each key, in order of their first.
pub(crate) fn grouped<K: std::hash::Hash + Eq>(
    mesh: &Mesh,
    key: impl Fn(TriangleId) -> K,
) -> Vec<Vec<TriangleId>> {
    let (mut places, mut parts) = (FxHashMap::default(), Vec::new());
    for triangle in mesh.triangles() {
        let place = *places.entry(key(triangle)).or_insert(parts.len());
        parts.resize(parts.len().max(place + 1), Vec::new());
        parts[place].push(triangle);
    }
    parts
}

/// The triangles not yet `seen` that the seeds reach over edges that `may_cross`, in order of id.
pub(crate) fn flood(
    mesh: &Mesh,
    seeds: impl IntoIterator<Item = TriangleId>,
    seen: &mut [bool],
    may_cross: impl Fn(crate::EdgeId) -> bool,
) -> Vec<TriangleId> {
    let mut is_new = |triangle: &TriangleId| !std::mem::replace(&mut seen[triangle.index()], true);
    let (mut reached, mut next) = (seeds.into_iter().filter(&mut is_new).collect::<Vec<_>>(), 0);
    while let Some(&triangle) = reached.get(next) {
        let open = triangle
            .corners()
            .into_iter()
            .filter(|&corner| may_cross(mesh.corner_edge(corner)));
        reached.extend(
            open.filter_map(|corner| Some(mesh.opposite(corner)?.triangle()))
                .filter(&mut is_new),
        );
        next += 1;
    }
    reached.sort_unstable();
    reached
}

/// `vertices` maps the source's vertices to the target's, and is filled in as they are added.
pub(crate) fn copy_into(
    target: &mut Mesh,
    source: &Mesh,
    triangles: impl Iterator<Item = TriangleId>,
    vertices: &mut [Option<VertexId>],
    materials: &[u32],
) -> Result<Vec<TriangleId>, Error> {
    target.adopt_layers(source)?;
    let mut groups = FxHashMap::default();
    let copy = |triangle: TriangleId| {
        let corners = source.triangle_vertices(triangle).map(|vertex| {
            *vertices[vertex.index()].get_or_insert_with(|| {
                let added = target.add_vertex(source.position(vertex));
                target.copy_values_from(added, source, vertex);
                added
            })
        });
        // Taken before the copy, which would count the source's id as one in use.
        let group = source
            .group(triangle)
            .map(|old| *groups.entry(old).or_insert_with(|| target.new_groups(1)));
        let added = target.add_triangle(corners)?;
        target.copy_values_from(added, source, triangle);
        for (to, from) in added.corners().into_iter().zip(triangle.corners()) {
            target.copy_values_from(to, source, from);
            target.copy_values_from(target.corner_edge(to), source, source.corner_edge(from));
        }
        target.set_group(added, group);
        if let Some(&material) = source
            .material(triangle)
            .and_then(|old| materials.get(old as usize))
        {
            target.set_material(added, Some(material));
        }
        Ok(added)
    };
    triangles.map(copy).collect()
}
