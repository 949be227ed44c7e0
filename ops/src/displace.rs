//! Moving a surface along its normals, by noise or by an image.

use glam::{DVec3, I64Vec3, Vec2};
use openacre_mesh_core::{Raster, Wrap};
use rustc_hash::FxHashMap;

use crate::repair::normals::{mean_normal, refresh};
use crate::sampling::bilinear;
use crate::{CornerId, Error, Mesh, Refine, TriangleId, VertexId, numbers, patch, refine};

/// The default edge length gives at most about this many triangles.
const USUAL_TRIANGLES: f64 = 200_000.0;

/// Roughens the surface by noise, or embosses it with a height image.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Displace {
    /// The greatest move, in metres. Default: a fiftieth of the model's diagonal.
    pub distance: Option<f64>,
    /// Which way; its length does not count. Default: along the surface's normals.
    pub direction: Option<[f64; 3]>,
    /// Edges are halved until none is longer than this, in metres; 0 splits none. Default: a
    /// quarter of `size`, or two texels of an image, but no finer than gives about 200,000 triangles.
    pub edge_length: Option<f64>,
    /// Of the noise's largest bumps, in metres. Default: a fifth of the model's diagonal.
    pub size: Option<f64>,
    /// Layers of noise, each half as large and half as high as the last; 1 to 12. Default 3.
    pub octaves: u32,
    /// The same seed gives the same noise. Default 0.
    pub seed: u64,
    /// The level of the image that stays in place, where black is 0 and white 1. Default 0.
    pub midlevel: f64,
    /// The UV set that places the image, which repeats. Default 0.
    pub uv_set: usize,
    /// Whether open borders stay in place, so that neighbouring meshes still fit. Default false.
    pub lock_border: bool,
}

impl Default for Displace {
    fn default() -> Self {
        Self {
            distance: None,
            direction: None,
            edge_length: None,
            size: None,
            octaves: 3,
            seed: 0,
            midlevel: 0.0,
            uv_set: 0,
            lock_border: false,
        }
    }
}

/// What [`displace`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct DisplaceReport {
    /// The `distance` that was used, in metres.
    pub distance: f64,
    /// The `edge_length` that was used, in metres.
    pub edge_length: f64,
    /// The triangles that now cover the selection.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub triangles: Vec<TriangleId>,
}

