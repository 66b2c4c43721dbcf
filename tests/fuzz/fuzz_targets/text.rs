//! Reads arbitrary bytes in each of the small grammars: Bristol Fashion, the file of tokens, layers, ids and devices.

#![no_main]

use pozzolan::prelude::{BooleanCircuit, Device, IdColumn};
use pozzolan_fuzz::{accepted, scratch_file, seeds};
use server::Tokens;

fn plant() {
    let tokens = format!("[clinic]\nblake3 = \"{}\"\nrows = 5000\nkeys = 2\n", "0f".repeat(32));
    let texts = [
        "4 7\n2 2 1\n1 2\n\n2 1 0 1 3 XOR\n2 1 3 2 4 AND\n1 1 4 5 INV\n1 1 3 6 EQW\n",
        "\u{feff}2 7\r\n1 4\r\n2 2 1\r\n4 2 0 1 2 3 4 5 MAND\r\n1 1 1 6 EQ\r\n",
        &tokens,
        "conv:8:3:2",
        "embedding:100:16",
        "gpu:1",
        "0\n1.0\n+2e0\n100,000.00\n7.000e+00\n\u{ff17}",
    ];
    seeds::plant("text", texts);
}

libfuzzer_sys::fuzz_target!(init: plant(), |bytes: &[u8]| {
    if let Some(circuit) = accepted(BooleanCircuit::read_from(bytes)) {
        assert!(circuit.input_widths().iter().sum::<usize>() <= BooleanCircuit::LIMIT);
        circuit.fastest_parameters(4);
    }
    let Ok(text) = str::from_utf8(bytes) else { return };
    accepted(Tokens::load(scratch_file("tokens.toml", bytes)));
    accepted(cli::parse_layer(text));
    accepted(text.parse::<Device>());
    IdColumn::new("id", text.lines()).counts_rows();
});
