//! Heightmaps with no header: RAW as terrain tools save it, and SRTM's `.hgt`.

use std::path::Path;

use bytemuck::Pod;

use super::tile::{Tile, zeroed};
use super::{ByteOrder, Settings, Source, earth, unreadable};
use crate::heightfield::sample_count;
use crate::{Error, Samples};

pub(super) fn read(
    source: &mut dyn Source,
    length: u64,
    extension: &str,
    settings: &Settings,
) -> Result<Tile, Error> {
    let widths: &[u64] = match (extension, settings.raw_size) {
        ("r8", _) => &[1],
        ("r16", _) => &[2],
        ("r32", _) => &[4],
        (_, Some(_)) => &[2, 1, 4],
        // An even square of bytes could as well be 16 bits at 2 by 1, so that one needs its size given.
        (_, None) if length % 2 == 1 => &[1],
        (_, None) => &[2],
    };
    let fit = |&width: &u64| {
        let [columns, rows] = settings
            .raw_size
            .unwrap_or([(length / width).isqrt() as usize; 2]);
        let bytes = (columns as u64)
            .checked_mul(rows as u64)?
            .checked_mul(width)?;
        (bytes == length).then_some((columns, rows, width))
    };
    let bits = widths[0] * 8;
    let (columns, rows, width) = widths.iter().find_map(fit).ok_or_else(|| match settings.raw_size {
        Some([columns, rows]) => Error::invalid(format!("{length} bytes is not {columns} by {rows} samples of {bits} bits")),
        None => Error::invalid(format!("{length} bytes is not a square of {bits}-bit samples; give the file's size in columns and rows")),
    })?;
    let (count, order) = (sample_count(columns, rows)?, settings.raw_byte_order);
    let samples = match width {
        1 => Samples::U16(
            values::<u8>(source, count, order)?
                .into_iter()
                .map(u16::from)
                .collect(),
        ),
        2 => Samples::U16(values(source, count, order)?),
        _ => Samples::F32(values(source, count, order)?),
    };
    Ok(Tile::new(columns, rows, samples))
}

/// A tile spans one degree each way, edges included, in big-endian metres.
pub(super) fn read_srtm(source: &mut dyn Source, length: u64, name: &Path) -> Result<Tile, Error> {
    let side = (length / 2).isqrt() as usize;
    let (columns, rows) = match length {
        // Far from the equator, some tiles have half the columns.
        12_970_802 => (1801, 3601),
        1_443_602 => (601, 1201),
        _ if side >= 2 && (side as u64).pow(2) * 2 == length => (side, side),
        _ => {
            return Err(Error::invalid(format!(
                "{length} bytes is not a square of 16-bit samples, as 1201 or 3601 a side would be"
            )));
        }
    };
    let mut tile = Tile::new(
        columns,
        rows,
        Samples::I16(values(
            source,
            sample_count(columns, rows)?,
            ByteOrder::Big,
        )?),
    );
    let step = [columns, rows].map(|count| 1.0 / (count - 1) as f64);
    tile.spacing = southern_edge(name).map(|south| earth::degrees_to_metres(step, south + 0.5));
    tile.height_scale = Some(1.0);
    Ok(tile)
}

/// The latitude in a name that holds something like `N44W072` or `s09_e120`.
fn southern_edge(path: &Path) -> Option<f64> {
    let name = path
        .file_name()?
        .to_string_lossy()
        .to_lowercase()
        .replace('_', "");
    name.as_bytes()
        .array_windows()
        .find_map(|window| match *window {
            [
                half @ (b'n' | b's'),
                tens @ b'0'..=b'9',
                ones @ b'0'..=b'9',
                b'e' | b'w',
                b'0'..=b'9',
            ] => {
                let degrees = f64::from((tens - b'0') * 10 + (ones - b'0'));
                Some(if half == b'n' { degrees } else { -degrees })
                    .filter(|south| (-90.0..90.0).contains(south))
            }
            _ => None,
        })
}

fn values<T: Pod>(
    source: &mut dyn Source,
    count: usize,
    order: ByteOrder,
) -> Result<Vec<T>, Error> {
    let mut values = zeroed::<T>(count)?;
    source
        .read_exact(bytemuck::cast_slice_mut(&mut values))
        .map_err(unreadable)?;
    if (order == ByteOrder::Big) != cfg!(target_endian = "big") {
        values
            .iter_mut()
            .for_each(|value| bytemuck::bytes_of_mut(value).reverse());
    }
    Ok(values)
}
