//! The circuits, which every backend runs unchanged. Each test takes a maker of engines.

mod bounded;
mod integers;
mod safety;

pub use {bounded::*, integers::*, safety::*};

use crate::support::{assert_refused, gadget};
use backend_default::TfheBackend;
use pozzolan::prelude::*;

/// Insecure and fast, with the same limits on range and noise as the named set.
pub fn toy(bits: u32) -> TfheParameters {
    let mut settings = TfheParameters::for_bits(bits).unwrap().settings();
    settings.lwe_dimension = LweDimension(if bits == 6 { 4 } else { 8 });
    settings.glwe_dimension = GlweDimension(1);
    settings.polynomial_size = PolynomialSize(if bits == 6 { 1024 } else { 512 });
    (settings.lwe_noise, settings.glwe_noise) = (Noise::TUniform(36), Noise::TUniform(20));
    (settings.bootstrap, settings.keyswitch) = (gadget([23, 1]), gadget([5, 4]));
    TfheParameters::new_insecure(settings).unwrap()
}

/// Both sides of a computation.
struct Session {
    client: ClientKey,
    key: EvaluationKey,
    server: Evaluator,
}

impl Session {
    fn new(engine: impl TfheBackend, parameters: TfheParameters) -> Self {
        let client = ClientKey::generate(parameters).unwrap();
        let key = client.evaluation_key().unwrap();
        Self { server: Evaluator::new(engine, &key).unwrap(), client, key }
    }

    fn column(&self, values: &[u64], max: u64) -> Fhe<Bounded> {
        self.server.upload(&self.client.encrypt_bounded(values, max).unwrap()).unwrap()
    }

    fn fhe<T: Primitive>(&self, values: &[T]) -> Fhe<T> {
        self.server.upload(&self.client.encrypt(values).unwrap()).unwrap()
    }

    #[track_caller]
    fn read<T: Plain>(&self, column: &Fhe<T>) -> Vec<T::Value> {
        self.client.decrypt(&column.download().unwrap()).unwrap()
    }
}

fn zip<A: Copy, B>(left: &[A], right: &[A], function: impl Fn(A, A) -> B) -> Vec<B> {
    left.iter().zip(right.iter().cycle()).map(|(&a, &b)| function(a, b)).collect()
}
