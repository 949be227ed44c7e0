//! Loops that use rayon's threads if the feature `parallel` is on, with the same result either way.

/// What `work` gives for each item, in order.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    map_if(true, items, work)
}

/// As [`map`], but on this thread unless the work `is_large` enough to pay for waking others.
pub(crate) fn map_if<T: Sync, R: Send>(
    is_large: bool,
    items: &[T],
    work: impl Fn(&T) -> R + Sync + Send,
) -> Vec<R> {
    #[cfg(feature = "parallel")]
    if is_large {
        use rayon::prelude::*;
        return items.par_iter().map(work).collect();
    }
    _ = is_large;
    items.iter().map(work).collect()
}