/// Displaces the selected triangles, or all: by the image if there is one, or else by noise.
///
/// Vertices that lie together move together, so no crack opens at a seam or between pieces. Noise is
/// a function of the position alone, so meshes that are displaced apart still match.
///
/// # Errors
/// If a setting is out of range, the selection is not in the mesh, an image has no UVs to place it,
/// or there would be too many triangles.
pub fn displace(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    image: Option<&Raster>,
    settings: &Displace,
) -> Result<DisplaceReport, Error> {
    let triangles = patch::triangles_of(mesh, selection)?;
    let diagonal = mesh
        .bounds()
        .map_or(0.0, |it| DVec3::from(it.size()).length())
        .max(1e-9);
    let (distance, size) = (
        settings.distance.unwrap_or(diagonal / 50.0),
        settings.size.unwrap_or(diagonal / 5.0),
    );
    numbers::finite("distance", &[distance])?;
    numbers::positive("size", [size])?;
    numbers::finite("midlevel", &[settings.midlevel])?;
    let octaves = settings.octaves;
    Error::check_setting(
        (1..=12).contains(&octaves),
        "octaves",
        octaves,
        "from 1 to 12",
    )?;
    let direction = settings
        .direction
        .map(|it| numbers::direction("direction", it))
        .transpose()?;
    let missing = || {
        let cause = format!(
            "there is no UV set {}; run `unwrap` or `uv-project` first",
            settings.uv_set
        );
        Error::unsuitable("displace by an image", cause)
    };
    let image =
        image.map(|it| Ok::<_, Error>((it, mesh.uvs(settings.uv_set).ok_or_else(missing)?)));
    let image = image.transpose()?;

    let area: f64 = triangles.iter().map(|&it| mesh.triangle_area(it)).sum();
    let detail = image.map_or(size / 4.0, |(raster, uvs)| {
        let doubled = |it: &TriangleId| {
            let [a, b, c] = it
                .corners()
                .map(|at| Vec2::from(mesh.get(uvs, at)).as_dvec2());
            (b - a).perp_dot(c - a).abs()
        };
        let texels = triangles.iter().map(doubled).sum::<f64>() / 2.0
            * (raster.columns() * raster.rows()) as f64;
        (2.0 * (area / texels).sqrt()).min(diagonal)
    });
    // Halving leaves triangles of about a sixth of the square of the longest edge.
    let edge_length = settings
        .edge_length
        .unwrap_or(detail.max((6.0 * area / USUAL_TRIANGLES).sqrt()));
    numbers::not_negative("edge_length", edge_length)?;

    mesh.transaction(|mesh| {
        let finer = Refine {
            levels: 0,
            max_edge_length: Some(edge_length).filter(|&it| it > 0.0),
        };
        let triangles = refine(mesh, Some(&triangles), &finer)?.triangles;
        let mut places: FxHashMap<[u64; 3], Vec<CornerId>> = FxHashMap::default();
        let vertices = patch::vertices_of(mesh, &triangles);
        let place = |mesh: &Mesh, vertex| mesh.position(vertex).map(|x| (x + 0.0).to_bits());
        for &vertex in &vertices {
            places
                .entry(place(mesh, vertex))
                .or_default()
                .extend(mesh.corners_at(vertex));
        }
        let moved = |&vertex: &VertexId| {
            let (point, corners) = (patch::point(mesh, vertex), &places[&place(mesh, vertex)]);
            let is_border = |&at: &CornerId| mesh.is_border_vertex(mesh.corner_vertex(at));
            if settings.lock_border && corners.iter().any(is_border) {
                return point;
            }
            let height = match image {
                Some((raster, uvs)) => {
                    let (size, texel) =
                        ([raster.columns(), raster.rows()], |x, y| raster.get(x, y));
                    let level = |&at: &CornerId| {
                        f64::from(bilinear(size, [Wrap::Repeat; 2], mesh.get(uvs, at), texel))
                    };
                    corners.iter().map(level).sum::<f64>() / corners.len() as f64
                        - settings.midlevel
                }
                None => fractal_noise(point / size, octaves, settings.seed),
            };
            let way = direction.or_else(|| mean_normal(mesh, corners));
            point + way.unwrap_or_default() * (height * distance)
        };
        let positions: Vec<_> = vertices.iter().map(moved).collect();
        for (&vertex, position) in vertices.iter().zip(positions) {
            mesh.set_position(vertex, position.into());
        }
        let around = patch::distinct(vertices.iter().flat_map(|&it| mesh.neighbors(it)));
        refresh(mesh, around);
        Ok(DisplaceReport {
            distance,
            edge_length,
            triangles,
        })
    })
}

/// From -1 to 1.
fn fractal_noise(mut point: DVec3, octaves: u32, seed: u64) -> f64 {
    let (mut sum, mut total, mut weight) = (0.0, 0.0, 1.0);
    for _ in 0..octaves {
        // Gradient noise is zero on its lattice, so that is kept off round coordinates.
        point += DVec3::new(0.37, 0.61, 0.23);
        sum += weight * gradient_noise(point, seed);
        total += weight;
        (point, weight) = (point * 2.0, weight / 2.0);
    }
    (sum / total).clamp(-1.0, 1.0)
}

/// Perlin, "Improving Noise", 2002, with a hash in place of his table, so that it never repeats.
fn gradient_noise(point: DVec3, seed: u64) -> f64 {
    let (cell, within) = (point.floor().as_i64vec3(), point - point.floor());
    let fade = within * within * within * (within * (within * 6.0 - 15.0) + 10.0);
    let corner = |number: i64| {
        let step = I64Vec3::new(number & 1, number >> 1 & 1, number >> 2);
        let hash = |bits: u64, at: i64| fastrand::Rng::with_seed(bits ^ at.cast_unsigned()).u64(..);
        let bits = cell
            .wrapping_add(step)
            .to_array()
            .into_iter()
            .fold(hash(seed, 0), hash);
        let gradient = [0, 16, 32].map(|shift| f64::from((bits >> shift) as i16) / 32_768.0);
        let share = DVec3::select(step.cmpeq(I64Vec3::ONE), fade, 1.0 - fade);
        DVec3::from(gradient).dot(within - step.as_dvec3()) * share.element_product()
    };
    // Random gradients seldom give more than two thirds.
    1.5 * (0..8).map(corner).sum::<f64>()
}
