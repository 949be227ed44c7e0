//! Transactions. Every write goes through here and notes the words that it replaces, so a rollback
//! restores ids and free lists exactly, at the cost of the change.

use super::layers::Column;
use super::store::{Store, Table};
use super::{Convention, CornerId, Domain, Mesh, NONE, REMOVED, VertexId};

/// The start of an open transaction: pass it to [`Mesh::commit`] or [`Mesh::rollback`].
#[derive(Debug)]
#[must_use = "the mesh keeps a journal until this is committed or rolled back"]
pub struct Checkpoint {
    depth: usize,
    serial: u64,
}

#[derive(Default)]
pub(super) struct Journal {
    marks: Vec<Mark>,
    begun: u64,
    entries: Vec<Entry>,
    /// The old values of `Entry::Position` and `Entry::Value`, in order.
    words: Vec<u32>,
}

struct Mark {
    serial: u64,
    entries: usize,
    next_group: Option<u32>,
}

pub(super) enum Entry {
    Word(Table, u32, u32),
    Position(u32),
    Value(Domain, u32, u32),
    Grew(Domain),
    Reused(Domain, u32),
    Freed(Domain),
    AddedLayer(Domain),
    Layer(Domain, u32, Box<Column>),
    Positions(Box<Store>),
    Everything(Box<Store>),
    Convention(Box<Convention>),
}

impl Journal {
    #[inline]
    pub(super) fn is_open(&self) -> bool {
        !self.marks.is_empty()
    }

    #[inline]
    pub(super) fn note(&mut self, entry: Entry) {
        if self.is_open() {
            self.entries.push(entry);
        }
    }

    #[inline]
    fn note_words(&mut self, entry: Entry, old: &[u32]) {
        if self.is_open() {
            self.entries.push(entry);
            self.words.extend_from_slice(old);
        }
    }

    fn pop_words(&mut self, into: &mut [u32]) {
        let start = self.words.len() - into.len();
        into.copy_from_slice(&self.words[start..]);
        self.words.truncate(start);
    }

    /// Closes the transaction and those inside it, unless it was closed with an outer one.
    fn close(&mut self, checkpoint: &Checkpoint) -> Option<Mark> {
        if self.marks.get(checkpoint.depth)?.serial != checkpoint.serial {
            return None;
        }
        self.marks.truncate(checkpoint.depth + 1);
        self.marks.pop()
    }

    /// Keeps enough room for the next small edit, but not the peak of a large one.
    fn release(&mut self) {
        const KEPT: usize = 1 << 14;
        if !self.is_open() {
            self.entries.clear();
            self.words.clear();
            self.entries.shrink_to(KEPT);
            self.words.shrink_to(KEPT);
        }
    }
}

impl Mesh {
    /// Runs `edit`, and undoes all that it did if it fails.
    ///
    /// # Errors
    /// Whatever `edit` returns.
    pub fn transaction<T, E>(
        &mut self,
        edit: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let checkpoint = self.begin();
        let result = edit(self);
        match result {
            Ok(_) => self.commit(checkpoint),
            Err(_) => self.rollback(checkpoint),
        }
        result
    }

    /// Opens a transaction. They nest: closing one closes those that began after it.
    pub fn begin(&mut self) -> Checkpoint {
        let journal = &mut self.journal;
        journal.begun += 1;
        let (depth, serial) = (journal.marks.len(), journal.begun);
        journal.marks.push(Mark {
            serial,
            entries: journal.entries.len(),
            next_group: self.store.next_group,
        });
        Checkpoint { depth, serial }
    }

    /// Keeps the changes since the checkpoint. An outer transaction can still undo them.
    pub fn commit(&mut self, checkpoint: Checkpoint) {
        self.journal.close(&checkpoint);
        self.journal.release();
    }

    /// Undoes the changes since the checkpoint: the mesh then equals what it was.
    pub fn rollback(&mut self, checkpoint: Checkpoint) {
        let Some(mark) = self.journal.close(&checkpoint) else {
            return;
        };
        while self.journal.entries.len() > mark.entries
            && let Some(entry) = self.journal.entries.pop()
        {
            self.undo(entry);
        }
        self.store.next_group = mark.next_group;
        self.journal.release();
    }

    /// Takes on the whole content of another mesh. Unlike assignment, this keeps open transactions,
    /// which can undo it. It copies nothing, and keeps this mesh's convention.
    pub fn replace(&mut self, other: Self) {
        let old = std::mem::replace(&mut self.store, other.store);
        self.journal.note(Entry::Everything(Box::new(old)));
        self.touch_all();
        self.index = other.index;
    }

    /// Runs an edit of much of the mesh. In a transaction it copies the mesh first, which then costs less
    /// than a journal of every step. It drops the BVH.
    pub fn edit_in_bulk<T>(&mut self, edit: impl FnOnce(&mut Self) -> T) -> T {
        if self.journal.is_open() {
            let copy = Box::new(self.store.clone());
            self.journal.note(Entry::Everything(copy));
            self.journal
                .note(Entry::Convention(Box::new(self.convention)));
        }
        self.touch_all();
        let journal = std::mem::take(&mut self.journal);
        let result = edit(self);
        self.journal = journal;
        result
    }

