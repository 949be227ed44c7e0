//! The containers that the scheduler is built of. They know nothing of streaming.

mod arena;
mod bits;
mod cache;
mod id;
mod pool;
mod slab;

pub(super) use self::slab::IdSlab;
pub(super) use arena::Arena;
pub(super) use bits::{CELLS, CellMask, Counters, assign, bits, mask_of, move_bit};
pub(super) use cache::prefetch;
pub(super) use id::{Id, id_type};
pub(super) use pool::Pool;
