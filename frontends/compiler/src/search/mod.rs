//! Choosing a program's scheme, packing and parameters.
//!
//! Noise depends on the parameters, and polynomials depend on noise. So the only way to know whether some parameters
//! will do is to lower the program with them.
//!
//! | File | Job |
//! |---|---|
//! | [`planner`], [`privacy`] | the user's settings |
//! | [`routes`], [`reach`] | the choice between one scheme and a query; the error that a refusal names |
//! | [`pipeline`] | every pass in order, and the loops over schemes, error shares and packings |
//! | [`approximation`] | a program with its polynomials, for measuring their error |
//! | [`forecast`] | a rough cost from those polynomials, with no search |
//! | [`scheme`] | which schemes to try |
//! | [`parameters`], [`shortfall`] | the least parameters for one packing |
//! | [`traffic`] | what keys, queries and replies cost beside a run |
//! | [`fitting`], [`scales`], [`loads`] | primes and keys that fit a list on CKKS, from how near it comes to its limits |
//! | [`forests`], [`chain`] | the methods for a program on digits, and primes that fit its list |
//! | [`settings`], [`candidate`] | lowering with one set of them, and comparing the results |
//! | [`coefficients`] | the rival of those candidates, for a small affine program |

mod approximation;
mod candidate;
mod chain;
mod coefficients;
mod fitting;
mod forecast;
mod forests;
mod loads;
mod parameters;
mod pipeline;
mod planner;
mod privacy;
mod reach;
mod routes;
mod scales;
mod scheme;
mod settings;
mod shortfall;
mod traffic;

pub(crate) use candidate::Candidate;
pub use forecast::Forecast;
pub use planner::Planner;
pub use settings::Packing;

pub use approximation::ClearApproximation;
