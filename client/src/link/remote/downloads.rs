//! Asks the daemon for the cells and assets that the client lacks, as deltas where it has a base.

use openacre_protocol::{self as wire, ClientMessage, Data, ErrorCode, Fault, Fetch, Load};
use openacre_worldpart::{
    AssetRef, Blob, CellView, Channels, ContentHash, FormatError,
    delta::{self, Signature},
    unpack, unpack_asset,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sources::{Revision, Sources};
use crate::Settings;

/// The ways to ask, from the one that costs the fewest bytes. Each is tried if the one before fails.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// The daemon may have the base too.
    Named,
    Signed,
    Whole,
}

#[derive(Default)]
struct Download {
    /// Its id, unless it is an asset.
    cell: Option<String>,
    /// The length that the daemon stores.
    length: u32,
    base: Option<Revision>,
    /// How it was asked for, once it has been.
    way: Option<Way>,
    /// The new assets of a cell, which wait for it to show what they replace.
    assets: Vec<ContentHash>,
    /// Likewise the finer levels of such an asset, each with its number.
    levels: Vec<(ContentHash, u32)>,
    /// It has been taken back since it was asked for, so no answer would be no failure.
    was_withdrawn: bool,
}

/// One session's downloads.
pub(super) struct Downloads {
    channels: Channels,
    /// Whether a plain cell comes exactly as it is stored.
    comes_as_stored: bool,
    offered: FxHashSet<ContentHash>,
    under_way: FxHashMap<ContentHash, Download>,
    /// Assets that the next load needs.
    next_assets: Vec<ContentHash>,
    /// For a new asset, the one that it has taken the place of.
    replaced: FxHashMap<ContentHash, ContentHash>,
    /// What has ended, with its bytes unless it failed.
    pub(super) finished: Vec<(ContentHash, Option<Blob>)>,
    pub(super) requests: Vec<ClientMessage>,
    pub(super) faults: Vec<Fault>,
}

