//! The field's values on a grid, in only those blocks that the offset surface comes near.

use glam::{DVec3, IVec3};
use rustc_hash::FxHashMap;

use super::field::{Ball, Field};
use crate::{Error, TriangleId, threads};

/// Nodes along a block's side.
pub(super) const SIDE: i32 = 8;
const NODES: usize = (SIDE * SIDE * SIDE) as usize;
/// A surface gives each block that it comes near at least about this many triangles.
const TRIANGLES_PER_BLOCK: f64 = 64.0;
/// A node is told its side by one of this many earlier samples.
const REMEMBERED: usize = 4;

#[derive(Default)]
pub(super) struct Grid {
    origin: DVec3,
    pub(super) cell_size: f64,
    pub(super) blocks: Vec<Block>,
    places: FxHashMap<IVec3, usize>,
}

pub(super) struct Block {
    /// Its first node.
    pub(super) corner: IVec3,
    /// In cells, with x running fastest. Each has the field's sign, and is no larger than the field.
    pub(super) values: [f32; NODES],
    /// The nearest triangle, for the nodes that were sampled.
    pub(super) hints: [Option<TriangleId>; NODES],
}

/// What is known at a node.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) position: DVec3,
    /// In metres. It has the field's sign, and is no larger than the field.
    pub(super) value: f64,
    pub(super) hint: Option<TriangleId>,
}

pub(super) fn node_number(node: IVec3) -> usize {
    (node.x + SIDE * (node.y + SIDE * node.z)) as usize
}

/// The nodes of a cube from zero to before `side`, with x running fastest.
pub(super) fn nodes(side: i32) -> impl Iterator<Item = IVec3> {
    (0..side * side * side)
        .map(move |at| IVec3::new(at % side, at / side % side, at / (side * side)))
}

impl Grid {
    pub(super) fn sample(field: &Field<'_>, cell_size: f64) -> Result<Self, Error> {
        let Some(bounds) = field.surface.mesh.bounds() else {
            return Ok(Self::default());
        };
        // The odd share keeps flat faces at round distances off the nodes.
        let margin = if field.is_outward { field.reach } else { 0.0 } + 1.371 * cell_size;
        let (origin, end) = (
            DVec3::from(bounds.min) - margin,
            DVec3::from(bounds.max) + margin,
        );
        let farthest = origin.abs().max(end.abs()).max_element();
        Error::check_setting(
            cell_size > farthest * 1e-8,
            "cell_size",
            cell_size,
            "over 1e-8 of the mesh's coordinates",
        )?;
        let mut grid = Self {
            origin,
            cell_size,
            ..Self::default()
        };
        field.solid.prepare_queries();
        let boxes =
            grid.boxes_near_surface(field, ((end - origin) / cell_size).ceil().as_ivec3())?;
        grid.blocks = threads::map(&boxes, |&(corner, ball)| grid.fill(field, corner, ball));
        grid.places = grid.blocks.iter().map(|it| it.corner).zip(0..).collect();
        Ok(grid)
    }

    pub(super) fn position(&self, node: DVec3) -> DVec3 {
        self.origin + node * self.cell_size
    }

    /// The index of the block whose first node this is.
    pub(super) fn find(&self, corner: IVec3) -> Option<usize> {
        self.places.get(&corner).copied()
    }

    /// Descends an octree to the blocks. One that is left out has one sign up to a node past its sides,
    /// so no cell that touches it holds any surface.
    fn boxes_near_surface(
        &self,
        field: &Field<'_>,
        last: IVec3,
    ) -> Result<Vec<(IVec3, Option<Ball>)>, Error> {
        let mut side = (last.max_element() + 1)
            .max(SIDE)
            .cast_unsigned()
            .next_power_of_two()
            .cast_signed();
        let mut boxes = vec![(IVec3::ZERO, None)];
        while side > SIDE {
            side /= 2;
            let children = threads::map(&boxes, |&(parent, known): &(IVec3, Option<Ball>)| {
                let near = |corner: IVec3| {
                    let center = self.position(corner.as_dvec3() + f64::from(side - 1) / 2.0);
                    let value = field.at(center, known.as_slice(), None)?.value;
                    let radius = f64::from(side + 1) * self.cell_size * 0.87;
                    (value.abs() <= radius).then(|| (corner, Some(field.ball(center, value))))
                };
                let corners = nodes(2).map(|step| parent + step * side);
                corners
                    .filter(|it| it.cmple(last).all())
                    .filter_map(near)
                    .collect::<Vec<_>>()
            });
            boxes = children.concat();
            Error::check_growth(0, boxes.len() as f64 * TRIANGLES_PER_BLOCK)?;
        }
        Ok(boxes)
    }

