//! Reads runs of fixed-size records in place.

use bytemuck::Pod;

use crate::FormatError;

/// A cursor that checks length and alignment before each cast.
pub(crate) struct Records<'a>(pub(crate) &'a [u8]);

impl<'a> Records<'a> {
    pub(crate) fn take<T: Pod>(&mut self, count: u32) -> Result<&'a [T], FormatError> {
        let (taken, rest) = (count as usize)
            .checked_mul(size_of::<T>())
            .and_then(|length| self.0.split_at_checked(length))
            .ok_or_else(|| FormatError::malformed("a table runs past the end of the data"))?;
        self.0 = rest;
        bytemuck::try_cast_slice(taken)
            .map_err(|_| FormatError::malformed("the data does not start on a 16-byte boundary"))
    }

    pub(crate) fn one<T: Pod>(&mut self) -> Result<&'a T, FormatError> {
        Ok(&self.take(1)?[0])
    }

    /// Reads the magic number and version that every stored form starts with.
    pub(crate) fn opening(&mut self, magic: [u8; 4], version: u32) -> Result<(), FormatError> {
        FormatError::check_version(self.version_after(magic)?, version)
    }

    /// As [`Records::opening`], for a form with more than one version.
    pub(crate) fn version_after(&mut self, magic: [u8; 4]) -> Result<u32, FormatError> {
        if *self.one::<[u8; 4]>()? != magic {
            let expected = magic.escape_ascii();
            return Err(FormatError::malformed(format!(
                "the data does not start with {expected}"
            )));
        }
        self.one().copied()
    }
}

/// The first eight bytes of a stored form.
pub(crate) fn opening(magic: [u8; 4], version: u32) -> Vec<u8> {
    [magic, version.to_le_bytes()].concat()
}

pub(crate) fn append<T: Pod>(bytes: &mut Vec<u8>, records: &[T]) {
    bytes.extend_from_slice(bytemuck::cast_slice(records));
}
