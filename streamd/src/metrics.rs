//! The daemon's figures, in Prometheus's text format.

use std::{fmt::Write, time::Duration};

use openacre_protocol::Traffic;
use openacre_worldpart::{ContentHash, schedule::Totals};

/// The upper ends of the histogram's buckets, in seconds.
const BUCKETS: [f64; 6] = [0.0001, 0.001, 0.004, 0.016, 0.1, 1.0];

/// How long each turn of reading, planning and writing took.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PassTimes {
    at_most: [u64; BUCKETS.len()],
    count: u64,
    seconds: f64,
}

impl PassTimes {
    pub(crate) fn add(&mut self, time: Duration) {
        let seconds = time.as_secs_f64();
        for (count, end) in self.at_most.iter_mut().zip(BUCKETS) {
            *count += u64::from(seconds <= end);
        }
        (self.count, self.seconds) = (self.count + 1, self.seconds + seconds);
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Metrics {
    pub(crate) world: ContentHash,
    pub(crate) totals: Totals,
    pub(crate) traffic: Traffic,
    pub(crate) connections: usize,
    pub(crate) damaged_parts: usize,
    pub(crate) pass_times: PassTimes,
}

impl Metrics {
    #[rustfmt::skip]
    pub(crate) fn figures(&self) -> [(&str, &str, u64); 17] {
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
            ("unloads_total", "Cells taken back", ever.unloads),
            ("failed_loads_total", "Loads that a client reported as failed", ever.failed_loads),
            ("refusals_total", "Wanted cells not offered, being damaged or too large", ever.refusals),
            ("ack_timeouts_total", "Clients dropped for owing an ack", ever.ack_timeouts),
            ("revisions_total", "Later revisions taken up", ever.revisions),
        ]
    }

    pub(crate) fn metrics(&self) -> String {
        let mut text = String::new();
        let mut family = |name: &str, kind: &str, help: &str, samples: &[(String, String)]| {
            _ = writeln!(
                text,
                "# HELP openacre_{name} {help}.\n# TYPE openacre_{name} {kind}"
            );
            for (suffix, value) in samples {
                _ = writeln!(text, "openacre_{name}{suffix} {value}");
            }
        };
        for (name, help, value) in self.figures() {
            let kind = if name.ends_with("_total") {
                "counter"
            } else {
                "gauge"
            };
            family(name, kind, help, &[(String::new(), value.to_string())]);
        }
        let world = (format!("{{hash=\"{}\"}}", self.world), "1".into());
        family("world_info", "gauge", "The revision being served", &[world]);
        let PassTimes {
            at_most,
            count,
            seconds,
        } = self.pass_times;
        let ends = BUCKETS.iter().map(f64::to_string).chain(["+Inf".into()]);
        let buckets = ends.zip(at_most.iter().chain([&count]));
        let buckets = buckets.map(|(end, it)| (format!("_bucket{{le=\"{end}\"}}"), it.to_string()));
        let sums = [
            ("_sum".into(), seconds.to_string()),
            ("_count".into(), count.to_string()),
        ];
        let samples: Vec<_> = buckets.chain(sums).collect();
        family(
            "pass_seconds",
            "histogram",
            "Turns of reading, planning and writing",
            &samples,
        );
        text
    }

    /// Damage leaves it healthy, since a restart would not mend it.
    pub(crate) fn health(&self, is_behind: bool, lacks_files: bool) -> String {
        let status = if self.damaged_parts > 0 || is_behind || lacks_files {
            "degraded"
        } else {
            "ok"
        };
        let (world, damaged) = (self.world, self.damaged_parts);
        format!(
            "{{\"status\":\"{status}\",\"world\":\"{world}\",\"damaged_parts\":{damaged},\"revision_refused\":{is_behind},\"files_missing\":{lacks_files}}}\n"
        )
    }
}
