//! Buffer views in `EXT_meshopt_compression` and `KHR_meshopt_compression`.

use bytemuck::cast_slice_mut;
use optimesh::{indexcodec, vertexcodec, vertexfilter};
use serde::Deserialize;
use serde_json::Value;

use super::buffers::Buffers;
use super::document::Whole;
use crate::Error;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extension {
    buffer: Whole,
    #[serde(default)]
    byte_offset: Whole,
    byte_length: Whole,
    byte_stride: Whole,
    count: Whole,
    mode: Mode,
    #[serde(default)]
    filter: Filter,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Mode {
    Attributes,
    Triangles,
    Indices,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Filter {
    #[default]
    None,
    Octahedral,
    Quaternion,
    Exponential,
    Color,
}

pub(super) fn unpack(
    extension: &Value,
    view: Whole,
    buffers: &Buffers<'_>,
) -> Result<Vec<u8>, Error> {
    let source = Extension::deserialize(extension)
        .map_err(|cause| Error::invalid(format!("bad meshopt settings: {cause}")))?;
    let (count, stride, mode, filter) = (
        source.count.0,
        source.byte_stride.0,
        source.mode,
        source.filter,
    );
    // The decoders assert these rules of the specification.
    let is_allowed = match (mode, filter) {
        (Mode::Attributes, Filter::None | Filter::Exponential) => {
            matches!(stride, 4..=256) && stride % 4 == 0
        }
        (Mode::Attributes, Filter::Octahedral | Filter::Color) => matches!(stride, 4 | 8),
        (Mode::Attributes, Filter::Quaternion) => stride == 8,
        (Mode::Triangles, Filter::None) => matches!(stride, 2 | 4) && count % 3 == 0,
        (Mode::Indices, Filter::None) => matches!(stride, 2 | 4),
        (Mode::Triangles | Mode::Indices, _) => false,
    };
    if !is_allowed {
        return Err(Error::invalid(format!(
            "meshopt has no {count} elements of {stride} bytes in the mode {mode:?} with the filter {filter:?}"
        )));
    }
    let packed = buffers.slice(view, source.buffer, source.byte_offset, source.byte_length)?;
    let length = count.saturating_mul(stride);
    buffers.spend_unpacked(length)?;
    // Words are aligned for every type that the decoders and the filters take.
    let mut words = vec![0u32; length.div_ceil(4)];
    let bytes = &mut cast_slice_mut(&mut words)[..length];
    Error::catch_panic(|| {
        if !decode(mode, stride, packed, bytes) {
            return Err(Error::invalid(format!(
                "its meshopt data is damaged, or does not hold {count} elements of {stride} bytes"
            )));
        }
        undo_filter(filter, stride, bytes);
        Ok(bytes.to_vec())
    })
}

/// Returns whether the data was sound.
fn decode(mode: Mode, stride: usize, packed: &[u8], bytes: &mut [u8]) -> bool {
    match (mode, stride) {
        (Mode::Attributes, _) => {
            let count = bytes.len() / stride;
            vertexcodec::decode_vertex_buffer(bytes, count, stride, packed).is_ok()
        }
        (Mode::Triangles, 2) => {
            indexcodec::decode_index_buffer::<u16>(cast_slice_mut(bytes), packed).is_ok()
        }
        (Mode::Triangles, _) => {
            indexcodec::decode_index_buffer::<u32>(cast_slice_mut(bytes), packed).is_ok()
        }
        (Mode::Indices, 2) => {
            indexcodec::decode_index_sequence::<u16>(cast_slice_mut(bytes), packed).is_ok()
        }
        (Mode::Indices, _) => {
            indexcodec::decode_index_sequence::<u32>(cast_slice_mut(bytes), packed).is_ok()
        }
    }
}

fn undo_filter(filter: Filter, stride: usize, bytes: &mut [u8]) {
    match (filter, stride) {
        (Filter::None, _) => {}
        (Filter::Octahedral, 4) => vertexfilter::decode_filter_oct8(cast_slice_mut(bytes)),
        (Filter::Octahedral, _) => vertexfilter::decode_filter_oct16(cast_slice_mut(bytes)),
        (Filter::Quaternion, _) => vertexfilter::decode_filter_quat(cast_slice_mut(bytes)),
        (Filter::Exponential, _) => vertexfilter::decode_filter_exp(cast_slice_mut(bytes)),
        (Filter::Color, 4) => vertexfilter::decode_filter_color8(bytes),
        (Filter::Color, _) => vertexfilter::decode_filter_color16(cast_slice_mut(bytes)),
    }
}
