//! The messages between the Openacre daemon and its clients.
