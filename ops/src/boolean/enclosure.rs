//! Decides what the open shells of a mesh enclose, and closes them with lids for one operation.
//!
//! Inside is where the generalised winding number is over a half (Jacobson, Kavan and
//! Sorkine-Hornung, 2013). That level spans each opening much as a soap film does, so a lid of least
//! area stands for it, and the exact predicates can then work on closed parts alone.

use openacre_mesh_core::Bounds;
use rustc_hash::FxHashMap;

use super::candidate::OpenPart;
use super::facing;
use super::id_map::IdMap;
use super::operands::touch;
use super::parts::follow;
use super::seams::{Seams, Side, place, unordered};
use super::sheets;
use super::walls::{Finish, Walls};
use crate::patch::corner_point;
use crate::{CornerId, EdgeId, Error, Mesh, TriangleId};

pub(super) struct Enclosure {
    /// The shell of each triangle of an open one.
    shells: IdMap<u32>,
    /// The triangles of shells that seams join and that enclose something, with their lids.
    pub(super) parts: Vec<Vec<TriangleId>>,
    /// The triangles that were added to close them. Each has vertices of its own.
    pub(super) lids: Vec<TriangleId>,
    /// For each open edge of a part, the first that lies between the same two places.
    pub(super) same_edges: FxHashMap<EdgeId, EdgeId>,
}

impl Enclosure {
    /// Takes every shell for closed.
    pub(super) fn none() -> Self {
        Self {
            shells: IdMap::new(usize::MAX, 0),
            parts: Vec::new(),
            lids: Vec::new(),
            same_edges: FxHashMap::default(),
        }
    }

    /// Takes every open shell for a sheet.
    pub(super) fn of_sheets(mesh: &Mesh) -> Self {
        Self {
            shells: open_shells(mesh).0,
            ..Self::none()
        }
    }

    /// Adds lids to the open parts that touch `region` and enclose something.
    pub(super) fn close(mesh: &mut Mesh, region: Bounds, walls: &Walls) -> Result<Self, Error> {
        if mesh.is_closed() {
            return Ok(Self::none());
        }
        let (shells, members, borders) = open_shells(mesh);
        let mut seams = Seams::find(mesh, &borders, members.len());
        let mut open = vec![OpenPart::default(); members.len()];
        let parts: Vec<_> = (0..members.len() as u32)
            .map(|it| seams.part_of(it))
            .collect();
        let part_of = |shell: u32| parts[shell as usize] as usize;
        for (shell, triangles) in (0..).zip(members) {
            open[part_of(shell)].triangles.extend(triangles);
        }
        for &rim in &seams.rims {
            open[part_of(rim.shell)].rims.push(rim);
        }
        for &bridge in &seams.bridges {
            open[part_of(bridge.1.shell)].bridges.push(bridge);
        }
        let is_near = |part: &OpenPart| {
            let corners = part.triangles.iter().map(|&it| mesh.triangle_positions(it));
            Bounds::of_points(corners.flatten()).is_some_and(|it| touch(facing::reach(it), region))
        };
        let near = Vec::from_iter((0..open.len()).filter(|&it| is_near(&open[it])));
        let part_at = |triangle: TriangleId| shells.get(triangle.index()).map(part_of);
        // All are judged before any lid can change a winding number.
        let candidates = sheets::join(mesh, &seams, &open, &near, &part_at);
        let mut solids = facing::join(mesh, &seams, candidates)?;
        solids.retain(|it| touch(it.bounds, region));
        let mut enclosure = Self {
            shells,
            ..Self::none()
        };
        for mut part in solids {
            for (points, rim) in part.lids {
                let lid = add_lid(
                    mesh,
                    points.map(|at| seams.points[at as usize].1),
                    rim,
                    walls,
                )?;
                part.triangles.push(lid);
                enclosure.lids.push(lid);
            }
            enclosure.match_edges(mesh, &part.triangles);
            enclosure.parts.push(part.triangles);
        }
        Ok(enclosure)
    }

    /// Whether a triangle that is not a lid belongs to an open shell.
    pub(super) fn is_open(&self, triangle: TriangleId) -> bool {
        self.shells.get(triangle.index()).is_some()
    }

    fn match_edges(&mut self, mesh: &Mesh, triangles: &[TriangleId]) {
        let mut first = FxHashMap::default();
        let corners = triangles.iter().flat_map(|triangle| triangle.corners());
        for corner in corners.filter(|&corner| mesh.opposite(corner).is_none()) {
            let ends = [corner, corner.next()].map(|end| place(corner_point(mesh, end)));
            let edge = mesh.corner_edge(corner);
            let same = *first.entry(unordered(ends)).or_insert(edge);
            self.same_edges.insert(edge, same);
        }
    }
}

type OpenShells = (IdMap<u32>, Vec<Vec<TriangleId>>, Vec<(CornerId, u32)>);

/// The shell of each triangle of an open one, each shell's triangles, and the open half-edges.
fn open_shells(mesh: &Mesh) -> OpenShells {
    let mut shells = IdMap::new(mesh.slots::<TriangleId>(), mesh.border_edge_count() * 4);
    let (mut members, mut borders) = (Vec::new(), Vec::new());
    for edge in mesh.border_edges() {
        let (corner, own) = (mesh.edge_corners(edge).0, members.len() as u32);
        let known = shells.get(corner.triangle().index());
        borders.push((corner, known.unwrap_or(own)));
        if known.is_none() {
            members.push(follow(mesh, corner.triangle(), own, &mut shells));
        }
    }
    (shells, members, borders)
}

fn add_lid(
    mesh: &mut Mesh,
    corners: [CornerId; 3],
    rim: Side,
    walls: &Walls,
) -> Result<TriangleId, Error> {
    let vertices = corners.map(|corner| {
        let source = mesh.corner_vertex(corner);
        let vertex = mesh.add_vertex(mesh.position(source));
        mesh.copy_values(vertex, source);
        vertex
    });
    let lid = mesh.add_triangle(vertices)?;
    mesh.copy_values(lid, rim.corner.triangle());
    mesh.set_group(lid, None);
    let finish = Finish::beside(mesh, &[(rim.corner.triangle(), 1.0)]);
    walls.finish_bare(mesh, lid, &finish);
    Ok(lid)
}
