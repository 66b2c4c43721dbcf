//! The switch from CKKS, BGV and BFV to the LWE ciphertexts of TFHE. Its FFTs round differently on
//! each kind of kernel, so results are compared by their phases, and not by their bits.

use super::*;
use crate::support::{Rig, assert_refused, gadget};
use crate::{HostVector, on_both};
use backend_default::{GlweSecretKey, LweSecretKey, TfheBackend};
use client::plan::switch::keyswitch_variance;
use commons::gadget::Gadget;
use commons::noise;
use commons::word::Word;
use std::iter::zip;

type Key = GlweSeededCiphertextVector64;

/// A backend that has both families of schemes, and the switch between them.
pub trait Switching:
    RlweBackend
    + TfheBackend
    + RlweCiphertextToLweKeyswitchEngine<
        Key,
        <Self as RlweBackend>::Ciphertext,
        <Self as TfheBackend>::Vector,
    >
{
}

impl<E> Switching for E where
    E: RlweBackend
        + TfheBackend
        + RlweCiphertextToLweKeyswitchEngine<
            Key,
            <E as RlweBackend>::Ciphertext,
            <E as TfheBackend>::Vector,
        >
{
}

/// The shape of a GLWE key, with the decomposition and the noise of a switch to that key.
#[derive(Clone, Copy, Debug)]
struct Target {
    glwe_dimension: usize,
    polynomial_size: usize,
    base_log: usize,
    levels: usize,
    noise: Noise,
}

/// A switch to this adds a deviation of less than 2^-28 on the toy rings.
const QUIET: Target = Target {
    glwe_dimension: 1,
    polynomial_size: 256,
    base_log: 12,
    levels: 3,
    noise: Noise::TUniform(4),
};

/// The most that a measured variance may be, over its formula. It is three standard errors of 4,096 samples.
const MOST_RATIO: f64 = 1.066;

impl Target {
    /// Returns what a plan switches to: the GLWE key, with the bootstrap key's decomposition and noise.
    fn of(parameters: TfheParameters) -> Self {
        let settings = parameters.settings();
        Self {
            glwe_dimension: settings.glwe_dimension.0,
            polynomial_size: settings.polynomial_size.0,
            base_log: settings.bootstrap.0.0,
            levels: settings.bootstrap.1.0,
            noise: settings.glwe_noise,
        }
    }

    fn gadget(self) -> (DecompositionBaseLog, DecompositionLevelCount) {
        gadget([self.base_log, self.levels])
    }

    /// Returns the bound on the variance that a switch from a ring adds.
    fn variance(self, ring_size: usize) -> f64 {
        let (base_log, levels) = self.gadget();
        let shape = (self.glwe_dimension, self.polynomial_size);
        let of_key = noise::fresh(self.noise, u64::BITS);
        noise::ring_keyswitch(ring_size, shape, Gadget::new(base_log, levels), of_key)
    }
}

/// A TFHE secret, and the key that switches to it from the secret of a session.
struct Switch {
    target: Target,
    glwe: GlweSecretKey<u64>,
    flat: LweSecretKey<u64>,
    key: Key,
}

impl Switch {
    fn new<E: Switching>(it: &mut Session<E>, target: Target) -> Self {
        let mut rig =
            Rig { engine: (), host: DefaultEngine::with_insecure_seed(it.random.u64(..)) };
        let (glwe, flat) = rig.glwe_key::<u64>(target.glwe_dimension, target.polynomial_size);
        let (base_log, levels) = target.gadget();
        let key = it
            .host
            .generate_new_rlwe_to_lwe_keyswitch_key(
                &it.secret,
                &glwe,
                levels,
                base_log,
                target.noise,
            )
            .unwrap();
        Self { target, glwe, flat, key }
    }

    /// Switches on the engine under test, and returns the phases or the reason for its refusal.
    fn phases<E: Switching>(
        &self,
        it: &mut Session<E>,
        input: &Twin<E>,
        factors: &[f64],
    ) -> Result<Vec<u64>, RlweError> {
        let (base_log, levels) = self.target.gadget();
        let switched = it.engine.keyswitch_rlwe_ciphertext_to_lwe(
            &input.device,
            factors,
            &self.key,
            levels,
            base_log,
        );
        let samples: <E as TfheBackend>::Vector = match switched {
            Ok(samples) => samples,
            Err(RlweCiphertextToLweKeyswitchError::Refused(reason)) => return Err(reason),
            Err(error) => panic!("{error}"),
        };
        let samples: HostVector<u64> = it.engine.convert_lwe_ciphertext_vector(&samples).unwrap();
        Ok(Rig::new(()).phases(&self.flat, samples.as_words()))
    }

