//! Chamfering and rounding edges.
//!
//! The flat faces round the edges are drawn back and cut into triangles anew. A strip fills the gap
//! along each edge, and a patch the gap at each corner. Edges that meet form a network with one
//! width. A network that does not fit is tried again, narrower.

mod corner;
mod crossing;
mod faces;
mod rebuild;

use rustc_hash::FxHashMap;

use self::faces::Faces;
use crate::patch::{Crease, distinct};
use crate::{EdgeId, Error, Mesh, TriangleId, VertexId};

/// After this many tries, a network that still does not fit is left as it is.
const MAX_TRIES: usize = 16;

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
    /// How many were left: flat and open edges, those at bow ties, and those with no room at all.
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
}

/// For each network that does not fit, the share of its width to try next.
type Misfits = FxHashMap<usize, f64>;

/// Bevels the given edges, or all that are sharper than the angle.
///
/// Edges that meet get one width, which is lowered until no face is used up and the new surface
/// passes through nothing. Where parts passed through each other before, only the faces limit it.
/// Strips take their material and UVs from the faces beside them. The flat faces that are touched
/// are cut into triangles anew, and lose any vertices within them. Open edges are not bevelled, so
/// weld a mesh that its file has split along hard edges.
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
    Error::check_size(edges.len() as f64 * 2.0 * f64::from(segments * (segments + 1)))?;
    let mut networks = networks(mesh, &edges, width);
    let mut faces = Faces::around(mesh, &networks);
    for tries in 1.. {
        let misfits = match mesh
            .transaction(|mesh| rebuild::rebuild(mesh, &faces, &networks, segments as usize))
        {
            Ok(triangles) => {
                let edges = networks.iter().map(|network| network.edges.len()).sum();
                let width = networks
                    .iter()
                    .map(|network| network.width)
                    .fold(width, f64::min);
                return Ok(BevelReport {
                    edges,
                    skipped_edges: asked - edges,
                    width,
                    triangles,
                });
            }
            Err(misfits) => misfits,
        };
        for (at, network) in networks.iter_mut().enumerate() {
            if let Some(share) = misfits.get(&at) {
                network.width *= if tries < MAX_TRIES / 2 {
                    *share
                } else if tries < MAX_TRIES {
                    share.min(0.4)
                } else {
                    0.0
                };
            }
        }
        if networks
            .extract_if(.., |network| !network.width.is_normal())
            .count()
            > 0
        {
            faces = Faces::around(mesh, &networks);
        }
    }
    unreachable!("each late try drops a network, and none at all always fits")
}

fn networks(mesh: &Mesh, edges: &[EdgeId], width: f64) -> Vec<Network> {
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
        });
    }
    networks
}
