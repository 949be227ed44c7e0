//! Makes a terrain a solid for one operation, by hanging walls from its border near the tool.

use openacre_mesh_core::Bounds;
use rustc_hash::FxHashMap;

use super::operands::{by_place, grown};
use crate::{CornerId, Error, Mesh, TriangleId};

/// Returns the new triangles, which reach below the tool.
pub(super) fn hang(mesh: &mut Mesh, tool: Bounds) -> Result<Vec<TriangleId>, Error> {
    let size = tool.size().into_iter().fold(0.0, f64::max);
    let mut column = grown(tool, size / 16.0);
    column.max[1] = f64::INFINITY;
    let mut borders: Vec<CornerId> = Vec::new();
    mesh.for_each_in_box(&column, |triangle| {
        borders.extend(
            triangle
                .corners()
                .into_iter()
                .filter(|&corner| mesh.opposite(corner).is_none()),
        );
    });
    let start = |corner: &CornerId| mesh.position(mesh.corner_vertex(*corner));
    borders.sort_by(|a, b| by_place(start(a).into(), start(b).into()).then(a.cmp(b)));
    let lowest = borders
        .iter()
        .flat_map(|corner| [start(corner)[1], start(&corner.next())[1]]);
    let floor = lowest.fold(column.min[1], f64::min) - size;
    let (mut feet, mut skirt) = (FxHashMap::default(), Vec::new());
    // The fans of a bow tie each need a foot of their own.
    let fans = |corner: &CornerId| [*corner, corner.next()].map(|end| mesh.fan(end).next());
    let fans: Vec<_> = borders.iter().map(fans).collect();
    for (corner, fans) in borders.into_iter().zip(fans) {
        let ends = [corner, corner.next()];
        let tops = ends.map(|end| mesh.corner_vertex(end));
        let bottoms = [0, 1].map(|end| {
            let top = tops[end];
            *feet.entry(fans[end]).or_insert_with(|| {
                let [x, _, z] = mesh.position(top);
                let foot = mesh.add_vertex([x, floor, z]);
                mesh.copy_values(foot, top);
                foot
            })
        });
        for (vertices, sources) in [
            ([tops[1], tops[0], bottoms[0]], [1, 0, 0]),
            ([tops[1], bottoms[0], bottoms[1]], [1, 0, 1]),
        ] {
            let triangle = mesh.add_triangle(vertices)?;
            mesh.copy_values(triangle, corner.triangle());
            let normal = mesh.triangle_normal(triangle).map(|x| x as f32);
            for (new, source) in triangle.corners().into_iter().zip(sources) {
                mesh.copy_values(new, ends[source]);
                if let Some(normals) = mesh.normals() {
                    mesh.set(normals, new, normal);
                }
            }
            skirt.push(triangle);
        }
    }
    Ok(skirt)
}
