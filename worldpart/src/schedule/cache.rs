//! A hint to the processor's cache. Planning hops between observers all over the world, so it
//! spends most of its time waiting for memory unless it asks early.

const LINE: usize = 64;

/// Starts fetching `value`, and changes nothing else.
#[inline(always)]
pub(super) fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let lead = start.addr() % LINE;
    for offset in (0..lead + size_of_val(value)).step_by(LINE) {
        prefetch_line(start.wrapping_add(offset).wrapping_sub(lead));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_line(at: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults, whatever the address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(at.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn prefetch_line(_: *const u8) {}
