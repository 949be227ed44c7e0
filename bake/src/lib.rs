//! Bakes terrain and props into streamable cells.
