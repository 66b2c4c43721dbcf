//! A key that several parties make together, and with which only all of them can decrypt.
//!
//! This is the N-out-of-N multiparty RLWE scheme of Mouchet et al. (ePrint 2020/304), which builds on the threshold
//! FHE of Asharov et al. (ePrint 2011/613). The secret is the sum of the parties' secrets `s_i`. Their shares
//! `-a s_i + e_i`, for a common random polynomial `a`, add up to the public key. To decrypt `(c0, c1)`, each party
//! publishes `c1 s_i` with flooding, which those papers call smudging noise.
//!
//! We differ in these ways:
//!
//! - The [`plan`] fixes `a` and the size of the flooding, so that no party chooses either.
//! - Each party commits to its share of the key before any share is shown.
//! - A second share for one polynomial would give a secret away, so a retry repeats what the [`journal`] holds.
//! - Only a [`program`]'s key has a relinearization key. There are no rotation keys, and no switching to another party's key.

mod choice;
mod error;
mod journal;
mod key;
mod plan;
mod program;
mod rounds;
#[cfg(test)]
mod tests;

pub use error::JointKeyError;
pub use key::JointKey;
pub use plan::JointKeyPlan;
pub use program::JointProgramKey;
