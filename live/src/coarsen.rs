//! Cuts a mesh, and then drops the new vertices that it can do without.
//!
//! Only vertices that this cut made are dropped, each by merging it into a neighbour that stays in place.
//! So errors do not add up from cut to cut, and a cut that would change less than its tolerance leaves
//! nothing behind. That keeps the triangles in proportion to the surface, however often it is cut.

use glam::DVec3;
use openacre_mesh_core::{Bounds, polygon::nearest_to_origin};
use openacre_ops::{self as ops, EdgeId, Mesh, TriangleId, VertexId};
use rustc_hash::{FxHashMap, FxHashSet};

/// A vertex that cannot be dropped may be once its neighbours are.
const PASSES: usize = 2;
/// A triangle may turn by up to 60 degrees.
const LEAST_COSINE: f64 = 0.5;
/// A thinner triangle would trouble later cuts, in metres.
const THINNEST: f64 = 1e-5;
/// A point this near to a line or a plane is in it.
const FLAT: f64 = 1e-8;
/// Few vertices have more triangles round them than this.
const USUAL_VALENCE: usize = 12;

/// What may happen to a triangle.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Freedom {
    /// Its outline must match another mesh's. So it keeps each corner where that bends, and no other.
    Shared,
    /// It stays in its plane.
    Flat,
    /// It may move within the tolerance.
    Loose,
}

type Corners = [DVec3; 3];

/// Returns whether the mesh has changed.
pub(crate) fn cut(
    mesh: &mut Mesh,
    tool: &Mesh,
    operation: ops::Operation,
    tolerance: f64,
    freedom: impl Fn(&Mesh, TriangleId) -> Freedom,
) -> Result<bool, ops::Error> {
    let reach = tool.bounds().map(|it| Bounds {
        min: it.min.map(|at| at - THINNEST),
        max: it.max.map(|at| at + THINNEST),
    });
    let near = |mesh: &Mesh| {
        let triangles = reach.iter().flat_map(|it| mesh.triangles_in_box(it));
        let vertices = triangles.flat_map(|it| mesh.triangle_vertices(it));
        let is_inside = |at: [f64; 3]| {
            reach.is_some_and(|it| {
                (0..3).all(|axis| (it.min[axis]..=it.max[axis]).contains(&at[axis]))
            })
        };
        let vertices = vertices.filter(|&it| is_inside(mesh.position(it)));
        // The id of a vertex that is cut away may be used again.
        FxHashSet::from_iter(vertices.map(|it| (it, mesh.position(it).map(f64::to_bits))))
    };
    let before = near(mesh);
    let report = ops::boolean(mesh, tool, &operation.into())?;
    let mut new = Vec::from_iter(near(mesh).difference(&before).map(|it| it.0));
    new.sort_unstable();

    let mut work = Coarsening {
        mesh,
        freedom,
        exact: FxHashMap::default(),
        dropped: FxHashMap::default(),
    };
    new.retain(|&it| !work.straighten_if_shared(it) && tolerance > 0.0);
    for &vertex in &new {
        let fan = work.mesh.triangles_at(vertex).map(|it| work.corners(it));
        work.exact.insert(vertex, (work.at(vertex), fan.collect()));
    }
    for _ in 0..PASSES {
        new.sort_by_cached_key(|&it| work.shortest_edge(it).to_bits());
        new.retain(|&it| !work.try_to_drop(it, tolerance));
    }
    Ok(report.removed_triangles + report.added_triangles > 0)
}

struct Coarsening<'a, F> {
    mesh: &'a mut Mesh,
    freedom: F,
    /// Each new vertex's position and triangles, as the cut left them.
    exact: FxHashMap<VertexId, (DVec3, Vec<Corners>)>,
    /// The dropped vertices, each under the triangle that is nearest to where it was.
    dropped: FxHashMap<TriangleId, Vec<VertexId>>,
}

/// One of the triangles round a vertex.
struct Blade {
    triangle: TriangleId,
    is_loose: bool,
    normal: DVec3,
    /// Its other two corners, in order.
    rim: [(VertexId, DVec3); 2],
}

