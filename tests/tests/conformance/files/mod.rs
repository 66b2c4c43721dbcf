//! Saving and loading.

mod damage;
mod disk;
mod golden;
mod golden_parties;
mod golden_programs;
mod golden_rlwe;
mod values;

use backend_default::*;
use commons::word::Word;
use pozzolan::prelude::*;
use pozzolan_tests::files::*;
use pozzolan_tests::programs::bytes as bytes_of;
use pozzolan_tests::support::*;
use std::fs;

fn loader() -> Loader {
    Loader::default().parameters(tiny())
}
