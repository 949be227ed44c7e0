//! Works out a boolean without changing either mesh.

use super::assembly::{Assembly, Rule};
use super::crossings::Crossings;
use super::enclosure::Enclosure;
use super::operands::{Operands, Side, grown, touch};
use super::outlines::Tangles;
use super::parts::Parts;
use super::patch::{Home, Patch};
use super::replacement::Replacement;
use super::windings::{Solid, Windings};
use super::{Boolean, Operation};
use crate::{Error, TriangleId, threads};

pub(super) struct Plan<'a> {
    operands: &'a Operands<'a>,
    settings: &'a Boolean,
    enclosure: &'a Enclosure,
    crossings: Crossings<'a>,
    /// The target's triangles in the tool's bounds.
    near: Vec<TriangleId>,
    /// Triangles of the target that help to decide what is inside, and are then left out.
    scaffold: &'a [TriangleId],
}

/// A patch, and what turned up while it was filled.
pub(super) struct Draft<'a> {
    patch: Patch<'a>,
    pub(super) tool_overlaps: bool,
    target_overlaps: bool,
    /// Whether the tool cuts a part that is not closed.
    pub(super) trims: bool,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        operands: &'a Operands<'a>,
        settings: &'a Boolean,
        enclosure: &'a Enclosure,
        scaffold: &'a [TriangleId],
    ) -> Result<Self, Error> {
        let near = operands.target.triangles_in_box(&operands.bounds[1]);
        let is_broken = |triangle: &&TriangleId| {
            !operands
                .exact_triangle(Side::Target, **triangle)
                .iter()
                .all(|point| point.is_finite())
        };
        if let Some(triangle) = near.iter().find(is_broken) {
            return Err(super::refusal(format!(
                "{triangle} of the target has a position that is not finite"
            )));
        }
        Ok(Self {
            operands,
            settings,
            enclosure,
            crossings: Crossings::find(operands, &enclosure.same_edges),
            near,
            scaffold,
        })
    }

    /// Following closed parts costs as much as they are large. So they are taken for one solid, until
    /// the tool finds a place where two overlap.
    pub(super) fn draft(&self) -> Result<Draft<'a>, Error> {
        if self.enclosure.parts.is_empty() {
            let draft = self.draft_whole()?;
            let has_parts = !self.settings.terrain && self.settings.operation != Operation::Union;
            if !(draft.target_overlaps && has_parts) {
                return Ok(draft);
            }
        }
        // A solid that holds any of the tool has a triangle in it or above it.
        let (target, mut column) = (self.operands.target, self.operands.bounds[1]);
        column.max[1] = f64::INFINITY;
        let seeds = target.triangles_in_box(&column);
        self.part_by_part(&Parts::through(target, self.enclosure, &seeds))
    }

    /// Takes all closed shells for one solid.
    pub(super) fn draft_whole(&self) -> Result<Draft<'a>, Error> {
        let is_last = self.settings.operation == Operation::Union && !self.settings.terrain;
        let tangles = if is_last {
            Tangles::Resolve
        } else {
            Tangles::Fold
        };
        self.as_one_solid(&|triangle| !self.enclosure.is_open(triangle), tangles)
    }

    fn as_one_solid(
        &self,
        is_closed: &(dyn Fn(TriangleId) -> bool + Sync),
        tangles: Tangles,
    ) -> Result<Draft<'a>, Error> {
        let mut bounds = self.operands.bounds[0];
        if self.settings.terrain {
            bounds.min[1] = f64::NEG_INFINITY;
        }
        self.assemble(
            &[Solid {
                bounds,
                has: is_closed,
                tangles,
            }],
            is_closed,
        )
    }

    fn part_by_part(&self, parts: &Parts) -> Result<Draft<'a>, Error> {
        let is_closed = |triangle| parts.solid_of(triangle).is_some();
        if self.settings.operation == Operation::Union {
            return self.as_one_solid(&is_closed, Tangles::Resolve);
        }
        let member = |(number, bounds)| {
            let has = move |triangle| parts.solid_of(triangle) == Some(number);
            let tangles = if parts.is_open(number) {
                Tangles::Trim
            } else {
                Tangles::Resolve
            };
            (grown(bounds, self.operands.precision.reach()), has, tangles)
        };
        let members: Vec<_> = parts.solids().into_iter().map(member).collect();
        let solids: Vec<_> = members
            .iter()
            .map(|(bounds, has, tangles)| Solid {
                bounds: *bounds,
                has,
                tangles: *tangles,
            })
            .collect();
        self.assemble(&solids, &is_closed)
    }

    fn assemble(
        &self,
        solids: &[Solid],
        is_closed: &dyn Fn(TriangleId) -> bool,
    ) -> Result<Draft<'a>, Error> {
        let [target_rule, tool_rule] = match self.settings.operation {
            Operation::Union => [(1, -1), (1, -1)],
            Operation::Difference => [(1, -1), (0, -1)],
            Operation::Intersection => [(0, 1), (0, 1)],
        }
        .map(|(base, slope)| Rule { base, slope });
        let mut patch = Patch::new(self.operands, self.near.len());
        patch.reserve(self.crossings.points.len());
        for point in &self.crossings.points {
            patch.add_point(point.position, Home::Within(Side::Target, point.host));
        }
        patch.tangled.extend(self.crossings.shared_points());
        self.scaffold
            .iter()
            .for_each(|&triangle| patch.drop_triangle(triangle));
        let tool = Solid {
            bounds: self.operands.bounds[1],
            has: &|_| true,
            tangles: Tangles::Fold,
        };
        let triangles: Vec<_> = self.operands.tool.triangles().collect();
        let matters = |solid: &&Solid| {
            self.settings.walls && (tool_rule.base != 0 || touch(solid.bounds, tool.bounds))
        };
        let walls = solids.iter().filter(matters);
        let walls = walls.map(|&solid| (Side::Tool, &triangles[..], solid, tool_rule));
        let first = (Side::Target, &self.near[..], tool, target_rule);
        let jobs = Vec::from_iter([first].into_iter().chain(walls));
        let is_large = self.near.len().min(triangles.len()) >= super::PARALLEL_TRIANGLES;
        let mut overlaps = [false; 2];
        // Two at a time, since each holds a table as large as its mesh.
        for jobs in jobs.chunks(2) {
            let windings = threads::map_if(is_large, jobs, |&(side, triangles, solid, _)| {
                Windings::new(self.operands, &self.crossings, side, triangles, solid)
            });
            for (&(side, triangles, solid, rule), windings) in jobs.iter().zip(windings) {
                let operand = (side, triangles, windings);
                overlaps[side.other() as usize] |=
                    Assembly::run(&mut patch, &self.crossings, operand, solid, rule)?;
            }
        }
        let [target_overlaps, tool_overlaps] = overlaps;
        let trims = self
            .crossings
            .points
            .iter()
            .any(|point| !(self.settings.walls && is_closed(point.host)));
        Ok(Draft {
            patch,
            tool_overlaps,
            target_overlaps,
            trims,
        })
    }

    /// Unless `in_place`, the operation is an intersection, and the replacement is all of the result.
    pub(super) fn finish(&self, Draft { mut patch, .. }: Draft, in_place: bool) -> Replacement {
        patch.clean();
        if !in_place {
            self.near
                .iter()
                .for_each(|&triangle| patch.draw_in(triangle));
        }
        if in_place && self.settings.operation == Operation::Intersection {
            let mut near = self.near.iter().peekable();
            let all = self.operands.target.triangles();
            all.filter(|triangle| near.next_if_eq(&triangle).is_none())
                .for_each(|triangle| patch.drop_triangle(triangle));
        }
        Replacement::new(patch, in_place)
    }
}