/// The triangles that are left of a fan once its middle has moved, each starting there.
type Moved = Vec<(TriangleId, Corners)>;

impl<F: Fn(&Mesh, TriangleId) -> Freedom> Coarsening<'_, F> {
    fn at(&self, vertex: VertexId) -> DVec3 {
        self.mesh.position(vertex).into()
    }

    fn corners(&self, triangle: TriangleId) -> Corners {
        self.mesh.triangle_positions(triangle).map(DVec3::from)
    }

    fn is(&self, triangle: TriangleId, freedom: Freedom) -> bool {
        (self.freedom)(self.mesh, triangle) == freedom
    }

    fn is_shared(&self, vertex: VertexId) -> bool {
        (self.mesh.triangles_at(vertex)).any(|it| self.is(it, Freedom::Shared))
    }

    fn other_end(&self, edge: EdgeId, vertex: VertexId) -> VertexId {
        let [a, b] = self.mesh.edge_vertices(edge);
        if a == vertex { b } else { a }
    }

    fn shortest_edge(&self, vertex: VertexId) -> f64 {
        let lengths = (self.mesh.edges_at(vertex)).map(|it| self.mesh.edge_length(it));
        lengths.fold(f64::MAX, f64::min)
    }

    /// Whether it is part of a line that shows: a border, or a seam other than between loose triangles.
    fn is_feature(&self, edge: EdgeId) -> bool {
        self.mesh.is_border(edge)
            || self.mesh.is_material_border(edge)
            || !self.is(self.mesh.edge_triangles(edge).0, Freedom::Loose) && self.mesh.is_seam(edge)
    }

    /// Unless `is_free`, no triangle counts as loose.
    fn fan(&self, vertex: VertexId, is_free: bool) -> Vec<Blade> {
        let blade = |corner: ops::CornerId| {
            let rim = [corner.next(), corner.previous()].map(|it| self.mesh.corner_vertex(it));
            Blade {
                triangle: corner.triangle(),
                is_loose: is_free && self.is(corner.triangle(), Freedom::Loose),
                normal: self.mesh.triangle_normal(corner.triangle()).into(),
                rim: rim.map(|it| (it, self.at(it))),
            }
        };
        let mut fan = Vec::with_capacity(USUAL_VALENCE);
        fan.extend(self.mesh.corners_at(vertex).map(blade));
        fan
    }

    /// Returns whether the vertex is on a shared triangle. If it then lies on a straight line, it is
    /// dropped: it comes from how this mesh is triangulated, and the other mesh does not have it.
    fn straighten_if_shared(&mut self, vertex: VertexId) -> bool {
        if !self.is_shared(vertex) {
            return false;
        }
        let features = Vec::from_iter(self.mesh.edges_at(vertex).filter(|&it| self.is_feature(it)));
        let [first, second] = features[..] else {
            return true;
        };
        let ends = [first, second].map(|it| self.other_end(it, vertex));
        if distance_to_edge(self.at(vertex), ends.map(|it| self.at(it))) > FLAT {
            return true;
        }
        // Each flip takes an edge from it, so this ends.
        loop {
            let fan = self.fan(vertex, false);
            for (edge, keep) in [first, second].into_iter().zip(ends) {
                let can_move = self.moved(&fan, self.at(vertex), keep, FLAT).is_some();
                if can_move && self.mesh.collapse_edge(edge, keep, 0.0).is_ok() {
                    return true;
                }
            }
            let inner = self
                .mesh
                .edges_at(vertex)
                .filter(|it| !features.contains(it));
            let flippable = Vec::from_iter(inner.filter(|&it| self.is_in_a_flat_convex_quad(it)));
            if !flippable
                .into_iter()
                .any(|it| self.mesh.flip_edge(it).is_ok())
            {
                return true;
            }
        }
    }

    fn is_in_a_flat_convex_quad(&self, edge: EdgeId) -> bool {
        let (own, Some(other)) = self.mesh.edge_corners(edge) else {
            return false;
        };
        let [a, b, c, d] = [own, own.next(), own.previous(), other.previous()]
            .map(|it| self.at(self.mesh.corner_vertex(it)));
        let normal = ((b - a).cross(c - d)).normalize_or_zero();
        let is_sound = |corners: Corners| width(&corners, normal) > FLAT;
        (c - a).dot(normal).abs() < FLAT && is_sound([a, d, c]) && is_sound([b, c, d])
    }

    fn try_to_drop(&mut self, vertex: VertexId, tolerance: f64) -> bool {
        let fan = self.fan(vertex, true);
        if !fan.iter().any(|it| it.is_loose) || self.mesh.is_bow_tie(vertex) {
            return false;
        }
        let mut edges = Vec::with_capacity(fan.len() + 1);
        let with_rank = |it| (self.mesh.edge_length(it).to_bits(), it, self.is_feature(it));
        edges.extend(self.mesh.edges_at(vertex).map(with_rank));
        match edges.iter().filter(|it| it.2).count() {
            0 => {}
            2 => edges.retain(|it| it.2),
            _ => return false,
        }
        edges.sort_unstable();
        let earlier = fan.iter().filter_map(|it| self.dropped.get(&it.triangle));
        let gone = Vec::from_iter([vertex].into_iter().chain(earlier.flatten().copied()));
        for (_, edge, _) in edges {
            let keep = self.other_end(edge, vertex);
            // A new edge between two shared vertices would lay a triangle flat on the shared ones.
            let is_newly_joined = |it| it != keep && self.mesh.find_edge(keep, it).is_none();
            let mut rim = fan.iter().map(|it| it.rim[0].0);
            if self.is_shared(keep) && rim.any(|it| self.is_shared(it) && is_newly_joined(it)) {
                continue;
            }
            let Some(moved) = self.moved(&fan, self.at(vertex), keep, THINNEST) else {
                continue;
            };
            let Some(homes) = self.homes_of(&gone, &moved, tolerance) else {
                continue;
            };
            if !self.stays_near(&moved, &gone, tolerance)
                || self.crosses_others(&fan, &moved)
                || self.mesh.collapse_edge(edge, keep, 0.0).is_err()
            {
                continue;
            }
            (fan.iter()).for_each(|it| _ = self.dropped.remove(&it.triangle));
            for (home, vertex) in homes.into_iter().zip(gone) {
                self.dropped.entry(home).or_default().push(vertex);
            }
            for blade in fan.iter().filter(|it| it.is_loose) {
                shade_flat(self.mesh, blade.triangle);
            }
            return true;
        }
        false
    }

    /// The fan with its middle moved from `from` to `keep`; `None` if a triangle would be no wider than
    /// `thinnest`, turn too far, or leave a plane that it must stay in.
    fn moved(&self, fan: &[Blade], from: DVec3, keep: VertexId, thinnest: f64) -> Option<Moved> {
        let to = self.at(keep);
        let moved = |blade: &Blade| {
            let corners @ [_, b, c] = [to, blade.rim[0].1, blade.rim[1].1];
            let area = (b - to).cross(c - to);
            let is_sound = width(&corners, blade.normal) > thinnest
                && area.dot(blade.normal) > LEAST_COSINE * area.length()
                && (blade.is_loose || (to - from).dot(blade.normal).abs() < FLAT);
            is_sound.then_some((blade.triangle, corners))
        };
        let mut left = Vec::with_capacity(fan.len());
        for blade in fan.iter().filter(|it| it.rim.iter().all(|it| it.0 != keep)) {
            left.push(moved(blade)?);
        }
        Some(left)
    }

    /// The nearest triangle to where each vertex was; `None` if one is further than the tolerance.
    fn homes_of(
        &self,
        gone: &[VertexId],
        moved: &Moved,
        tolerance: f64,
    ) -> Option<Vec<TriangleId>> {
        let nearest = |vertex: &VertexId| {
            let point = self.exact[vertex].0;
            let gaps = moved.iter().map(|(id, it)| (distance(point, it), *id));
            let (gap, triangle) = gaps.min_by(|a, b| a.0.total_cmp(&b.0))?;
            (gap <= tolerance).then_some(triangle)
        };
        gone.iter().map(nearest).collect()
    }

    /// Whether the new triangles keep near to those that they replace, and do not bridge a hollow.
    fn stays_near(&self, moved: &Moved, gone: &[VertexId], tolerance: f64) -> bool {
        let is_near = |point: DVec3| {
            let mut exact = gone.iter().flat_map(|it| &self.exact[it].1);
            exact.any(|it| distance(point, it) <= tolerance)
        };
        // An edge that is there already has passed.
        let is_new = |end: DVec3| moved.iter().any(|it| it.1[2] == end);
        (moved.iter()).all(|&(_, [a, b, _])| !is_new(b) || is_near(a.midpoint(b)))
    }

    /// A thin wall must not fold through itself.
    fn crosses_others(&self, fan: &[Blade], moved: &Moved) -> bool {
        let corners = moved.iter().flat_map(|it| it.1).map(Into::into);
        let extent = |[a, b, c]: Corners| (a.min(b).min(c), a.max(b).max(c));
        let extents = Vec::from_iter(moved.iter().map(|it| extent(it.1)));
        let mut crosses = false;
        let mut test = |other: TriangleId| {
            if !crosses && fan.iter().all(|it| it.triangle != other) {
                let other = self.corners(other);
                let (low, high) = extent(other);
                crosses = (moved.iter().zip(&extents)).any(|((_, it), (min, max))| {
                    min.cmple(high).all()
                        && low.cmple(*max).all()
                        && (pierces(it, &other) || pierces(&other, it))
                });
            }
        };
        if let Some(bounds) = Bounds::of_points(corners) {
            self.mesh.for_each_in_box(&bounds, &mut test);
        }
        crosses
    }
}

