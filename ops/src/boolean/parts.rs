//! Sorts a mesh's shells into solids: a closed shell, with the cavities that lie in it. An open part
//! with its lids counts as a closed shell.

use glam::DVec3;
use openacre_mesh_core::{Bounds, DisjointSets};

use super::candidate::is_flat;
use super::enclosure::Enclosure;
use super::id_map::IdMap;
use super::operands::{area_vector, by_place, grown, touch};
use super::predicates::passage;
use crate::{Mesh, TriangleId};

/// How far an open hollow may reach out of its solid, as a share of its size: their lids differ.
const OVERHANG: f64 = 0.25;

struct Shell {
    bounds: Bounds,
    /// Six times the volume.
    volume: f64,
    is_flat: bool,
    has_lids: bool,
    /// The middle of one triangle.
    sample: DVec3,
    /// The shell that it is a cavity of, or itself; `None` for an open hollow in no solid.
    owner: Option<u32>,
}

pub(super) struct Parts {
    shell_of: IdMap<u32>,
    shells: Vec<Shell>,
}

impl Parts {
    /// The enclosure's parts, and the closed shells that hold these triangles.
    pub(super) fn through(mesh: &Mesh, enclosure: &Enclosure, seeds: &[TriangleId]) -> Self {
        let open = enclosure.parts.iter().map(|part| part.len());
        let mut parts = Self {
            shell_of: IdMap::new(
                mesh.slots::<TriangleId>(),
                seeds.len() + open.sum::<usize>(),
            ),
            shells: Vec::new(),
        };
        for part in &enclosure.parts {
            for triangle in part {
                (parts.shell_of).insert(triangle.index(), parts.shells.len() as u32);
            }
            parts.add(mesh, part, true);
        }
        for &seed in seeds {
            if parts.shell_of.get(seed.index()).is_none() && !enclosure.is_open(seed) {
                let shell = follow(mesh, seed, parts.shells.len() as u32, &mut parts.shell_of);
                parts.add(mesh, &shell, false);
            }
        }
        let mut placed = Vec::new();
        for at in 0..parts.shells.len() {
            let shell = &parts.shells[at];
            if shell.volume < 0.0 && !shell.is_flat {
                // The faces of an open hollow may stand out of its solid.
                let middle = shell.has_lids.then(|| shell.bounds.center().into());
                let mut samples = middle.into_iter().chain([shell.sample]);
                let container = samples.find_map(|at| parts.container(mesh, shell, at, &placed));
                placed.extend(container.map(|container| (container, shell.bounds)));
                parts.shells[at].owner = container.or(shell.owner.filter(|_| !shell.has_lids));
            }
        }
        parts.share_hollows();
        parts
    }

    /// An open hollow takes away from every open part that reaches into it, so those count as one solid.
    fn share_hollows(&mut self) {
        let mut solids = DisjointSets::new(self.shells.len());
        let open =
            || (self.shells.iter().filter(|it| it.has_lids)).filter_map(|it| Some((it.owner?, it)));
        for (solid, hollow) in open().filter(|it| it.1.volume < 0.0) {
            let others = open().filter(|it| touch(it.1.bounds, hollow.bounds));
            others.for_each(|it| solids.join(solid, it.0));
        }
        for shell in &mut self.shells {
            shell.owner = shell.owner.map(|it| solids.find(it));
        }
    }

    fn add(&mut self, mesh: &Mesh, triangles: &[TriangleId], has_lids: bool) {
        let corners = triangles.iter().map(|&it| mesh.triangle_positions(it));
        let first = mesh.triangle_positions(triangles[0]).map(DVec3::from);
        let sample = first.into_iter().sum::<DVec3>() / 3.0;
        let bounds = Bounds::of_points(corners.flatten()).unwrap_or(Bounds::at(sample.into()));
        let area: f64 = triangles.iter().map(|&it| mesh.triangle_area(it)).sum();
        let volume = volume_of(mesh, triangles);
        self.shells.push(Shell {
            bounds,
            volume,
            is_flat: is_flat(volume, 2.0 * area, bounds),
            has_lids,
            sample,
            owner: Some(self.shells.len() as u32),
        });
    }

