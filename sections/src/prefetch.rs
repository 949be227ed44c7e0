//! A hint to the processor's caches, for the crates that would otherwise wait for memory.

const CACHE_LINE: usize = 64;

/// Starts fetching `length` bytes from `start`, which need not exist, and changes nothing else.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(start: *const T, length: usize) {
    for offset in (0..length).step_by(CACHE_LINE) {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: every x86-64 processor has SSE, and a prefetch never faults, whatever the address.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(start.cast::<i8>().wrapping_add(offset)) }
        }
    }
}
