//! The switch from a plan's RLWE part to its *tail* on TFHE, up to the first lookup.
//!
//! Each value that is switched has a ciphertext of its own, with the value in every slot. Its *window* `j` is an LWE
//! ciphertext of `value / 16^(j + 1)` on the torus, which has the value's next four bits at the top and has lost all those
//! above. Every window is extracted and keyswitched by itself, so no noise is ever shifted up. The `integer` crate then reads
//! the windows from the lowest.

use crate::error::circuit::{OrEngineError, OrRefusal, Outcome};
use crate::host::host;
use crate::plan::declaration::Form;
use crate::plan::encoding::integer_width;
use crate::plan::interface::{Interface, Parameters, Port};
use crate::plan::keys::EncryptedTensor;
use crate::rlwe::keys::VectorClientKey;
use crate::tfhe::dynamic::Width;
use crate::tfhe::encrypted::{lwe_shape, lwe_size};
use crate::tfhe::keys::{ClientKey, EvaluationKey};
use backend_default::prelude::{GlweSeededCiphertextVector64, LweCiphertextVector64};
use backend_default::{Expand, Shape, wrap};
use commons::gadget::Gadget;
use commons::interval::Interval;
use commons::noise;
use commons::parameters::TfheParameters;
use commons::rlwe::Context;
use commons::rns::Modulus;
use specification::prelude::{
    RlweCiphertextToLweKeyswitchEngine, RlweToLweKeyswitchKeyGenerationEngine,
};
use std::iter::zip;
use std::ops::Range;

/// The bits of a window.
pub const WINDOW_BITS: u32 = 4;

/// The plaintext modulus `t` has this many more bits than the span of a value. A window's factor is a multiple of `1 / t`, so
/// over that span it drifts by up to [`MOST_DRIFT`].
pub const SPARE_BITS: u32 = 6;

/// The most that the rounding of its factor moves a window, as a fraction of the torus.
pub const MOST_DRIFT: f64 = 0.25 / (1 << SPARE_BITS) as f64;

/// The most bits of a value on CKKS, whose factors are doubles.
const MOST_ROUNDED_BITS: u32 = 36;

/// What the evaluation key of a plan with a tail has beside its RLWE keys.
#[derive(Clone, Debug, PartialEq)]
pub struct SwitchKeys {
    /// The key of the tail.
    pub tail: Box<EvaluationKey>,
    /// The keyswitch key from each RLWE secret to the tail's.
    pub from: Vec<GlweSeededCiphertextVector64>,
}

impl SwitchKeys {
    /// Returns whether the keys go from some RLWE parameters to some of TFHE.
    pub(crate) fn fits(&self, from: &Parameters, to: TfheParameters) -> bool {
        let settings = to.settings();
        let row = Shape::row(settings.glwe_dimension.0 + 1, settings.polynomial_size.0);
        let shapes =
            from.sets().map(|set| row.times(keyswitch_rows(set.settings().polynomial_size.0, to)));
        self.tail.public_key().parameters() == to && self.from.iter().map(Expand::shape).eq(shapes)
    }
}

/// How one input of a tail is made from some outputs of the RLWE part.
#[derive(Clone, Debug)]
pub struct Conversion {
    /// Those outputs, which are one for each element.
    pub ports: Range<usize>,
    /// The range of their values.
    pub range: Interval,
    /// The width that they are read in.
    pub width: Width,
    /// Whether the tail gets only a flag, which is 1 for a negative value.
    pub is_sign: bool,
    /// Whether the values are on CKKS, and so are rounded through two more windows.
    pub is_rounded: bool,
}

impl Interface {
    /// Returns the conversion of each input of the tail, unless the outputs that are switched do not fit those inputs.
    pub fn conversions(&self) -> Option<Vec<Conversion>> {
        let mut next = self.replies().len();
        let mut conversions = Vec::new();
        for input in self.tail.iter().flat_map(|tail| &tail.inputs) {
            let ports = next..next + input.declared.len();
            next = ports.end;
            let outputs = self.outputs.get(ports.clone())?;
            let form = &outputs[0].declared.form;
            let is_alike = |port: &Port| port.declared.form == *form && port.declared.len() == 1;
            outputs.iter().all(|port| port.is_switched() && is_alike(port)).then_some(())?;

            let range = Interval::of_all(outputs.iter().map(Port::range));
            let is_sign = *form == Form::SwitchedSign;
            let (given, read) = match is_sign {
                true => (Interval::Integer(0, 1), range.hull(Interval::Integer(-1, -1))),
                false => (range, input.range()),
            };
            let width = integer_width(read);
            let is_rounded = Context::of(self.parameters.sets().next()?).is_approximate();
            let is_alike = outputs.iter().all(|port| port.range() == range);
            let is_precise = !is_rounded || width.bits <= MOST_ROUNDED_BITS;
            (is_alike && is_precise && input.range().contains(given)).then_some(())?;
            conversions.push(Conversion { ports, range, width, is_sign, is_rounded });
        }
        (next == self.outputs.len()).then_some(conversions)
    }
}

