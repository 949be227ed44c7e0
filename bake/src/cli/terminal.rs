//! What commands show on stderr while they work.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// A bar that counts cells. It draws nothing unless stderr is a terminal.
pub(super) fn progress_bar(message: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template(
        "{spinner} {msg:9} {wide_bar} {human_pos}/{human_len} cells, {elapsed}",
    );
    let bar = ProgressBar::no_length()
        .with_style(style.expect("the template is well formed"))
        .with_message(message);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

pub(super) fn warn(warnings: &[String]) {
    for warning in warnings {
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
}
