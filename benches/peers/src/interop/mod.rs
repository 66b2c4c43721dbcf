//! Each library evaluates on the other's keys and ciphertexts, passed as raw words.

mod pozzolan_side;
mod tfhe_side;

use crate::Outcome;
use crate::tfhe_rs::function;

/// A parameter set with 4-bit lookups. Gadgets are `[base log, levels]`.
#[derive(Clone, Copy, Debug)]
struct Shape {
    n: usize,
    k: usize,
    size: usize,
    bootstrap: [usize; 2],
    keyswitch: [usize; 2],
    lwe_bound: u32,
    glwe_bound: u32,
}

const DEFAULT: Shape = Shape {
    n: 918,
    k: 1,
    size: 2048,
    bootstrap: [23, 1],
    keyswitch: [4, 4],
    lwe_bound: 45,
    glwe_bound: 17,
};

/// The default set, then insecure ones that show the order of levels and rows on both FFT paths.
const SHAPES: [Shape; 3] = [
    DEFAULT,
    Shape { n: 64, k: 2, size: 1024, bootstrap: [10, 2], keyswitch: [3, 5], ..DEFAULT },
    Shape { n: 16, k: 3, size: 512, bootstrap: [12, 3], keyswitch: [5, 6], ..DEFAULT },
];

const COUNT: u64 = 64;
const SHIFT: u32 = 59;

/// What a client sends, as raw words.
struct Request {
    keyswitch_key: Vec<u64>,
    bootstrap_key: Vec<u64>,
    ciphertexts: Vec<u64>,
}

/// What a server computes, as raw words.
struct Response {
    keyswitched: Vec<u64>,
    bootstrapped: Vec<u64>,
}

/// Gives the phases of raw ciphertexts under a client's secret key.
type Decrypt = Box<dyn FnMut(Vec<u64>) -> Outcome<Vec<u64>>>;

fn plaintexts() -> Vec<u64> {
    (0..COUNT).map(|index| (index % 16) << SHIFT).collect()
}

pub fn check() -> Outcome {
    for shape in SHAPES {
        let clients =
            [("tfhe-rs", tfhe_side::client(shape)), ("pozzolan", pozzolan_side::client(shape)?)];
        for (owner, (request, mut decrypt)) in clients {
            let table = tfhe_side::table(shape);
            let ours = pozzolan_side::serve(shape, &request, &table)?;
            let theirs = tfhe_side::serve(shape, &request);
            if ours.keyswitched != theirs.keyswitched {
                return Err(format!("keyswitches differ on keys of {owner}: {shape:?}").into());
            }
            for (server, response) in [("pozzolan", ours), ("tfhe-rs", theirs)] {
                let phases = decrypt(response.bootstrapped)?;
                let values =
                    phases.iter().map(|phase| phase.wrapping_add(1 << (SHIFT - 1)) >> SHIFT);
                if !values.eq((0..COUNT).map(function)) {
                    return Err(format!("{server} is wrong on keys of {owner}: {shape:?}").into());
                }
            }
            let Shape { n, k, size, .. } = shape;
            println!(
                "interop, n={n} k={k} N={size}, keys of {owner}: keyswitches are equal bit for bit, \
                 and both libraries' {COUNT} lookups decrypt"
            );
        }
    }
    Ok(())
}
