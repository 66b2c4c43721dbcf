//! From counts of work to time.

use client::plan::encoding::declared_range;
use commons::rlwe::{Context, Log2Bound, State};
use ir::analysis::{
    self, WORK_KINDS, WorkCounts, WorkKind, encoding_work, fresh_state, value_bytes,
};
use ir::{Builder, Domain, DomainId, Plaintext, PortPart, SlotValues, ValueType};
use specification::prelude::RlweEncoding;
use vector::VectorBuilder;

use backend_default::prelude::RlweParameters;
use client::error::program::require;
use client::plan::interface::Parameters;
use client::plan::number::ElementType;
use client::prelude::{Number, Operator, ProgramError, Scheme};
use client::rlwe::slots::Slots;
use commons::interval::Interval;
use commons::parameters::TfheParameters;
use std::iter::zip;
use std::time::Duration;

/// The base-2 logarithms of the ring sizes that a model has rates for. It interpolates between them.
pub(super) const ANCHORS: [u32; 2] = [13, 15];
/// A keyswitch and a re-randomisation, in lookups.
const KEYSWITCH: f64 = 0.2;
/// The nanoseconds for one element in the clear.
const CLEAR: f64 = 4.0;
/// Counts of each kind of work.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub rlwe: WorkCounts,
    pub lookups: f64,
    /// TFHE's keyswitches, outside lookups.
    pub keyswitches: f64,
    pub clear: f64,
}

impl From<WorkCounts> for Work {
    fn from(rlwe: WorkCounts) -> Self {
        Self { rlwe, ..Self::default() }
    }
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.rlwe += other.rlwe;
        self.lookups += other.lookups;
        self.keyswitches += other.keyswitches;
        self.clear += other.clear;
    }
}

/// The operations that a backend supports, and the time that each takes on some machine.
///
/// The default model counts transforms and products, at the rates of one core with AVX-512. It ranks plans well on any
/// machine. For accurate times, use [`Self::calibrate`], whose result can be saved.
#[derive(Clone, Debug, PartialEq)]
pub struct CostModel {
    /// The nanoseconds for a unit of each kind of work, at each anchor.
    pub(crate) rates: [[f64; WORK_KINDS]; 2],
    /// The nanoseconds for each lookup of a batch, at the default parameters.
    pub(crate) lookup: f64,
    /// How many lookups run at once.
    pub(crate) lanes: usize,
    /// A bit for each operator that the backend lacks.
    pub(crate) lacking: u64,
}

impl Default for CostModel {
    fn default() -> Self {
        let rates = [
            [1.0, 0.65, 2.3, 0.33, 0.45, 2.1, 1.6, 12.0],
            [2.3, 1.1, 3.5, 0.49, 0.6, 3.5, 3.1, 17.0],
        ];
        Self { rates, lookup: 8.5e6, lanes: 1, lacking: 0 }
    }
}

/// One operation on one fresh ciphertext of CKKS, BGV or BFV.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BasicOperation {
    /// The sum of two ciphertexts.
    Add,
    /// The product by a clear vector, with its encoding and any rescaling.
    MultiplyClear,
    /// The product of two ciphertexts, relinearized and rescaled.
    Multiply,
    /// A rotation.
    Rotate,
    /// A CKKS bootstrap.
    Refresh,
}

/// The cost of one operation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// The latency of the operation.
    pub time: Duration,
    /// The bytes of memory that the operation's result takes.
    pub bytes: u64,
    /// The bits of precision, or of room for noise, that the operation uses up. A lookup resets the noise.
    pub noise_bits: f64,
}

fn duration(nanoseconds: f64) -> Duration {
    Duration::try_from_secs_f64(nanoseconds / 1e9).unwrap_or(Duration::MAX)
}

impl CostModel {
    /// Returns whether the backend has an operator on encrypted `T`, in a scheme. Integers that could wrap need TFHE.
    pub fn supports<T: Number>(&self, scheme: Scheme, operator: Operator) -> bool {
        self.has(scheme, operator, T::KIND)
    }

    /// Returns the cost model of a backend that lacks an operator. The planner then avoids that operator, or refuses
    /// the program.
    #[must_use]
    pub fn without(self, operator: Operator) -> Self {
        Self { lacking: self.lacking | 1 << operator as u32, ..self }
    }

    /// Returns the cost of an operation under some parameters, or an error if the parameters do not allow the
    /// operation.
    pub fn cost(
        &self,
        operation: BasicOperation,
        parameters: &RlweParameters,
    ) -> Result<Cost, ProgramError> {
        let context = Context::of(parameters);
        let range = declared_range(context, Interval::Real(-1.0, 1.0));
        let mut builder = VectorBuilder::new(vec![Domain::with_any_key(context)])?;
        let domain = DomainId::new(0);
        let input = builder.ir.input(
            PortPart { port: 0, part: 0 },
            ValueType::Rlwe(domain, fresh_state(context, range, 1)?),
        );
        let mut work = WorkCounts::default();
        let output = match operation {
            BasicOperation::Add => builder.ir.add(input, input)?,
            BasicOperation::Multiply => builder.ir.multiply_relinearize(input, input)?,
            BasicOperation::Rotate => builder.ir.rotate(input, 1)?,
            BasicOperation::Refresh => {
                require(
                    context.settings.bootstrapping.is_some(),
                    "these parameters cannot refresh",
                )?;
                builder.ensure_levels(builder.whole_batch(input), usize::MAX)?.value
            }
            BasicOperation::MultiplyClear => {
                let values = SlotValues::Explicit(Slots::Integer(vec![0; context.slot_count()]));
                let factor = builder.ir.constant(Plaintext {
                    domain,
                    encoding: RlweEncoding::new(range),
                    values,
                })?;
                work += encoding_work(&builder.ir, factor);
                let product = builder.ir.multiply(input, factor)?;
                if context.is_scale_invariant() { product } else { builder.ir.rescale(product)? }
            }
        };

        let list = builder.ir.finish();
        for index in 0..list.instructions().len() {
            work += analysis::work(&list, index);
        }
        let noise_bits = |state: &State| match context.is_approximate() {
            true => state.error_bound().log2(),
            false => state.noise.0 - context.modulus(state.level).0,
        };
        Ok(Cost {
            time: duration(self.rates_on_ring(context.ring.size()).nanoseconds(&work.into())),
            bytes: value_bytes(list.state(output)),
            noise_bits: noise_bits(list.state(output)) - noise_bits(list.state(input)),
        })
    }

