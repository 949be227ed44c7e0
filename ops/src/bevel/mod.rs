//! Chamfering and rounding edges.
//!
//! The flat faces round the edges are drawn back and cut into triangles anew. A strip fills the gap
//! along each edge, and a patch the gap at each corner. Edges that meet form a network with one
//! width. A network that does not fit is tried again, narrower. If that does not help, the edges
//! at the corners at fault are left out, and the rest starts afresh.

mod corner;
mod crossing;
mod faces;
mod rebuild;

use rustc_hash::FxHashMap;

use self::faces::Faces;
use crate::patch::{Crease, distinct};
use crate::{EdgeId, Error, Mesh, TriangleId, VertexId};

/// How many widths are tried before edges are left out.
const TRIES: usize = 6;
/// How many times single corners are left out, before whole networks are.
const PRUNINGS: usize = 4;

/// Replaces sharp edges by flat or rounded strips.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Bevel {
    /// How far each face is drawn back from the edge, in metres; above 0. Default 0.05.
    pub width: f64,
    /// How many quads go across a strip, from 1 to 64. One makes a chamfer. Default 1.
    pub segments: u32,
    /// If no edges are given, those whose faces differ by more than this many degrees are
    /// bevelled; 0 to 180. Default 30.
    pub angle: f64,
}

impl Default for Bevel {
    fn default() -> Self {
        Self {
            width: 0.05,
            segments: 1,
            angle: 30.0,
        }
    }
}

/// What [`bevel`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct BevelReport {
    /// How many edges were bevelled.
    pub edges: usize,
    /// How many were left: flat and open edges, those at bow ties, and those at corners that fit at no width.
    pub skipped_edges: usize,
    /// The narrowest width used, in metres: less than was asked if there was no room.
    pub width: f64,
    /// The triangles of the strips and corners.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub triangles: Vec<TriangleId>,
}

/// Edges that hang together.
struct Network {
    edges: Vec<EdgeId>,
    vertices: Vec<VertexId>,
    width: f64,
    /// Whether the surface here passed through itself or another part already.
    was_crossed: bool,
    /// How often it, and those that it is what was left of, did not fit.
    failures: usize,
}

/// For each old vertex where the bevel does not fit, the share of the width to try next.
type Misfits = FxHashMap<VertexId, f64>;

/// Bevels the given edges, or all that are sharper than the angle.
///
/// Edges that meet get one width, which is lowered until no face is used up and the new surface
/// passes through nothing. Where parts passed through each other before, only the faces limit it.
/// Strips take their material and UVs from the faces beside them. The flat faces that are touched
/// are cut into triangles anew, and lose any vertices within them. Open edges are not bevelled, so
/// weld a mesh that its file has split along hard edges. Each try redoes all edges that meet, so a scan with
/// thousands of sharp ones takes seconds, and ends with very narrow strips.
///
/// # Errors
/// If a setting is out of range, an edge is not in the mesh, or the edges cannot be bevelled.
pub fn bevel(
    mesh: &mut Mesh,
    edges: Option<&[EdgeId]>,
    settings: &Bevel,
) -> Result<BevelReport, Error> {
    let Bevel {
        width,
        segments,
        angle,
    } = *settings;
    Error::check_setting(
        width > 0.0 && width < 1e100,
        "width",
        width,
        "a length above 0",
    )?;
    Error::check_setting(
        (1..=64).contains(&segments),
        "segments",
        segments,
        "from 1 to 64",
    )?;
    let crease = Crease::new("angle", angle)?;
    mesh.require(edges.unwrap_or_default())?;
    let mut edges = match edges {
        Some(edges) => distinct(edges.iter().copied()),
        None => mesh
            .edges()
            .filter(|&edge| crease.is_sharp(mesh, edge))
            .collect(),
    };
    let asked = edges.len();
    let bent = Crease::new("angle", faces::FLAT_ANGLE)?;
    edges.retain(|&edge| {
        bent.is_sharp(mesh, edge)
            && !mesh
                .edge_vertices(edge)
                .iter()
                .any(|&end| mesh.is_bow_tie(end))
    });
    let added = edges.len() as f64 * 2.0 * f64::from(segments * (segments + 1));
    Error::check_growth(mesh.triangle_count(), added)?;
    let mut networks = find_networks(mesh, &edges, width, 0);
    for round in 0.. {
        let faces = Faces::around(mesh, &networks);
        let attempt =
            |mesh: &mut Mesh| rebuild::rebuild(mesh, &faces, &networks, segments as usize, false);
        // Most meshes fit at once, but one that does not seldom fits the next time.
        let trial = (round > 0).then(|| misfits_of(mesh, &faces, &networks, segments as usize));
        let trial = trial.filter(|it| !it.is_empty());
        let misfits = match trial.map_or_else(|| mesh.transaction(attempt), Err) {
            Ok(triangles) => {
                let edges = networks.iter().map(|network| network.edges.len()).sum();
                let widths = networks.iter().map(|network| network.width);
                return Ok(BevelReport {
                    edges,
                    skipped_edges: asked - edges,
                    width: widths.fold(width, f64::min),
                    triangles,
                });
            }
            Err(misfits) => misfits,
        };
        // A model has many parts, and few that need many tries. So those are tried by themselves.
        let mut unsettled = narrow(mesh, &mut networks, &misfits, round, width);
        while !unsettled.is_empty() {
            let faces = Faces::around(mesh, &unsettled);
            let misfits = misfits_of(mesh, &faces, &unsettled, segments as usize);
            let again = narrow(mesh, &mut unsettled, &misfits, round, width);
            networks.extend(std::mem::replace(&mut unsettled, again));
        }
        networks.sort_by_key(|network| network.edges[0]);
    }
    unreachable!("late tries only drop networks, and none at all always fits")
}

