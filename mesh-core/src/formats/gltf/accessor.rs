//! Typed views of buffer bytes. Once one is open, every element of it is known to be in bounds.

use std::array::from_fn;
use std::ops::RangeInclusive;

use super::buffers::Buffers;
use super::document::{self, Whole, item};
use super::draco;
use crate::Error;
use crate::formats::faces::check_count;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Component {
    I8 = 5120,
    U8 = 5121,
    I16 = 5122,
    U16 = 5123,
    U32 = 5125,
    F32 = 5126,
}

impl Component {
    fn of(Whole(code): Whole) -> Result<Self, Error> {
        let known = [
            Self::I8,
            Self::U8,
            Self::I16,
            Self::U16,
            Self::U32,
            Self::F32,
        ];
        known
            .into_iter()
            .find(|&component| component as usize == code)
            .ok_or_else(|| Error::invalid(format!("{code} is not a component type")))
    }

    pub(super) fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// The stored value that means 1 in a normalised accessor.
    fn full(self) -> Option<f64> {
        match self {
            Self::I8 => Some(127.0),
            Self::U8 => Some(255.0),
            Self::I16 => Some(32_767.0),
            Self::U16 => Some(65_535.0),
            Self::U32 | Self::F32 => None,
        }
    }

    #[inline]
    fn read(self, bytes: &[u8], at: usize) -> f64 {
        let two = || [bytes[at * 2], bytes[at * 2 + 1]];
        let four = || bytes.as_chunks::<4>().0[at];
        match self {
            Self::I8 => bytes[at].cast_signed().into(),
            Self::U8 => bytes[at].into(),
            Self::I16 => i16::from_le_bytes(two()).into(),
            Self::U16 => u16::from_le_bytes(two()).into(),
            Self::U32 => u32::from_le_bytes(four()).into(),
            Self::F32 => f32::from_le_bytes(four()).into(),
        }
    }
}

pub(super) struct Accessor<'a> {
    pub(super) count: usize,
    pub(super) component: Component,
    pub(super) width: usize,
    full: Option<f64>,
    /// With a stride of 0, every element is the same zeros.
    bytes: &'a [u8],
    stride: usize,
    /// Sorted by element.
    overrides: Vec<(usize, &'a [u8])>,
}

impl<'a> Accessor<'a> {
    /// Opens an accessor whose elements must have one of the given numbers of components.
    pub(super) fn open(
        buffers: &'a Buffers<'_>,
        index: Whole,
        widths: RangeInclusive<usize>,
    ) -> Result<Self, Error> {
        let source = item(&buffers.document.accessors, index, "accessors")?;
        Self::check(buffers, source, widths)
            .map_err(|error| error.within(format_args!("accessors[{}]", index.0)))
    }

    fn check(
        buffers: &'a Buffers<'_>,
        source: &document::Accessor,
        widths: RangeInclusive<usize>,
    ) -> Result<Self, Error> {
        let expected = type_name(*widths.start());
        let width = widths
            .into_iter()
            .find(|&width| type_name(width) == source.r#type);
        let width = width.ok_or_else(|| {
            Error::invalid(format!(
                "its type is `{}`, but {expected} is needed",
                source.r#type
            ))
        })?;
        let component = Component::of(source.component_type)?;
        let (count, size) = (source.count.0, width * component.size());
        check_count(count / 3, "triangles")?;
        let (bytes, stride) = match source.buffer_view {
            Some(view) => elements(buffers, view, source.byte_offset, count, size)?,
            None => (&[0; 64][..], 0),
        };
        let overrides = match &source.sparse {
            Some(sparse) => {
                overrides(buffers, sparse, count, size).map_err(|error| error.within("sparse"))?
            }
            None => Vec::new(),
        };
        Ok(Self {
            count,
            component,
            width,
            full: component.full().filter(|_| source.normalized),
            bytes,
            stride,
            overrides,
        })
    }

    /// Takes its elements from Draco's data instead. That may hold more than the accessor says, since
    /// the encoder splits vertices at seams.
    pub(super) fn over(self, values: &'a draco::Values, is_normalized: bool) -> Self {
        let stride = values.width * values.component.size();
        Self {
            count: values.bytes.len() / stride,
            component: values.component,
            width: self.width.min(values.width),
            full: values.component.full().filter(|_| is_normalized),
            bytes: &values.bytes,
            stride,
            overrides: Vec::new(),
        }
    }

    /// Reads integers as shares of their range, even if the file forgot to say so.
    pub(super) fn normalized(self) -> Self {
        Self {
            full: self.component.full(),
            ..self
        }
    }

    /// An element below `count`. Components that it lacks are 1, which suits alpha and handedness.
    #[inline]
    pub(super) fn get<const N: usize>(&self, element: usize) -> [f64; N] {
        let bytes = match self.overrides.binary_search_by_key(&element, |&(at, _)| at) {
            Ok(found) => self.overrides[found].1,
            Err(_) => &self.bytes[element * self.stride..],
        };
        from_fn(|at| match self.full {
            _ if at >= self.width => 1.0,
            Some(full) => (self.component.read(bytes, at) / full).max(-1.0),
            None => self.component.read(bytes, at),
        })
    }
}

pub(super) fn type_name(width: usize) -> &'static str {
    match width {
        1 => "SCALAR",
        2 => "VEC2",
        3 => "VEC3",
        4 => "VEC4",
        _ => "MAT4",
    }
}

/// The bytes from the first of `count` elements on, and their stride.
fn elements<'a>(
    buffers: &'a Buffers<'_>,
    view: Whole,
    Whole(offset): Whole,
    count: usize,
    size: usize,
) -> Result<(&'a [u8], usize), Error> {
    let (bytes, stride) = buffers.view(view)?;
    let stride = if stride == 0 { size } else { stride };
    let needed = count
        .checked_sub(1)
        .map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
    let found = bytes.get(offset..).filter(|rest| rest.len() >= needed).ok_or_else(|| {
        Error::invalid(format!("{count} elements need {needed} bytes from byte {offset}, but bufferViews[{}] has only {}", view.0, bytes.len()))
    })?;
    Ok((found, stride))
}

fn overrides<'a>(
    buffers: &'a Buffers<'_>,
    sparse: &document::Sparse,
    count: usize,
    size: usize,
) -> Result<Vec<(usize, &'a [u8])>, Error> {
    let document::Sparse {
        count: Whole(changed),
        indices,
        values,
    } = sparse;
    let component = Component::of(indices.component_type)?;
    let (targets, step) = elements(
        buffers,
        indices.buffer_view,
        indices.byte_offset,
        *changed,
        component.size(),
    )?;
    let (values, stride) = elements(
        buffers,
        values.buffer_view,
        values.byte_offset,
        *changed,
        size,
    )?;
    buffers.spend(*changed)?;
    let mut overrides: Vec<_> = (0..*changed)
        .map(|at| {
            (
                component.read(&targets[at * step..], 0) as usize,
                &values[at * stride..],
            )
        })
        .collect();
    overrides.sort_by_key(|&(element, _)| element);
    match overrides.last() {
        Some(&(element, _)) if element >= count => Err(Error::invalid(format!(
            "it changes element {element}, but there are only {count}"
        ))),
        _ => Ok(overrides),
    }
}