    /// Samples from coarse to fine. A sample gives its sign to all nodes that are nearer to it than
    /// the surface is, so most are never sampled.
    fn fill(&self, field: &Field<'_>, corner: IVec3, ball: Option<Ball>) -> Block {
        let (mut values, mut known) = ([f32::NAN; NODES], Vec::from_iter(ball));
        let mut hints = [None; NODES];
        let error = field.reach.min(self.cell_size) * 0.005;
        let order = [(4, 2), (2, 1), (1, 0)].into_iter();
        for (node, stride) in order.flat_map(|(stride, first)| {
            nodes(SIDE / stride).map(move |it| (it * stride + first, stride))
        }) {
            if !values[node_number(node)].is_nan() {
                continue;
            }
            let position = self.position((corner + node).as_dvec3());
            let recent = &known[known.len().saturating_sub(REMEMBERED)..];
            let before = IVec3::AXES.into_iter().map(|step| node - step * stride);
            // The stride before has been through the nodes with odd numbers.
            let mut near = before
                .chain([node | 1])
                .filter(|it| it.min_element() >= 0 && stride <= 2);
            let hint = near.find_map(|it| hints[node_number(it)]);
            if let Some((value, triangle)) = hint
                .filter(|_| stride == 1)
                .and_then(|it| field.short_of_surface(position, it))
            {
                values[node_number(node)] = (value / self.cell_size) as f32;
                hints[node_number(node)] = Some(triangle);
                continue;
            }
            let point = field.roughly_at(position, recent, hint, error);
            let value = point.map_or(0.0, |it| it.value);
            hints[node_number(node)] = point.map(|it| it.triangle);
            known.push(field.ball(position, value));
            spread(&mut values, node, (value / self.cell_size) as f32);
        }
        Block {
            corner,
            values,
            hints,
        }
    }

    /// `None` far from the surface.
    pub(super) fn sample_at(&self, node: IVec3) -> Option<Sample> {
        let block = &self.blocks[self.find(node & !(SIDE - 1))?];
        Some(self.sample_in(block, node & (SIDE - 1)))
    }

    /// As [`sample_at`](Self::sample_at), for a node that is counted from a block's corner.
    pub(super) fn sample_in(&self, block: &Block, node: IVec3) -> Sample {
        Sample {
            position: self.position((block.corner + node).as_dvec3()),
            value: f64::from(block.values[node_number(node)]) * self.cell_size,
            hint: block.hints[node_number(node)],
        }
    }

    /// The cell that holds a point.
    pub(super) fn cell_at(&self, point: DVec3) -> IVec3 {
        ((point - self.origin) / self.cell_size).floor().as_ivec3()
    }
}

fn spread(values: &mut [f32; NODES], node: IVec3, value: f32) {
    values[node_number(node)] = value;
    let radius = (value.abs() - 0.01).min(2.0 * SIDE as f32);
    if radius <= 1.0 {
        return;
    }
    let (low, high) = (
        (node - radius as i32).max(IVec3::ZERO),
        (node + radius as i32).min(IVec3::splat(SIDE - 1)),
    );
    for z in low.z..=high.z {
        for y in low.y..=high.y {
            for other in (low.x..=high.x).map(|x| IVec3::new(x, y, z)) {
                let bound = radius - (other.distance_squared(node) as f32).sqrt();
                let slot = &mut values[node_number(other)];
                if bound > 0.0 && (slot.is_nan() || slot.abs() < bound) {
                    *slot = bound.copysign(value);
                }
            }
        }
    }
}