    /// Returns how far each phase is from what clear arithmetic gives, as a fraction of the torus.
    fn errors<E: Switching>(
        &self,
        it: &mut Session<E>,
        input: &Twin<E>,
        factors: &[f64],
    ) -> Result<Vec<f64>, RlweError> {
        let phases = self.phases(it, input, factors)?;
        let items = input.clear.chunks(it.parameters.slot_count());
        let means = Vec::from_iter(items.map(|slots| mean(slots, it.modulus())));
        assert_eq!(phases.len(), factors.len() * means.len());
        let mut errors = Vec::new();
        for (&factor, phases) in zip(factors, phases.chunks(means.len())) {
            for (&mean, phase) in zip(&means, phases) {
                let turns = phase.to_real() - times(factor, mean, it.modulus());
                errors.push(turns - turns.round());
            }
        }
        Ok(errors)
    }

    /// Asserts that each phase is right, but for the input's error, the keyswitch's noise and `more`.
    #[track_caller]
    fn assert_right<E: Switching>(&self, it: &mut Session<E>, input: &Twin<E>, more: f64) {
        let of_keyswitch = 7.0 * self.target.variance(ring_size(&it.parameters)).sqrt();
        let of_input = if it.modulus().is_some() { 0.0 } else { input.host.error_bound() };
        let factors = [0.0, 1.0 / 65537.0, 1.0 / 16.0, 0.3, -0.3, 0.5, 1.0, 2.0, -37.71];
        let errors = self.errors(it, input, &factors).unwrap();
        for (factor, errors) in zip(factors, errors.chunks(errors.len() / factors.len())) {
            let most = of_keyswitch + factor.abs() * of_input + more;
            let is_right = errors.iter().all(|error| error.abs() <= most);
            assert!(is_right, "{errors:?} pass {most:e} at {factor} times {:?}", input.host);
        }
    }

    /// Returns the errors of a fresh batch at the last level, at some random factors.
    fn sample<E: Switching>(&self, it: &mut Session<E>, items: usize, factors: usize) -> Vec<f64> {
        let fresh = it.fresh(items);
        let last = on_both!(it.switch_rlwe_modulus(fresh, [0]) => fresh.clear.clone()).unwrap();
        let factors = Vec::from_iter((0..factors).map(|_| it.random.f64()));
        self.errors(it, &last, &factors).unwrap()
    }
}

fn ring_size(parameters: &RlweParameters) -> usize {
    parameters.settings().polynomial_size.0
}

/// Returns the mean of the real parts of some slots, or their mean modulo `t`.
fn mean(slots: &[Complex64], modulus: Option<f64>) -> f64 {
    let sum: f64 = slots.iter().map(|slot| slot.re).sum();
    let Some(t) = modulus.map(|t| t as u128) else { return sum / slots.len() as f64 };
    // The number of slots divides `t - 1`.
    let inverse = t - (t - 1) / slots.len() as u128;
    (sum as u128 * inverse % t) as f64
}

/// Returns a factor times a mean on the torus. Modulo `t`, the factor is rounded to a multiple of `1 / t`.
fn times(factor: f64, mean: f64, modulus: Option<f64>) -> f64 {
    let Some(t) = modulus else { return factor * mean };
    let multiple = (factor.rem_euclid(1.0) * t).round() as u128;
    (multiple * mean as u128 % t as u128) as f64 / t
}

/// Asserts that the mean square of some errors is from `least` to [`MOST_RATIO`] times its bound.
#[track_caller]
fn assert_noise(name: &str, errors: &[f64], bound: f64, least: f64) {
    let variance = errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64;
    let ratio = variance / bound;
    let largest = errors.iter().fold(0.0, |most, error| error.abs().max(most)) / bound.sqrt();
    println!(
        "{name}: {} samples, deviation 2^{:.2}, bound 2^{:.2}, ratio of variances {ratio:.3}, \
         largest error {largest:.1} deviations",
        errors.len(),
        variance.log2() / 2.0,
        bound.log2() / 2.0,
    );
    assert!((least..=MOST_RATIO).contains(&ratio), "{name}: the variance is {ratio} of its bound");
    assert!(largest < 6.0, "{name}: an error is {largest} deviations");
}