/// Gives a triangle that has turned the normal of its new plane, if it is still there.
fn shade_flat(mesh: &mut Mesh, triangle: TriangleId) {
    let Some(normals) = mesh.normals().filter(|_| mesh.contains(triangle)) else {
        return;
    };
    let normal = DVec3::from(mesh.triangle_normal(triangle)).as_vec3();
    for corner in triangle.corners() {
        mesh.set(normals, corner, normal.into());
        if let Some(tangents) = mesh.tangents() {
            let [x, y, z, sign] = mesh.get(tangents, corner);
            let tangent = glam::Vec3::new(x, y, z).reject_from_normalized(normal);
            let tangent = tangent.normalize_or(normal.any_orthonormal_vector());
            mesh.set(tangents, corner, [tangent.x, tangent.y, tangent.z, sign]);
        }
    }
}

/// Across its longest side, as seen against `normal`. It is negative if it faces away.
fn width(&[a, b, c]: &Corners, normal: DVec3) -> f64 {
    let longest = (a.distance_squared(b).max(b.distance_squared(c))).max(c.distance_squared(a));
    (b - a).cross(c - a).dot(normal) / longest.sqrt()
}

fn distance_to_edge(point: DVec3, [from, to]: [DVec3; 2]) -> f64 {
    let share = (point - from).dot(to - from) / from.distance_squared(to);
    point.distance(from.lerp(to, share.clamp(0.0, 1.0)))
}

/// From a point to the nearest of a triangle.
fn distance(point: DVec3, corners: &Corners) -> f64 {
    let (squared, _) = nearest_to_origin(corners.map(|it| (it - point).into()));
    squared.sqrt()
}

/// Whether an edge of one triangle passes through another, and does not just touch it.
fn pierces(edges: &Corners, &[a, b, c]: &Corners) -> bool {
    let normal = (b - a).cross(c - a);
    let (heights, least) = (edges.map(|it| (it - a).dot(normal)), FLAT * normal.length());
    [(0, 1), (1, 2), (2, 0)].into_iter().any(|(from, to)| {
        let (start, end) = (heights[from], heights[to]);
        start.min(end) < -least && start.max(end) > least && {
            let point = edges[from].lerp(edges[to], start / (start - end));
            let sides = [(a, b), (b, c), (c, a)];
            (sides.into_iter()).all(|(p, q)| (q - p).cross(point - p).dot(normal) >= 0.0)
        }
    })
}