    /// The shell that fits a cavity most closely. A cut inside parts that overlap leaves the same
    /// cavity in each, so a shell is passed over if `placed` gave it one with these bounds.
    fn container(
        &self,
        mesh: &Mesh,
        cavity: &Shell,
        sample: DVec3,
        placed: &[(u32, Bounds)],
    ) -> Option<u32> {
        let bounds = cavity.bounds;
        let size = DVec3::from(bounds.size()).length();
        let ray = [sample, sample.with_y(mesh.bounds()?.max[1] + size)];
        let column = Bounds {
            min: ray[0].into(),
            max: ray[1].into(),
        };
        let mut hits = Vec::new();
        mesh.for_each_in_box(&column, |triangle| {
            let corners = mesh.triangle_positions(triangle).map(DVec3::from);
            let shell = self.shell_of.get(triangle.index());
            hits.extend(shell.map(|shell| (shell, passage(corners, ray, 1))));
        });
        hits.sort_unstable();
        let fits = |&at: &u32| {
            let (shell, overhang) = (&self.shells[at as usize], size * OVERHANG);
            let room = grown(shell.bounds, if cavity.has_lids { overhang } else { 0.0 });
            room.union(bounds) == room
                && shell.volume > -cavity.volume
                && !placed.contains(&(at, bounds))
        };
        let slack = |&at: &u32| {
            let own = self.shells[at as usize].bounds;
            DVec3::from(own.min).distance_squared(bounds.min.into())
                + DVec3::from(own.max).distance_squared(bounds.max.into())
        };
        hits.chunk_by(|a, b| a.0 == b.0)
            .filter(|run| run.iter().map(|hit| hit.1).sum::<i32>() > 0)
            .map(|run| run[0].0)
            .filter(fits)
            .min_by(|a, b| slack(a).total_cmp(&slack(b)))
    }

    /// Each solid's number and bounds, in order of place.
    pub(super) fn solids(&self) -> Vec<(u32, Bounds)> {
        let mut solids: Vec<Option<Bounds>> = vec![None; self.shells.len()];
        for shell in &self.shells {
            if let Some(owner) = shell.owner {
                let all = &mut solids[owner as usize];
                *all = Some(all.map_or(shell.bounds, |all| all.union(shell.bounds)));
            }
        }
        let numbered = (0..).zip(solids);
        let mut solids: Vec<_> = numbered.filter_map(|it| Some((it.0, it.1?))).collect();
        solids.sort_by(|a, b| by_place(a.1.center().into(), b.1.center().into()));
        solids
    }

    /// `None` for a triangle of a sheet.
    pub(super) fn solid_of(&self, triangle: TriangleId) -> Option<u32> {
        self.shells[self.shell_of.get(triangle.index())? as usize].owner
    }

    /// Whether a solid is open without its lids.
    pub(super) fn is_open(&self, solid: u32) -> bool {
        (self.shells.iter()).any(|shell| shell.has_lids && shell.owner == Some(solid))
    }

    /// Whether a triangle's solid has a volume: it is neither flat nor inside out.
    pub(super) fn encloses(&self, triangle: TriangleId) -> bool {
        let solid = self.solid_of(triangle).map(|at| &self.shells[at as usize]);
        solid.is_some_and(|solid| solid.volume > 0.0 && !solid.is_flat)
    }
}

/// The triangles that edges join to `seed`, which all get `number` in `shells`.
pub(super) fn follow(
    mesh: &Mesh,
    seed: TriangleId,
    number: u32,
    shells: &mut IdMap<u32>,
) -> Vec<TriangleId> {
    let (mut triangles, mut done) = (vec![seed], 0);
    shells.insert(seed.index(), number);
    while let Some(&triangle) = triangles.get(done) {
        let neighbors = mesh.triangle_neighbors(triangle).into_iter().flatten();
        triangles.extend(neighbors.filter(|it| shells.insert(it.index(), number).is_none()));
        done += 1;
    }
    triangles
}

/// Six times the volume of a closed shell.
pub(crate) fn volume_of(mesh: &Mesh, shell: &[TriangleId]) -> f64 {
    let corners = |&triangle: &TriangleId| mesh.triangle_positions(triangle).map(DVec3::from);
    let apex = corners(&shell[0])[0];
    let cone = |face: [DVec3; 3]| (face[0] - apex).dot(area_vector(face));
    shell.iter().map(corners).map(cone).sum()
}
