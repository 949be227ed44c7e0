//! Free-form deformation (Sederberg and Parry, "Free-Form Deformation of Solid Geometric Models", 1986).

use glam::DVec3;

use super::{Range, Warp, WarpReport, box_of};
use crate::{Error, Mesh, TriangleId, numbers, patch};

const MOST_POINTS: usize = 16;

/// Reshapes the model by moving the points of a lattice round it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Lattice {
    /// Control points along x, y and z; 2 to 16 each. Default 3, 3, 3.
    pub points: [u32; 3],
    /// Each is a control point's place along x, y and z, counted from 0, and then its move in
    /// metres. A place of -1 means all along that axis. Default none.
    pub moves: Vec<[f64; 6]>,
    /// The lattice: the lowest x, y, z, then the highest. Default: the box round the model.
    pub bounds: Option<[f64; 6]>,
    /// Slices to cut along x, y and z first, so that long faces can follow. Default 4 between
    /// control points, on each axis along which the moves differ.
    pub segments: Option<[u32; 3]>,
}

impl Default for Lattice {
    fn default() -> Self {
        Self {
            points: [3; 3],
            moves: Vec::new(),
            bounds: None,
            segments: None,
        }
    }
}

/// Moves the selected triangles, or all, by a Bézier volume. What lies outside the lattice moves as
/// the nearest point of it does.
///
/// # Errors
/// If a setting is out of range, or the selection is not in the mesh.
pub fn lattice(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Lattice,
) -> Result<WarpReport, Error> {
    by_lattice(mesh, selection, settings)?.apply(mesh)
}

pub(crate) fn by_lattice(
    mesh: &Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Lattice,
) -> Result<Warp, Error> {
    let counts = settings.points.map(|count| count as usize);
    let allowed = counts.iter().all(|count| (2..=MOST_POINTS).contains(count));
    Error::check_setting(
        allowed,
        "points",
        format_args!("{counts:?}"),
        "from 2 to 16 each",
    )?;
    let moves = settings.summed_moves(counts)?;
    let triangles = patch::triangles_of(mesh, selection)?;
    let [low, high] = match settings.bounds {
        Some(bounds) => {
            numbers::finite("bounds", &bounds)?;
            let [low, high] = [&bounds[..3], &bounds[3..]].map(DVec3::from_slice);
            Error::check_setting(
                low.cmplt(high).all(),
                "bounds",
                format_args!("{bounds:?}"),
                "rising on each axis",
            )?;
            [low, high]
        }
        None => {
            // A flat model lies in the middle of a lattice with some depth.
            let [low, high] = box_of(mesh, &triangles);
            let least = ((high - low).max_element() * 1e-3).max(1e-9);
            let margin = (least - (high - low)).max(DVec3::ZERO) / 2.0;
            [low - margin, high + margin]
        }
    };
    let range = |axis: usize| {
        let differs = settings.moves.iter().any(|it| it[axis] >= 0.0);
        let usual = if differs {
            4 * (settings.points[axis] - 1)
        } else {
            0
        };
        let segments = settings.segments.map_or(usual, |it| it[axis]);
        Range {
            axis: DVec3::AXES[axis],
            start: low[axis],
            end: high[axis],
            segments,
        }
    };
    let map = move |point: DVec3| {
        let shares = ((point - low) / (high - low)).clamp(DVec3::ZERO, DVec3::ONE);
        let [x, y, z] = [0, 1, 2].map(|axis| bernstein(counts[axis], shares[axis]));
        let pull = |&([i, j, k], step): &([usize; 3], DVec3)| step * (x[i] * y[j] * z[k]);
        point + moves.iter().map(pull).sum::<DVec3>()
    };
    Ok(Warp {
        triangles,
        ranges: (0..3).map(range).collect(),
        map: Box::new(map),
    })
}

impl Lattice {
    /// The control points that move, each once.
    fn summed_moves(&self, counts: [usize; 3]) -> Result<Vec<([usize; 3], DVec3)>, Error> {
        let mut moves = std::collections::BTreeMap::new();
        for entry in &self.moves {
            numbers::finite("moves", entry)?;
            let is_place = |axis: usize| {
                entry[axis].fract() == 0.0 && (-1.0..counts[axis] as f64).contains(&entry[axis])
            };
            Error::check_setting(
                (0..3).all(is_place),
                "moves",
                format_args!("at {:?}", &entry[..3]),
                "at whole places below `points`, or -1",
            )?;
            let places = |axis: usize| {
                (0..counts[axis]).filter(move |&at| [-1.0, at as f64].contains(&entry[axis]))
            };
            for i in places(0) {
                for (j, k) in places(1).flat_map(|j| places(2).map(move |k| (j, k))) {
                    *moves.entry([i, j, k]).or_insert(DVec3::ZERO) +=
                        DVec3::from_slice(&entry[3..]);
                }
            }
        }
        Ok(moves.into_iter().collect())
    }
}

fn bernstein(count: usize, t: f64) -> [f64; MOST_POINTS] {
    let mut weights = [0.0; MOST_POINTS];
    weights[0] = 1.0;
    for degree in 1..count {
        for at in (1..=degree).rev() {
            weights[at] = weights[at] * (1.0 - t) + weights[at - 1] * t;
        }
        weights[0] *= 1.0 - t;
    }
    weights
}
