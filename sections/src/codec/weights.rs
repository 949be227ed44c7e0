//! The filter for layers of bytes over a lattice, such as paint. Each byte is predicted from the plane
//! through its three earlier neighbours, and each of a free vertex from the one before.

use super::streams::{Matches, Reader, Writer};
use super::{filter, require};
use crate::StoredError;

fn subtract_previous(bytes: &mut [u8]) {
    let mut previous = 0;
    for byte in bytes {
        (*byte, previous) = (byte.wrapping_sub(previous), *byte);
    }
}

fn add_previous(bytes: &mut [u8]) {
    let mut sum = 0_u8;
    for byte in bytes {
        sum = sum.wrapping_add(*byte);
        *byte = sum;
    }
}

/// `run` is whole layers, each of `columns` by `rows` samples and then `free` more.
pub(super) fn write(run: &[u8], [columns, rows]: [usize; 2], free: usize, writer: &mut Writer) {
    writer.run(filter::WEIGHTS, run.len());
    for count in [columns, rows, free] {
        writer.count(count);
    }
    let mut differences = run.to_vec();
    for layer in differences.chunks_exact_mut(columns * rows + free) {
        let (samples, free) = layer.split_at_mut(columns * rows);
        for at in (columns..samples.len()).rev() {
            samples[at] = samples[at].wrapping_sub(samples[at - columns]);
        }
        samples
            .chunks_exact_mut(columns)
            .for_each(subtract_previous);
        subtract_previous(free);
    }
    writer.array(&differences, Matches::Runs);
}

pub(super) fn read(reader: &mut Reader<'_>, run: &mut [u8]) -> Result<(), StoredError> {
    let (columns, rows, free) = (reader.count()?, reader.count()?, reader.count()?);
    let samples = columns.saturating_mul(rows);
    let vertices = samples.saturating_add(free);
    require(
        samples > 0 && run.len().is_multiple_of(vertices),
        "weights do not fill their layers",
    )?;
    reader.fill(run)?;
    for layer in run.chunks_exact_mut(vertices) {
        let (samples, free) = layer.split_at_mut(samples);
        let (mut above, rest) = samples.split_at_mut(columns);
        add_previous(above);
        for row in rest.chunks_exact_mut(columns) {
            add_previous(row);
            for (weight, north) in row.iter_mut().zip(&*above) {
                *weight = weight.wrapping_add(*north);
            }
            above = row;
        }
        add_previous(free);
    }
    Ok(())
}
