//! Joins sheets that share no edge but enclose a space together, as the loose walls of a house do.
//!
//! Rays find the sheets that face each other's backs. Their rims are bridged into one loop, whose lid of
//! least area then runs along the gaps.

use std::cell::OnceCell;

use glam::DVec3;
use openacre_mesh_core::DisjointSets;

use super::candidate::{Candidate, OpenPart, spread_by_area};
use super::lids::{self, Closure};
use super::operands::area_vector;
use super::seams::Seams;
use crate::{Mesh, TriangleId};

/// Each ray's slope across the sheet behind which it starts. Half must meet the back of a sheet.
const RAYS: [[f64; 2]; 8] = [
    [0.45, 0.11],
    [-0.43, -0.13],
    [-0.12, 0.44],
    [0.14, -0.42],
    [0.21, 0.23],
    [-0.22, -0.19],
    [-0.18, 0.24],
    [0.25, -0.17],
];
/// A ray passes this many faces of solids, such as furniture, before it is given up.
const MOST_PASSED: usize = 8;
/// Sheets are joined if one lid for all has at most this share of the area of their own lids.
const SMALLER_LID: f64 = 0.75;

struct Sheets<'a> {
    mesh: &'a Mesh,
    seams: &'a Seams,
    parts: &'a [OpenPart],
    /// By part. Most of a large model's are never asked for.
    candidates: Vec<OnceCell<Candidate>>,
    part_at: &'a dyn Fn(TriangleId) -> Option<usize>,
}

/// The parts numbered in `near`, each alone or with the sheets that it encloses something with.
pub(super) fn join(
    mesh: &Mesh,
    seams: &Seams,
    parts: &[OpenPart],
    near: &[usize],
    part_at: &dyn Fn(TriangleId) -> Option<usize>,
) -> Vec<Candidate> {
    let sheets = Sheets {
        mesh,
        seams,
        parts,
        candidates: parts.iter().map(|_| OnceCell::new()).collect(),
        part_at,
    };
    let (mut joined, mut is_joined) = (Vec::new(), vec![false; parts.len()]);
    for group in sheets.groups(near) {
        if let Some(candidate) = sheets.joined(&group) {
            group.iter().for_each(|&it| is_joined[it] = true);
            joined.push(candidate);
        }
    }
    let mut candidates = sheets.candidates;
    let alone = near.iter().filter(|&&it| !is_joined[it]);
    let alone = alone.filter_map(|&it| candidates[it].take());
    alone.chain(joined).collect()
}

impl Sheets<'_> {
    fn candidate(&self, part: usize) -> &Candidate {
        self.candidates[part].get_or_init(|| {
            let closures = lids::close(self.seams, &self.parts[part].rims);
            Candidate::new(self.mesh, self.seams, self.parts[part].clone(), closures)
        })
    }

    /// The sets of two or more sheets that face each other's backs, as far as they reach from `near`.
    fn groups(&self, near: &[usize]) -> Vec<Vec<usize>> {
        let (mut behind, mut queue) = (vec![None; self.parts.len()], near.to_vec());
        while let Some(part) = queue.pop() {
            if behind[part].is_none() {
                queue.extend(&*behind[part].insert(self.behind(part)));
            }
        }
        let behind = Vec::from_iter(behind.into_iter().map(Option::unwrap_or_default));
        let mut sets = DisjointSets::new(behind.len());
        for (part, others) in behind.iter().enumerate() {
            for &other in others.iter().filter(|&&it| !behind[it].is_empty()) {
                sets.join_all([part as u32, other as u32]);
            }
        }
        let mut groups = vec![Vec::new(); behind.len()];
        for (part, name) in sets.into_names().into_iter().enumerate() {
            groups[name as usize].extend((!behind[part].is_empty()).then_some(part));
        }
        groups.retain(|it| it.len() > 1);
        groups
    }

    /// The sheets whose backs lie behind this part; none unless it is a sheet that mostly has some there.
    fn behind(&self, part: usize) -> Vec<usize> {
        let (own, mut found) = (self.candidate(part), Vec::new());
        if !own.is_doubtful() {
            return found;
        }
        let step = DVec3::from(own.bounds.size()).length() * 1e-6;
        let faces = spread_by_area(own.own_faces(), RAYS.len());
        for (tried, (face @ [a, b, c], [u, v])) in faces.zip(RAYS).enumerate() {
            if tried - found.len() > RAYS.len() / 2 {
                break;
            }
            let back = -area_vector(face).normalize_or(DVec3::Y);
            let (across, along) = back.any_orthonormal_pair();
            let way = (back + across * u + along * v).normalize();
            found.extend(self.back_met((a + b + c) / 3.0, way, step));
        }
        if found.len() < RAYS.len() / 2 {
            found.clear();
        }
        found
    }

    /// The first sheet that a ray meets, if it meets its back.
    fn back_met(&self, mut start: DVec3, way: DVec3, step: f64) -> Option<usize> {
        for _ in 0..=MOST_PASSED {
            let hit =
                (self.mesh).raycast((start + way * step).into(), way.into(), f64::INFINITY)?;
            let part = (self.part_at)(hit.triangle);
            if let Some(sheet) = part.filter(|&it| self.candidate(it).is_doubtful()) {
                let normal = DVec3::from(self.mesh.triangle_normal(hit.triangle));
                return (normal.dot(way) > 0.0).then_some(sheet);
            }
            start = hit.position.into();
        }
        None
    }

    /// A group as one part, if that is a solid.
    fn joined(&self, group: &[usize]) -> Option<Candidate> {
        let (mut all, mut rims) = (OpenPart::default(), Vec::new());
        for part in group.iter().map(|&it| &self.parts[it]) {
            all.triangles.extend(&part.triangles);
            all.bridges.extend(&part.bridges);
            all.rims.extend(&part.rims);
            rims.push(part.rims.clone());
        }
        let closure = Closure::between(self.seams, rims)?;
        let mut joined = Candidate::new(self.mesh, self.seams, all, vec![closure]);
        let apart: f64 = group.iter().map(|&it| self.candidate(it).lid_area).sum();
        joined.is_known_solid = joined.lid_area <= SMALLER_LID * apart
            && joined.volume > 0.0
            && joined.is_solid_behind(self.mesh);
        joined.is_known_solid.then_some(joined)
    }
}
