//! Chooses a filter for each column of the forms that a bake writes. A wrong choice costs only bytes:
//! whatever the input, its runs cover it exactly.

use std::ops::Range;

use super::heights::{self, Scale};
use super::normals::{self, Ground};
use super::streams::{Matches, Writer};
use super::words::{self, Words};
use super::{filter, floats, tile_tree, weights, word};

/// A shorter column saves less by a filter than the filter's numbers take.
const SHORTEST_FILTERED: usize = 64;
/// Filters are compared on this much of a column. It is whole records of most strides.
const TRIAL_BYTES: usize = 60 << 10;

#[derive(Clone, Copy)]
enum Column {
    Bytes,
    /// Of this many bytes each.
    Records(usize),
    Triangles,
    /// Forms, where the first column says.
    Forms,
}

use Column::{Bytes, Forms, Records, Triangles};

#[rustfmt::skip]
fn columns_of(tag: &[u8]) -> Option<&'static [Column]> {
    Some(match tag {
        b"TERR" => &[
            Bytes, Records(4), Records(4), Records(4), Records(4), Records(4), Records(4), Bytes, Bytes,
            Bytes, Bytes, Records(12), Records(6), Triangles,
        ],
        b"PROP" => &[Records(128), Records(4)],
        b"MATS" => &[],
        b"MESH" => &[Bytes, Records(12), Records(12), Records(16), Records(8), Records(16), Triangles],
        b"COLL" => &[Bytes, Records(4), Bytes, Records(64)],
        b"SHAP" => &[Records(64), Records(12), Triangles],
        b"FOLI" => &[Bytes, Records(24), Records(20), Records(4)],
        b"GRAS" => &[Bytes, Bytes],
        b"TRNK" => &[Records(28)],
        b"NAVM" => &[Records(8), Forms],
        b"NAVT" => &[Bytes, Records(12), Records(16), Records(8), Triangles, Records(36), Records(28)],
        _ => return None,
    })
}

/// A known form among the bytes being compressed.
struct Frame<'a> {
    tag: &'a [u8],
    kinds: &'static [Column],
    /// Among all the bytes, in order, and apart.
    spans: Vec<Range<usize>>,
    all: &'a [u8],
}

impl<'a> Frame<'a> {
    fn open(all: &'a [u8], place: Range<usize>) -> Option<Self> {
        let bytes = all.get(place.clone())?;
        let tag = bytes.get(..4)?;
        let kinds = columns_of(tag).filter(|_| word(bytes, 4) == Some(1))?;
        let (mut spans, mut used) = (Vec::new(), 0);
        for entry in (16..).step_by(8).take(kinds.len()) {
            let start = word(bytes, entry).filter(|&it| it >= used)?;
            used = start.checked_add(word(bytes, entry + 4)?)?;
            bytes.get(start..used)?;
            spans.push(place.start + start..place.start + used);
        }
        Some(Self {
            tag,
            kinds,
            spans,
            all,
        })
    }

    fn column(&self, number: usize) -> &'a [u8] {
        &self.all[self.spans[number].clone()]
    }
}

pub(super) fn knows(bytes: &[u8]) -> bool {
    Frame::open(bytes, 0..bytes.len()).is_some()
}

/// Returns whether a run refers to `terrain`.
pub(super) fn write(bytes: &[u8], terrain: Option<&[u8]>, writer: &mut Writer) -> bool {
    let mut runs = Runs {
        bytes,
        written: 0,
        writer,
    };
    let mut needs_terrain = false;
    match Frame::open(bytes, 0..bytes.len()) {
        Some(frame) => match frame.tag {
            b"TERR" => runs.terrain(&frame),
            b"COLL" => needs_terrain = runs.collision(&frame, terrain),
            b"GRAS" => runs.grass(&frame),
            _ => runs.columns(&frame, 0..frame.kinds.len()),
        },
        // Such as the blocks of a GPU texture, whose bytes differ in kind by their place in a block.
        None => runs.best(
            bytes.len() % 16..bytes.len(),
            16,
            &[Filter::Words(Words::planes(16))],
        ),
    }
    runs.skip_to(bytes.len());
    needs_terrain
}

