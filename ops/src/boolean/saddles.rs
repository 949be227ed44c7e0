//! No one move takes a saddle of the tool outward of all its faces. Copies of the vertex, joined by
//! edges with no length, can each go their own way.

use super::operands::{Precision, face_normals, outward};
use crate::{CornerId, Error, Mesh, VertexId};

/// The tool with copies that take two faces at a time from each saddle.
pub(super) fn split(
    tool: &Mesh,
    saddles: &[VertexId],
    precision: Precision,
) -> Result<Mesh, Error> {
    let mut tool = tool.clone();
    for &saddle in saddles {
        let first = tool.corners_at(saddle).next();
        let edges: Vec<_> = first
            .iter()
            .flat_map(|&first| tool.fan(first))
            .map(|corner| tool.corner_edge(corner))
            .collect();
        for edge in edges.into_iter().step_by(2) {
            let (first, second) = tool.edge_corners(edge);
            let apex = |side: CornerId| tool.corner_vertex(side.previous());
            if outward(&face_normals(&tool, saddle, precision)).is_some()
                || second.map(apex) == Some(apex(first))
            {
                break;
            }
            let share = if tool.corner_vertex(first) == saddle {
                0.0
            } else {
                1.0
            };
            tool.split_edge(edge, share)?;
        }
    }
    Ok(tool)
}
