//! The lossless stored form: the tables as they are, so ids and free lists survive.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, pod_collect_to_vec};

use super::layers::Column;
use super::store::Store;
use super::{Axis, Blend, Convention, Domain, Mesh, MeshError, Scalar};
use crate::stored::{Form, Span, StoredError};

const FORM: Form = Form {
    name: "editable mesh",
    tag: *b"EMSH",
    version: 1,
};
const SCALARS: [Scalar; 3] = [Scalar::F32, Scalar::U32, Scalar::I32];
const BLENDS: [Blend; 4] = [
    Blend::Linear,
    Blend::Direction,
    Blend::Nearest,
    Blend::Joints,
];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    axes: [u32; 3],
    unit: [u8; 8],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LayerRecord {
    /// Domain, scalar, blend and a zero.
    kind: [u8; 4],
    name: Span,
    default: Span,
    values: Span,
}

impl Mesh {
    /// The whole mesh, with every layer and id.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>, MeshError> {
        let (store, Convention { axes, unit }) = (&self.store, self.convention);
        let (mut layers, mut names, mut words) = (Vec::new(), Vec::new(), Vec::new());
        for (domain, columns) in store.columns.iter().enumerate() {
            layers.extend(columns.iter().map(|column| LayerRecord {
                kind: [domain as u8, column.scalar as u8, column.blend as u8, 0],
                name: Span::append(&mut names, column.name.as_bytes()),
                default: Span::append(&mut words, &column.default),
                values: Span::append(&mut words, &column.words),
            }));
        }
        Ok(FORM.write(&[
            bytes_of(&Head {
                axes: axes.map(|axis| axis as u32),
                unit: unit.to_le_bytes(),
            }),
            cast_slice(&store.positions),
            cast_slice(&store.first_corner),
            cast_slice(&store.corner_vertex),
            cast_slice(&store.corner_edge),
            cast_slice(&store.corner_link),
            cast_slice(&store.edge_corners),
            cast_slice(&store.free[0]),
            cast_slice(&store.free[1]),
            cast_slice(&store.free[2]),
            cast_slice(&layers),
            &names,
            cast_slice(&words),
        ])?)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, at any alignment, and validates it.
    ///
    /// # Errors
    /// If the bytes are damaged, or from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, MeshError> {
        if !bytes.is_empty() && !bytes.as_ptr().addr().is_multiple_of(4) {
            let aligned: Vec<u32> = pod_collect_to_vec(bytes);
            return Self::from_bytes(&cast_slice(&aligned)[..bytes.len()]);
        }
        let [head, positions, tables @ .., layers, names, words] = FORM.open::<13>(bytes)?;
        let table = |at: usize| FORM.records::<u32>(tables[at]).map(<[u32]>::to_vec);
        let mut store = Store {
            positions: pod_collect_to_vec(positions),
            first_corner: table(0)?,
            corner_vertex: table(1)?,
            corner_edge: table(2)?,
            corner_link: table(3)?,
            edge_corners: table(4)?,
            free: [table(5)?, table(6)?, table(7)?],
            ..Store::default()
        };
        let corners = store.corner_vertex.len();
        let agree = positions.len() == 24 * store.first_corner.len()
            && [store.corner_edge.len(), store.corner_link.len()] == [corners; 2]
            && corners.is_multiple_of(3)
            && store.edge_corners.len().is_multiple_of(2);
        FORM.require(agree, "its tables differ in length")?;
        let words = FORM.records::<u32>(words)?;
        let mut room = words.len();
        for record in FORM.records::<LayerRecord>(layers)? {
            let (domain, column) = read_layer(record, names, words)?;
            // Layers that shared their values could ask for far more memory than the bytes take.
            let fits = column.words.len() == column.width() * store.slots(domain)
                && column.words.len() <= room;
            FORM.require(fits, "a layer has the wrong number of values")?;
            room -= column.words.len();
            if column != Column::removed() {
                column.check(domain)?;
                let is_new = store.columns[domain as usize]
                    .iter()
                    .all(|other| other.name != column.name);
                FORM.require(is_new, "two layers have one name")?;
            }
            store.columns[domain as usize].push(column);
        }
        let head: &Head = FORM.record(head)?;
        let axis = |at: usize| Axis::ALL.get(head.axes[at] as usize).copied();
        let convention =
            || Convention::new(axis(0)?, axis(1)?, axis(2)?, f64::from_le_bytes(head.unit));
        let mesh = Self {
            convention: convention()
                .ok_or_else(|| FORM.malformed("its axes or unit are impossible"))?,
            ..Self::of(store)
        };
        mesh.validate()?;
        Ok(mesh)
    }
}

fn read_layer(
    record: &LayerRecord,
    names: &[u8],
    words: &[u32],
) -> Result<(Domain, Column), StoredError> {
    let name = FORM.text(names, record.name)?;
    let [domain, scalar, blend, _] = record.kind.map(usize::from);
    let read = || {
        let domain = *Domain::ALL.get(domain)?;
        let mut column = Column::new(
            domain,
            name,
            *SCALARS.get(scalar)?,
            *BLENDS.get(blend)?,
            record.default.of(words)?,
        );
        column.words = record.values.of(words)?.to_vec();
        Some((domain, column))
    };
    read().ok_or_else(|| FORM.malformed("a layer has an unknown type, or lies outside the values"))
}