pub fn a_switch_to_tfhe_gives_each_factor_times_each_mean<E: Switching>(make: impl Fn() -> E) {
    // On CKKS the multiplier is rounded, which shows where 2^60 is only 2^20 times the scale.
    let of_rounding = 2f64.powi(-20);
    // The ring is shorter than a run, as long as one, and as long as four.
    for (size, glwe_dimension) in [(64, 1), (256, 3), (1024, 2)] {
        for scheme in SCHEMES {
            let parameters = insecure(scheme, size, &[&[30, 30], &[40], &[40]], &[45, 45]);
            let mut it = Session::new(make(), parameters, 1);
            let switch = Switch::new(&mut it, Target { glwe_dimension, ..QUIET });
            let x = it.fresh(3);
            let constant = it.encrypt(vec![it.extreme().into(); it.parameters.slot_count()]);
            let squares = each(&x.clear, &x.clear, |a, b| a * b);
            let square =
                on_both!(it.fully_multiply_rlwe_ciphertexts(x, x, key) => squares).unwrap();
            let dropped = on_both!(it.drop_rlwe_levels(x, [1]) => x.clear.clone()).unwrap();
            let last =
                on_both!(it.switch_rlwe_modulus(square, [0]) => square.clear.clone()).unwrap();
            for input in [x, constant, square, dropped, last] {
                switch.assert_right(&mut it, &input, of_rounding);
            }
        }
    }
}

pub fn a_switch_to_tfhe_is_refused_before_it_is_wrong<E: Switching>(make: impl Fn() -> E) {
    for scheme in SCHEMES {
        let mut it = Session::new(make(), toy(scheme, 0), 2);
        let switch = Switch::new(&mut it, QUIET);
        let mut x = it.encrypt(vec![it.extreme().into(); it.parameters.slot_count()]);
        let mut doublings = 0;
        let refusal = loop {
            if let Err(refusal) = switch.phases(&mut it, &x, &[0.5]) {
                break refusal;
            }
            switch.assert_right(&mut it, &x, 2f64.powi(-11));
            let doubles = each(&x.clear, &x.clear, |a, b| a + b);
            x = on_both!(it.add_rlwe_ciphertext(x, x) => doubles).unwrap();
            doublings += 1;
        };
        assert!(doublings >= 9, "{scheme} is refused after {doublings} doublings");
        match scheme {
            CKKS => {
                assert!(matches!(refusal, RlweError::RealOverflow { level: 0, .. }), "{refusal}")
            }
            _ => assert!(matches!(refusal, RlweError::Noise { level: 0, .. }), "{refusal}"),
        }
    }

    // A modulus of 2^940 is too large for CKKS, whose multiplier is a double.
    for scheme in SCHEMES {
        let mut it = Session::new(make(), toy(scheme, 22), 3);
        let switch = Switch::new(&mut it, QUIET);
        let mut x = it.fresh(1);
        if scheme == CKKS {
            assert_refused(switch.phases(&mut it, &x, &[0.5]), &["from so high a level"]);
            x = on_both!(it.drop_rlwe_levels(x, [20]) => x.clear.clone()).unwrap();
        }
        switch.assert_right(&mut it, &x, 2f64.powi(-30));
    }
}