/// Tries the networks, and leaves the mesh as it was.
fn misfits_of(mesh: &mut Mesh, faces: &Faces, networks: &[Network], segments: usize) -> Misfits {
    let checkpoint = mesh.begin();
    let outcome = rebuild::rebuild(mesh, faces, networks, segments, true);
    mesh.rollback(checkpoint);
    outcome.err().unwrap_or_default()
}

/// Takes out the networks that have misfits, and returns what to try instead: each one narrower, or
/// after many tries its other edges at the full `width`. A network counts as having failed in each
/// earlier `round`, which bounds their number.
fn narrow(
    mesh: &Mesh,
    networks: &mut Vec<Network>,
    misfits: &Misfits,
    round: usize,
    width: f64,
) -> Vec<Network> {
    let share_of = |network: &Network| {
        let shares = network.vertices.iter().filter_map(|at| misfits.get(at));
        shares.copied().reduce(f64::min)
    };
    let mut next = Vec::new();
    for mut network in networks.extract_if(.., |it| share_of(it).is_some()) {
        let (share, tries) = (
            share_of(&network).unwrap_or(0.0),
            network.failures.max(round) + 1,
        );
        network.width *= if tries % TRIES < 3 {
            share
        } else {
            share.min(0.4)
        };
        network.failures = tries;
        if tries % TRIES != 0 && network.width.is_normal() {
            next.push(network);
        } else if tries <= TRIES * PRUNINGS {
            let fits = |&edge: &EdgeId| {
                !mesh
                    .edge_vertices(edge)
                    .iter()
                    .any(|end| misfits.contains_key(end))
            };
            let pruned = distinct(network.edges.into_iter().filter(fits));
            next.extend(find_networks(mesh, &pruned, width, tries));
        }
    }
    next
}

fn find_networks(mesh: &Mesh, edges: &[EdgeId], width: f64, failures: usize) -> Vec<Network> {
    let mut taken = vec![false; edges.len()];
    let mut take = |edge: &EdgeId| {
        edges
            .binary_search(edge)
            .is_ok_and(|at| !std::mem::replace(&mut taken[at], true))
    };
    let mut networks = Vec::new();
    for seed in edges {
        if !take(seed) {
            continue;
        }
        let (mut edges, mut done) = (vec![*seed], 0);
        while let Some(&edge) = edges.get(done) {
            done += 1;
            for end in mesh.edge_vertices(edge) {
                edges.extend(mesh.edges_at(end).filter(&mut take));
            }
        }
        let vertices = distinct(edges.iter().flat_map(|&edge| mesh.edge_vertices(edge)));
        let near = distinct(vertices.iter().flat_map(|&at| mesh.triangles_at(at)));
        let was_crossed = near
            .into_iter()
            .any(|triangle| crossing::is_crossed(mesh, triangle));
        networks.push(Network {
            edges,
            vertices,
            width,
            was_crossed,
            failures,
        });
    }
    networks
}
