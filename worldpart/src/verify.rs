//! Checks every stored byte that a world refers to.

use std::collections::BTreeSet;

use crate::{Channels, World, WorldError, index::directory, unpack};

/// What [`World::verify`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// The number of cells checked.
    pub cells: u64,
    /// The number of assets checked.
    pub assets: u64,
    /// Their stored bytes.
    pub bytes: u64,
    /// The number of cells, assets and index pages that are damaged or missing.
    pub fault_count: u64,
    /// The first thousand of those: what it is, such as `cell near.3.4`, and what is wrong.
    pub faults: Vec<(String, WorldError)>,
}

impl Verification {
    /// Whether nothing is damaged or missing.
    pub fn is_whole(&self) -> bool {
        self.fault_count == 0
    }

    fn note<T>(
        &mut self,
        subject: impl FnOnce() -> String,
        result: Result<T, WorldError>,
    ) -> Option<T> {
        let note = |error| {
            self.fault_count += 1;
            if self.faults.len() < 1000 {
                self.faults.push((subject(), error));
            }
        };
        result.map_err(note).ok()
    }
}

impl World {
    /// Reads and checks every index page, cell and asset, and goes on past faults.
    ///
    /// `progress` is given the number of cells checked so far.
    pub fn verify(&self, mut progress: impl FnMut(u64)) -> Verification {
        let _span = tracing::info_span!("verify").entered();
        let (mut report, mut assets) = (Verification::default(), BTreeSet::new());
        let (storage, index) = (self.storage(), || "the index".to_owned());
        for id in report.note(index, self.blocks()).unwrap_or_default() {
            let Some(block) = report.note(index, self.block(id)) else {
                continue;
            };
            for cell in block.cells() {
                let extent = cell.extent();
                let checked = self.read(extent).and_then(|bytes| {
                    unpack(bytes, Channels::ALL)
                        .map(drop)
                        .map_err(|cause| extent.damaged(storage, cause))
                });
                report.note(|| format!("cell {}", self.cell_id(cell.key())), checked);
                report.cells += 1;
                report.bytes += u64::from(extent.length);
            }
            assets.extend(block.assets);
            progress(report.cells);
        }
        let mut scratch = Vec::new();
        for asset in assets {
            let checked = if asset.is_compressed() {
                self.read_asset(&asset).map(drop)
            } else {
                asset.extent().verify(storage, &mut scratch)
            };
            report.note(|| format!("asset {}", asset.hash), checked);
            report.assets += 1;
            report.bytes += u64::from(asset.stored_length());
        }
        if let Some(root) = self.manifest().entities {
            for bucket in report
                .note(index, directory::buckets(storage, root))
                .unwrap_or_default()
            {
                report.note(index, directory::listings(storage, bucket));
            }
        }
        report
    }
}
