//! The Openacre streaming daemon.
