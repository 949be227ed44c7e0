//! World partition: grids, baked cells and the streaming scheduler.
