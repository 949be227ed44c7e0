//! The surface round all that a closed mesh wraps at least once: the parts of its triangles that have
//! a winding number of zero in front (Zhou et al., "Mesh Arrangements for Solid Geometry", 2016).

use glam::DVec3;
use openacre_mesh_core::Bounds;

use super::operands::{Operands, Side, area_vector, grown, width};
use super::outlines::Tangles;
use super::patch::{Home, Origin, Patch};
use super::replacement::Replacement;
use super::self_crossings::{End, SelfCrossings, Site, Stop, is_in_front};
use super::walls::Walls;
use super::wide::{Wide, WideVec};
use super::{bounds_of, outlines, precision_for, refusal};
use crate::{CornerId, Error, Mesh, SplitBy, TriangleId, VertexId, partition};

/// Seeds to try. A second is rarely needed.
const ATTEMPTS: u64 = 6;

/// `None` if the mesh is that surface already.
pub(super) fn self_union(mesh: &Mesh) -> Result<Option<Mesh>, Error> {
    let Some(bounds) = bounds_of(mesh) else {
        return Ok(None);
    };
    let precision = precision_for(bounds)?;
    let prepared = without_pillows(mesh)?;
    let mesh = prepared.as_ref().unwrap_or(mesh);
    let (shells, blank) = (
        partition(mesh, SplitBy::Connection),
        Mesh::new().with_layers_of(mesh),
    );
    // The patch takes all of its faces from the tool.
    let operands = Operands::new([&blank, mesh], [bounds; 2], precision, 1.0);
    for seed in 0..ATTEMPTS {
        let Some(crossings) = SelfCrossings::find(mesh, &shells, precision, seed) else {
            continue;
        };
        let Some(windings) = Windings::new(&operands, &crossings, &shells) else {
            continue;
        };
        let is_bare = |corner: CornerId| windings.corners[corner.index()] == Some(0);
        let is_thin = |it| width(operands.exact_triangle(Side::Tool, it)) <= precision.sliver();
        if prepared.is_none()
            && crossings.segments.is_empty()
            && mesh.corners().all(is_bare)
            && !mesh.triangles().any(is_thin)
        {
            return Ok(None);
        }
        let Ok(mut patch) = assemble(&operands, &crossings, &windings) else {
            continue;
        };
        patch.clean();
        let (mut united, walls) = (blank.clone(), Walls::keeping_values());
        let written = Replacement::new(patch, false).write(&mut united, mesh, &walls);
        if written.is_ok() && united.is_closed() {
            return Ok(Some(united));
        }
    }
    Err(refusal(
        "its crossings with itself cannot be resolved; remove its degenerate triangles first",
    ))
}

/// Two triangles on the same three vertices enclose nothing, and no nudge can part them.
fn without_pillows(mesh: &Mesh) -> Result<Option<Mesh>, Error> {
    let is_pillow = |&triangle: &TriangleId| {
        let [a, b, _] = mesh.triangle_neighbors(triangle);
        a == b
    };
    let pillows: Vec<_> = mesh.triangles().filter(is_pillow).collect();
    if pillows.is_empty() {
        return Ok(None);
    }
    let mut rest = mesh.clone();
    rest.remove_triangles(&pillows)?;
    Ok(Some(rest))
}

/// Winding numbers just in front of the surface.
struct Windings {
    /// Where each half-edge starts.
    corners: Vec<Option<i32>>,
    /// Where an edge passes a triangle, in front of both.
    points: Vec<i32>,
}

impl Windings {
    /// One ray settles each shell, and the crossings carry the count over it. `None` if they disagree.
    fn new(
        operands: &Operands,
        crossings: &SelfCrossings,
        shells: &[Vec<TriangleId>],
    ) -> Option<Self> {
        let mesh = operands.tool;
        let mut windings = Self {
            corners: vec![None; mesh.slots::<CornerId>()],
            points: vec![0; crossings.points.len()],
        };
        for shell in shells {
            let is_plain = |&corner: &CornerId| turns_at(mesh, crossings, corner).next().is_none();
            let area = |corner: &CornerId| mesh.triangle_area(corner.triangle()).to_bits();
            let firsts = shell
                .iter()
                .map(|it| it.corners().into_iter().find(is_plain));
            let seed = firsts.flatten().max_by_key(area)?;
            let mut stack = vec![(seed, winding_at(operands, crossings, seed))];
            while let Some((first, start)) = stack.pop() {
                if let Some(known) = windings.corners[first.index()] {
                    (known == start).then_some(())?;
                    continue;
                }
                let mut winding = start;
                for corner in [first, first.next(), first.previous()] {
                    windings.corners[corner.index()] = Some(winding);
                    for stop in stops_along(mesh, crossings, corner) {
                        windings.points[stop.point as usize] = winding.min(winding + stop.change);
                        winding += stop.change;
                    }
                    stack.push((mesh.opposite(corner)?, winding));
                    winding += turns_at(mesh, crossings, corner.next()).sum::<i32>();
                }
                (winding == start).then_some(())?;
            }
        }
        Some(windings)
    }
}

/// The stops of a half-edge, in its own direction.
fn stops_along(mesh: &Mesh, crossings: &SelfCrossings, corner: CornerId) -> Vec<Stop> {
    let edge = mesh.corner_edge(corner);
    let mut stops = crossings.on_edge(edge).to_vec();
    if !stops.is_empty() && mesh.edge_vertices(edge)[0] != mesh.corner_vertex(corner) {
        stops.reverse();
        stops.iter_mut().for_each(|stop| stop.change = -stop.change);
    }
    stops
}

