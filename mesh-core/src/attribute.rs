//! Values at triangle corners, indexed apart from positions so that a seam splits no vertex.

use crate::Error;

/// A value at each corner of each triangle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attribute<T> {
    /// The values that corners refer to.
    pub values: Vec<T>,
    /// For each triangle, an index into `values` for each corner. With `None` there is one value
    /// for each position, and the triangle's own indices are used.
    pub corners: Option<Vec<[u32; 3]>>,
}

impl<T: Copy> Attribute<T> {
    /// One value for each position.
    pub fn per_vertex(values: Vec<T>) -> Self {
        Self {
            values,
            corners: None,
        }
    }

    /// The indices into `values` of each triangle, given the mesh's triangles.
    pub fn indices<'a>(&'a self, triangles: &'a [[u32; 3]]) -> &'a [[u32; 3]] {
        self.corners.as_deref().unwrap_or(triangles)
    }

    /// The values at the corners of one of the mesh's triangles.
    #[inline]
    pub fn at(&self, triangles: &[[u32; 3]], triangle: usize) -> [T; 3] {
        self.indices(triangles)[triangle].map(|index| self.values[index as usize])
    }

    pub(crate) fn reverse_winding(&mut self) {
        self.corners
            .iter_mut()
            .flatten()
            .for_each(|corners| corners.swap(1, 2));
    }

    /// Adds the values of a mesh that is being appended, or `blank` where it has none.
    pub(crate) fn append(
        &mut self,
        own: Shape<'_>,
        other: Option<&Self>,
        added: Shape<'_>,
        blank: T,
    ) {
        if self.corners.is_none() && other.is_none_or(|other| other.corners.is_none()) {
            self.values.resize(own.vertices, blank);
            self.values
                .extend(other.iter().flat_map(|other| &other.values));
            self.values.resize(own.vertices + added.vertices, blank);
            return;
        }
        if self.corners.is_none() {
            self.values.resize(own.vertices, blank);
        }
        let first = self.values.len() as u32;
        let corners = self.corners.get_or_insert_with(|| own.triangles.to_vec());
        if let Some(other) = other {
            self.values.extend_from_slice(&other.values);
            corners.extend(
                other
                    .indices(added.triangles)
                    .iter()
                    .map(|of| of.map(|index| index + first)),
            );
        } else {
            self.values.push(blank);
            corners.resize(corners.len() + added.triangles.len(), [first; 3]);
        }
    }
}

impl<const N: usize> Attribute<[f32; N]> {
    pub(crate) fn validate(&self, shape: Shape<'_>) -> Result<(), Error> {
        let count = self.values.len();
        if let Some(at) = self
            .values
            .iter()
            .position(|value| !value.iter().all(|x| x.is_finite()))
        {
            return Err(Error::invalid(format!("value {at} is not a finite number")));
        }
        match &self.corners {
            None if count == shape.vertices => Ok(()),
            None => Err(Error::invalid(format!(
                "{count} values for {} vertices",
                shape.vertices
            ))),
            Some(corners) if corners.len() == shape.triangles.len() => {
                check_indices(corners, count)
            }
            Some(corners) => Err(Error::invalid(format!(
                "{} entries for {} triangles",
                corners.len(),
                shape.triangles.len()
            ))),
        }
    }
}

/// What an attribute must line up with.
#[derive(Clone, Copy)]
pub(crate) struct Shape<'a> {
    pub(crate) vertices: usize,
    pub(crate) triangles: &'a [[u32; 3]],
}

pub(crate) fn check_indices(triangles: &[[u32; 3]], count: usize) -> Result<(), Error> {
    let indices = triangles.as_flattened();
    match indices.iter().position(|&index| index as usize >= count) {
        Some(at) => Err(Error::invalid(format!(
            "triangle {} uses index {}, but there are only {count} values",
            at / 3,
            indices[at]
        ))),
        None => Ok(()),
    }
}
