//! Fills the patch with the parts of each operand's triangles that the result keeps.
//!
//! A place on a triangle is kept `base + slope × winding` times, and reversed if that is negative.
//! Simple solids give one sheet. Self-intersecting ones give several, which still close up (Smith
//! and Dodgson, "A Topologically Robust Algorithm for Boolean Operations on Polyhedral Shapes Using
//! Approximate Arithmetic", 2007).

use rustc_hash::FxHashMap;

use super::crossings::{Crossings, Segment};
use super::id_map::IdMap;
use super::operands::Side;
use super::outlines::{self, Tangles};
use super::patch::{Home, Origin, Patch};
use super::windings::{Solid, Windings};
use crate::{CornerId, Error, TriangleId, VertexId};

/// How often a place is kept, given the other operand's winding number there.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub(super) base: i32,
    pub(super) slope: i32,
}

impl Rule {
    fn count(self, winding: i32) -> i32 {
        self.base + self.slope * winding
    }

    /// The sheet that simple solids give: 1, or -1 if it is reversed.
    fn usual_sheet(self) -> i32 {
        if self.base == 0 {
            self.slope
        } else {
            self.base
        }
    }
}

/// The sheets of a place that is kept `count` times.
fn sheets(count: i32) -> impl Iterator<Item = i32> {
    (count.min(0)..=count.max(0)).filter(|&sheet| sheet != 0)
}

/// One operand against one solid of the other. Crossing `i` is point `i` of the patch.
pub(super) struct Assembly<'a, 'b> {
    patch: &'b mut Patch<'a>,
    crossings: &'b Crossings<'b>,
    side: Side,
    solid: Solid<'b>,
    rule: Rule,
    windings: Windings,
    usual_points: IdMap<u32>,
    other_points: FxHashMap<(VertexId, i32), u32>,
    /// The sides of the outlines in the triangle in hand.
    links: Vec<(u32, u32)>,
    /// Scratch space for one side.
    stops: Vec<u32>,
    starts: Vec<u32>,
    /// Whether the solid seems to overlap itself.
    overlaps: bool,
}

impl<'a, 'b> Assembly<'a, 'b> {
    /// `triangles` are those that may be affected.
    /// Returns whether the solid seems to overlap itself.
    pub(super) fn run(
        patch: &'b mut Patch<'a>,
        crossings: &'b Crossings<'b>,
        (side, triangles, windings): (Side, &[TriangleId], Windings),
        solid: Solid<'b>,
        rule: Rule,
    ) -> Result<bool, Error> {
        let mesh = patch.operands.mesh(side);
        let mut assembly = Self {
            windings,
            usual_points: IdMap::new(mesh.slots::<VertexId>(), triangles.len()),
            other_points: FxHashMap::default(),
            links: Vec::new(),
            stops: Vec::new(),
            starts: Vec::new(),
            overlaps: false,
            patch,
            crossings,
            side,
            solid,
            rule,
        };
        let mut cut = IdMap::new(mesh.slots::<TriangleId>(), triangles.len());
        for segments in crossings.cut_faces(side) {
            if assembly.add_cut(segments)? {
                cut.insert(segments[0].faces[side as usize].index(), ());
            }
        }
        for &triangle in triangles
            .iter()
            .filter(|triangle| cut.get(triangle.index()).is_none())
        {
            assembly.add_whole(triangle);
        }
        Ok(assembly.overlaps)
    }

    fn is_left_out(&self, triangle: TriangleId) -> bool {
        self.side == Side::Target && self.patch.is_taken(triangle)
    }

    fn point(&mut self, vertex: VertexId, sheet: i32) -> u32 {
        if (self.side, sheet) == (Side::Target, 1) {
            return self.patch.point_for(vertex);
        }
        let (side, patch) = (self.side, &mut *self.patch);
        let mut add = || {
            patch.add_point(
                patch.operands.exact(side, vertex),
                Home::Vertex(side, vertex),
            )
        };
        if sheet != self.rule.usual_sheet() {
            return *self.other_points.entry((vertex, sheet)).or_insert_with(add);
        }
        self.usual_points.get(vertex.index()).unwrap_or_else(|| {
            let point = add();
            self.usual_points.insert(vertex.index(), point);
            point
        })
    }

