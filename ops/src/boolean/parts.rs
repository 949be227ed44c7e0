//! Sorts a mesh's shells into solids: a closed shell, with the cavities that lie in it.

use std::collections::BinaryHeap;

use glam::DVec3;
use openacre_mesh_core::Bounds;
use rustc_hash::FxHashSet;

use super::id_map::IdMap;
use super::operands::{area_vector, by_place};
use super::predicates::passage;
use crate::{Mesh, TriangleId};

struct Shell {
    /// `None` if it is open.
    bounds: Option<Bounds>,
    /// Six times the volume.
    volume: f64,
    /// The middle of one triangle.
    sample: DVec3,
    /// The shell that it is a cavity of, or itself.
    owner: u32,
}

pub(super) struct Parts {
    shell_of: IdMap<u32>,
    shells: Vec<Shell>,
}

/// All triangles of open shells, unless there are more than `budget`.
pub(super) fn open_triangles(mesh: &Mesh, budget: usize) -> Option<FxHashSet<TriangleId>> {
    let (mut open, mut stack) = (FxHashSet::default(), Vec::new());
    for edge in mesh.border_edges() {
        stack.push(mesh.edge_triangles(edge).0);
        while let Some(triangle) = stack.pop() {
            if open.insert(triangle) {
                stack.extend(mesh.triangle_neighbors(triangle).into_iter().flatten());
            }
            if open.len() > budget {
                return None;
            }
        }
    }
    Some(open)
}

impl Parts {
    /// Follows the shells that hold these triangles.
    pub(super) fn through(mesh: &Mesh, seeds: &[TriangleId]) -> Self {
        Self::within(mesh, seeds, usize::MAX).expect("no mesh has that many triangles")
    }

    /// As `through`, unless that takes more than `budget` triangles.
    pub(super) fn within(mesh: &Mesh, seeds: &[TriangleId], mut budget: usize) -> Option<Self> {
        let mut parts = Self {
            shell_of: IdMap::new(mesh.slots::<TriangleId>(), seeds.len()),
            shells: Vec::new(),
        };
        for &seed in seeds {
            if parts.shell_of.get(seed.index()).is_none() {
                parts.follow(mesh, seed, &mut budget)?;
            }
        }
        for at in 0..parts.shells.len() {
            if parts.shells[at].bounds.is_some() && parts.shells[at].volume < 0.0 {
                parts.shells[at].owner = parts
                    .container(mesh, &parts.shells[at])
                    .unwrap_or(at as u32);
            }
        }
        Some(parts)
    }

    fn follow(&mut self, mesh: &Mesh, seed: TriangleId, budget: &mut usize) -> Option<()> {
        let (own, corners) = (self.shells.len() as u32, |at| {
            mesh.triangle_positions(at).map(DVec3::from)
        });
        let sample = corners(seed).into_iter().sum::<DVec3>() / 3.0;
        let (mut volume, mut bounds) = (0.0, Some(Bounds::at(sample.into())));
        self.shell_of.insert(seed.index(), own);
        // Furthest first, which reaches the border of a large sheet without covering it.
        let mut queue = BinaryHeap::from([(0, seed)]);
        while let (Some((_, triangle)), Some(known)) = (queue.pop(), bounds) {
            *budget = budget.checked_sub(1)?;
            let points = corners(triangle);
            volume += (points[0] - sample).dot(area_vector(points));
            bounds = Some(
                points
                    .iter()
                    .fold(known, |sum, &point| sum.union(Bounds::at(point.into()))),
            );
            for neighbor in mesh.triangle_neighbors(triangle) {
                match neighbor.map(|next| (next, self.shell_of.get(next.index()))) {
                    Some((_, Some(shell))) if shell == own => {}
                    Some((next, None)) => {
                        self.shell_of.insert(next.index(), own);
                        queue.push((corners(next)[0].distance_squared(sample).to_bits(), next));
                    }
                    // A border, or a shell that was given up at one.
                    _ => bounds = None,
                }
            }
        }
        self.shells.push(Shell {
            bounds,
            volume,
            sample,
            owner: own,
        });
        Some(())
    }

    /// The closed shell that fits a cavity most closely.
    fn container(&self, mesh: &Mesh, cavity: &Shell) -> Option<u32> {
        let bounds = cavity.bounds?;
        let ray = [
            cavity.sample,
            cavity
                .sample
                .with_y(mesh.bounds()?.max[1] + bounds.size()[1]),
        ];
        let slack = |shell: &Shell| {
            let own = shell.bounds.unwrap_or(bounds);
            DVec3::from(own.min).distance_squared(bounds.min.into())
                + DVec3::from(own.max).distance_squared(bounds.max.into())
        };
        let mut hits = Vec::new();
        mesh.for_each_in_box(
            &Bounds {
                min: ray[0].into(),
                max: ray[1].into(),
            },
            |triangle| {
                let corners = mesh.triangle_positions(triangle).map(DVec3::from);
                hits.extend(
                    self.shell_of
                        .get(triangle.index())
                        .map(|shell| (shell, passage(corners, ray, 1))),
                );
            },
        );
        hits.sort_unstable();
        hits.chunk_by(|a, b| a.0 == b.0)
            .filter(|run| run.iter().map(|hit| hit.1).sum::<i32>() > 0)
            .map(|run| &self.shells[run[0].0 as usize])
            .filter(|shell| {
                shell.bounds.is_some_and(|own| own.union(bounds) == own)
                    && shell.volume > -cavity.volume
            })
            .min_by(|a, b| slack(a).total_cmp(&slack(b)))
            .map(|shell| shell.owner)
    }

    /// Each solid's number and bounds, in order of place.
    pub(super) fn solids(&self) -> Vec<(u32, Bounds)> {
        let outer = (0..)
            .zip(&self.shells)
            .filter(|(at, shell)| shell.owner == *at);
        let mut solids: Vec<_> = outer
            .filter_map(|(at, shell)| Some((at, shell.bounds?)))
            .collect();
        solids.sort_by(|a, b| by_place(a.1.center().into(), b.1.center().into()));
        solids
    }

    /// `None` for a triangle of an open shell.
    pub(super) fn solid_of(&self, triangle: TriangleId) -> Option<u32> {
        let shell = &self.shells[self.shell_of.get(triangle.index())? as usize];
        shell.bounds.map(|_| shell.owner)
    }
}
