//! Lists that can move from the heap into a mapped file, whose pages the system drops while they are not read.
//!
//! The file has no name, so it goes with the last list in it, also when the process is killed.

use std::io::{self, BufWriter, Write};
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::Pod;
use bytes::Bytes;
use memmap2::Mmap;
use openacre_mesh_core::IndexedMesh;
use rustc_hash::FxHashMap;

/// Of each list in a file.
const ALIGNMENT: usize = 16;
/// Linux allows a process 65,530 mappings, and past that it cannot even allocate.
const MOST_FILES: usize = 16_384;
static FILES: AtomicUsize = AtomicUsize::new(0);

/// A list that never changes. Clones share it.
#[derive(Clone)]
pub struct Column<T>(Bytes, PhantomData<T>);

struct OnHeap<T>(Box<[T]>);

impl<T: Pod> AsRef<[u8]> for OnHeap<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod + Send> From<Vec<T>> for Column<T> {
    fn from(values: Vec<T>) -> Self {
        Self(Bytes::from_owner(OnHeap(values.into())), PhantomData)
    }
}

impl<T: Pod> Deref for Column<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // No bytes have no alignment either.
        if self.0.is_empty() {
            &[]
        } else {
            bytemuck::cast_slice(&self.0)
        }
    }
}

/// Something with columns in it.
pub trait Spill {
    /// A copy in which each column is the one that `file` gives for it.
    fn spilled(&self, file: &mut SpillFile) -> Self;
}

impl Spill for Bytes {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        let SpillFile {
            places,
            columns,
            length,
            mapped,
        } = file;
        let place = (places.entry((self.as_ptr().addr(), self.len()))).or_insert_with(|| {
            columns.push(self.clone());
            let start = *length;
            *length += self.len().next_multiple_of(ALIGNMENT);
            start..start + self.len()
        });
        (mapped.as_ref()).map_or_else(|| self.clone(), |it| it.slice(place.clone()))
    }
}

impl<T> Spill for Column<T> {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        Self(self.0.spilled(file), PhantomData)
    }
}

impl<T: Spill> Spill for std::sync::Arc<T> {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        Self::new(T::spilled(self, file))
    }
}

/// Lays columns out in a file. One that is given twice is stored once.
#[derive(Default)]
pub struct SpillFile {
    /// By a column's address and length.
    places: FxHashMap<(usize, usize), Range<usize>>,
    columns: Vec<Bytes>,
    length: usize,
    mapped: Option<Bytes>,
}

struct Mapping(Mmap);

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        FILES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// What `copy` gives once its columns are in a new file in `folder`. It is called twice, first to find
/// them, and must [spill](Spill) the same ones both times.
///
/// # Errors
/// If the file cannot be written or mapped, or the process has 16,384 of them.
pub fn spill<T>(folder: &Path, copy: impl Fn(&mut SpillFile) -> T) -> io::Result<T> {
    if FILES.load(Ordering::Relaxed) >= MOST_FILES {
        return Err(io::Error::other("too many files are mapped"));
    }
    let mut file = SpillFile::default();
    let unmoved = copy(&mut file);
    if file.length == 0 {
        return Ok(unmoved);
    }
    let mut out = BufWriter::with_capacity(1 << 16, tempfile::tempfile_in(folder)?);
    for column in &file.columns {
        out.write_all(column)?;
        out.write_all(&[0; ALIGNMENT][..column.len().wrapping_neg() % ALIGNMENT])?;
    }
    out.flush()?;
    // SAFETY: the file has no name, and its one handle is closed below with nothing more written.
    let map = unsafe { Mmap::map(out.get_ref()) }?;
    FILES.fetch_add(1, Ordering::Relaxed);
    file.mapped = Some(Bytes::from_owner(Mapping(map)));
    Ok(copy(&mut file))
}

/// The positions, triangles and material numbers of a mesh.
#[derive(Clone)]
pub struct MeshColumns {
    /// Each vertex's.
    pub positions: Column<[f64; 3]>,
    /// Each triangle's vertices.
    pub triangles: Column<[u32; 3]>,
    /// Each triangle's, or `u32::MAX` for none. Empty if none has one.
    pub materials: Column<u32>,
}

impl From<IndexedMesh> for MeshColumns {
    fn from(mesh: IndexedMesh) -> Self {
        let materials = mesh.materials.iter().map(|it| it.unwrap_or(u32::MAX));
        Self {
            materials: Vec::from_iter(materials).into(),
            positions: mesh.positions.into(),
            triangles: mesh.triangles.into(),
        }
    }
}

impl MeshColumns {
    /// A copy that can be changed.
    pub fn to_indexed(&self) -> IndexedMesh {
        let mut mesh = IndexedMesh::new(self.positions.to_vec(), self.triangles.to_vec());
        let materials = self.materials.iter();
        mesh.materials = materials
            .map(|&it| (it != u32::MAX).then_some(it))
            .collect();
        mesh
    }
}

impl Spill for MeshColumns {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        Self {
            positions: self.positions.spilled(file),
            triangles: self.triangles.spilled(file),
            materials: self.materials.spilled(file),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_keep_their_values_and_their_sharing_and_leave_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let (odd, none) = (Column::from(vec![1_u8, 2, 3]), Column::<f64>::from(vec![]));
        let wide = Column::from(vec![[0.5_f64; 3]; 9]);
        let copy = |file: &mut SpillFile| {
            let twice = [wide.spilled(file), wide.clone().spilled(file)];
            (odd.spilled(file), none.spilled(file), twice)
        };
        let (new_odd, new_none, [first, second]) = spill(folder.path(), copy).unwrap();
        assert_eq!((&*new_odd, &*new_none, &*first), (&*odd, &*none, &*wide));
        assert!(first.as_ptr() == second.as_ptr() && first.as_ptr() != wide.as_ptr());
        assert!(cfg!(windows) || folder.path().read_dir().unwrap().count() == 0);
        assert!(spill(&folder.path().join("missing"), copy).is_err());
    }
}
