//! A hint to the cache.

/// Starts fetching a value that need not exist. Without this, memory rests while others are worked on.
#[inline(always)]
pub(crate) fn prefetch<T>(value: *const T) {
    openacre_mesh_core::stored::prefetch(value, size_of::<T>());
}
