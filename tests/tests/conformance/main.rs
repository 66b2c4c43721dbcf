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

/// These take a minute with the portable kernels, and a GPU leaves this switch to the host.
mod fastest_cpu {
    use pozzolan::prelude::*;
    pozzolan_tests::rlwe_suite!(
        @ DefaultEngine::new().unwrap();
        scheme_switch::each_term_of_the_noise_of_a_switch_follows_the_formula
        scheme_switch::the_noise_of_a_secure_switch_follows_the_formula
    );
}

mod portable {
    use backend_default::portable_engine;
    pozzolan_tests::conformance_suite!(portable_engine().unwrap());
    pozzolan_tests::rlwe_suite!(portable_engine().unwrap());
}
