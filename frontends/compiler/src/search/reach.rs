//! Finding the error that a program can be planned for, when the one that was asked for is out of reach.

use super::routes::lacks_precision;
use client::error::program::Outcome;
use client::prelude::ProgramError;

/// The most powers of ten above the error that are tried.
const MOST_DECADES: i32 = 16;

/// Returns a refusal that names the least power of ten which `plan` accepts as the error, if it finds one.
pub(super) fn name_error(
    refusal: ProgramError,
    (output, requested): (&str, f64),
    plan: impl Fn(f64) -> Outcome,
) -> ProgramError {
    let first = requested.log10().floor() as i32;
    let error = |decades: i32| format!("1e{}", first + decades).parse().expect("it is a number");
    // The step doubles until an error will do, and is then halved.
    let mut too_small = 0;
    let mut enough = None;
    let mut next = 1;
    while next > too_small && next <= MOST_DECADES {
        match plan(error(next)) {
            Ok(()) => enough = Some(next),
            Err(other) if lacks_precision(&other) => too_small = next,
            Err(_) => break,
        }
        next = enough.map_or(2 * next, |enough| too_small.midpoint(enough));
    }
    let name =
        if let ProgramError::ErrorOutOfReach { name, .. } = &refusal { name } else { output };
    match enough {
        Some(decades) => ProgramError::ErrorOutOfReach {
            name: name.to_owned(),
            requested,
            reached: error(decades),
        },
        None => refusal,
    }
}
