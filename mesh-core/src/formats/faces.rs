//! From the faces that a file lists to triangles, and from a file's index space to a mesh's.

use crate::polygon::Triangulator;
use crate::{Error, IndexedMesh};

/// Polygons as a file lists them. Each has at least three corners.
#[derive(Default)]
pub(super) struct Faces {
    /// The position index of each corner, face after face.
    pub(super) corners: Vec<u32>,
    /// Where each face ends in `corners`.
    ends: Vec<u32>,
}

/// Triangles that still know where they came from, so that attributes can follow.
#[derive(Default)]
pub(super) struct Triangulated {
    /// Indices into [`Faces::corners`].
    corners: Vec<[u32; 3]>,
    /// The face of each triangle.
    pub(super) faces: Vec<u32>,
}

impl Faces {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    /// Makes a face of the corners added since the last one. With fewer than three, it drops them
    /// and returns false.
    pub(super) fn close(&mut self) -> Result<bool, Error> {
        let start = self.ends.last().map_or(0, |&end| end as usize);
        if self.corners.len() < start + 3 {
            self.corners.truncate(start);
            return Ok(false);
        }
        check_count(self.corners.len() - 2 * (self.ends.len() + 1), "triangles")?;
        self.ends.push(self.corners.len() as u32);
        Ok(true)
    }

    pub(super) fn face_of_corner(&self, corner: usize) -> usize {
        self.ends.partition_point(|&end| end as usize <= corner)
    }

    /// Every corner must index `positions`. An error comes with the face at fault.
    pub(super) fn triangulate(
        &self,
        positions: &[[f64; 3]],
    ) -> Result<Triangulated, (usize, Error)> {
        let count = self.corners.len() - 2 * self.ends.len();
        let mut result = Triangulated {
            corners: Vec::with_capacity(count),
            faces: Vec::with_capacity(count),
        };
        let mut triangulator = Triangulator::default();
        let mut start = 0;
        for (face, &end) in self.ends.iter().enumerate() {
            let emit =
                |triangle: [u32; 3]| result.corners.push(triangle.map(|corner| start + corner));
            let outline = &self.corners[start as usize..end as usize];
            triangulator
                .triangulate_face(positions, outline, emit)
                .map_err(|error| (face, error))?;
            result.faces.resize(result.corners.len(), face as u32);
            start = end;
        }
        Ok(result)
    }
}

impl Triangulated {
    /// Turns an index for each corner of each face into three for each triangle.
    pub(super) fn indices(&self, of_corner: impl Fn(usize) -> u32) -> Vec<[u32; 3]> {
        self.corners
            .iter()
            .map(|corners| corners.map(|corner| of_corner(corner as usize)))
            .collect()
    }
}

/// Polygon ids that count from 0, for triangles from the given faces; empty if all were triangles.
pub(super) fn polygon_ids(faces: &[u32]) -> Vec<u32> {
    if faces.windows(2).all(|pair| pair[0] != pair[1]) {
        return Vec::new();
    }
    (0..)
        .zip(faces.chunk_by(PartialEq::eq))
        .flat_map(|(id, run)| run.iter().map(move |_| id))
        .collect()
}

/// Renumbers indices to count only those in use, in the same order. Returns the old ones in use.
pub(super) fn compact(indices: &mut [u32]) -> Vec<u32> {
    let (low, high) = indices.iter().fold((u32::MAX, 0), |(low, high), &index| {
        (low.min(index), high.max(index))
    });
    let span = high.saturating_sub(low) as usize + 1;
    if span > indices.len() * 8 {
        let mut used = indices.to_vec();
        used.sort_unstable();
        used.dedup();
        for index in indices {
            *index = used.partition_point(|old| old < index) as u32;
        }
        return used;
    }
    let mut renumbered = vec![0; span];
    for &index in &*indices {
        renumbered[(index - low) as usize] = 1;
    }
    let mut used = Vec::new();
    for (slot, old) in renumbered
        .iter_mut()
        .zip(low..=high)
        .filter(|(slot, _)| **slot == 1)
    {
        *slot = used.len() as u32;
        used.push(old);
    }
    for index in indices {
        *index = renumbered[(*index - low) as usize];
    }
    used
}

pub(super) fn pick<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices
        .iter()
        .map(|&index| values[index as usize])
        .collect()
}

/// A direction from a file at unit length, or zero, for "none", if it is broken.
pub(super) fn unit_or_zero(direction: [f64; 3]) -> [f32; 3] {
    let direction = glam::DVec3::from(direction);
    // One that is already unit keeps its bits, so that conversions do not drift.
    let is_unit = (direction.length_squared() - 1.0).abs() < 1e-6;
    if is_unit {
        direction
    } else {
        direction.normalize_or_zero()
    }
    .as_vec3()
    .to_array()
}

/// Exporters write NaN for the UVs of degenerate faces, which is no reason to refuse a model.
pub(super) fn finite_or_zero(value: f64) -> f32 {
    Some(value as f32)
        .filter(|value| value.is_finite())
        .unwrap_or(0.0)
}

pub(super) fn check_count(count: usize, what: &str) -> Result<(), Error> {
    let limit = IndexedMesh::MAX_ELEMENTS;
    if count > limit {
        return Err(Error::too_large(format!(
            "{count} {what} is past the limit of {limit}"
        )));
    }
    Ok(())
}
