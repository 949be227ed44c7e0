//! Hints to the processor's caches. Planning hops between observers all over the world, so it
//! spends most of its time waiting for memory unless it asks early.

const CACHE_LINE: usize = 64;

/// Starts fetching `value`, and changes nothing else.
#[inline(always)]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let lead = start.addr() % CACHE_LINE;
    openacre_sections::prefetch(start.wrapping_sub(lead), lead + size_of_val(value));
}

/// Asks that the whole huge pages within `memory` be such, once they are touched.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn prefer_huge_pages<T>(memory: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = memory.as_mut_ptr().cast::<u8>();
        let lead = start.addr().wrapping_neg() % HUGE_PAGE;
        let length = size_of_val(memory).saturating_sub(lead) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies within `memory`, or is empty, and this advice changes no byte.
        // A refusal only costs speed.
        unsafe { libc::madvise(start.wrapping_add(lead).cast(), length, libc::MADV_HUGEPAGE) };
    }
}
