//! What exists (entities) and what can be done with it (engines), as traits with no arithmetic.
//!
//! Users get [`prelude`] through the `pozzolan` crate. Backends also need [`backend`], which
//! `pozzolan` does not export: that is what seals the traits.

mod combination;
mod declare;
mod engines;
mod entities;
mod fingerprint;
mod key_kinds;
mod noise;
mod parameters;
mod rlwe;
mod violation;

/// Everything needed to *call* an engine.
pub mod prelude {
    pub use crate::combination::{LweCombination, LweLookup, LweTerm};
    pub use crate::engines::*;
    pub use crate::entities::*;
    pub use crate::fingerprint::Fingerprint;
    pub use crate::key_kinds::*;
    pub use crate::noise::*;
    pub use crate::parameters::*;
    pub use crate::rlwe::*;
    pub use crate::violation::Violation;
}

/// Everything needed to *implement* entities and engines.
///
/// Each `XEngine` trait has an `XImpl` twin here, with the single method `execute`. Implementing
/// `XImpl` gives a type `XEngine`, whose methods it can neither omit nor override.
///
/// This module is outside the compatibility promise: any release may change it.
pub mod backend {
    pub use crate::engines::backend::*;

    /// What was declared for one engine trait, for tests that must cover them all.
    #[derive(Clone, Copy, Debug)]
    pub struct Declaration {
        /// The trait.
        pub name: &'static str,
        /// Its checked method.
        pub method: &'static str,
        /// The variants of its error, other than `Engine`.
        pub refusals: &'static [&'static str],
    }

    /// Opts a type in to being an engine.
    #[diagnostic::on_unimplemented(message = "`{Self}` is not an engine of a pozzolan backend")]
    pub trait EngineSeal {}

    /// Opts a type in to being an entity.
    #[diagnostic::on_unimplemented(message = "`{Self}` is not an entity of a pozzolan backend")]
    pub trait EntitySeal {}

    /// An entity made of integers modulo a power of two.
    pub trait Modular {
        /// The base-2 logarithm of the modulus: 32 or 64.
        fn word_bits() -> usize
        where
            Self: Sized;
    }

    /// Proof that an engine's preconditions were checked, or vouched for in an `unsafe` block.
    ///
    /// Only this crate can make one, so safe code cannot reach `execute` around the checks.
    #[derive(Debug)]
    pub struct Checked(pub(crate) ());

    /// How an operation that checks its own arguments ends without a result.
    #[derive(Debug, thiserror::Error)]
    pub enum Failure<EngineError, Reason = crate::rlwe::RlweError> {
        /// It refused them.
        #[error(transparent)]
        Refused(Reason),
        /// The engine itself failed.
        #[error(transparent)]
        Engine(EngineError),
    }

    impl<EngineError> From<crate::rlwe::RlweError> for Failure<EngineError> {
        fn from(reason: crate::rlwe::RlweError) -> Self {
            Self::Refused(reason)
        }
    }

    /// Raw words that an entity can be created from.
    pub trait RawContainer {
        /// The number of words.
        fn word_count(&self) -> usize;
    }

    macro_rules! raw_containers {
        ($($container:ty),*) => {$(
            impl<T> RawContainer for $container {
                fn word_count(&self) -> usize {
                    self.len()
                }
            }
        )*};
    }
    raw_containers!(Vec<T>, &[T], &mut [T]);
}
