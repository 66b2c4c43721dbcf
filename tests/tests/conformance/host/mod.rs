//! Keys, encryption and raw containers, which only `DefaultEngine` has.

mod containers;
mod encryption;
mod keys;
mod randomness;
mod refusals;

use backend_default::*;
use commons::noise;
use commons::word::Word;
use pozzolan::prelude::*;
use pozzolan_tests::support::*;

/// Runs a generic test on both widths of word.
macro_rules! both_widths {
    ($($test:ident)*) => {
        mod words {$(
            #[test]
            fn $test() {
                super::$test::<u32>(super::Rig::new(()));
                super::$test::<u64>(super::Rig::new(()));
            }
        )*}
    };
}
use both_widths;
