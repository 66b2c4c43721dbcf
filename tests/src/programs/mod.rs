//! Programs, which every backend runs unchanged. Each test takes a maker of engines.

mod digits;
mod jobs;
mod operations;
mod queries;
mod random;

pub use {digits::*, jobs::Job, operations::*, queries::*, random::*};

use backend_default::{RlweBackend, TfheBackend};
use pozzolan::prelude::*;
use std::num::Wrapping;
use std::ops::RangeInclusive;

/// Defines every test of programs, on engines that `$engine` makes.
#[macro_export]
macro_rules! program_suite {
    ($engine:expr) => {
        mod planned {
            use super::*;
            $crate::program_suite!(@each $engine;
                every_linear_operation_is_right_in_every_packing
                functions_and_choices_of_reals_keep_their_error
                integers_compare_select_look_up_and_wrap
                inputs_are_compared_with_any_other_side_without_tfhe
                integers_are_divided_and_sorted
                values_of_any_width_are_switched_to_tfhe
                forests_reach_their_leaves_in_either_packing
                networks_keep_their_error_with_one_polynomial_for_each_relu
                a_range_past_one_modulus_is_split
                a_deep_program_gets_its_bootstraps
                random_programs_are_right_or_refused
            );
        }
    };
    (@each $engine:expr; $($test:ident)*) => {$(
        #[test]
        fn $test() {
            $crate::programs::$test(|| $engine);
        }
    )*};
}

/// A backend with every scheme.
pub trait Engine: TfheBackend + RlweBackend {}

impl<E: TfheBackend + RlweBackend> Engine for E {}

/// A number that tests can draw and compare.
pub trait Sample: Number + PartialEq {
    /// A whole number, which wraps.
    fn of(value: i64) -> Self;
    /// One in a range, which is often an end.
    fn draw(random: &mut fastrand::Rng, range: &RangeInclusive<Self>) -> Self;
    fn is_near(self, other: Self, _error: f64) -> bool {
        self == other
    }
}

impl Sample for f64 {
    fn of(value: i64) -> Self {
        value as f64
    }

    fn draw(random: &mut fastrand::Rng, range: &RangeInclusive<Self>) -> Self {
        let min = *range.start();
        let max = *range.end();
        (min + (max - min) * (1.4 * random.f64() - 0.2)).clamp(min, max)
    }

    fn is_near(self, other: Self, error: f64) -> bool {
        (self - other).abs() <= error
    }
}

macro_rules! integers {
    ($($type:ty: $new:expr, $inner:expr;)*) => {$(
        impl Sample for $type {
            fn of(value: i64) -> Self {
                $new(value as _)
            }

            fn draw(random: &mut fastrand::Rng, range: &RangeInclusive<Self>) -> Self {
                let [min, max] = [*range.start(), *range.end()].map($inner).map(i128::from);
                let margin = (max - min) / 5 + 1;
                $new(random.i128(min - margin..=max + margin).clamp(min, max) as _)
            }
        }
    )*};
}

integers! {
    i64: std::convert::identity::<i64>, |it: i64| it;
    Wrapping<u8>: Wrapping, |it: Wrapping<u8>| it.0;
    Wrapping<i8>: Wrapping, |it: Wrapping<i8>| it.0;
    Wrapping<u64>: Wrapping, |it: Wrapping<u64>| it.0;
}

/// Gives a function its inputs: their values when it runs at once, and their names when it is traced.
pub struct Source {
    pub random: fastrand::Rng,
    pub is_traced: bool,
    pub values: Values,
}

