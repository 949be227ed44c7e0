//! The binary wire form, in both directions.

#![no_main]

use openacre_fuzz::{golden, wire};
use openacre_protocol::Form;

openacre_fuzz::target!(seeds, |bytes| wire::run(Form::Binary, bytes));

fn seeds() -> Vec<Vec<u8>> {
    wire::seeds(
        Form::Binary,
        golden!("protocol/tests/golden/client-v1.bin"),
        golden!("protocol/tests/golden/daemon-v1.bin"),
    )
}
