//! The books as they stood after some number of records, kept as a checkpoint. A restart hashes those
//! records' bytes, which still finds any damage, and parses only the records after them.

use bincode::config;
use openacre_worldpart::ContentHash;

use super::Works;
use super::history::History;
use super::journal::{Checked, Journal};
use super::{earth, garden, ledger, things};
use crate::baking::fingerprint::Fingerprint;
use crate::baking::ground::Ground;

const FILE: &str = "books";
/// Raise this whenever the layout, or what booking an edit comes to, changes.
const VERSION: u32 = 1;

/// A snapshot takes time in proportion to the records, so it waits until they have grown by one part
/// in this many, and by at least this many.
const GROWTH: usize = 64;

type Snapshot = (
    Vec<(Checked, ContentHash)>,
    ledger::Books,
    earth::Books,
    things::Books,
    Option<garden::Books>,
);

/// Stores a list of plain values as its bytes.
pub(super) mod raw {
    use bytemuck::Pod;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(in super::super) fn serialize<T: Pod, S: Serializer>(
        list: &[T],
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytemuck::cast_slice(list))
    }

    pub(in super::super) fn deserialize<'a, T: Pod, D: Deserializer<'a>>(
        from: D,
    ) -> Result<Vec<T>, D::Error> {
        <&[u8]>::deserialize(from).map(bytemuck::pod_collect_to_vec)
    }
}

impl Works<'_> {
    /// Covers all that booking reads of the world file.
    pub(super) fn premises(&self, ground: Option<&Ground<'_>>) -> ContentHash {
        let (mut print, grids) = (Fingerprint::new(), self.set.grids);
        print
            .value(VERSION)
            .text(env!("CARGO_PKG_VERSION"))
            .text(&format!("{:?} {:?}", grids.all(), grids.layers()));
        if let Some(garden) = &self.garden {
            garden.fingerprint(&mut print);
        }
        if let Some(ground) = ground {
            let samples = ground.axes.each_ref().map(|it| it.samples as u64);
            print.value(ground.hash).value(ground.grid).value(samples);
        }
        self.things.fingerprint(self.set.source, &mut print);
        print.finish()
    }

    /// Takes up a snapshot, if one fits the world file and the journals. Call it before any booking.
    pub(super) fn restore(&mut self, ground: Option<&Ground<'_>>) {
        let journals = &self.ledger.journals;
        let fitting = self.checkpoints.read(FILE.into()).find_map(|bytes| {
            let body = bytes.strip_prefix(&self.premises.to_bytes())?;
            let (snapshot, _): (Snapshot, _) =
                bincode::serde::borrow_decode_from_slice(body, config::legacy()).ok()?;
            let marks = &snapshot.0;
            let fits = |(place, mark)| {
                let is_all = place + 1 < marks.len();
                (journals.get(place)).is_some_and(|it: &Journal| it.starts_as(mark, is_all))
            };
            marks.iter().enumerate().all(fits).then_some(snapshot)
        });
        let Some((marks, ledger, earth, things, garden)) = fitting else {
            return;
        };
        for (journal, (checked, _)) in self.ledger.journals.iter_mut().zip(marks) {
            journal.resume(checked);
        }
        self.ledger.books = ledger;
        self.in_snapshot = self.ledger.len();
        if let Some(ground) = ground {
            self.earth.restore(earth, ground);
        }
        self.things.restore(things, &self.ledger);
        if let Some((garden, books)) = self.garden.as_mut().zip(garden) {
            garden.restore(books, &self.ledger);
        }
    }

    /// In records.
    pub(super) fn snapshot_interval(&self) -> usize {
        GROWTH.max(self.in_snapshot / GROWTH)
    }

    pub(super) fn is_snapshot_due(&self) -> bool {
        self.ledger.len() - self.in_snapshot >= self.snapshot_interval()
    }

    /// Call it only while no edit is pending.
    pub(super) fn take_snapshot(&mut self) {
        if std::mem::replace(&mut self.in_snapshot, self.ledger.len()) == self.ledger.len() {
            return;
        }
        self.checkpoints.write(FILE, || {
            self.ledger.books.compact();
            let marks: Vec<_> = self.ledger.journals.iter().map(Journal::mark).collect();
            let snapshot = (
                marks,
                &self.ledger.books,
                self.earth.books(),
                self.things.books(),
                self.garden.as_ref().map(|it| it.books()),
            );
            let mut bytes = self.premises.to_bytes().to_vec();
            bincode::serde::encode_into_std_write(snapshot, &mut bytes, config::legacy())
                .expect("the books are plain data");
            bytes
        });
        let histories = self.earth.books().values().chain(self.things.histories());
        History::remove_checkpoints_of_all_but(histories, &self.checkpoints);
    }
}
