//! The daemon's figures, in Prometheus's text format.

use openacre_protocol::Traffic;
use openacre_worldpart::{ContentHash, schedule::Totals};
use prometheus_client::{
    encoding::prometheus_text,
    metrics::{counter::ConstCounter, gauge::ConstGauge, histogram::Histogram, info::Info},
    registry::Registry,
};

/// For how long each turn of reading, planning and writing takes, in seconds.
pub(crate) fn pass_histogram() -> Histogram {
    Histogram::new([0.0001, 0.001, 0.004, 0.016, 0.1, 1.0])
}

#[derive(Clone, Debug)]
pub(crate) struct Metrics {
    pub(crate) world: ContentHash,
    pub(crate) totals: Totals,
    pub(crate) traffic: Traffic,
    pub(crate) connections: usize,
    pub(crate) damaged_parts: usize,
    pub(crate) pass_times: Histogram,
}

impl Metrics {
    #[rustfmt::skip]
    pub(crate) fn figures(&self) -> [(&str, &str, u64); 18] {
        let (now, ever) = (&self.totals, &self.traffic);
        [
            ("connections", "Open sockets", self.connections as u64),
            ("clients", "Clients that have said hello", now.clients as u64),
            ("observers", "Their observers", now.observers as u64),
            ("resident_bytes", "Bytes charged to all clients", now.resident_bytes),
            ("loads_in_flight", "Loads not yet acked", now.loads_in_flight),
            ("acks_owed", "Decisions not yet acked", now.acks_owed as u64),
            ("index_blocks", "Index blocks that some client uses", now.blocks_in_use as u64),
            ("old_revisions", "Earlier revisions that some client still needs", now.old_revisions as u64),
            ("damaged_parts", "Wanted cells and assets that are damaged", self.damaged_parts as u64),
            ("sessions_total", "Sessions opened", ever.sessions),
            ("loads_total", "Cells offered", ever.loads),
            ("loaded_bytes_total", "Bytes of cells and assets offered", ever.loaded_bytes),
            ("fetched_bytes_total", "Bytes sent to clients that asked for what they lack", ever.fetched_bytes),
            ("unloads_total", "Cells taken back", ever.unloads),
            ("failed_loads_total", "Loads that a client reported as failed", ever.failed_loads),
            ("refusals_total", "Wanted cells not offered, being damaged or too large", ever.refusals),
            ("ack_timeouts_total", "Clients dropped for owing an ack", ever.ack_timeouts),
            ("revisions_total", "Later revisions taken up", ever.revisions),
        ]
    }

    pub(crate) fn metrics(&self) -> String {
        let mut registry = Registry::with_prefix("openacre");
        for (name, help, value) in self.figures() {
            match name.strip_suffix("_total") {
                Some(name) => registry.register(name, help, ConstCounter::new(value)),
                None => registry.register(name, help, ConstGauge::new(value)),
            }
        }
        let world = Info::new([("hash", self.world.to_string())]);
        registry.register("world", "The revision being served", world);
        let help = "Turns of reading, planning and writing";
        registry.register("pass_seconds", help, self.pass_times.clone());
        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
        text
    }

    /// Damage leaves it healthy, since a restart would not mend it.
    pub(crate) fn health(&self, is_behind: bool, lacks_files: bool) -> String {
        let status = if self.damaged_parts > 0 || is_behind || lacks_files {
            "degraded"
        } else {
            "ok"
        };
        let report = serde_json::json!({
            "status": status,
            "world": self.world.to_string(),
            "damaged_parts": self.damaged_parts,
            "revision_refused": is_behind,
            "files_missing": lacks_files,
        });
        format!("{report}\n")
    }
}
