//! Protocols between parties who do not trust each other, each in a process of its own. The parties are assumed to
//! follow the protocol: they are honest but curious.
//!
//! | Module | Job |
//! |---|---|
//! | [`link`] | identities, meetings, and messages over mutually authenticated TLS |
//! | [`joint_key`] | an RLWE key that several parties share, and decryption by all of them together |
//! | [`party`] | running one party's part of a placed (partitioned) program |

#![forbid(unsafe_code)]
#![allow(rustdoc::private_intra_doc_links, reason = "this page is for contributors")]

mod joint_key;
mod link;
mod party;

pub use link::Message;

/// The names that the `pozzolan` crate exports.
pub mod prelude {
    pub use crate::joint_key::{JointKey, JointKeyError, JointKeyPlan, JointProgramKey};
    pub use crate::link::{Certificate, Identity, LinkError, Links, ListenAddress, Meeting};
    pub use crate::party::{Party, PartyError};
}
