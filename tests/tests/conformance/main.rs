//! The conformance suite on the CPU's two instruction sets, and what only the host does.

mod architecture;
mod compiler;
mod files;
mod host;
mod layers;
mod parties;
mod programs;
mod rlwe;
mod runtime;
mod webassembly;

/// The code of `docs/writing-a-backend.md`.
#[allow(unreachable_pub)]
mod tutorial {
    include!(concat!(env!("OUT_DIR"), "/tutorial.rs"));
}

mod cpu {
    use pozzolan::prelude::*;
    pozzolan_tests::conformance_suite!(DefaultEngine::new().unwrap());
    pozzolan_tests::rlwe_suite!(DefaultEngine::new().unwrap());
    pozzolan_tests::program_suite!(DefaultEngine::new().unwrap());
}

mod portable {
    use backend_default::portable_engine;
    pozzolan_tests::conformance_suite!(portable_engine().unwrap());
    pozzolan_tests::rlwe_suite!(portable_engine().unwrap());
}
