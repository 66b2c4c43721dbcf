//! CKKS bootstrapping (Cheon et al., ePrint 2018/153), with sparse-secret encapsulation (Bossuat et al., ePrint
//! 2022/024). It gives a value its levels back, in four phases:
//!
//! 1. **SlotsToCoeffs.** At the bottom levels, the slots move to the coefficients, as a small fraction of level 0's
//!    modulus.
//! 2. **ModRaise.** The modulus is raised, which adds a small whole number to each of those fractions.
//! 3. **CoeffsToSlots.** At the top levels, the coefficients move back to the slots.
//! 4. **[EvalMod](eval_mod).** A polynomial removes the whole numbers.
//!
//! The papers start at ModRaise. In this order the slots are the coefficients, so no step multiplies an error by
//! `sqrt(N)`, and reals take one EvalMod where complex numbers take two. So two ciphertexts of reals can share
//! the other three phases.

mod dft;
mod eval_mod;
mod harmonics;
mod procedure;
#[cfg(test)]
mod tests;

pub use procedure::Sharing;
pub(crate) use procedure::{Bootstrap, Tables};
