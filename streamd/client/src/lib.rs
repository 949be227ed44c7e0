//! Streams an Openacre world into a game, from a daemon or in-process.
