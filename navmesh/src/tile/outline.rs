//! The outline of a polygon's detail mesh.

use super::PolygonView;

/// The triangle sides that run round a polygon, in order, each with the number of the edge that
/// it lies on. It stops early if the triangles do not close.
pub(crate) fn outline_sides(polygon: &PolygonView<'_>) -> Vec<([u32; 2], usize)> {
    let mut sides: Vec<_> = polygon
        .triangles()
        .flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]])
        .collect();
    sides.sort_unstable();
    let leaving = |vertex: u32| {
        let from_here = sides[sides.partition_point(|side| side[0] < vertex)..].iter();
        (from_here.take_while(|side| side[0] == vertex))
            .find(|&&[from, to]| sides.binary_search(&[to, from]).is_err())
    };
    let mut outline = Vec::new();
    for (edge, ([mut at, end], _)) in polygon.edges().enumerate() {
        while let Some(&side) = leaving(at).filter(|_| at != end && outline.len() < sides.len()) {
            outline.push((side, edge));
            at = side[1];
        }
    }
    outline
}