    /// All positions, by vertex index. In a transaction each call copies them first.
    pub fn positions_mut(&mut self) -> &mut [[f64; 3]] {
        if self.journal.is_open() {
            self.journal.note(Entry::Positions(Box::new(Store {
                positions: self.store.positions.clone(),
                ..Store::default()
            })));
        }
        self.touch_all();
        &mut self.store.positions
    }

    /// Moves a vertex. Normals stay as they are.
    #[inline]
    pub fn set_position(&mut self, vertex: VertexId, position: [f64; 3]) {
        let old = std::mem::replace(&mut self.store.positions[vertex.index()], position);
        self.journal
            .note_words(Entry::Position(vertex.0), bytemuck::cast_slice(&old));
        self.touch_vertex(vertex.0);
    }

    fn undo(&mut self, entry: Entry) {
        let store = &mut self.store;
        match entry {
            Entry::Word(table, index, old) => {
                store.table(table)[index as usize] = old;
                self.touch_word(table, index);
            }
            Entry::Position(vertex) => {
                let position = &mut store.positions[vertex as usize];
                self.journal.pop_words(bytemuck::cast_slice_mut(position));
                self.touch_vertex(vertex);
            }
            Entry::Value(domain, layer, index) => {
                let column = &mut store.columns[domain as usize][layer as usize];
                self.journal.pop_words(column.row_mut(index));
                self.touch_value(domain, index);
            }
            Entry::Grew(domain) => store.resize(domain, store.slots(domain) - 1),
            Entry::Reused(domain, index) => store.free[domain as usize].push(index),
            Entry::Freed(domain) => drop(store.free[domain as usize].pop()),
            Entry::AddedLayer(domain) => {
                store.columns[domain as usize].pop();
                self.touch_all_values();
            }
            Entry::Layer(domain, layer, old) => {
                store.columns[domain as usize][layer as usize] = *old;
                self.touch_all_values();
            }
            Entry::Positions(old) => {
                store.positions = old.positions;
                self.touch_all();
            }
            Entry::Convention(old) => self.convention = *old,
            Entry::Everything(old) => {
                *store = *old;
                self.touch_all();
            }
        }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, table: Table, index: u32, word: u32) {
        let old = std::mem::replace(&mut self.store.table(table)[index as usize], word);
        self.journal.note(Entry::Word(table, index, old));
        self.touch_word(table, index);
    }

    #[inline]
    pub(super) fn write_value(&mut self, domain: Domain, layer: usize, index: u32, value: &[u32]) {
        let column = &mut self.store.columns[domain as usize][layer];
        if column.holds_groups
            && let Some(next) = &mut self.store.next_group
        {
            *next = value[0].wrapping_add(1).max(*next);
        }
        let row = column.row_mut(index);
        if super::blend::same(row, value) {
            return;
        }
        self.journal
            .note_words(Entry::Value(domain, layer as u32, index), row);
        row.copy_from_slice(value);
        self.touch_value(domain, index);
    }

    /// A slot for a new vertex, edge or triangle, with default values. The caller marks it as live.
    #[inline]
    pub(super) fn allocate(&mut self, domain: Domain) -> u32 {
        let Some(index) = self.store.free[domain as usize].pop() else {
            let index = self.store.slots(domain);
            self.store.resize(domain, index + 1);
            self.journal.note(Entry::Grew(domain));
            return index as u32;
        };
        self.journal.note(Entry::Reused(domain, index));
        self.reset_values(domain, index);
        if domain == Domain::Triangle {
            (0..3).for_each(|place| self.reset_values(Domain::Corner, index * 3 + place));
        }
        index
    }

    /// Marks a slot as removed. Nothing may refer to it any more.
    #[inline]
    pub(super) fn free(&mut self, domain: Domain, index: u32) {
        match domain {
            Domain::Vertex => self.write(Table::FirstCorner, index, REMOVED),
            Domain::Edge => {
                (0..2).for_each(|side| self.write(Table::EdgeCorners, index * 2 + side, NONE))
            }
            _ => (0..3).for_each(|place| self.write(Table::CornerVertex, index * 3 + place, NONE)),
        }
        self.store.free[domain as usize].push(index);
        self.journal.note(Entry::Freed(domain));
    }

    #[inline(always)]
    fn touch_word(&mut self, table: Table, index: u32) {
        match table {
            Table::CornerVertex => self.touch(index / 3),
            Table::EdgeCorners => self.index.touch_edge(index / 2),
            _ => {}
        }
    }

    #[inline]
    fn touch_value(&mut self, domain: Domain, index: u32) {
        match domain {
            Domain::Triangle => self.touch_values(index),
            Domain::Corner => self.touch_values(index / 3),
            Domain::Vertex | Domain::Edge => {}
        }
    }

    fn touch_vertex(&mut self, vertex: u32) {
        if self.is_watched() {
            let mut corner = self.store.first_corner[vertex as usize];
            while corner < REMOVED {
                self.touch(CornerId(corner).triangle().0);
                corner = self.store.corner_link[corner as usize];
            }
        }
    }
}
