//! Moving, turning, scaling and mirroring.

use glam::{DMat3, DMat4, DVec3};
use openacre_mesh_core::{Matrix, matrix};

use crate::repair::normals;
use crate::{Error, Mesh, TriangleId, VertexId, numbers, parts, patch};

/// Scales, then turns, then moves.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Transform {
    /// Along x, y and z; not 0. A negative one mirrors. Default 1, 1, 1.
    pub scale: [f64; 3],
    /// Degrees about x, y and z. The turn about z comes first, then x, then y. Default none.
    pub rotate: [f64; 3],
    /// In metres. Default none.
    pub translate: [f64; 3],
    /// The point that scaling and turning leave in place. Default the origin.
    pub pivot: [f64; 3],
}

impl Default for Transform {
    fn default() -> Self {
        Self {
            scale: [1.0; 3],
            rotate: [0.0; 3],
            translate: [0.0; 3],
            pivot: [0.0; 3],
        }
    }
}

/// Reflects a mesh in a plane.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Mirror {
    /// A point of the plane. Default the origin.
    pub point: [f64; 3],
    /// Square to the plane. Default 1, 0, 0.
    pub normal: [f64; 3],
    /// Whether the original stays beside its reflection. Default true.
    pub keep_original: bool,
    /// The two are joined at vertices this near the plane, in metres. Default 0.000001.
    pub tolerance: f64,
}

impl Default for Mirror {
    fn default() -> Self {
        Self {
            point: [0.0; 3],
            normal: [1.0, 0.0, 0.0],
            keep_original: true,
            tolerance: 1e-6,
        }
    }
}

/// Transforms the whole mesh, or only the vertices of the selected triangles. Normals and tangents
/// follow, and a mirrored mesh keeps its faces outward.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh.
pub fn transform(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Transform,
) -> Result<(), Error> {
    numbers::not_zero("scale", settings.scale)?;
    numbers::finite("rotate", &settings.rotate)?;
    numbers::finite("translate", &settings.translate)?;
    numbers::finite("pivot", &settings.pivot)?;
    let matrix = settings.matrix();
    if let Some(bounds) = selection.is_none().then(|| mesh.bounds()).flatten() {
        let moved = bounds.transformed(&matrix);
        numbers::finite("scale", [moved.min, moved.max].as_flattened())
            .map_err(|_| Error::unsuitable("transform", "the mesh would reach past 1e15 m"))?;
    }
    if selection.is_none() {
        mesh.transform(&matrix);
        return Ok(());
    }
    let vertices = patch::vertices_of(mesh, &patch::triangles_of(mesh, selection)?);
    for &vertex in &vertices {
        mesh.set_position(vertex, matrix::apply(&matrix, mesh.position(vertex)));
    }
    let around = patch::distinct(vertices.iter().flat_map(|&vertex| mesh.neighbors(vertex)));
    normals::refresh(mesh, around);
    Ok(())
}

/// Reflects the mesh. If the original is kept, the halves are joined along the plane, and faces that
/// lie in it, which would be walls inside the result, are removed. Nothing is cut: halves that reach
/// across the plane overlap.
///
/// # Errors
/// If a setting is out of range, or there would be too many triangles.
pub fn mirror(mesh: &mut Mesh, settings: &Mirror) -> Result<(), Error> {
    numbers::finite("point", &settings.point)?;
    numbers::not_negative("tolerance", settings.tolerance)?;
    let (point, normal) = (
        DVec3::from(settings.point),
        numbers::direction("normal", settings.normal)?,
    );
    let reflection = settings.matrix()?;
    if !settings.keep_original {
        mesh.transform(&reflection);
        return Ok(());
    }
    Error::check_growth(mesh.triangle_count(), mesh.triangle_count() as f64)?;
    let height = |mesh: &Mesh, vertex| (patch::point(mesh, vertex) - point).dot(normal);
    let is_on_plane = |mesh: &Mesh, vertex| height(mesh, vertex).abs() <= settings.tolerance;
    mesh.transaction(|mesh| {
        let is_flat = |&triangle: &TriangleId| {
            mesh.triangle_vertices(triangle)
                .iter()
                .all(|&vertex| is_on_plane(mesh, vertex))
        };
        let walls: Vec<_> = mesh.triangles().filter(is_flat).collect();
        if walls.len() == mesh.triangle_count() {
            return Ok(());
        }
        mesh.remove_triangles(&walls)?;
        let mut image = mesh.clone();
        image.transform(&reflection);
        // Only open edges are joined: a closed part that touches the plane keeps its own vertices.
        let mut shared = vec![None; mesh.slots::<VertexId>()];
        let rim = mesh
            .edges()
            .filter(|&edge| mesh.is_border(edge))
            .map(|edge| mesh.edge_vertices(edge));
        let seam = rim.filter(|ends| ends.iter().all(|&end| is_on_plane(mesh, end)));
        for vertex in patch::distinct(seam.flatten()) {
            let on_plane = patch::point(mesh, vertex) - normal * height(mesh, vertex);
            mesh.set_position(vertex, on_plane.to_array());
            shared[vertex.index()] = Some(vertex);
        }
        // An inner edge between two shared vertices would have four triangles, so it is split first.
        let chords = image.edges().filter(|&edge| {
            !image.is_border(edge)
                && image
                    .edge_vertices(edge)
                    .iter()
                    .all(|end| shared[end.index()].is_some())
        });
        for edge in chords.collect::<Vec<_>>() {
            image.split_edge(edge, 0.5)?;
        }
        shared.resize(image.slots::<VertexId>(), None);
        parts::copy_into(mesh, &image, image.triangles(), &mut shared, &[]).map(drop)
    })
}

impl Transform {
    pub(crate) fn matrix(&self) -> Matrix {
        let linear = numbers::rotation(self.rotate) * DMat3::from_diagonal(self.scale.into());
        about(self.pivot.into(), linear, self.translate.into())
    }
}

impl Mirror {
    pub(crate) fn matrix(&self) -> Result<Matrix, Error> {
        let normal = numbers::direction("normal", self.normal)?;
        let outer = DMat3::from_cols(normal * normal.x, normal * normal.y, normal * normal.z);
        Ok(about(
            self.point.into(),
            DMat3::IDENTITY - 2.0 * outer,
            DVec3::ZERO,
        ))
    }
}

fn about(pivot: DVec3, linear: DMat3, translation: DVec3) -> Matrix {
    DMat4::from_mat3_translation(linear, pivot - linear * pivot + translation).to_cols_array_2d()
}
