//! The suite for CKKS, BGV and BFV. Every result on the engine under test must have the host's bits,
//! decrypt to what clear arithmetic gives, and have less noise than its bound.

pub mod bootstrapping;
pub mod chains;
pub mod functions;
pub mod operations;
pub mod refusals;
pub mod scheme_switch;
pub mod vectors;

use backend_default::RlweBackend;
use commons::rlwe::Context;
use commons::simd::Isa;
use pozzolan::prelude::*;

pub const CKKS: RlweScheme = RlweScheme::Ckks { scale_bits: 40 };
pub const BGV: RlweScheme = RlweScheme::Bgv { plaintext_modulus: 65537 };
pub const BFV: RlweScheme = RlweScheme::Bfv { plaintext_modulus: 65537 };
pub const SCHEMES: [RlweScheme; 3] = [CKKS, BGV, BFV];

/// Defines every test of the suite, on engines that `$engine` makes.
#[macro_export]
macro_rules! rlwe_suite {
    ($engine:expr) => {
        $crate::rlwe_suite!(@ $engine;
            operations::conversions_keep_every_bit_and_all_that_is_known
            operations::sums_and_products_take_every_kind_of_operand
            operations::products_rescale_and_levels_switch
            operations::rotations_move_slots_as_slices_do
            operations::batches_pair_join_and_split
            operations::ciphertexts_switch_to_another_key
            operations::every_size_of_ring_and_prime_gives_the_hosts_bits
            chains::correlated_operands_stay_within_the_bound_over_20_keys
            chains::random_chains_are_right_or_refused
            chains::doubling_and_squaring_are_refused_before_they_are_wrong
            refusals::mismatches_are_refused_in_useful_words
            refusals::a_failed_operation_in_place_changes_nothing
            vectors::levels_and_scales_line_up_by_themselves
            vectors::rotations_are_cyclic_at_any_length
            vectors::sums_and_dot_products_have_any_length
            vectors::matrices_have_any_shape
            vectors::ranges_and_depths_are_refused_in_their_own_words
            vectors::exported_zeros_have_masks
            vectors::eight_threads_share_one_evaluator
            functions::polynomials_take_the_least_levels
            functions::smooth_functions_hold_over_their_whole_range
            functions::signs_and_corners_hold_up_to_the_jump
            functions::maxima_and_minima_have_any_length
            functions::what_is_out_of_reach_is_told_what_is_not
            bootstrapping::raising_adds_small_whole_numbers_to_the_coefficients
            bootstrapping::a_refresh_keeps_its_promised_bits_for_any_slots_and_range
            bootstrapping::a_chain_of_100_products_stays_within_its_bound
            bootstrapping::every_operation_refreshes_by_itself
            bootstrapping::the_fast_key_is_larger_and_as_precise
            bootstrapping::keys_are_sized_then_streamed_and_misuse_is_refused
            scheme_switch::a_switch_to_tfhe_gives_each_factor_times_each_mean
            scheme_switch::a_switch_to_tfhe_is_refused_before_it_is_wrong
            scheme_switch::a_switch_to_tfhe_refuses_bad_arguments
            scheme_switch::a_key_that_switches_to_tfhe_refuses_bad_arguments
        );
    };
    (@ $engine:expr; $($module:ident::$test:ident)*) => {
        mod rlwe {
            use super::*;
            $(
                #[test]
                fn $test() {
                    $crate::rlwe::$module::$test(|| $engine);
                }
            )*
        }
    };
}

pub fn insecure(
    scheme: RlweScheme,
    size: usize,
    levels: &[&[u32]],
    special: &[u32],
) -> RlweParameters {
    RlweParameters::new_insecure(RlweSettings::new(scheme, PolynomialSize(size), levels, special))
        .unwrap()
}

/// A ring of 64, with a 60-bit base and `depth` levels of 40 bits.
pub fn toy(scheme: RlweScheme, depth: usize) -> RlweParameters {
    insecure(scheme, 64, &[vec![&[30, 30][..]], vec![&[40]; depth]].concat(), &[45, 45])
}

/// A value on the host, the same on the engine under test, and its slots in the clear.
pub struct Twin<E: RlweBackend> {
    pub host: RlweCiphertext,
    pub device: E::Ciphertext,
    pub clear: Vec<Complex64>,
}

impl<E: RlweBackend> Clone for Twin<E> {
    fn clone(&self) -> Self {
        Self { host: self.host.clone(), device: self.device.clone(), clear: self.clear.clone() }
    }
}