/// Makes the key that switches from an RLWE secret to a TFHE one. It has the decomposition and the noise of a bootstrap key.
pub(crate) fn keyswitch_key(
    from: &VectorClientKey,
    to: &ClientKey,
) -> Outcome<GlweSeededCiphertextVector64> {
    let settings = to.public_key().parameters().settings();
    let (base_log, levels) = settings.bootstrap;
    let noise = settings.glwe_noise;
    host()?
        .generate_new_rlwe_to_lwe_keyswitch_key(&from.secret, &to.glwe, levels, base_log, noise)
        .or_engine_error()
}

/// Returns the number of GLWE ciphertexts in such a key, for a ring of some size.
pub(crate) fn keyswitch_rows(size: usize, parameters: TfheParameters) -> usize {
    let settings = parameters.settings();
    size.div_ceil(settings.polynomial_size.0) * settings.bootstrap.1.0
}

/// Returns the variance that such a key adds to a window, from a ring of some size.
pub fn keyswitch_variance(size: usize, parameters: TfheParameters) -> f64 {
    let settings = parameters.settings();
    let shape = (settings.glwe_dimension.0, settings.polynomial_size.0);
    let gadget = Gadget::new(settings.bootstrap.0, settings.bootstrap.1);
    noise::ring_keyswitch(size, shape, gadget, noise::fresh(settings.glwe_noise, u64::BITS))
}

/// Returns `numerator / denominator` on the torus, for a denominator below 2^64.
fn torus(numerator: u64, denominator: u64) -> u64 {
    ((u128::from(numerator) << 64) / u128::from(denominator)) as u64
}

impl Conversion {
    /// Returns the number of windows of four bits.
    pub fn window_count(&self) -> usize {
        self.width.bits.div_ceil(WINDOW_BITS) as usize
    }

    /// Returns the power of two that each window divides the value by. Those that round it come first.
    fn shifts(&self) -> Vec<i32> {
        let rounding: &[i32] = if self.is_rounded { &[-1, 0] } else { &[] };
        let windows = (1..=self.window_count() as i32).map(|window| window * WINDOW_BITS as i32);
        rounding.iter().copied().chain(windows).collect()
    }

    /// Returns a window's factor in each domain, and what is added to its phase.
    ///
    /// On CKKS that is a half, which makes a floor round to the nearest. On BGV and BFV the factors add up to the multiple
    /// of `1 / t` that is nearest to `2^-shift`, by the CRT, and the offset makes that exact in the middle of the range.
    fn factors(&self, shift: i32, moduli: &[u64]) -> (Vec<f64>, u64) {
        if self.is_rounded {
            let half = 1_u64.unbounded_shl((63 - shift) as u32);
            return (vec![libm::exp2(-f64::from(shift))], half);
        }
        let product: u128 = moduli.iter().map(|&modulus| u128::from(modulus)).product();
        let multiple = (product >> (shift - 1)).div_ceil(2);
        let (min, max) = self.range.integers();
        let middle = min.midpoint(max);
        let mut offset = ((middle as u128) << (128 - shift) >> 64) as u64;
        let mut factors = Vec::new();
        for &modulus in moduli {
            let t = Modulus(modulus);
            let reduce = |value: u128| (value % u128::from(modulus)) as u64;
            let share = t.div(reduce(multiple), reduce(product / u128::from(modulus)));
            let at_middle = t.mul(share, middle.rem_euclid(modulus.into()) as u64);
            offset = offset.wrapping_sub(torus(at_middle, modulus));
            factors.push(share as f64 / modulus as f64);
        }
        (factors, offset)
    }

    /// Returns each window of each of the values, window by window, under the tail's key.
    pub fn windows(
        &self,
        values: &[EncryptedTensor],
        keys: &[GlweSeededCiphertextVector64],
        parameters: TfheParameters,
    ) -> Outcome<LweCiphertextVector64> {
        let sets = Vec::from_iter(values[0].parts().iter().map(|batch| batch.parameters()));
        let moduli = Vec::from_iter(sets.iter().map(|set| Context::of(set).unit()));
        let windows = Vec::from_iter(self.shifts().into_iter().map(|it| self.factors(it, &moduli)));
        let size = lwe_size(&parameters);
        let mut words = vec![0; windows.len() * values.len() * size];
        for (index, sample) in words.chunks_mut(size).enumerate() {
            sample[size - 1] = windows[index / values.len()].1;
        }

        let (base_log, levels) = parameters.settings().bootstrap;
        let mut engine = host()?;
        for (index, value) in values.iter().enumerate() {
            for (domain, (batch, key)) in zip(value.parts(), keys).enumerate() {
                let factors = Vec::from_iter(windows.iter().map(|(factors, _)| factors[domain]));
                let samples: LweCiphertextVector64 = engine
                    .keyswitch_rlwe_ciphertext_to_lwe(batch, &factors, key, levels, base_log)
                    .or_refusal()?;
                let sums = words.chunks_mut(size).skip(index).step_by(values.len());
                for (sum, &word) in zip(sums.flatten(), samples.as_words()) {
                    *sum = sum.wrapping_add(word);
                }
            }
        }
        Ok(wrap(words, lwe_shape(&parameters, windows.len() * values.len())))
    }
}