    fn add_whole(&mut self, triangle: TriangleId) {
        let [a, b, c] = self
            .patch
            .operands
            .mesh(self.side)
            .triangle_vertices(triangle);
        let winding = self.windings.at(a);
        self.overlaps |= !(0..=1).contains(&winding);
        let count = self.rule.count(winding);
        if self.side == Side::Target {
            if count == 1 || self.is_left_out(triangle) {
                return;
            }
            self.patch.drop_triangle(triangle);
        }
        if winding < 0 && self.solid.tangles == Tangles::Trim {
            return;
        }
        for sheet in sheets(count) {
            let points = if sheet > 0 { [a, b, c] } else { [a, c, b] }
                .map(|vertex| self.point(vertex, sheet));
            let face = self.patch.add_face(
                points,
                Origin {
                    side: self.side,
                    triangle,
                    reversed: sheet < 0,
                },
            );
            // Splitting a saddle leaves edges with no length.
            if let [a, b, c] = self.patch.triangle(face * 3)
                && (a == b || b == c || c == a)
            {
                self.patch.changed.push(face);
            }
        }
    }

    /// Returns whether the solid cuts the triangle.
    fn add_cut(&mut self, segments: &[Segment]) -> Result<bool, Error> {
        let (triangle, other) = (
            segments[0].faces[self.side as usize],
            self.side.other() as usize,
        );
        let forward = (self.rule.slope > 0) == (self.side == Side::Target);
        self.links.clear();
        let own = segments
            .iter()
            .filter(|segment| (self.solid.has)(segment.faces[other]));
        self.links
            .extend(own.map(|&Segment { ends: [a, b], .. }| if forward { (a, b) } else { (b, a) }));
        if self.links.is_empty() || self.is_left_out(triangle) {
            return Ok(false);
        }
        if self.side == Side::Target {
            self.patch.drop_triangle(triangle);
        }
        triangle
            .corners()
            .into_iter()
            .for_each(|corner| self.link_side(corner));
        self.fill(triangle)?;
        Ok(true)
    }

    /// Adds the kept stretches of one side of a triangle.
    fn link_side(&mut self, corner: CornerId) {
        let (operands, crossings) = (self.patch.operands, self.crossings);
        let (mesh, crossing) = (operands.mesh(self.side), |at: u32| {
            &crossings.points[at as usize]
        });
        let edge = mesh.corner_edge(corner);
        let [first, last] = operands.ends(self.side, edge);
        let mut stops = std::mem::take(&mut self.stops);
        stops.clear();
        stops.extend(crossings.on_edge(self.side, edge));
        stops.retain(|&at| (self.solid.has)(crossing(at).face));
        let mut winding = self.windings.at(first);
        // Where each open sheet starts, from the one nearest to zero.
        let (mut starts, count) = (std::mem::take(&mut self.starts), self.rule.count(winding));
        starts.extend((1..=count.abs()).map(|sheet| self.point(first, sheet * count.signum())));
        let forward = mesh.corner_vertex(corner) == first;
        let link = |from, to, count: i32| {
            if (count > 0) == forward {
                (from, to)
            } else {
                (to, from)
            }
        };
        for at in 0..stops.len() {
            // Between faces that lie back to back, the order is only noise.
            let is_simple = |stop: u32| (0..=1).contains(&(winding + crossing(stop).entering));
            if !is_simple(stops[at]) {
                let reach = crossing(stops[at]).along + operands.precision.sliver();
                match stops[at..]
                    .iter()
                    .take_while(|&&stop| crossing(stop).along <= reach)
                    .position(|&stop| is_simple(stop))
                {
                    Some(ahead) => stops[at..=at + ahead].rotate_right(1),
                    None => self.overlaps = true,
                }
            }
            let before = self.rule.count(winding);
            winding += crossing(stops[at]).entering;
            if self.rule.count(winding).abs() > before.abs() {
                starts.push(stops[at]);
            } else if let Some(start) = starts.pop() {
                self.links.push(link(start, stops[at], before));
            }
        }
        self.overlaps |= !(0..=1).contains(&winding);
        let count = self.rule.count(winding);
        for (start, sheet) in starts.drain(..).zip(1..) {
            let end = self.point(last, sheet * count.signum());
            self.links.push(link(start, end, count));
        }
        (self.stops, self.starts) = (stops, starts);
    }

    fn fill(&mut self, triangle: TriangleId) -> Result<(), Error> {
        let origin = Origin {
            side: self.side,
            triangle,
            reversed: self.rule.usual_sheet() < 0,
        };
        let (operands, crossings) = (self.patch.operands, self.crossings);
        let nudged = |patch: &Patch, point: usize| match patch.points[point].home {
            Home::Vertex(side, vertex) => operands.nudged(side, vertex),
            Home::Within(..) => crossings.points[point].nudged,
        };
        let corners = operands.nudged_triangle(self.side, triangle);
        self.overlaps |= outlines::fill(
            self.patch,
            origin,
            corners,
            &mut self.links,
            &nudged,
            self.solid.tangles,
        )?;
        Ok(())
    }
}