#[derive(Clone, Copy)]
enum Filter {
    Words(Words),
    Indices,
}

impl Filter {
    fn write(self, run: &[u8], writer: &mut Writer) {
        match self {
            Self::Words(words) => words.write(run, writer),
            Self::Indices => words::write_indices(run, writer),
        }
    }
}

fn write_plain(run: &[u8], writer: &mut Writer) {
    writer.run(filter::PLAIN, run.len());
    writer.array(run, Matches::Any);
}

/// Writes runs in order. What lies between them is written plain.
struct Runs<'a> {
    bytes: &'a [u8],
    written: usize,
    writer: &'a mut Writer,
}

impl<'a> Runs<'a> {
    fn skip_to(&mut self, start: usize) {
        if start > self.written {
            write_plain(&self.bytes[self.written..start], self.writer);
        }
        self.written = start;
    }

    /// The bytes of the next run, which the caller must write.
    fn start(&mut self, span: &Range<usize>) -> &'a [u8] {
        self.skip_to(span.start);
        self.written = span.end;
        &self.bytes[span.clone()]
    }

    /// Uses whichever filter does best on records of `stride` bytes, if any does better than none.
    fn best(&mut self, span: Range<usize>, stride: usize, filters: &[Filter]) {
        if span.len() < SHORTEST_FILTERED || !span.len().is_multiple_of(stride) {
            return;
        }
        // From the middle, since a start is often unlike the rest.
        let length = span.len().min(TRIAL_BYTES / stride * stride);
        let first = span.start + (span.len() - length) / stride / 2 * stride;
        let sample = &self.bytes[first..][..length];
        let mut plain = Writer::default();
        write_plain(sample, &mut plain);
        let trials = filters.iter().map(|&filter| {
            let mut trial = Writer::default();
            filter.write(sample, &mut trial);
            (trial.cost(), filter, trial)
        });
        let best = trials.min_by_key(|(cost, ..)| *cost);
        if let Some((_, filter, trial)) = best.filter(|(cost, ..)| *cost < plain.cost()) {
            let run = self.start(&span);
            if run.len() == length {
                self.writer.append(trial);
            } else {
                filter.write(run, self.writer);
            }
        }
    }

    fn columns(&mut self, frame: &Frame<'_>, numbers: Range<usize>) {
        for number in numbers {
            let span = frame.spans[number].clone();
            match frame.kinds[number] {
                Bytes => {}
                Records(stride) => {
                    let filters = [Words::planes(stride), Words::delta(stride)];
                    self.best(span, stride, &filters.map(Filter::Words));
                }
                Triangles => {
                    // A strip repeats its differences every triangle, or every second one.
                    let lags = [1, 3, 6].map(|lag| Words {
                        lag,
                        ..Words::delta(4)
                    });
                    let [a, b, c] = lags.map(Filter::Words);
                    self.best(span, 12, &[Filter::Indices, a, b, c]);
                }
                Forms => self.tiles(frame.column(0), span),
            }
        }
    }

    /// `places` has the start and the end of each tile within `pool`.
    fn tiles(&mut self, places: &[u8], pool: Range<usize>) {
        for place in places.chunks_exact(8) {
            let [start, end] =
                [0, 4].map(|at| pool.start.saturating_add(word(place, at).unwrap_or(0)));
            if self.written <= start
                && end <= pool.end
                && let Some(tile) = Frame::open(self.bytes, start..end)
                && tile.tag == b"NAVT"
            {
                self.tile(&tile);
            }
        }
    }

    fn tile(&mut self, frame: &Frame<'_>) {
        self.columns(frame, 0..6);
        let (starts, tree) = (
            [1, 2, 3, 4].map(|it| frame.spans[it].start),
            &frame.spans[6],
        );
        match tile_tree::write(&self.bytes[..tree.start], starts, frame.column(6)) {
            Some(run) => {
                self.start(tree);
                self.writer.append(run);
            }
            None => self.columns(frame, 6..7),
        }
    }

    fn terrain(&mut self, frame: &Frame<'_>) {
        let lines = [1, 2].map(|number| floats(frame.column(number)));
        let size = lines.each_ref().map(Vec::len);
        let is_whole = (1..=6).all(|number| frame.column(number).len().is_multiple_of(4))
            && frame.column(5).len() == frame.column(6).len();
        let Some(ground) = Ground::new(lines, floats(frame.column(5))).filter(|_| is_whole) else {
            return self.columns(frame, 0..frame.kinds.len());
        };
        for span in frame.spans[1..=4]
            .iter()
            .filter(|it| it.len() >= SHORTEST_FILTERED)
        {
            Words::delta(4).write(self.start(span), self.writer);
        }
        let prediction = ground.predict(frame.column(6));
        self.start(&frame.spans[5]);
        heights::write(prediction.scale, size, &prediction.levels, self.writer);
        let lines = [1, 2].map(|number| frame.spans[number].start);
        normals::write(self.start(&frame.spans[6]), &prediction, lines, self.writer);

        let free = frame.column(11).len() / 12;
        let is_filled = |number: usize, stride| {
            let column = frame.column(number);
            !column.is_empty() && column.len().is_multiple_of(stride)
        };
        if is_filled(9, size[0] * size[1] + free) {
            weights::write(self.start(&frame.spans[9]), size, free, self.writer);
        }
        self.columns(frame, 11..12);
        if is_filled(12, 6) {
            normals::write_free(self.start(&frame.spans[12]), self.writer);
        }
        self.columns(frame, 13..14);
    }

    /// Returns whether the heights are left to `terrain`.
    fn collision(&mut self, frame: &Frame<'_>, terrain: Option<&[u8]>) -> bool {
        let own = frame.column(1);
        let terrain = terrain.and_then(|bytes| Frame::open(bytes, 0..bytes.len()));
        let terrain =
            terrain.filter(|it| it.tag == b"TERR" && it.column(5) == own && !own.is_empty());
        let columns = word(frame.column(0), 16).unwrap_or(0);
        if let Some(terrain) = &terrain {
            self.start(&frame.spans[1]);
            self.writer.run(filter::FROM_TERRAIN, own.len());
            self.writer.count(terrain.spans[5].start);
        } else if own.len().is_multiple_of(columns.saturating_mul(4))
            && let heights = floats(own)
            && let Some(scale) = Scale::fit(&heights)
        {
            let levels: Vec<_> = heights.iter().map(|&it| scale.level(it.into())).collect();
            self.start(&frame.spans[1]);
            heights::write(
                scale,
                [columns, levels.len() / columns],
                &levels,
                self.writer,
            );
        } else {
            self.columns(frame, 1..2);
        }
        self.columns(frame, 2..frame.kinds.len());
        terrain.is_some()
    }

    fn grass(&mut self, frame: &Frame<'_>) {
        let masks = &frame.spans[1];
        // A layer ends with its mask's columns, rows, start and length.
        for layer in frame.column(0).chunks_exact(124) {
            let [columns, rows, start, length] =
                [108, 112, 116, 120].map(|at| word(layer, at).unwrap_or(0));
            let start = masks.start.saturating_add(start);
            if self.written <= start
                && start.saturating_add(length) <= masks.end
                && length >= SHORTEST_FILTERED
                && columns.checked_mul(rows) == Some(length)
            {
                let run = self.start(&(start..start + length));
                weights::write(run, [columns, rows], 0, self.writer);
            }
        }
    }
}
