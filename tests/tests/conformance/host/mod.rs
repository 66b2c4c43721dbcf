//! Keys, encryption and raw containers, which only `DefaultEngine` has.

mod clear;
mod containers;
mod encryption;
mod ggsw;
mod keys;
mod loading;
mod miscounted;
mod packing;
mod randomness;
mod refusals;
mod sweep;
mod vertical_packing;

use backend_default::*;
use commons::gadget::Gadget;
use commons::noise;
use commons::word::Word;
use pozzolan::prelude::*;
use pozzolan_tests::support::*;

fn differences<W: Word>(left: &[W], right: &[W]) -> Vec<W> {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(left, &right)| left.minus(right)).collect()
}

fn encoded<W: Word>(messages: &[u64]) -> Vec<W> {
    messages.iter().map(|&message| encode(message)).collect()
}

#[test]
fn every_engine_is_called_by_a_test_of_its_values() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = [
        "src/engines",
        "src/rlwe",
        "tests/conformance/rlwe",
        "tests/conformance/host",
        "tests/conformance/files",
    ];
    let files = folders.iter().flat_map(|folder| std::fs::read_dir(root.join(folder)).unwrap());
    let paths = files.map(|file| file.unwrap().path());
    let paths = paths.filter(|path| !path.ends_with("sweep.rs") && !path.ends_with("refusals.rs"));
    let source: String = paths.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let names: Vec<_> = source.split(|c: char| c != '_' && !c.is_alphanumeric()).collect();
    let engines = specification::backend::DECLARATIONS.iter().flat_map(|(_, family)| *family);
    let untested = engines.map(|engine| engine.method).filter(|method| !names.contains(method));
    assert_eq!(untested.collect::<Vec<_>>(), [""; 0]);
}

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
