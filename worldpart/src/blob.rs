//! Shared, aligned bytes, on the heap or in a mapped file.

use std::{
    fmt,
    ops::Deref,
    ops::Range,
    sync::{Arc, Weak},
};

use memmap2::Mmap;

pub(crate) const ALIGNMENT: usize = 16;
/// Of a cell or an asset.
pub(crate) const MAX_BYTES: usize = 1 << 30;

/// Bytes that are cheap to clone, and that start on a 16-byte boundary so that views can cast them.
#[derive(Clone)]
pub struct Blob {
    owner: Owner,
    range: Range<usize>,
}

#[derive(Clone)]
enum Owner {
    Heap(Arc<Vec<u8>>),
    Mapped(Arc<Mapping>),
}

struct Mapping {
    bytes: Mmap,
    /// The system's answer, once it has been asked.
    #[cfg(all(feature = "stream", target_os = "linux"))]
    has_huge_pages: std::sync::OnceLock<bool>,
}

impl Blob {
    /// Whether the bytes are read in place from a mapped file.
    pub fn is_mapped(&self) -> bool {
        matches!(self.owner, Owner::Mapped(_))
    }

    pub(crate) fn mapped(bytes: Mmap) -> Self {
        Self {
            range: 0..bytes.len(),
            owner: Owner::Mapped(Arc::new(Mapping {
                bytes,
                #[cfg(all(feature = "stream", target_os = "linux"))]
                has_huge_pages: Default::default(),
            })),
        }
    }

    /// Some of its bytes, with no copy; `None` if the part lies outside, or would not be aligned.
    pub fn part(&self, offset: u64, length: usize) -> Option<Self> {
        let start = self
            .range
            .start
            .checked_add(usize::try_from(offset).ok()?)?;
        let end = start.checked_add(length)?;
        (end <= self.range.end && offset.is_multiple_of(ALIGNMENT as u64)).then(|| Self {
            owner: self.owner.clone(),
            range: start..end,
        })
    }

    /// Starts reading mapped bytes from disk, and returns without waiting. On Windows it does nothing.
    pub fn read_ahead(&self) {
        #[cfg(unix)]
        if let Err(error) = self.advise(memmap2::Advice::WillNeed) {
            tracing::debug!(%error, "read-ahead was refused");
        }
    }

    /// Waits until mapped bytes are in memory, so that touching them will not stall. Returns false
    /// if they cannot be read, as when their file was cut short; it raises no signal.
    ///
    /// That needs Linux 5.14, or Windows. Elsewhere it is [`Blob::read_ahead`], and returns true.
    pub fn page_in(&self) -> bool {
        if let Some(is_in_memory) = self.populate() {
            return is_in_memory;
        }
        // Windows lets no one cut a mapped file short, so touching it is safe.
        if cfg!(windows) && self.is_mapped() {
            let bytes = self.iter().step_by(4096).chain(self.last());
            bytes.for_each(|byte| _ = std::hint::black_box(*byte));
        }
        self.read_ahead();
        true
    }

    /// Pages the bytes in, and says whether that worked. `None` if the system cannot tell without
    /// raising a signal.
    pub(crate) fn populate(&self) -> Option<bool> {
        #[cfg(target_os = "linux")]
        match self.advise(memmap2::Advice::PopulateRead) {
            Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => {}
            paged => return Some(paged.is_ok()),
        }
        None
    }

    /// Has the whole file read and mapped 2 MiB at a time from now on, which takes half as long as
    /// with small pages. Returns whether the system can do that.
    #[cfg(feature = "stream")]
    pub(crate) fn prefer_huge_pages(&self) -> bool {
        #[cfg(target_os = "linux")]
        if let Owner::Mapped(map) = &self.owner {
            use {memmap2::Advice, std::sync::LazyLock};
            // Linux 6.8 added this folder. Before 5.18 the advice is taken, but files are read as ever.
            const SIGN: &str = "/sys/kernel/mm/transparent_hugepage/hugepages-2048kB";
            static IS_ABLE: LazyLock<bool> = LazyLock::new(|| std::path::Path::new(SIGN).exists());
            // Without the second advice, each fault also reads the next 2 MiB.
            let advise = |advice| map.bytes.advise(advice).is_ok();
            let ask = || *IS_ABLE && advise(Advice::HugePage) && advise(Advice::Random);
            return *map.has_huge_pages.get_or_init(ask);
        }
        false
    }

    #[cfg(unix)]
    fn advise(&self, advice: memmap2::Advice) -> std::io::Result<()> {
        match &self.owner {
            Owner::Mapped(map) if !self.range.is_empty() => {
                map.bytes
                    .advise_range(advice, self.range.start, self.range.len())
            }
            _ => Ok(()),
        }
    }
}

/// Finds bytes again for as long as some [`Blob`] holds them.
#[derive(Clone, Debug)]
pub struct WeakBlob(WeakOwner, Range<usize>);

#[derive(Clone, Debug)]
enum WeakOwner {
    Heap(Weak<Vec<u8>>),
    Mapped(Weak<Mapping>),
}

impl Blob {
    /// A handle that does not keep the bytes.
    pub fn downgrade(&self) -> WeakBlob {
        let owner = match &self.owner {
            Owner::Heap(bytes) => WeakOwner::Heap(Arc::downgrade(bytes)),
            Owner::Mapped(map) => WeakOwner::Mapped(Arc::downgrade(map)),
        };
        WeakBlob(owner, self.range.clone())
    }
}

impl WeakBlob {
    /// The bytes, unless every holder has dropped them.
    pub fn upgrade(&self) -> Option<Blob> {
        let owner = match &self.0 {
            WeakOwner::Heap(bytes) => Owner::Heap(bytes.upgrade()?),
            WeakOwner::Mapped(map) => Owner::Mapped(map.upgrade()?),
        };
        let range = self.1.clone();
        Some(Blob { owner, range })
    }
}

impl From<Vec<u8>> for Blob {
    /// Takes the allocation as it is when it is aligned, as allocators nearly always leave it.
    fn from(mut bytes: Vec<u8>) -> Self {
        let length = bytes.len();
        let mut start = 0;
        if !bytes.as_ptr().addr().is_multiple_of(ALIGNMENT) {
            bytes.resize(length + ALIGNMENT, 0);
            start = bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT;
            bytes.copy_within(..length, start);
        }
        Self {
            owner: Owner::Heap(Arc::new(bytes)),
            range: start..start + length,
        }
    }
}

impl Deref for Blob {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.owner {
            Owner::Heap(bytes) => &bytes[self.range.clone()],
            Owner::Mapped(map) => &map.bytes[self.range.clone()],
        }
    }
}

impl AsRef<[u8]> for Blob {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Blob {}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes)", self.range.len())
    }
}
