//! From slots to rows, and back.

use super::super::slot::sealed::Number;
use super::polynomials::{CHUNK_BITS, Polynomials};
use super::{Client, Outcome};
use crate::rlwe::{RlwePlaintext, RnsEngine, Slot};
use commons::memory::MemoryError;
use commons::rlwe::{Log2Bound, Scalar, State, nearest_to_zero};
use commons::rns::jobs::{Decomposition, Sum, Term};
use commons::rns::{Buffer, Ring, Row};
use specification::prelude::{RlweEncoding, RlweError, RlweRange, RlweScale};
use std::iter::zip;

impl Client<'_> {
    pub(crate) fn encode<T: Slot>(
        &mut self,
        values: &[T],
        encoding: RlweEncoding,
    ) -> Outcome<RlwePlaintext> {
        Ok(self.polynomials(values, encoding)?.transform_with(&mut self.public)?)
    }

    /// Checks some values, and returns the polynomials whose slots they are.
    pub(super) fn polynomials<T: Slot>(
        &mut self,
        values: &[T],
        encoding: RlweEncoding,
    ) -> Outcome<Polynomials> {
        let size = self.ring.size();
        let slots = self.context.slot_count();
        let range = encoding.range;
        let exact = matches!(values.first().ok_or(RlweError::Empty)?.to_number(), Number::Exact(_));
        let what = if exact {
            "encode integers: give it `f64`"
        } else {
            "encode reals: give it `i64` or `u64`"
        };
        self.context.require(exact != self.context.is_approximate(), what)?;
        let (period, count) = if encoding.periodic {
            (values.len(), 1)
        } else {
            (slots, values.len().div_ceil(slots))
        };
        if !period.is_power_of_two() || period > slots {
            return Err(RlweError::Period { found: period, limit: slots }.into());
        }
        // Slots with this period are those of a polynomial in `X^(N / coefficients)`.
        let coefficients = if slots == 1 { 1 } else { size.min(2 * period) };
        let state = State::encoded(self.context, encoding, count, coefficients)?;
        if let Some(index) = values.iter().position(|value| !value.to_number().is_in(range)) {
            return Err(RlweError::OutsideRange {
                index,
                value: format!("{:?}", values[index]),
                range,
            }
            .into());
        }
        let padding = match nearest_to_zero(range) {
            Scalar::Real(value) => Number::Approximate([value, 0.0]),
            Scalar::Integer(value) => Number::Exact(value.into()),
        };
        let state = state.checked()?;
        let shrink = (size / coefficients).ilog2();
        let subring = self.ring.subring(shrink);
        let mut items = Vec::new();
        for values in values.chunks(period) {
            let numbers = (0..slots).map(|slot| {
                values.get(slot & (period - 1)).map_or(padding, |value| value.to_number())
            });
            let chunks = match state.scale {
                RlweScale::Modular(scale) => self.interpolate_exactly(numbers, scale, range)?,
                RlweScale::Real(scale) => self.interpolate(numbers, scale, &state, shrink)?,
                other => unreachable!("{other} was validated"),
            };
            let chunks = chunks.into_iter().map(|chunk| self.restrict(chunk, subring));
            items.push(chunks.collect::<Outcome<_>>()?);
        }
        Ok(Polynomials { state, shrink, items })
    }

    /// Returns the coefficients in a subring, of a polynomial that lies in it.
    fn restrict(&self, coefficients: Row, subring: &Ring) -> Outcome<Row> {
        let stride = coefficients.len() / subring.size();
        if stride == 1 {
            return Ok(coefficients);
        }
        let kept = coefficients.iter().step_by(stride);
        let write = |row: &mut Buffer| zip(&mut row[..], kept).for_each(|(to, from)| *to = *from);
        Ok(self.public.buffer(subring, write)?.into())
    }

    /// The chunks of the rounded coefficients.
    fn interpolate(
        &self,
        numbers: impl Iterator<Item = Number>,
        scale: f64,
        state: &State,
        shrink: u32,
    ) -> Outcome<Vec<Row>> {
        let slots = numbers.map(|number| match number {
            Number::Approximate([re, im]) => [re * scale, im * scale],
            Number::Exact(_) => unreachable!("the type was checked"),
        });
        let mut work = self.ring.buffer()?;
        let mut low = self.ring.buffer()?;
        let isa = self.public.isa;
        self.context.slots().interpolate(isa, slots, &mut work, &mut low);
        if shrink > 0 {
            low.chunks_mut(1 << shrink).for_each(|run| run[1..].fill(0.0));
        }
        let mut chunks = Vec::new();
        // Each chunk takes the top off what is left, which is exact.
        for index in (1..(state.phase().0 / f64::from(CHUNK_BITS)).ceil() as i32).rev() {
            let weight = 2f64.powi(index * CHUNK_BITS as i32);
            chunks.push(self.public.buffer(self.ring, |chunk| {
                for (top, rest) in zip(&mut chunk[..], &mut low[..]) {
                    *top = nearest(*rest / weight);
                    *rest -= *top * weight;
                }
            })?);
        }
        low.iter_mut().for_each(|coefficient| *coefficient = nearest(*coefficient));
        Ok(chunks.into_iter().chain([low]).rev().map(Row::new).collect())
    }

    /// The centred coefficients modulo `t`, as one chunk.
    fn interpolate_exactly(
        &mut self,
        numbers: impl Iterator<Item = Number>,
        scale: u64,
        range: RlweRange,
    ) -> Outcome<Vec<Row>> {
        let limb = self.context.plaintext_limb();
        let t = self.ring.modulus(limb);
        let mut values = self.ring.buffer()?;
        // A division for each slot takes longer than the transform.
        let is_small = matches!(range, RlweRange::Integer { min, max } if min.unsigned_abs().max(max.unsigned_abs()) < t.0);
        let mut residues = numbers.map(|number| match number {
            Number::Exact(value) if is_small => {
                (value as u64).wrapping_add(t.0 & (value as i64 >> 63) as u64)
            }
            Number::Exact(value) => match i64::try_from(value) {
                Ok(value) => t.of_integer(value),
                Err(_) => value as u64 % t.0,
            },
            Number::Approximate(_) => unreachable!("the type was checked"),
        });
        if self.context.slot_count() == 1 {
            values.fill(0.0);
            values[0] = t.centre(t.mul(residues.next().expect("there is a slot"), scale));
            return Ok(vec![values.into()]);
        }
        zip(self.context.slots().positions(), residues)
            .for_each(|(&position, residue)| values[position as usize] = t.centre(residue));
        let values = Row::new(values);
        Ok(self.public.decompositions(
            self.ring,
            &[Decomposition::new(self.ring, &[limb], |_| (&values, scale))],
        )?)
    }

    /// The fewest limbs that determine a phase.
    pub(super) fn needed_limbs(&self, state: &State) -> usize {
        (1..state.limb_count())
            .find(|&count| self.ring.log2(0..count) - 1.0 > state.phase().0)
            .unwrap_or(state.limb_count())
    }

    /// The mixed-radix terms of a polynomial that has the first few limbs.
    pub(crate) fn terms(&mut self, rows: &[Row]) -> Outcome<Vec<Row>> {
        let job =
            Decomposition::new(self.ring, &Vec::from_iter(0..rows.len()), |limb| (&rows[limb], 1));
        Ok(self.secret.decompositions(self.ring, &[job])?)
    }

    /// Its coefficients, as reals that have been divided by `scale`.
    pub(super) fn reals(&self, terms: &[Row], scale: Log2Bound) -> Outcome<Buffer> {
        Ok(self.secret.buffer(self.ring, |sum| {
            sum.fill(0.0);
            let mut weight = 1.0;
            // The power of two keeps the weights finite, and is exact.
            let mut left = scale.0.floor() as i32;
            let fraction = Log2Bound(scale.0.floor() - scale.0).value();
            for (limb, term) in terms.iter().enumerate() {
                // Only terms that are zero have a weight past every double.
                let factor = (weight * 2f64.powi(-left) * fraction).min(f64::MAX);
                zip(&mut sum[..], &term[..]).for_each(|(sum, term)| *sum += term * factor);
                let p = self.ring.modulus(limb);
                weight *= p.0 as f64 / (1u64 << p.bits()) as f64;
                left -= p.bits() as i32;
            }
        })?)
    }

    /// Its coefficients times `factor`, modulo `t`.
    pub(super) fn residues(&mut self, terms: &[Row], factor: u64) -> Outcome<Row> {
        let limb = self.context.plaintext_limb();
        let t = self.ring.modulus(limb);
        let weight = |index| t.centre(t.mul(self.ring.product(0..index, limb), factor));
        let job = Sum::of(
            limb,
            terms.iter().enumerate().map(|(index, term)| Term::scaled(weight(index), term)),
        );
        Ok(self.secret.sums(self.ring, &[job])?.remove(0))
    }

    /// Decodes each item, from the rows that `phase(client, item, limb count)` gives.
    pub(super) fn decode_each<T: Slot>(
        &mut self,
        state: &State,
        mut phase: impl FnMut(&mut Self, usize, usize) -> Outcome<Vec<Row>>,
    ) -> Outcome<Vec<T>> {
        T::check_range(state.range)?;
        let limbs = self.needed_limbs(state);
        let slots = self.context.slot_count();
        let mut values = Vec::new();
        let bytes = state.count * slots * size_of::<T>();
        values
            .try_reserve_exact(state.count * slots)
            .map_err(|_| MemoryError::OutOfMemory { bytes })?;
        for item in 0..state.count {
            let rows = phase(self, item, limbs)?;
            let terms = self.terms(&rows)?;
            match state.scale {
                RlweScale::Modular(scale) => {
                    self.decode_exactly(&terms, scale, state.range, &mut values)?
                }
                RlweScale::Real(scale) => {
                    let coefficients = self.reals(&terms, Log2Bound(0.0))?;
                    let mut work = self.ring.buffer()?.secret();
                    let slots =
                        self.context.slots().evaluate(self.secret.isa, &coefficients, &mut work);
                    values.extend(slots.map(|[re, im]| {
                        T::from_number(Number::Approximate([re / scale, im / scale]))
                    }));
                }
                other => unreachable!("{other} was validated"),
            }
        }
        Ok(values)
    }

    fn decode_exactly<T: Slot>(
        &mut self,
        terms: &[Row],
        scale: u64,
        range: RlweRange,
        values: &mut Vec<T>,
    ) -> Outcome<()> {
        let limb = self.context.plaintext_limb();
        let t = self.ring.modulus(limb);
        let least = match range {
            RlweRange::Integer { min, .. } => min,
            _ if T::check_range((-1..=0).into()).is_ok() => -(t.0 as i64 / 2),
            _ => 0,
        };
        let offset = t.of_integer(least) as i64;
        let value = |residue: f64| {
            T::from_number(Number::Exact(
                i128::from(least) + i128::from(t.of_integer(residue as i64 - offset)),
            ))
        };
        let coefficients = self.residues(terms, t.div(1, scale))?;
        if self.context.slot_count() == 1 {
            values.push(value(coefficients[0]));
        } else {
            let row = self.transform_small(&coefficients, &[limb])?.remove(0);
            values.extend(
                self.context
                    .slots()
                    .positions()
                    .iter()
                    .map(|&position| value(row[position as usize])),
            );
        }
        Ok(())
    }

    /// The first rows of one plaintext, whole.
    pub(super) fn expanded(
        &mut self,
        input: &RlwePlaintext,
        item: usize,
        limbs: usize,
    ) -> Outcome<Vec<Row>> {
        let rows = input.view().polynomial(item, 0)[..limbs].iter().enumerate();
        Ok(self.public.sums(
            self.ring,
            &Vec::from_iter(rows.map(|(limb, row)| Sum::of(limb, [Term::scaled(1.0, row)]))),
        )?)
    }

    pub(crate) fn decode<T: Slot>(&mut self, input: &RlwePlaintext) -> Outcome<Vec<T>> {
        self.decode_each(&input.state, |this, item, limbs| this.expanded(input, item, limbs))
    }
}

/// The nearest integer to a real of size below 2^51, with no call or branch.
fn nearest(value: f64) -> f64 {
    const SHIFT: f64 = (3u64 << 51) as f64;
    value + SHIFT - SHIFT
}
