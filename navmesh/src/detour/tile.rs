//! Writes one tile as Detour lays it out: a header, then vertices, polygons, room for links, the
//! detail mesh, a tree of boxes, and off-mesh connections.

use glam::{DVec3, Vec3, Vec3Swizzles};
use rustc_hash::FxHashMap;

use super::{FARTHEST, Grid, VERSION, put};
use crate::TileId;
use crate::tile::{Edge, PolygonView, TileView, outline_sides};

const MOST_CORNERS: usize = 6;
/// Marks an edge that leads to another tile.
const EXTERNAL: u16 = 0x8000;
const OFF_MESH: u8 = 1 << 6;
const LINK_BYTES: usize = 12;

/// How many links end in each tile, since Detour needs room there for them.
pub(super) fn count_arrivals(views: &[TileView<'_>], grid: &Grid) -> FxHashMap<TileId, usize> {
    let mut counts = FxHashMap::default();
    for view in views {
        for link in view.links() {
            *counts.entry(grid.landing_tile(view, link.end)).or_default() += 1;
        }
    }
    counts
}

#[derive(Default)]
struct Sections {
    vertices: Vec<Vec3>,
    /// Detour's number for each vertex that is a polygon's corner.
    numbers: FxHashMap<u32, u16>,
    polygons: Vec<u8>,
    link_slots: usize,
    patches: Vec<u8>,
    detail_vertices: Vec<Vec3>,
    detail_triangles: Vec<[u8; 4]>,
    boxes: Vec<([Vec3; 2], u32)>,
    connections: Vec<u8>,
}

pub(super) fn write(
    view: &TileView<'_>,
    grid: &Grid,
    arrivals: usize,
) -> Result<Vec<u8>, &'static str> {
    let links = view.links().len();
    if view.polygon_count() + links >= usize::from(EXTERNAL) {
        return Err("Detour takes under 32,768 polygons and links in a tile; lower `tile_size`");
    }
    let ends = view.links().flat_map(|link| [link.start, link.end]);
    if !view.vertices().iter().copied().chain(ends).all(|at| {
        grid.place(view, at)
            .abs()
            .cmplt(DVec3::splat(FARTHEST))
            .all()
    }) {
        return Err(
            "it is over 131 km from the origin, where Detour's `f32` is too coarse; give a shift",
        );
    }
    let mut sections = Sections {
        link_slots: 2 * (links + arrivals),
        ..Sections::default()
    };
    for polygon in view.polygons() {
        sections.add_polygon(view, grid, &polygon)?;
        sections.add_detail(view, grid, &polygon)?;
    }
    sections.add_links(view, grid)?;
    if sections.vertices.len() >= usize::from(u16::MAX) {
        return Err("Detour takes under 65,535 vertices in a tile; lower `tile_size`");
    }

    let [near, far] = grid.rectangle(view.id()).map(|at| at.as_vec2());
    let [low, high] = union(sections.boxes.iter().map(|&(bounds, _)| bounds));
    let (low, high) = (
        Vec3::new(near.x, low.y, near.y).min(low),
        Vec3::new(far.x, high.y, far.y).max(high),
    );
    let steps_per_metre = (65_000.0 / (high - low).max_element()).min(20.0);
    let mut tree = Vec::new();
    write_tree(
        &mut sections.boxes,
        &|at| (at - low) * steps_per_metre,
        &mut tree,
    );

    let (id, agent, polygons) = (view.id(), view.clearance(), view.polygon_count());
    let mut bytes = Vec::new();
    put(
        &mut bytes,
        [
            u32::from_be_bytes(*b"DNAV"),
            VERSION,
            id.x as u32,
            id.z as u32,
            0,
            0,
        ],
    );
    let counts = [
        polygons + links,
        sections.vertices.len(),
        sections.link_slots,
        polygons,
        sections.detail_vertices.len(),
        sections.detail_triangles.len(),
        2 * polygons - 1,
        links,
        polygons,
    ];
    put(&mut bytes, counts.map(|count| count as u32));
    put_points(
        &mut bytes,
        &[
            Vec3::new(agent.height, agent.radius, agent.climb),
            low,
            high,
        ],
    );
    put(&mut bytes, [steps_per_metre.to_bits()]);
    put_points(&mut bytes, &sections.vertices);
    bytes.extend(sections.polygons);
    bytes.resize(bytes.len() + sections.link_slots * LINK_BYTES, 0);
    bytes.extend(sections.patches);
    put_points(&mut bytes, &sections.detail_vertices);
    bytes.extend(sections.detail_triangles.as_flattened());
    bytes.extend(tree);
    bytes.extend(sections.connections);
    Ok(bytes)
}

