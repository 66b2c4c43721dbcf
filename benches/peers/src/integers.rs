//! The integer workloads of `pozzolan bench` in tfhe-rs, with its defaults.

use crate::Outcome;
use crate::tfhe_rs::minimum_ms;
use tfhe::prelude::*;
use tfhe::{ConfigBuilder, FheUint8, FheUint32};

const OPERANDS: [u64; 2] = [0xd1b5_4a32_d192_ed03, 0x9e37_79b9_7f4a_7c15];

/// It also tells `decrypt` which type to give.
fn same<T: PartialEq>(found: T, expected: T) -> bool {
    found == expected
}

macro_rules! workloads {
    ($($name:literal: $fhe:ident of $clear:ty, |$a:ident, $b:ident| $work:expr, $expected:expr;)*) => {
        /// Returns the milliseconds of a workload.
        pub fn time(workload: &str) -> Outcome<f64> {
            let (client, server) = tfhe::generate_keys(ConfigBuilder::default().build());
            tfhe::set_server_key(server);
            match workload {
                $($name => {
                    let [x, y] = OPERANDS.map(|operand| operand as $clear);
                    let [$a, $b] = &[x, y].map(|value| $fhe::encrypt(value, &client));
                    minimum_ms(|| $work, |result| same(result.decrypt(&client), $expected(x, y)))
                })*
                _ => Err(format!("there is no workload {workload}").into()),
            }
        }
    };
}

workloads! {
    "integer.u8_add": FheUint8 of u8, |a, b| a + b, u8::wrapping_add;
    "integer.u8_mul": FheUint8 of u8, |a, b| a * b, u8::wrapping_mul;
    "integer.u8_gt": FheUint8 of u8, |a, b| a.gt(b), |x, y| x > y;
    "integer.u32_add": FheUint32 of u32, |a, b| a + b, u32::wrapping_add;
    "integer.u32_mul": FheUint32 of u32, |a, b| a * b, u32::wrapping_mul;
    "integer.u32_gt": FheUint32 of u32, |a, b| a.gt(b), |x, y| x > y;
}
