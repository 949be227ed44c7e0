//! The frame that every stored form shares: a header, a table of spans, and aligned columns.
//!
//! A reader skips columns past those it knows, and reads a missing optional one as empty, so adding
//! one needs no new version.

use bytemuck::{Pod, Zeroable};

const ALIGNMENT: usize = 16;

/// Why a stored form could not be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoredError {
    /// The bytes, or the data given to a writer, break the form's rules.
    #[error("malformed {form}: {cause}")]
    #[non_exhaustive]
    Malformed {
        /// Which stored form.
        form: &'static str,
        /// The rule that is broken.
        cause: &'static str,
    },
    /// The bytes were written by another release.
    #[error(
        "the {form} has version {found}, but this release reads version {known}; bake it again"
    )]
    #[non_exhaustive]
    Version {
        /// Which stored form.
        form: &'static str,
        /// The version in the bytes.
        found: u32,
        /// The version that this release reads.
        known: u32,
    },
    /// The bytes do not start at a multiple of 4.
    #[error("the {form} does not start at an address that is a multiple of 4")]
    #[non_exhaustive]
    Misaligned {
        /// Which stored form.
        form: &'static str,
    },
    /// The form would pass 4 GiB.
    #[error("the {form} would be larger than 4 GiB")]
    #[non_exhaustive]
    TooLarge {
        /// Which stored form.
        form: &'static str,
    },
}

impl StoredError {
    /// For a section that names an asset which its cell does not have.
    pub fn unlisted_asset() -> Self {
        Self::Malformed {
            form: "cell",
            cause: "it uses an asset that it does not list",
        }
    }
}

/// A run of bytes or of records, by which a record points into another column.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    start: u32,
    length: u32,
}

impl Span {
    /// Adds `items` to `pool`. Spans past 4 GiB wrap, but [`Form::write`] refuses such a pool.
    #[inline]
    pub fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Self {
        let start = if items.is_empty() { 0 } else { pool.len() };
        pool.extend_from_slice(items);
        Self {
            start: start as u32,
            length: items.len() as u32,
        }
    }

    /// The run within `pool`; `None` if it does not lie there.
    #[inline]
    pub fn of<T>(self, pool: &[T]) -> Option<&[T]> {
        pool.get(self.start as usize..)?.get(..self.length as usize)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    tag: [u8; 4],
    version: u32,
    columns: u32,
    reserved: u32,
}

/// One stored form: a header, a table of spans, and columns aligned to 16 bytes.
///
/// A form grows by optional columns at its end, and keeps its version.
///
/// ```
/// use openacre_sections::Form;
///
/// const LAMPS: Form = Form { name: "lamp list", tag: *b"LAMP", version: 1 };
/// let old = LAMPS.write(&[b"positions"])?;
/// let new = LAMPS.write(&[b"positions", b"colours"])?;
///
/// // The old reader skips the colours, and the new one finds none in old bytes.
/// let [positions] = LAMPS.open(&new)?;
/// assert_eq!(positions, b"positions");
/// let [_, colors] = LAMPS.open_with_optional(&old, 1)?;
/// assert!(colors.is_empty());
/// # Ok::<(), openacre_sections::StoredError>(())
/// ```
#[derive(Debug)]
pub struct Form {
    /// What errors call it.
    pub name: &'static str,
    /// Its first four bytes.
    pub tag: [u8; 4],
    /// The one version that is written and read.
    pub version: u32,
}

impl Form {
    /// The error for a broken rule.
    #[inline]
    pub fn malformed(&self, cause: &'static str) -> StoredError {
        let form = self.name;
        StoredError::Malformed { form, cause }
    }

    /// Fails with `cause` unless `rule` holds.
    ///
    /// # Errors
    /// [`StoredError::Malformed`], with `cause`.
    #[inline]
    pub fn require(&self, rule: bool, cause: &'static str) -> Result<(), StoredError> {
        if rule {
            Ok(())
        } else {
            Err(self.malformed(cause))
        }
    }

