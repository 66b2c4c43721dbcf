//! The records and the parts that a plan's files are made of, as `docs/files.md` specifies them.

mod codes;
pub mod fields;
pub mod interface;
pub mod parts;
