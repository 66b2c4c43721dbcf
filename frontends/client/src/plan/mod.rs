//! What the key's owner knows of a plan, and does with it.
//!
//! Each module uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | [`limits`], [`number`] | the limits on a program's size, and the types of its elements |
//! | [`planes`], [`codes`] | inputs that are computed before encryption: the digits of forests; planes, limbs and blocks |
//! | [`declaration`], [`values`] | what is declared of inputs and outputs, and their clear values |
//! | [`answers`] | statistics that are finished after decryption |
//! | [`layout`] | where a tensor's elements lie in the slots of its ciphertexts (packing) |
//! | [`coefficients`], `affine` | the packing of an affine map in coefficients; its queries and replies |
//! | [`encoding`], [`elements`] | from elements to slots, and back |
//! | [`flooding`], `policy` | a key's budget of replies; the error, the range and the floods of an output |
//! | [`interface`] | a plan's parameters, keys, inputs and outputs |
//! | [`table`], [`shares`] | the blocks of a table, and totals that the key's owner adds up |
//! | [`flags`] | which rows a range check refuses |
//! | [`files`] | an interface in a file, and the sizes of the files of keys and values |
//! | [`spool`], `parts` | inputs that wait in a file, and those that were encrypted apart |
//! | [`explanation`], [`client_plan`] | what a plan promises and costs, and the part that the key's owner gets |
//! | [`ledger`] | the record of how much of its budget a key has spent |
//! | [`keys`], [`key_files`] | making keys and decrypting; keys and values in files |
//! | [`encryption`] | encrypting inputs, with the secret key or the public one |
//! | [`switch`] | from RLWE to the TFHE of a plan's tail |
//! | `reveal` | decrypting reals that others may see (IND-CPA-D) |

mod affine;
pub mod answers;
pub mod client_plan;
pub mod codes;
pub mod coefficients;
pub mod declaration;
pub mod elements;
pub mod encoding;
pub mod encryption;
pub mod explanation;
pub mod files;
pub mod flags;
pub mod flooding;
pub mod interface;
pub mod joint;
pub mod key_files;
pub mod keys;
pub mod layout;
pub mod ledger;
pub mod limits;
pub mod number;
mod parts;
pub mod planes;
mod policy;
mod reveal;
pub mod shares;
pub mod spool;
pub mod switch;
pub mod table;
pub mod values;
