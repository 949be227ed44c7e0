//! Primitives in `KHR_draco_mesh_compression`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::accessor::Component;
use super::buffers::Buffers;
use super::document::Primitive;
use crate::Error;

pub(super) const EXTENSION: &str = "KHR_draco_mesh_compression";

pub(super) struct Unpacked {
    /// Three for each triangle.
    pub(super) indices: Vec<u32>,
    /// By their names in glTF.
    pub(super) attributes: BTreeMap<String, Values>,
}

/// An element for each vertex, with no gaps.
pub(super) struct Values {
    pub(super) component: Component,
    /// At least 1.
    pub(super) width: usize,
    pub(super) bytes: Vec<u8>,
}

/// `None` unless the primitive is of triangles, compressed, and has no plain fallback.
pub(super) fn extension_of<'a>(
    primitive: &'a Primitive,
    buffers: &Buffers<'_>,
) -> Option<&'a Value> {
    let extension = primitive.extensions.get(EXTENSION)?;
    let positions = buffers
        .document
        .accessors
        .get(primitive.attributes.get("POSITION")?.0)?;
    let has_triangles = primitive.mode.is_none_or(|mode| mode.0 >= 4);
    (has_triangles && positions.buffer_view.is_none()).then_some(extension)
}

pub(super) fn unpack(
    primitive: &Primitive,
    buffers: &Buffers<'_>,
) -> Result<Option<Unpacked>, Error> {
    extension_of(primitive, buffers)
        .map(|extension| decoder::decode(extension, buffers))
        .transpose()
}

#[cfg(not(feature = "draco"))]
mod decoder {
    use super::{Buffers, Error, Unpacked, Value};

    pub(super) fn decode(_: &Value, _: &Buffers<'_>) -> Result<Unpacked, Error> {
        Err(Error::needs_feature("Draco compression", "draco"))
    }
}

#[cfg(feature = "draco")]
mod decoder {
    use draco_core::{
        DataType, DecodeLimits, DecoderBuffer, ErrorKind, Mesh, MeshDecoder, PointIndex,
    };
    use serde::Deserialize;

    use super::{BTreeMap, Buffers, Component, Error, Unpacked, Value, Values};
    use crate::formats::gltf::buffers::far_too_much;
    use crate::formats::gltf::document::Whole;
    use crate::formats::text::quoted;

    /// A triangle's indices, with the tables of corners that the decoder builds for it.
    const BYTES_PER_TRIANGLE: usize = 36;

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Extension {
        buffer_view: Whole,
        /// Each attribute's id within the data.
        attributes: BTreeMap<String, Whole>,
    }

    pub(super) fn decode(extension: &Value, buffers: &Buffers<'_>) -> Result<Unpacked, Error> {
        let source = Extension::deserialize(extension)
            .map_err(|cause| Error::invalid(format!("bad Draco settings: {cause}")))?;
        if !source.attributes.contains_key("POSITION") {
            return Err(Error::invalid("its Draco data has no POSITION"));
        }
        let (packed, _) = buffers.view(source.buffer_view)?;
        let unpack = || {
            let mesh = decode_mesh(packed, buffers)?;
            let mut attributes = BTreeMap::new();
            for (name, id) in source.attributes {
                let values =
                    values_of(&mesh, id, buffers).map_err(|error| error.within(quoted(&name)))?;
                attributes.insert(name, values);
            }
            buffers.spend(3 * mesh.num_faces())?;
            let indices = mesh.faces().iter().flatten().map(|it| it.0).collect();
            Ok(Unpacked {
                indices,
                attributes,
            })
        };
        Error::catch_panic(unpack)
            .map_err(|error| error.within(format_args!("bufferViews[{}]", source.buffer_view.0)))
    }

    fn decode_mesh(packed: &[u8], buffers: &Buffers<'_>) -> Result<Mesh, Error> {
        // Any number of primitives may name the same data, so reading it counts too.
        buffers.spend_unpacked(packed.len())?;
        let allowance = buffers.unpacked_allowance();
        let limits = DecodeLimits::default()
            .with_max_faces((allowance / BYTES_PER_TRIANGLE) as u64)
            .with_max_decoded_bytes(allowance as u64);
        let (mut stream, mut mesh) = (DecoderBuffer::new(packed).with_limits(limits), Mesh::new());
        (MeshDecoder::new().decode(&mut stream, &mut mesh)).map_err(|cause| {
            match cause.kind() {
                ErrorKind::LimitExceeded | ErrorKind::AllocationExceedsInput => far_too_much(),
                ErrorKind::UnsupportedVersion
                | ErrorKind::UnknownVersion
                | ErrorKind::BitstreamVersionUnsupported => Error::unsupported(format!(
                    "this version of Draco is not read: {}",
                    cause.message()
                )),
                _ => Error::invalid(format!(
                    "its Draco data is damaged or cut short: {}",
                    cause.message()
                )),
            }
        })?;
        let stored = (0..mesh.num_attributes()).map(|at| mesh.attribute(at).buffer().data_size());
        buffers.spend_unpacked(mesh.num_faces() * BYTES_PER_TRIANGLE + stored.sum::<usize>())?;
        Ok(mesh)
    }

    fn values_of(mesh: &Mesh, Whole(id): Whole, buffers: &Buffers<'_>) -> Result<Values, Error> {
        let source = (u32::try_from(id)
            .ok()
            .and_then(|id| mesh.attribute_by_unique_id(id)))
        .filter(|it| it.num_components() > 0)
        .ok_or_else(|| Error::invalid(format!("the Draco data has no attribute {id}")))?;
        let component = match source.data_type() {
            DataType::Int8 => Component::I8,
            DataType::Uint8 => Component::U8,
            DataType::Int16 => Component::I16,
            DataType::Uint16 => Component::U16,
            DataType::Uint32 => Component::U32,
            DataType::Float32 => Component::F32,
            other => {
                return Err(Error::invalid(format!(
                    "glTF has no values of the type {other:?}"
                )));
            }
        };
        let width = usize::from(source.num_components());
        let size = width * component.size();
        buffers.spend_unpacked(mesh.num_points().saturating_mul(size))?;
        let mut bytes = Vec::with_capacity(mesh.num_points() * size);
        for point in 0..mesh.num_points() as u32 {
            let start = (source.mapped_index(PointIndex(point)).0 as usize)
                .saturating_mul(source.byte_stride() as usize);
            let value = source
                .buffer()
                .data()
                .get(start..)
                .and_then(|rest| rest.get(..size));
            bytes.extend(
                value.ok_or_else(|| Error::invalid(format!("vertex {point} has no value")))?,
            );
        }
        Ok(Values {
            component,
            width,
            bytes,
        })
    }
}