/// The engine under test, and a reproducible client with its keys.
pub struct Session<E: RlweBackend> {
    pub engine: E,
    pub host: DefaultEngine,
    pub parameters: RlweParameters,
    pub secret: RlweSecretKey,
    pub public: RlwePublicKey,
    pub key: (RlweEvaluationKey, E::Key),
    pub random: fastrand::Rng,
}

/// Calls a method on the host and on the engine under test. A `(host, device)` argument differs
/// between them. It gives the refusal, which must be the same, or the checked [`Twin`].
#[macro_export]
macro_rules! on_both {
    ($it:ident.$method:ident($first:expr $(, $arg:tt)*) => $clear:expr) => {{
        let host = $it.host.$method(&$first.host $(, $crate::on_both!(@pick 0 $it $arg))*);
        let device = $it.engine.$method(&$first.device $(, $crate::on_both!(@pick 1 $it $arg))*);
        let clear = $clear;
        $it.twin(host, device, clear)
    }};
    (@pick $side:tt $it:ident key) => { &$it.key.$side };
    (@pick 0 $it:ident ($host:expr, $device:expr)) => { $host };
    (@pick 1 $it:ident ($host:expr, $device:expr)) => { $device };
    (@pick 0 $it:ident $twin:ident) => { &$twin.host };
    (@pick 1 $it:ident $twin:ident) => { &$twin.device };
    (@pick $side:tt $it:ident [$both:expr]) => { $both };
}