fn put_points(bytes: &mut Vec<u8>, points: &[Vec3]) {
    put(
        bytes,
        points
            .iter()
            .flat_map(|point| point.to_array().map(f32::to_bits)),
    );
}

fn put_shorts(bytes: &mut Vec<u8>, shorts: impl IntoIterator<Item = u16>) {
    bytes.extend(shorts.into_iter().flat_map(u16::to_le_bytes));
}

fn union(boxes: impl Iterator<Item = [Vec3; 2]>) -> [Vec3; 2] {
    boxes.fold([Vec3::MAX, Vec3::MIN], |all, one| {
        [all[0].min(one[0]), all[1].max(one[1])]
    })
}

impl Sections {
    fn put_polygon(&mut self, corners: &[(u16, u16)], flags: u16, kind: u8) {
        let padded = || {
            corners
                .iter()
                .copied()
                .chain([(0, 0); MOST_CORNERS])
                .take(MOST_CORNERS)
        };
        put(&mut self.polygons, [u32::MAX]);
        put_shorts(
            &mut self.polygons,
            padded()
                .map(|(vertex, _)| vertex)
                .chain(padded().map(|(_, beyond)| beyond))
                .chain([flags]),
        );
        self.polygons.extend([corners.len() as u8, kind]);
    }

    fn add_polygon(
        &mut self,
        view: &TileView<'_>,
        grid: &Grid,
        polygon: &PolygonView<'_>,
    ) -> Result<(), &'static str> {
        if polygon.vertices().len() > MOST_CORNERS {
            return Err("Detour takes up to 6 corners in a polygon; lower `max_polygon_corners`");
        }
        let point = |vertex: u32| grid.place(view, view.vertices()[vertex as usize]);
        let [near, far] = grid.rectangle(view.id());
        let mut corners = Vec::new();
        for (ends, edge) in polygon.edges() {
            let beyond = match edge {
                Edge::Wall => 0,
                Edge::Polygon(other) => other as u16 + 1,
                Edge::Border => {
                    let sides = [(0, far.x), (1, far.y), (0, near.x), (1, near.y)];
                    let lies_on = |&(axis, line): &(usize, f64)| {
                        ends.iter()
                            .all(|&end| (point(end).xz()[axis] - line).abs() < 0.004)
                    };
                    EXTERNAL
                        | (2 * sides
                            .iter()
                            .position(lies_on)
                            .ok_or("a border edge is not on Detour's grid of tiles")?
                            as u16)
                }
            };
            // Detour joins a border edge to as many as four polygons.
            self.link_slots += if edge == Edge::Border { 4 } else { 1 };
            let number = *self.numbers.entry(ends[0]).or_insert_with(|| {
                self.vertices.push(point(ends[0]).as_vec3());
                (self.vertices.len() - 1) as u16
            });
            corners.push((number, beyond));
        }
        self.put_polygon(&corners, polygon.flags, polygon.area);
        Ok(())
    }

    fn add_detail(
        &mut self,
        view: &TileView<'_>,
        grid: &Grid,
        polygon: &PolygonView<'_>,
    ) -> Result<(), &'static str> {
        let point = |vertex: u32| grid.place(view, view.vertices()[vertex as usize]).as_vec3();
        let (mut used, outline): (Vec<_>, _) =
            (polygon.vertices().collect(), outline_sides(polygon));
        let (first_triangle, corners) = (self.detail_triangles.len(), used.len());
        let too_fine = "Detour takes up to 255 detail triangles in a polygon; raise `detail_error` or `detail_spacing`";
        let triangles = u8::try_from(polygon.triangles().count()).map_err(|_| too_fine)?;
        for [a, b, c] in polygon.triangles() {
            let mut record = [0; 4];
            for (at, side) in [[a, b], [b, c], [c, a]].into_iter().enumerate() {
                let number = used
                    .iter()
                    .position(|&vertex| vertex == side[0])
                    .unwrap_or_else(|| {
                        used.push(side[0]);
                        used.len() - 1
                    });
                record[at] = u8::try_from(number).map_err(|_| too_fine)?;
                record[3] |= u8::from(outline.iter().any(|&(other, _)| other == side)) << (2 * at);
            }
            self.detail_triangles.push(record);
        }
        put(
            &mut self.patches,
            [self.detail_vertices.len() as u32, first_triangle as u32],
        );
        self.patches
            .extend([(used.len() - corners) as u8, triangles, 0, 0]);
        self.detail_vertices
            .extend(used[corners..].iter().map(|&vertex| point(vertex)));
        self.boxes.push((
            union(used.iter().map(|&vertex| [point(vertex); 2])),
            self.boxes.len() as u32,
        ));
        Ok(())
    }

    fn add_links(&mut self, view: &TileView<'_>, grid: &Grid) -> Result<(), &'static str> {
        for (link, polygon) in view.links().zip(view.polygon_count() as u16..) {
            let ends = [link.start, link.end].map(|at| grid.place(view, at));
            let (from, to) = (view.id(), grid.landing_tile(view, link.end));
            let steps = [
                (1, 0),
                (1, 1),
                (0, 1),
                (-1, 1),
                (-1, 0),
                (-1, -1),
                (0, -1),
                (1, -1),
            ];
            let side = match steps.iter().position(|&step| {
                step == (to.x.saturating_sub(from.x), to.z.saturating_sub(from.z))
            }) {
                Some(side) => side as u8,
                None if to == from => u8::MAX,
                None => {
                    return Err(
                        "a link ends beyond the next tile, which Detour cannot join; raise `tile_size`",
                    );
                }
            };
            let (first, ends) = (self.vertices.len() as u16, ends.map(|at| at.as_vec3()));
            self.vertices.extend(ends);
            self.put_polygon(
                &[(first, 0), (first.wrapping_add(1), 0)],
                link.flags,
                link.area | OFF_MESH,
            );
            put_points(&mut self.connections, &ends);
            put(&mut self.connections, [link.radius.to_bits()]);
            put_shorts(&mut self.connections, [polygon]);
            self.connections.extend([link.two_way.into(), side]);
            put(&mut self.connections, [link.user_id]);
        }
        Ok(())
    }
}

/// Nodes in depth-first order. A leaf holds its polygon, and a branch minus its number of nodes.
fn write_tree(
    boxes: &mut [([Vec3; 2], u32)],
    to_steps: &impl Fn(Vec3) -> Vec3,
    bytes: &mut Vec<u8>,
) {
    let [low, high] = union(boxes.iter().map(|&(bounds, _)| bounds));
    put_shorts(
        bytes,
        [to_steps(low).floor(), to_steps(high).ceil()]
            .iter()
            .flat_map(|at| at.to_array().map(|steps| steps as u16)),
    );
    if let [(_, polygon)] = *boxes {
        return put(bytes, [polygon]);
    }
    put(bytes, [(1 - 2 * boxes.len() as i32) as u32]);
    let axis = (high - low).max_position();
    boxes.sort_by(|(a, _), (b, _)| (a[0] + a[1])[axis].total_cmp(&(b[0] + b[1])[axis]));
    let (first, second) = boxes.split_at_mut(boxes.len() / 2);
    write_tree(first, to_steps, bytes);
    write_tree(second, to_steps, bytes);
}