/// How each segment that ends at a corner changes the count on the way round its triangle.
fn turns_at(mesh: &Mesh, crossings: &SelfCrossings, corner: CornerId) -> impl Iterator<Item = i32> {
    let vertex = End::Vertex(mesh.corner_vertex(corner));
    let turn = move |&(other, segment): &(TriangleId, u32)| {
        let ends = crossings.segments[segment as usize].ends;
        let starts = ends.iter().position(|&end| end == vertex)? == 0;
        Some(if starts == (corner.triangle() < other) {
            -1
        } else {
            1
        })
    };
    crossings
        .partners(corner.triangle())
        .iter()
        .filter_map(turn)
}

/// Counts from outside to the middle of a corner's triangle, and on along that to the corner.
fn winding_at(operands: &Operands, crossings: &SelfCrossings, corner: CornerId) -> i32 {
    let (mesh, own) = (operands.tool, corner.triangle());
    let corners @ [a, b, c] = crossings.corners(own);
    let middle = Site::from(
        a.fine
            + (b.fine - a.fine) * Wide::from(0.271_93)
            + (c.fine - a.fine) * Wide::from(0.367_88),
    );
    let axis = area_vector(corners.map(|it| it.rough)).abs().max_position();
    let mut outside = middle.rough;
    outside[axis] = operands.bounds[1].max[axis];
    let outside = Site::from(WideVec::from(outside));
    let mut winding = -i32::from(!is_in_front(corners, &outside));
    let column = Bounds {
        min: middle.rough.into(),
        max: outside.rough.into(),
    };
    mesh.for_each_in_box(&grown(column, operands.precision.reach()), |triangle| {
        if triangle != own {
            winding += crossings.passage(triangle, [&middle, &outside]);
        }
    });
    let vertex = mesh.corner_vertex(corner);
    for &(other, _) in crossings.partners(own) {
        if !mesh.triangle_vertices(other).contains(&vertex) {
            winding += crossings.passage(other, [&crossings.sites[vertex.index()], &middle]);
        }
    }
    winding
}

/// The patch's points are the crossings' own, and then one for each vertex.
fn assemble<'a>(
    operands: &'a Operands<'a>,
    crossings: &SelfCrossings,
    windings: &Windings,
) -> Result<Patch<'a>, Error> {
    let (mesh, mut patch) = (operands.tool, Patch::new(operands, 0));
    let mut nudged: Vec<DVec3> = Vec::new();
    for point in &crossings.points {
        patch.add_point(point.position, Home::Within(Side::Tool, point.host));
        nudged.push(point.site.rough);
    }
    for (at, site) in crossings.sites.iter().enumerate() {
        let home = Home::Vertex(Side::Tool, VertexId::new(at));
        patch.add_point(mesh.positions()[at].into(), home);
        nudged.push(site.rough);
    }
    let number = |end| match end {
        End::Point(point) => point,
        End::Vertex(vertex) => (crossings.points.len() + vertex.index()) as u32,
    };
    let at_corner = |corner| number(End::Vertex(mesh.corner_vertex(corner)));
    let mut links = Vec::new();
    for triangle in mesh.triangles() {
        links.clear();
        for corner in triangle.corners() {
            let (ends, stops) = (
                [corner, corner.next()].map(at_corner),
                stops_along(mesh, crossings, corner),
            );
            let winding = windings.corners[corner.index()].unwrap_or_default();
            links.extend(bare_stretches(ends, &stops, winding));
        }
        for &(other, segment) in crossings.partners(triangle) {
            let segment = &crossings.segments[segment as usize];
            let winding = match segment.ends {
                [End::Point(start), _] => windings.points[start as usize],
                [_, end] => {
                    let change: i32 = segment.stops.iter().map(|stop| stop.change).sum();
                    windings.points[number(end) as usize] - change
                }
            };
            // What lies behind the other triangle is bare where the two bound a part that is inside out.
            for (behind, count) in [(false, winding), (true, winding + 1)] {
                let stretches = bare_stretches(segment.ends.map(number), &segment.stops, count);
                let forward = behind == (triangle < other);
                links.extend(stretches.map(|(a, b)| if forward { (a, b) } else { (b, a) }));
            }
        }
        let origin = Origin {
            side: Side::Tool,
            triangle,
            reversed: false,
        };
        let corners = triangle.corners().map(at_corner);
        if links.is_empty() {
            continue;
        } else if crossings.partners(triangle).is_empty() {
            let face = patch.add_face(corners, origin);
            if width(patch.triangle(face * 3)) <= operands.precision.sliver() {
                patch.changed.push(face);
            }
            continue;
        }
        // Where the surface crosses itself at a vertex, that may be left with several fans.
        patch.tangled.extend(corners);
        let corners = corners.map(|at| nudged[at as usize]);
        outlines::fill(
            &mut patch,
            origin,
            corners,
            &mut links,
            &|_, at| nudged[at],
            Tangles::Fold,
        )?;
    }
    Ok(patch)
}

/// The stretches of a line that have nothing in front of them, given the count at its start.
fn bare_stretches(
    [start, end]: [u32; 2],
    stops: &[Stop],
    winding: i32,
) -> impl Iterator<Item = (u32, u32)> {
    let steps = stops.iter().map(|stop| (stop.point, stop.change));
    let step = |(from, winding): &mut (u32, i32), (to, change)| {
        let stretch = (*winding == 0).then_some((*from, to));
        (*from, *winding) = (to, *winding + change);
        Some(stretch)
    };
    let all = steps.chain([(end, 0)]);
    all.scan((start, winding), step).flatten()
}
