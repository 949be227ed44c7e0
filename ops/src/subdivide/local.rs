//! Subdividing a selection in place, longest edge first, which keeps angles from shrinking (Rivara,
//! "Algorithms for Refining Triangular Grids", 1984).

use std::cmp::Reverse;

use crate::region::{Region, edit_selection};
use crate::{EdgeId, Error, Mesh, TriangleId};

/// Subdivides a selection, and keeps its shape.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Refine {
    /// How many times each triangle is cut into four, if there is no `max_edge_length`. Default 1.
    pub levels: u32,
    /// Halve edges until none is longer than this, in metres; above 0.
    pub max_edge_length: Option<f64>,
}

impl Default for Refine {
    fn default() -> Self {
        Self {
            levels: 1,
            max_edge_length: None,
        }
    }
}

/// What [`refine`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RefineReport {
    /// How many edges were split.
    pub split_edges: usize,
    /// The triangles that now cover the selection.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub triangles: Vec<TriangleId>,
}

/// Splits the edges of the selected triangles, or of all. The triangles next to the selection are
/// cut to match, so no crack opens. The cost follows the selection, not the mesh.
///
/// # Errors
/// If a setting is out of range, the selection is not in the mesh, or there would be too many
/// triangles.
pub fn refine(
    mesh: &mut Mesh,
    selection: Option<&[TriangleId]>,
    settings: &Refine,
) -> Result<RefineReport, Error> {
    let mut region = Region::new(mesh, selection)?;
    let (triangles, present) = (region.triangles(), mesh.triangle_count());
    let (rounds, longest) = match settings.max_edge_length {
        Some(length) => {
            region.check_edge_length(mesh, "max_edge_length", length, length)?;
            (u32::MAX, length)
        }
        None => {
            let times = libm::pow(4.0, settings.levels.min(64).into());
            Error::check_growth(present, triangles.len() as f64 * (times - 1.0))?;
            (settings.levels, -1.0)
        }
    };
    edit_selection(mesh, selection, |mesh| {
        let mut split_edges = 0;
        for _ in 0..rounds {
            let edges = in_order_of_splitting(mesh, &region.edges(mesh), longest);
            let split = edges
                .into_iter()
                .filter(|&edge| region.split(mesh, edge).is_ok())
                .count();
            if split == 0 {
                break;
            }
            split_edges += split;
            Error::check_growth(present, (mesh.triangle_count() - present) as f64)?;
        }
        Ok(RefineReport {
            split_edges,
            triangles: region.triangles(),
        })
    })
}

/// The edges longer than `length`, each after the longer ones of its triangles. That gives the shape that
/// sorting them all would, but neighbours stay together in memory.
fn in_order_of_splitting(mesh: &Mesh, edges: &[EdgeId], length: f64) -> Vec<EdgeId> {
    // An edge's length, until it has its place.
    let mut waiting = vec![None; mesh.slots::<EdgeId>()];
    for &edge in edges {
        waiting[edge.index()] = Some(mesh.edge_length(edge)).filter(|&it| it > length);
    }
    let (mut order, mut stack) = (Vec::with_capacity(edges.len()), Vec::new());
    for &first in edges {
        stack.extend(waiting[first.index()].map(|_| first));
        while let Some(&edge) = stack.last() {
            let rank = |it: EdgeId| (waiting[it.index()], Reverse(it));
            let (own, other) = mesh.edge_triangles(edge);
            let beside = [own, other.unwrap_or(own)].map(|it| mesh.triangle_edges(it));
            match beside
                .as_flattened()
                .iter()
                .find(|&&it| rank(it) > rank(edge))
            {
                Some(&longer) => stack.push(longer),
                None => {
                    waiting[edge.index()] = None;
                    order.extend(stack.pop());
                }
            }
        }
    }
    order
}
