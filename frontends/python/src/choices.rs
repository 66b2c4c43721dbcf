//! Options that Python gives by name.

use crate::errors::{Failure, Outcome};
use pozzolan::prelude::Security;

/// Returns the choice with this name, or refuses with the list of names.
pub(crate) fn choose<T: Copy>(
    what: &str,
    name: &str,
    choices: &[(impl AsRef<str>, T)],
) -> Outcome<T> {
    let found = choices.iter().find(|(own, _)| own.as_ref().eq_ignore_ascii_case(name));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|(name, _)| name.as_ref()));
        Failure::input(format!("{name:?} is no {what}: the choices are {names:?}"))
    })
}

pub(crate) fn security_level(bits: u32) -> Outcome<Security> {
    let levels =
        [("128", Security::Bits128), ("192", Security::Bits192), ("256", Security::Bits256)];
    choose("security", &bits.to_string(), &levels)
}
