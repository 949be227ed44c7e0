//! Stores a list of stored forms as one: where each starts and ends, then all of them.

use std::ops::Range;

use openacre_sections::Form;

use crate::StoredError;

pub(crate) fn write(
    form: &Form,
    items: impl Iterator<Item = impl AsRef<[u8]>>,
) -> Result<Vec<u8>, StoredError> {
    let (mut spans, mut pool) = (Vec::new(), Vec::new());
    for item in items {
        let start = pool.len().next_multiple_of(16);
        pool.resize(start, 0);
        pool.extend_from_slice(item.as_ref());
        // Past 4 GiB these wrap, but then the form is refused.
        spans.push([start as u32, pool.len() as u32]);
    }
    form.write(&[bytemuck::cast_slice(&spans), &pool])
}

/// Where each item lies in `bytes`.
pub(crate) fn open(form: &Form, bytes: &[u8]) -> Result<Vec<Range<usize>>, StoredError> {
    let [spans, pool] = form.open(bytes)?;
    let base = pool.as_ptr().addr() - bytes.as_ptr().addr();
    let mut used = 0;
    let place = |span: &[u32; 2]| {
        let [start, end] = span.map(|end| end as usize);
        let fits = used <= start && start <= end && end <= pool.len();
        form.require(fits, "an entry overlaps another, or lies outside it")?;
        used = end;
        Ok(base + start..base + end)
    };
    form.records(spans)?.iter().map(place).collect()
}
