//! Choosing triangles. Every selection comes in order of id, with no repeats.

use glam::DVec3;
use openacre_mesh_core::Bounds;
use rustc_hash::FxHashSet;

use crate::{Error, Mesh, TriangleId, numbers, parts, patch};

/// Picks the triangles that pass every test given, then spreads, grows or inverts that choice.
#[derive(Clone, Debug, PartialEq, Default)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Select {
    /// In one of these polygon groups.
    pub groups: Option<Vec<u32>>,
    /// With one of these material numbers.
    pub materials: Option<Vec<u32>>,
    /// With its centre in this box: the lowest x, y, z, then the highest.
    #[cfg_attr(feature = "serde", serde(rename = "box"))]
    pub in_box: Option<[f64; 6]>,
    /// With its centre in this sphere: x, y, z, then the radius.
    #[cfg_attr(feature = "serde", serde(rename = "sphere"))]
    pub in_sphere: Option<[f64; 4]>,
    /// Facing within `max_angle` of this direction.
    pub facing: Option<[f64; 3]>,
    /// For `facing`, in degrees; 0 to 180. Default 30.
    pub max_angle: Option<f64>,
    /// Then spreads over edges whose faces differ by at most this many degrees.
    pub spread_angle: Option<f64>,
    /// Then adds this many rings of neighbours, or takes them away if negative. Default 0.
    pub grow: i32,
    /// Last, swaps chosen and unchosen. Default false.
    pub invert: bool,
}

/// The triangles that the settings pick, among `within` or all. With a box or a sphere, the cost
/// follows what lies there.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh.
pub fn select(
    mesh: &Mesh,
    within: Option<&[TriangleId]>,
    settings: &Select,
) -> Result<Vec<TriangleId>, Error> {
    let (in_box, in_sphere) = volumes(settings)?;
    let mut chosen = match (within, in_box.or(in_sphere.map(box_round))) {
        (None, Some(bounds)) => mesh.triangles_in_box(&bounds),
        _ => patch::triangles_of(mesh, within)?,
    };
    for (listed, value) in [
        (&settings.groups, Mesh::group as fn(_, _) -> _),
        (&settings.materials, Mesh::material),
    ] {
        if let Some(listed) = listed {
            let listed: FxHashSet<_> = listed.iter().collect();
            chosen.retain(|&triangle| value(mesh, triangle).is_some_and(|it| listed.contains(&it)));
        }
    }
    if let Some(Bounds { min, max }) = in_box {
        chosen.retain(|&it| centre(mesh, it).clamp(min.into(), max.into()) == centre(mesh, it));
    }
    if let Some((middle, radius)) = in_sphere {
        chosen.retain(|&triangle| centre(mesh, triangle).distance(middle) <= radius);
    }
    if let Some(facing) = settings.facing {
        let (facing, angle) = (
            numbers::direction("facing", facing)?,
            settings.max_angle.unwrap_or(30.0),
        );
        Error::check_setting(
            (0.0..=180.0).contains(&angle),
            "max_angle",
            angle,
            "from 0 to 180",
        )?;
        let least = numbers::sin_cos(angle).1 - 1e-12;
        chosen.retain(|&triangle| facing.dot(mesh.triangle_normal(triangle).into()) >= least);
    }
    if let Some(angle) = settings.spread_angle {
        let (crease, mut seen) = (
            patch::Crease::new("spread_angle", angle)?,
            vec![false; mesh.slots::<TriangleId>()],
        );
        chosen = parts::flood(mesh, chosen, &mut seen, |edge| !crease.is_sharp(mesh, edge));
    }
    chosen = match settings.grow {
        ..0 => shrink(mesh, &chosen, settings.grow.unsigned_abs())?,
        rings => grow(mesh, &chosen, rings as u32)?,
    };
    if settings.invert {
        chosen = mesh
            .triangles()
            .filter(|it| chosen.binary_search(it).is_err())
            .collect();
    }
    Ok(chosen)
}

/// The triangles whose centres lie inside a closed mesh.
pub fn select_inside(mesh: &Mesh, volume: &Mesh) -> Vec<TriangleId> {
    let mut near = volume
        .bounds()
        .map_or_else(Vec::new, |bounds| mesh.triangles_in_box(&bounds));
    near.retain(|&triangle| volume.winding_number(centre(mesh, triangle).to_array()) > 0.5);
    near
}

/// Adds the triangles that share a vertex with the selection, `rings` times over.
///
/// # Errors
/// If the selection is not in the mesh.
pub fn grow(mesh: &Mesh, selection: &[TriangleId], rings: u32) -> Result<Vec<TriangleId>, Error> {
    let mut front = patch::triangles_of(mesh, Some(selection))?;
    let mut chosen: FxHashSet<_> = front.iter().copied().collect();
    for _ in 0..rings {
        front = touching(mesh, &front)
            .filter(|&triangle| chosen.insert(triangle))
            .collect();
        if front.is_empty() {
            break;
        }
    }
    Ok(patch::distinct(chosen))
}

/// Drops the triangles that share a vertex with an unselected one, `rings` times over.
///
/// # Errors
/// If the selection is not in the mesh.
pub fn shrink(mesh: &Mesh, selection: &[TriangleId], rings: u32) -> Result<Vec<TriangleId>, Error> {
    let mut chosen = patch::triangles_of(mesh, Some(selection))?;
    let outside: Vec<_> = touching(mesh, &chosen)
        .filter(|it| chosen.binary_search(it).is_err())
        .collect();
    let eaten = grow(mesh, &outside, rings)?;
    chosen.retain(|triangle| eaten.binary_search(triangle).is_err());
    Ok(chosen)
}

fn touching(mesh: &Mesh, triangles: &[TriangleId]) -> impl Iterator<Item = TriangleId> {
    patch::vertices_of(mesh, triangles)
        .into_iter()
        .flat_map(|vertex| mesh.triangles_at(vertex))
}

fn centre(mesh: &Mesh, triangle: TriangleId) -> DVec3 {
    // Exact in a coordinate that the corners share, so a face that lies on a box's side is inside.
    let [a, b, c] = mesh.triangle_positions(triangle).map(DVec3::from);
    a + ((b - a) + (c - a)) / 3.0
}

type Ball = (DVec3, f64);

pub(crate) fn box_round((middle, radius): Ball) -> Bounds {
    Bounds {
        min: (middle - radius).to_array(),
        max: (middle + radius).to_array(),
    }
}

fn volumes(settings: &Select) -> Result<(Option<Bounds>, Option<Ball>), Error> {
    numbers::finite("box", settings.in_box.as_slice().as_flattened())?;
    numbers::finite("sphere", settings.in_sphere.as_slice().as_flattened())?;
    let in_box = settings
        .in_box
        .and_then(|ends| Bounds::of_points(ends.as_chunks().0.iter().copied()));
    let in_sphere = settings
        .in_sphere
        .map(|[x, y, z, radius]| (DVec3::new(x, y, z), radius));
    numbers::not_negative("sphere", in_sphere.map_or(0.0, |(_, radius)| radius))?;
    Ok((in_box, in_sphere))
}