    /// Returns the cost of each programmable bootstrap in a TFHE batch.
    pub fn lookup_cost(&self, parameters: TfheParameters) -> Cost {
        let products = |parameters: TfheParameters| {
            let settings = parameters.settings();
            let size = settings.polynomial_size.0 as f64;
            let polynomials = settings.glwe_dimension.0 as f64 + 1.0;
            let (_, levels) = settings.bootstrap;
            // A multi-bit PBS takes this share of the time, as measured on the CPU in batches.
            let share = if settings.paired { 0.8 } else { 1.0 };
            (settings.lwe_dimension.0 * (levels.0 + 1)) as f64
                * polynomials
                * size
                * size.log2()
                * share
        };
        let time =
            duration(self.lookup * products(parameters) / products(TfheParameters::default()));
        Cost { time, bytes: lwe_bytes(parameters), noise_bits: 0.0 }
    }

    pub(crate) fn has(&self, scheme: Scheme, operator: Operator, kind: ElementType) -> bool {
        self.lacking >> operator as u32 & 1 == 0 && scheme.has(operator, kind)
    }

    fn rates_on_ring(&self, size: usize) -> Rates {
        let share =
            (f64::from(size.ilog2()) - f64::from(ANCHORS[0])) / f64::from(ANCHORS[1] - ANCHORS[0]);
        let rate = |kind: usize| {
            let [small, large] = self.rates.map(|rates| rates[kind]);
            small * (large / small).powf(share.clamp(0.0, 1.25))
        };
        Rates { rlwe: std::array::from_fn(rate), lookup: 0.0 }
    }

    /// Returns the model's rates for the parameters of a plan.
    pub(crate) fn rates(&self, parameters: &Parameters) -> Rates {
        match parameters {
            Parameters::Tfhe(parameters) => Rates {
                rlwe: [0.0; WORK_KINDS],
                lookup: self.lookup_cost(*parameters).time.as_nanos() as f64,
            },
            Parameters::Rlwe(sets) => self.rates_on_ring(sets[0].0.settings().polynomial_size.0),
        }
    }

    /// Returns the time of rotating one ciphertext at a level, with a key that is made for that level.
    pub(crate) fn rotation_seconds(
        &self,
        parameters: &RlweParameters,
        level: usize,
    ) -> Result<f64, ProgramError> {
        let context = Context::of(parameters);
        let fresh = fresh_state(context, declared_range(context, Interval::Real(0.0, 0.0)), 1)?;
        // Only the work counts, so the value is of any size and has no noise.
        let state = State { level, scale: context.scale(level), noise: Log2Bound::ZERO, ..fresh };
        let mut builder = Builder::new(vec![Domain::with_any_key(context)]);
        let part = PortPart { port: 0, part: 0 };
        let input = builder.input(part, ValueType::Rlwe(DomainId::new(0), state));
        builder.rotate(input, 1)?;
        let work = analysis::work(&builder, 1).into();
        Ok(self.rates_on_ring(context.ring.size()).nanoseconds(&work) / 1e9)
    }

    /// Returns the least time that so many ciphertexts take to be weighted and added up, at any level.
    pub(crate) fn least_seconds(&self, parameters: &RlweParameters, ciphertexts: usize) -> f64 {
        let size = parameters.settings().polynomial_size.0;
        let rates = self.rates_on_ring(size).rlwe;
        let rate = rates[WorkKind::Sum as usize].min(rates[WorkKind::Product as usize]);
        rate * 2.0 * size as f64 * ciphertexts as f64 / 1e9
    }
}

/// The nanoseconds that a unit of each kind of work takes, with some parameters.
pub(crate) struct Rates {
    rlwe: [f64; WORK_KINDS],
    lookup: f64,
}

impl Rates {
    fn nanoseconds(&self, work: &Work) -> f64 {
        let rlwe: f64 = zip(work.rlwe.0, self.rlwe).map(|(count, rate)| count * rate).sum();
        rlwe + self.lookup * (work.lookups + KEYSWITCH * work.keyswitches) + CLEAR * work.clear
    }

    pub(crate) fn time(&self, work: &Work) -> Duration {
        duration(self.nanoseconds(work))
    }
}

/// Returns the bytes of one TFHE ciphertext, as it is between two lookups.
pub(crate) fn lwe_bytes(parameters: TfheParameters) -> u64 {
    let settings = parameters.settings();
    8 * (settings.glwe_dimension.0 * settings.polynomial_size.0 + 1) as u64
}
