//! The filter for a navmesh tile's tree of boxes. Only its shape is stored: a leaf's box is the one round
//! its polygon, and a branch's the one round its children.

use super::streams::{Matches, Reader, Writer};
use super::{filter, malformed, part, require, word};
use crate::StoredError;

/// Two corners, then the content: a leaf's polygon, or [`BRANCH`] plus the number of nodes below.
const NODE_BYTES: usize = 28;
const BRANCH: usize = 1 << 31;
/// Polygons could share their points without end, so the work is bounded by what it gives.
const MOST_POINTS_FOR_A_NODE: usize = 256;

type Corners = [[f32; 3]; 2];

fn enclose([min, max]: &mut Corners, point: [f32; 3]) {
    for axis in 0..3 {
        // Unlike `min` and `max`, comparisons give the same bits on every processor.
        if point[axis] < min[axis] {
            min[axis] = point[axis] + 0.0;
        }
        if point[axis] > max[axis] {
            max[axis] = point[axis] + 0.0;
        }
    }
}

/// The nodes that have these contents. `starts` are where the tile's vertices, polygons, corners and
/// detail triangles start in `earlier`.
fn nodes(earlier: &[u8], starts: [usize; 4], contents: &[u8]) -> Option<Vec<u8>> {
    let [vertices, polygons, corners, triangles] = starts;
    let records = |start: usize, stride: usize, first: usize, count: usize| {
        let start = start.checked_add(first.checked_mul(stride)?)?;
        part(earlier, start, count.checked_mul(stride)?).ok()
    };
    let content = |node: usize| word(contents, node.checked_mul(4)?);
    let mut boxes = vec![[[f32::MAX; 3], [f32::MIN; 3]]; contents.len() / 4];
    let mut points_left = boxes.len().saturating_mul(MOST_POINTS_FOR_A_NODE);
    for node in (0..boxes.len()).rev() {
        let mut own = boxes[node];
        if content(node)? < BRANCH {
            let polygon = records(polygons, 16, content(node)?, 1)?;
            let outline = records(corners, 8, word(polygon, 0)?, polygon[12].into())?;
            let detail = records(triangles, 12, word(polygon, 4)?, word(polygon, 8)?)?;
            points_left = points_left.checked_sub(outline.len() / 8 + detail.len() / 4)?;
            for vertex in outline.chunks_exact(8).chain(detail.chunks_exact(4)) {
                let point = records(vertices, 12, word(vertex, 0)?, 1)?;
                enclose(&mut own, bytemuck::pod_read_unaligned(point));
            }
        } else {
            let second = (node + 2).checked_add(content(node + 1)?.saturating_sub(BRANCH))?;
            for corner in [*boxes.get(node + 1)?, *boxes.get(second)?].as_flattened() {
                enclose(&mut own, *corner);
            }
        }
        boxes[node] = own;
    }
    let mut bytes = Vec::with_capacity(boxes.len() * NODE_BYTES);
    for (corners, content) in boxes.iter().zip(contents.chunks_exact(4)) {
        bytes.extend_from_slice(bytemuck::bytes_of(corners));
        bytes.extend_from_slice(content);
    }
    Some(bytes)
}

/// The run for `tree`; `None` unless its boxes are those that the tile's other columns give.
pub(super) fn write(earlier: &[u8], starts: [usize; 4], tree: &[u8]) -> Option<Writer> {
    let contents = tree.chunks_exact(NODE_BYTES).flat_map(|node| &node[24..]);
    let contents: Vec<u8> = contents.copied().collect();
    nodes(earlier, starts, &contents).filter(|it| it == tree && !it.is_empty())?;
    let mut writer = Writer::default();
    writer.run(filter::TILE_TREE, tree.len());
    starts.into_iter().for_each(|start| writer.count(start));
    writer.planes(&contents, 4, Matches::Any);
    Some(writer)
}

pub(super) fn read(
    reader: &mut Reader<'_>,
    earlier: &[u8],
    run: &mut [u8],
) -> Result<(), StoredError> {
    require(
        run.len().is_multiple_of(NODE_BYTES),
        "a tree ends inside a node",
    )?;
    let starts = [
        reader.count()?,
        reader.count()?,
        reader.count()?,
        reader.count()?,
    ];
    let mut contents = vec![0; run.len() / NODE_BYTES * 4];
    reader.planes(&mut contents, 4)?;
    let nodes = nodes(earlier, starts, &contents);
    run.copy_from_slice(&nodes.ok_or(malformed("a tree does not fit its tile"))?);
    Ok(())
}
