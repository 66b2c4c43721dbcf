//! The layout and the parameters with the least traffic.
//!
//! Larger digits make a query shorter and its noise larger. A larger group of outputs makes a query longer, and a reply
//! of a few rows shorter. Rounding a reply more makes it shorter, and adds noise. Noise costs bits of the modulus.

use super::affine::AffineMap;
use super::bounds::{Promise, noise};
use backend_default::prelude::{RlweParameters, RlweSettings, Security};
use backend_default::rlwe::trimmed::{MAX_BITS, modulus};
use client::plan::coefficients::{CoefficientLayout, MAX_SIZE, MapShape};
use commons::rlwe::{Context, round_real_up};
use commons::rns::MAX_PRIME_BITS;
use specification::prelude::{PolynomialSize, RlweScheme};

/// The share of the error before the floods that the rounding of the weights may take. It is small, so that scores
/// which are equal in the clear stay within the band of a tie.
const WEIGHT_SHARE: f64 = 0.25;
/// The most bits of a digit.
const MAX_DIGIT_BITS: usize = 24;
/// The most bits that a reply's coefficients are rounded by.
const MAX_DROPPED_BITS: u32 = 22;
/// The fewest bits of a modulus, with which there is a prime just below the power of two.
const MIN_BITS: u32 = 24;
/// A batch of up to this many rows is often sent nearly empty, which costs the least in the smallest ring.
const FEW_ROWS: usize = 256;
/// How far a modulus may fall short of its power of two.
const SHORTFALL: f64 = 0.98;

/// Returns the parameters and the layout with the least traffic.
pub(crate) fn choose(
    map: &AffineMap,
    promise: Promise,
    security: Security,
) -> Option<(RlweParameters, CoefficientLayout)> {
    // The client knows the ranges, so a bound that follows from those tells it nothing more.
    let implied = promise.output_bound / promise.input_bound;
    let largest = map.weights.iter().flatten().fold(implied, |most, weight| most.max(weight.abs()));
    let weight_bound = round_real_up(largest);

    let mut by_ring = (10..=MAX_SIZE.ilog2()).filter_map(|log| {
        let size = 1 << log;
        let limit = security.modulus_budget(PolynomialSize(size)).min(MAX_BITS);
        let tilings = tilings(map.shape, size, weight_bound, promise);
        let layouts = tilings.into_iter().flat_map(|tiling| roundings(tiling, promise));
        layouts.filter(|layout| layout.query_bits <= limit).min_by_key(traffic)
    });
    let mut layout =
        if map.shape.rows <= FEW_ROWS { by_ring.next() } else { by_ring.min_by_key(traffic) }?;

    let bits = layout.query_bits;
    let primes = if bits <= MAX_PRIME_BITS { vec![bits] } else { vec![bits / 2, bits - bits / 2] };
    let scale = promise.greatest_scale(libm::exp2(bits.into()));
    let scheme =
        RlweScheme::Ckks { scale_bits: libm::log2(scale).round().clamp(1.0, 400.0) as u32 };
    let mut settings = RlweSettings::new(scheme, PolynomialSize(layout.size), &[&primes], &[]);
    settings.security = security;
    let parameters = RlweParameters::new(settings).ok()?;
    let modulus = modulus(Context::of(&parameters))?;
    layout.scale = promise.greatest_scale(modulus as f64);
    (layout.is_valid() && modulus.ilog2() + 1 == bits).then_some((parameters, layout))
}

/// Returns a layout for each size of a digit and of a group. None has its modulus yet.
fn tilings(
    shape: MapShape,
    size: usize,
    weight_bound: f64,
    promise: Promise,
) -> Vec<CoefficientLayout> {
    let allowed = WEIGHT_SHARE * promise.policy.inner_error();
    let levels = shape.inputs as f64 * promise.input_bound * weight_bound / allowed;
    let weight_bits = (libm::log2(levels).ceil() as usize).clamp(1, 64);
    let mut group_lens =
        Vec::from_iter((1..=shape.outputs).map(|groups| shape.outputs.div_ceil(groups)));
    group_lens.dedup();

    let mut tilings = Vec::new();
    for digit_bits in 1..=MAX_DIGIT_BITS {
        let digits = weight_bits.div_ceil(digit_bits);
        // Smaller digits may be as few.
        if weight_bits.div_ceil(digits) < digit_bits {
            continue;
        }
        for &group_len in &group_lens {
            // A shorter chunk leaves room for more rows in a block, and a reply has a polynomial for each block.
            for rows in [1, shape.rows] {
                let most_inputs = ((size + 1 - group_len) / (digits * group_len * rows)).max(1);
                let chunk_len = shape.inputs.div_ceil(shape.inputs.div_ceil(most_inputs));
                tilings.push(CoefficientLayout {
                    shape,
                    size,
                    chunk_len,
                    group_len,
                    digits,
                    digit_bits,
                    weight_bound,
                    scale: 1.0,
                    query_bits: 1,
                    reply_bits: 1,
                });
            }
        }
    }
    tilings.retain(CoefficientLayout::is_valid);
    tilings
}

/// Returns a layout with its least modulus, for each number of bits that a reply may be rounded by.
fn roundings(
    tiling: CoefficientLayout,
    promise: Promise,
) -> impl Iterator<Item = CoefficientLayout> {
    (0..=MAX_DROPPED_BITS).filter_map(move |dropped| {
        let scale = promise.least_scale(&tiling, noise(&tiling, (1 << dropped) | 1));
        let needed = libm::log2(scale / promise.greatest_scale(SHORTFALL)).ceil();
        let query_bits = (needed as u32).max(MIN_BITS);
        let layout = CoefficientLayout { query_bits, reply_bits: query_bits - dropped, ..tiling };
        (needed <= f64::from(MAX_BITS)).then_some(layout)
    })
}

/// Returns about the bits of the public key, a full query and its reply.
fn traffic(layout: &CoefficientLayout) -> usize {
    let query = layout.chunks() * layout.shape.rows * layout.span();
    let reply = layout.groups() * layout.blocks() * layout.size;
    (layout.size + query) * layout.query_bits as usize + reply * layout.reply_bits as usize
}