pub fn a_switch_to_tfhe_refuses_bad_arguments<E: Switching>(make: impl Fn() -> E) {
    for scheme in SCHEMES {
        let mut it = Session::new(make(), toy(scheme, 2), 4);
        let mut switch = Switch::new(&mut it, QUIET);
        let x = it.fresh(1);
        let lacks = |result: Result<Vec<u64>, RlweError>, part: &str| {
            assert!(matches!(result, Err(RlweError::Scheme { .. })), "{result:?}");
            assert_refused(result, &[part]);
        };

        let squares = each(&x.clear, &x.clear, |a, b| a * b);
        let product = on_both!(it.multiply_rlwe_ciphertext(x, x) => squares).unwrap();
        assert_eq!(switch.phases(&mut it, &product, &[0.5]), Err(RlweError::NotRelinearized));

        lacks(switch.phases(&mut it, &x, &[]), "no factor");
        for factor in [f64::NAN, f64::INFINITY, 2f64.powi(65), -(2f64.powi(65))] {
            lacks(switch.phases(&mut it, &x, &[0.5, factor]), "past 2^64 or is not a number");
        }
        assert!(switch.phases(&mut it, &x, &[2f64.powi(64)]).is_ok());

        let mut larger = Session::new(make(), insecure(scheme, 512, &[&[30, 30]], &[45, 45]), 4);
        let of_two_runs = larger.fresh(1);
        lacks(switch.phases(&mut larger, &of_two_runs, &[0.5]), "another ring");
        for (base_log, levels) in
            [(12, 2), (12, 0), (0, 3), (22, 3), (usize::MAX, 3), (1, usize::MAX)]
        {
            switch.target = Target { base_log, levels, ..QUIET };
            lacks(switch.phases(&mut it, &x, &[0.5]), "another decomposition");
        }
    }
}

pub fn a_key_that_switches_to_tfhe_refuses_bad_arguments<E: Switching>(make: impl Fn() -> E) {
    use RlweToLweKeyswitchKeyGenerationError as Error;
    let mut it = Session::new(make(), toy(BGV, 0), 5);
    let glwe = Switch::new(&mut it, QUIET).glwe;
    let mut generate = |decomposition: [usize; 2], noise: Noise| -> Result<Key, _> {
        let (base_log, levels) = gadget(decomposition);
        it.host.generate_new_rlwe_to_lwe_keyswitch_key(&it.secret, &glwe, levels, base_log, noise)
    };
    assert!(matches!(generate([0, 3], QUIET.noise), Err(Error::NullDecompositionBaseLog(_))));
    assert!(matches!(generate([12, 0], QUIET.noise), Err(Error::NullDecompositionLevelCount(_))));
    for decomposition in [[13, 5], [usize::MAX, 2]] {
        let key = generate(decomposition, QUIET.noise);
        assert!(matches!(key, Err(Error::DecompositionTooLarge(_))));
    }
    let [negative, undefined] =
        [-1.0, f64::NAN].map(|variance| Noise::Gaussian(Variance(variance)));
    for noise in [negative, undefined, Noise::TUniform(63)] {
        assert!(matches!(generate([12, 3], noise), Err(Error::InvalidNoise(_))));
    }
    assert!(generate([16, 4], QUIET.noise).is_ok());
}

pub fn each_term_of_the_noise_of_a_switch_follows_the_formula<E: Switching>(make: impl Fn() -> E) {
    let loud = Target { noise: Noise::TUniform(30), ..QUIET };
    // Each case makes one term nearly all of the noise. The FFT's constant is a bound, and not a mean.
    let cases = [
        ("the key's noise", 1024, loud, 0.9),
        ("a ring shorter than a run", 256, Target { polynomial_size: 512, ..loud }, 0.9),
        ("the dropped bits", 1024, Target { glwe_dimension: 2, base_log: 6, ..QUIET }, 0.9),
        (
            "the FFT",
            1024,
            Target { base_log: 28, levels: 2, noise: Noise::TUniform(0), ..QUIET },
            0.4,
        ),
    ];
    for (name, size, target, least) in cases {
        let mut errors = Vec::new();
        for seed in 0..16 {
            let parameters = insecure(BGV, size, &[&[40, 40]], &[45, 45]);
            let mut it = Session::new(make(), parameters, seed);
            errors.extend(Switch::new(&mut it, target).sample(&mut it, 4, 128));
        }
        assert_noise(name, &errors, target.variance(size), least);
    }
}

pub fn the_noise_of_a_secure_switch_follows_the_formula<E: Switching>(make: impl Fn() -> E) {
    let tail = TfheParameters::BITS_4;
    let cases = [
        ("BGV", 1 << 14, RlweRequest::bgv(1, 0..=1 << 30).slots(1 << 14)),
        ("CKKS", 1 << 13, RlweRequest::ckks(1, 25).slots(1 << 12)),
    ];
    for (name, size, request) in cases {
        let mut it = Session::new(make(), request.parameters().unwrap(), 6);
        assert_eq!(ring_size(&it.parameters), size);
        let errors = Switch::new(&mut it, Target::of(tail)).sample(&mut it, 4, 1024);
        assert_noise(name, &errors, keyswitch_variance(size, tail), 0.85);
    }
}