impl Source {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), is_traced, values: Values::new() }
    }

    fn draw<T: Sample>(&mut self, shape: &[usize], range: &RangeInclusive<T>) -> Vec<T> {
        (0..shape.iter().product()).map(|_| T::draw(&mut self.random, range)).collect()
    }

    #[track_caller]
    pub fn constant<T: Sample>(&mut self, shape: &[usize], range: RangeInclusive<T>) -> Tensor<T> {
        Tensor::new(shape, &self.draw(shape, &range))
    }

    #[track_caller]
    fn input<T: Sample>(
        &mut self,
        shape: &[usize],
        range: RangeInclusive<T>,
        encrypted: bool,
    ) -> Tensor<T> {
        let name = format!("x{}", self.values.names().count());
        let values = self.draw(shape, &range);
        self.values = self.values.clone().with(&name, &values);
        match (self.is_traced, encrypted) {
            (false, _) => Tensor::new(shape, &values),
            (true, true) => Tensor::encrypted(&name, shape, range),
            (true, false) => Tensor::clear(&name, shape, range),
        }
    }

    #[track_caller]
    pub fn encrypted<T: Sample>(&mut self, shape: &[usize], range: RangeInclusive<T>) -> Tensor<T> {
        self.input(shape, range, true)
    }

    #[track_caller]
    pub fn clear<T: Sample>(&mut self, shape: &[usize], range: RangeInclusive<T>) -> Tensor<T> {
        self.input(shape, range, false)
    }
}

/// A planner for small rings and toy TFHE.
pub fn small(size: usize) -> Planner {
    Planner::new()
        .insecure_polynomial_size(PolynomialSize(size))
        .tfhe_parameters(crate::circuits::toy(4))
}

pub fn bytes(value: &impl Save) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write_to(&mut bytes).unwrap();
    bytes
}

/// A value that has been through its file, which has this length.
fn through_file<T: Save + Load>(plan: &Plan, value: &T, length: Option<u64>) -> T {
    let bytes = bytes(value);
    assert!(length.is_none_or(|length| length == bytes.len() as u64), "{length:?} {}", bytes.len());
    Loader::default().size_limit(u64::MAX).parameters(plan).read_bytes(&bytes).unwrap()
}

/// Plans a function, runs it with everything passing through files, and compares the encrypted and the
/// simulated outputs with those of the function run at once. It gives the refusal, if there is one.
pub fn agree<T: Sample, E: Engine>(
    engine: E,
    planner: &Planner,
    seed: u64,
    mut function: impl FnMut(&mut Source) -> Vec<Tensor<T>>,
) -> Result<Explanation, ProgramError> {
    let expected = function(&mut Source::new(seed, false));
    let mut source = Source::new(seed, true);
    let outputs = function(&mut source).into_iter().enumerate();
    let program =
        outputs.fold(Program::new(), |all, (index, it)| all.output(&index.to_string(), &it));
    let plan = planner.plan(&program)?;
    let told = plan.explain();
    let client = ProgramClientKey::generate(&plan).unwrap();
    let plan = through_file(&plan, &plan, None);
    // A function may draw inputs that it never uses.
    while let Err(ProgramError::UnknownInput { name, .. }) = client.encrypt(&source.values) {
        source.values = source.values.without(&name);
    }
    let values = &source.values;
    let key =
        through_file(&plan, &client.evaluation_key().unwrap(), Some(told.evaluation_key_bytes));
    let inputs =
        client.public_key().map_or_else(|_| client.encrypt(values), |it| it.encrypt_part(values));
    let length = client.public_key().is_err().then_some(told.input_bytes);
    let inputs = through_file(&plan, &inputs.unwrap(), length);
    let executor = Executor::new(engine, &plan, &key).unwrap();
    let outputs = executor.run_with(&inputs, RunOptions::new().clear_inputs(values)).unwrap();
    let encrypted =
        client.decrypt_private(&through_file(&plan, &outputs, Some(told.output_bytes))).unwrap();
    let simulated = Simulator::new(&plan).unwrap().run(values).unwrap();
    for (index, expected) in expected.iter().enumerate() {
        for (run, found) in [("encrypted", &encrypted), ("simulated", &simulated)] {
            let found = found.get::<T>(&index.to_string()).unwrap();
            let expected = expected.to_vec().unwrap();
            let is_near = |(a, b): (&T, &T)| a.is_near(*b, told.error_bound);
            assert!(
                found.len() == expected.len() && found.iter().zip(&expected).all(is_near),
                "seed {seed}, {run} output {index}: {found:?}, and not {expected:?}\n{told}"
            );
        }
    }
    Ok(told)
}