impl<E: RlweBackend> Session<E> {
    /// With keys to relinearize, conjugate, and rotate left by 1 and 5 and right by 2.
    pub fn new(mut engine: E, parameters: RlweParameters, seed: u64) -> Self {
        use RlweKeyUse::*;
        let mut host = DefaultEngine::with_insecure_seed(seed);
        let secret = host.generate_new_rlwe_secret_key(&parameters).unwrap();
        let public = host.generate_new_rlwe_public_key(&secret).unwrap();
        let uses = [Relinearize, Conjugate, RotateLeft(1), RotateLeft(5), RotateRight(2)];
        let key =
            host.generate_new_rlwe_evaluation_key(&secret, &uses, parameters.top_level()).unwrap();
        let key = (key.clone(), engine.convert_rlwe_evaluation_key(&key).unwrap());
        Self {
            engine,
            host,
            parameters,
            secret,
            public,
            key,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn modulus(&self) -> Option<f64> {
        self.secret.scheme().plaintext_modulus().map(|t| t as f64)
    }

    /// The largest value that [`Self::encode`] takes: 1, or the largest centred residue.
    pub fn extreme(&self) -> f64 {
        self.modulus().map_or(1.0, |t| (t / 2.0).floor())
    }

    /// Points of the unit disc, or residues.
    pub fn values(&mut self, count: usize) -> Vec<Complex64> {
        let modulus = self.modulus();
        let mut any = || self.random.f64();
        let value = |_| match modulus {
            Some(t) => (any() * t).floor().into(),
            None => Complex64::new(any() - 0.5, any() - 0.5) * 1.4,
        };
        (0..count).map(value).collect()
    }

    pub fn encode(
        &mut self,
        values: &[Complex64],
        with: impl Fn(RlweEncoding) -> RlweEncoding,
    ) -> (RlwePlaintext, E::Plaintext) {
        let Self { host, engine, parameters, .. } = self;
        let (plaintext, on_device): (RlwePlaintext, E::Plaintext);
        if parameters.settings().scheme.plaintext_modulus().is_some() {
            let integers = Vec::from_iter(values.iter().map(|value| value.re as i64));
            let encoding = with(RlweEncoding::new(RlweRange::Wrapping));
            plaintext = host.encode_rlwe_plaintext(parameters, &integers, encoding).unwrap();
            on_device = engine.encode_rlwe_plaintext(&*parameters, &integers, encoding).unwrap();
        } else {
            let encoding = with(RlweEncoding::new(RlweRange::Complex { radius: 1.0 }));
            plaintext = host.encode_rlwe_plaintext(parameters, values, encoding).unwrap();
            on_device = engine.encode_rlwe_plaintext(&*parameters, values, encoding).unwrap();
        }
        let downloaded: RlwePlaintext = engine.convert_rlwe_plaintext(&on_device).unwrap();
        assert!(downloaded == plaintext, "the engine's encoding differs from the host's");
        (plaintext, on_device)
    }

    /// With the public key or the secret one, at random.
    pub fn encrypt(&mut self, values: Vec<Complex64>) -> Twin<E> {
        let (plaintext, _) = self.encode(&values, |encoding| encoding);
        let host = match self.random.bool() {
            true => self.host.encrypt_rlwe_ciphertext(&self.public, &plaintext),
            false => self.host.encrypt_rlwe_ciphertext(&self.secret, &plaintext),
        };
        let device = self.engine.convert_rlwe_ciphertext(host.as_ref().unwrap());
        self.twin(host, device, values).unwrap()
    }

    /// A batch of random values.
    pub fn fresh(&mut self, count: usize) -> Twin<E> {
        let values = self.values(count * self.parameters.slot_count());
        self.encrypt(values)
    }

    /// Checks a pair of results.
    #[track_caller]
    pub fn twin(
        &mut self,
        host: Result<RlweCiphertext, impl ToString>,
        device: Result<E::Ciphertext, impl ToString>,
        clear: Vec<Complex64>,
    ) -> Result<Twin<E>, String> {
        let host = host.map_err(|error| error.to_string());
        let device = device.map_err(|error| error.to_string());
        assert_eq!(host.as_ref().err(), device.as_ref().err());
        let host = host?;
        let device = device?;
        let back: RlweCiphertext = self.engine.convert_rlwe_ciphertext(&device).unwrap();
        assert!(back == host, "the backends differ on {host:?}");
        let clear = Vec::from_iter(
            clear.into_iter().map(|z| self.modulus().map_or(z, |t| z.re.rem_euclid(t).into())),
        );
        let slack = self.slack(&host, &clear);
        assert!(slack > 0.0, "the noise is {} bits past the bound of {host:?}", -slack);
        Ok(Twin { host, device, clear })
    }

    /// How many bits the measured noise is under the tracked bound. Integers must be exact.
    #[track_caller]
    pub fn slack(&mut self, value: &RlweCiphertext, clear: &[Complex64]) -> f64 {
        if self.modulus().is_none() {
            let found: PrivateValues<Complex64> =
                self.host.decrypt_private_rlwe_ciphertext(&self.secret, value).unwrap();
            assert_eq!(found.len(), clear.len());
            let error =
                found.iter().zip(clear).map(|(a, b)| (a - b).norm_sqr().sqrt()).fold(0.0, f64::max);
            return if error == 0.0 { f64::INFINITY } else { (found.error_bound() / error).log2() };
        }
        let found: Vec<u64> = self.host.decrypt_rlwe_ciphertext(&self.secret, value).unwrap();
        assert!(
            found.iter().map(|&value| value as f64).eq(clear.iter().map(|z| z.re)),
            "{value:?} is wrong"
        );
        let shift = value.noise_log2().max(0.0);
        let context = Context::of(&self.parameters);
        let phases = self.secret.expose_secret_phase(value, shift as u32).unwrap();
        let norms = phases
            .chunks(context.ring.size())
            .map(|phase| context.slots().canonical_norm(Isa::detect(), phase));
        shift.fract() - norms.fold(0.0, f64::max).log2()
    }

    /// Each row of slots, rotated left.
    pub fn rotated(&self, clear: &[Complex64], steps: usize) -> Vec<Complex64> {
        let mut clear = clear.to_vec();
        let row = Context::of(&self.parameters).row_length();
        clear.chunks_mut(row).for_each(|row| row.rotate_left(steps % row.len()));
        clear
    }

    /// The conjugates, or the rows swapped, on both engines.
    pub fn reflect(&mut self, x: &Twin<E>) -> Result<Twin<E>, String> {
        if self.modulus().is_none() {
            return on_both!(self.conjugate_rlwe_ciphertext(x, key) => x.clear.iter().map(Complex64::conj).collect());
        }
        let mut clear = x.clear.clone();
        clear
            .chunks_mut(self.parameters.slot_count())
            .for_each(|item| item.rotate_left(item.len() / 2));
        on_both!(self.swap_rows_rlwe_ciphertext(x, key) => clear)
    }
}

/// Slot by slot. The shorter repeats.
pub fn each(
    a: &[Complex64],
    b: &[Complex64],
    f: fn(Complex64, Complex64) -> Complex64,
) -> Vec<Complex64> {
    (0..a.len().max(b.len())).map(|slot| f(a[slot % a.len()], b[slot % b.len()])).collect()
}