impl Downloads {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            channels: settings.channels,
            comes_as_stored: settings.channels == Channels::ALL && !settings.compress,
            offered: FxHashSet::default(),
            under_way: FxHashMap::default(),
            next_assets: Vec::new(),
            replaced: FxHashMap::default(),
            finished: Vec::new(),
            requests: Vec::new(),
            faults: Vec::new(),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.under_way.is_empty()
    }

    /// Returns its bytes if they are at hand. If not, they will be in `finished`.
    pub(super) fn offer_asset(&mut self, offer: &wire::Asset, sources: &Sources) -> Option<Blob> {
        self.offered.insert(offer.hash);
        let found = sources.find(None, offer.hash);
        if found.is_none() && !self.under_way.contains_key(&offer.hash) {
            self.under_way.insert(offer.hash, Download::default());
            match offer.of.zip(offer.level) {
                Some((of, level)) => self.start_level(offer.hash, of, level, sources),
                None => self.next_assets.push(offer.hash),
            }
        }
        found
    }

    /// As [`Downloads::offer_asset`].
    pub(super) fn offer_cell(&mut self, offer: &Load, sources: &Sources) -> Option<Blob> {
        self.offered.insert(offer.hash);
        let mut assets = std::mem::take(&mut self.next_assets);
        let found = sources.find(Some(&offer.cell), offer.hash);
        if found.is_none() && !self.under_way.contains_key(&offer.hash) {
            let base = sources.other_revision(&offer.cell, offer.hash);
            let download = Download {
                cell: Some(offer.cell.clone()),
                length: offer.length,
                assets: base
                    .as_ref()
                    .map(|_| std::mem::take(&mut assets))
                    .unwrap_or_default(),
                ..Download::default()
            };
            self.under_way.insert(offer.hash, download);
            self.start(offer.hash, base, sources);
        }
        assets
            .into_iter()
            .for_each(|hash| self.start(hash, None, sources));
        found
    }

    pub(super) fn withdraw(&mut self, hash: ContentHash) {
        self.offered.remove(&hash);
        self.replaced.remove(&hash);
        (self.under_way.entry(hash)).and_modify(|it| it.was_withdrawn = true);
    }

    fn start(&mut self, hash: ContentHash, base: Option<Revision>, sources: &Sources) {
        let way = match &base {
            Some((base, _)) if sources.held(*base).is_some() => Way::Named,
            Some(_) => Way::Signed,
            None => Way::Whole,
        };
        (self.under_way.entry(hash)).and_modify(|it| it.base = base);
        self.ask(hash, way);
        let levels = (self.under_way.get_mut(&hash)).map(|it| std::mem::take(&mut it.levels));
        for (own, level) in levels.unwrap_or_default() {
            self.start_level(own, hash, level, sources);
        }
    }

    fn start_level(&mut self, hash: ContentHash, of: ContentHash, level: u32, sources: &Sources) {
        if let Some(asset) = self.under_way.get_mut(&of).filter(|it| it.way.is_none()) {
            return asset.levels.push((hash, level));
        }
        let base = (self.replaced.get(&of)).and_then(|&old| sources.level(old, level));
        self.start(hash, base.and_then(|it| sources.find_asset(it)), sources);
    }

    fn ask(&mut self, hash: ContentHash, way: Way) {
        let Some(download) = self.under_way.get_mut(&hash) else {
            return;
        };
        (download.way, download.was_withdrawn) = (Some(way), !self.offered.contains(&hash));
        let mut request = Fetch::new(hash);
        match (way, &download.base) {
            (Way::Named, Some((base, _))) => request.base = Some(*base),
            (Way::Signed, Some((_, bytes))) => {
                request.signature = Some(Signature::of(bytes).to_bytes().into());
            }
            _ => {}
        }
        self.requests.push(ClientMessage::Fetch(request));
    }

    pub(super) fn take_answer(&mut self, Data { hash, data, .. }: Data, sources: &mut Sources) {
        let Some((download, way)) = (self.under_way.get(&hash)).and_then(|it| Some((it, it.way?)))
        else {
            return;
        };
        let sent = data.as_ref().map_or(0, |it| it.len());
        let result = match data {
            Some(data) => (self.decode(download, hash, data)).map_err(|it| it.to_string()),
            None => Err("the daemon cannot read it".to_owned()),
        };
        let is_offered = self.offered.contains(&hash);
        match (way, &result) {
            (_, Err(_)) if !is_offered => {}
            (_, Err(_)) if download.was_withdrawn => return self.ask(hash, way),
            (Way::Named, Err(_)) => return self.ask(hash, Way::Signed),
            (Way::Signed, Err(_)) => return self.ask(hash, Way::Whole),
            (Way::Whole, Err(cause)) => {
                let what = (download.cell.as_ref())
                    .map_or(format!("asset {hash}"), |id| format!("cell {id}"));
                (self.faults).push(Fault::new(ErrorCode::Damaged, format!("{what}: {cause}")));
            }
            (_, Ok(bytes)) => {
                // Another world may have a cell of the same id, and other cells may need an asset.
                let is_revision = download.cell.is_some() && sent < bytes.len() / 4;
                let replaces = download.base.as_ref().filter(|_| is_revision);
                let (cell, new) = (download.cell.as_deref(), (hash, bytes.clone()));
                (self.faults).extend(sources.keep(cell, &new, replaces.map(|it| it.0)).err());
            }
        }
        let download = self.under_way.remove(&hash).expect("it was just found");
        let bytes = result.ok();
        let old = download.base.map(|it| it.1);
        self.start_assets(download.assets, old.as_ref(), bytes.as_ref(), sources);
        self.finished.push((hash, bytes));
    }

    fn decode(
        &self,
        download: &Download,
        hash: ContentHash,
        data: Blob,
    ) -> Result<Blob, FormatError> {
        let bytes = match (&download.base, &download.cell) {
            (Some((_, base)), _) if download.way != Some(Way::Whole) => {
                delta::apply(base, &data)?.into()
            }
            (_, Some(_)) => unpack(data, self.channels)?,
            (_, None) => unpack_asset(data, hash)?,
        };
        // A cell's hash is of its stored bytes. In any other form its channels' checksums stand in.
        let is_as_stored = self.comes_as_stored && bytes.len() == download.length as usize;
        if download.cell.is_some() && !is_as_stored {
            CellView::new(&bytes)?.verify_channels()?;
        } else if ContentHash::of(&bytes) != hash {
            return Err(FormatError::Checksum);
        }
        Ok(bytes)
    }

    /// Asks for a cell's new assets, each as a delta from the most alike of those that the cell has lost.
    fn start_assets(
        &mut self,
        hashes: Vec<ContentHash>,
        old: Option<&Blob>,
        new: Option<&Blob>,
        sources: &Sources,
    ) {
        let [old, new] = [old, new].map(|cell| {
            (cell.and_then(|it| CellView::new(it).ok())).map_or(&[][..], |it| it.assets())
        });
        let find = |hash| new.binary_search_by_key(&hash, AssetRef::hash).ok();
        let lost: Vec<_> = old.iter().filter(|it| find(it.hash()).is_none()).collect();
        for hash in hashes {
            let base = find(hash).and_then(|at| {
                let alike = lost.iter().filter(|it| it.kind() == new[at].kind());
                let nearest = alike.min_by_key(|it| it.bytes().abs_diff(new[at].bytes()))?;
                sources.find_asset(nearest.hash())
            });
            if let Some(&(base, _)) = base.as_ref().filter(|_| self.offered.contains(&hash)) {
                self.replaced.insert(hash, base);
            }
            self.start(hash, base, sources);
        }
    }
}