    /// Frames `columns`.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn write(&self, columns: &[&[u8]]) -> Result<Vec<u8>, StoredError> {
        let mut end = size_of::<Header>() + columns.len() * size_of::<Span>();
        let mut spans = Vec::with_capacity(columns.len());
        for column in columns {
            let start = end.next_multiple_of(ALIGNMENT);
            end = start + column.len();
            u32::try_from(end).map_err(|_| StoredError::TooLarge { form: self.name })?;
            spans.push(Span {
                start: start as u32,
                length: column.len() as u32,
            });
        }
        let mut bytes = Vec::with_capacity(end);
        bytes.extend_from_slice(bytemuck::bytes_of(&Header {
            tag: self.tag,
            version: self.version,
            columns: columns.len() as u32,
            reserved: 0,
        }));
        bytes.extend_from_slice(bytemuck::cast_slice(&spans));
        for (span, column) in spans.iter().zip(columns) {
            bytes.resize(span.start as usize, 0);
            bytes.extend_from_slice(column);
        }
        Ok(bytes)
    }

    /// The first `N` columns of `bytes`, which must all be there. Any after them are skipped.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open<'a, const N: usize>(&self, bytes: &'a [u8]) -> Result<[&'a [u8]; N], StoredError> {
        self.open_with_optional(bytes, N)
    }

    /// As [`open`](Self::open), but only the first `required` columns must be there. A later one that
    /// the bytes lack is empty.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    #[inline]
    pub fn open_with_optional<'a, const N: usize>(
        &self,
        bytes: &'a [u8],
        required: usize,
    ) -> Result<[&'a [u8]; N], StoredError> {
        let cut_short = || self.malformed("it is cut short");
        let (header, rest) = bytes
            .split_at_checked(size_of::<Header>())
            .ok_or_else(cut_short)?;
        let header: &Header = bytemuck::try_from_bytes(header)
            .map_err(|_| StoredError::Misaligned { form: self.name })?;
        self.require(header.tag == self.tag, "it starts with another form's tag")?;
        if header.version != self.version {
            return Err(StoredError::Version {
                form: self.name,
                found: header.version,
                known: self.version,
            });
        }
        let stored = header.columns as usize;
        self.require(stored >= required, "a column is missing")?;
        let table = rest
            .get(..stored.min(N) * size_of::<Span>())
            .ok_or_else(cut_short)?;
        let mut columns = [&bytes[..0]; N];
        for (column, span) in columns.iter_mut().zip(self.records::<Span>(table)?) {
            *column = span.of(bytes).ok_or_else(cut_short)?;
        }
        Ok(columns)
    }

    /// A column as a slice of records.
    ///
    /// # Errors
    /// If it is misaligned, or ends inside a record.
    pub fn records<'a, T: Pod>(&self, column: &'a [u8]) -> Result<&'a [T], StoredError> {
        bytemuck::try_cast_slice(column)
            .map_err(|_| self.malformed("a column is misaligned or ends inside a record"))
    }

    /// A column that holds exactly one record.
    ///
    /// # Errors
    /// If it is misaligned, or has another size.
    pub fn record<'a, T: Pod>(&self, column: &'a [u8]) -> Result<&'a T, StoredError> {
        bytemuck::try_from_bytes(column)
            .map_err(|_| self.malformed("its head is misaligned or has the wrong size"))
    }

    /// A name in a column of text.
    ///
    /// # Errors
    /// If it lies outside the column, or is not UTF-8.
    #[inline]
    pub fn text<'a>(&self, pool: &'a [u8], span: Span) -> Result<&'a str, StoredError> {
        let bytes = span
            .of(pool)
            .ok_or_else(|| self.malformed("a name lies outside the text column"))?;
        str::from_utf8(bytes).map_err(|_| self.malformed("a name is not UTF-8"))
    }
}

/// Eight flags to a byte, lowest bit first; no bytes if none is set.
pub(crate) fn pack_bits(flags: &[bool]) -> Vec<u8> {
    let byte = |bits: &[bool]| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit));
    if flags.contains(&true) {
        flags.chunks(8).map(byte).collect()
    } else {
        Vec::new()
    }
}

#[inline]
pub(crate) fn bit(packed: &[u8], index: usize) -> bool {
    packed
        .get(index / 8)
        .is_some_and(|byte| byte >> (index % 8) & 1 == 1)
}
