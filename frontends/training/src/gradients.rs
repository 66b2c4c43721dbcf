//! A batch's per-example gradients, as integers in which the labels only choose rows.
//!
//! With softmax and cross-entropy, an example's gradient is the sum over classes `c` of `(p_c - y_c) J_c`, where `J_c`
//! is the gradient of logit `c`. Both `p` and `y` add up to 1, so `J_c` may be replaced by `J_c - J_0`. Those are the
//! *rows* of the example's Jacobian. They do not depend on the label, which only chooses one, or none for class 0.

use crate::clipping::{clip, vectorized};
use crate::error::{TrainingError, TrainingResult};
use crate::model::TrainedModel;
use crate::terms::Terms;
use rayon::prelude::*;
use std::iter::zip;

/// Probabilities are multiples of 2 to minus this.
pub(crate) const PROBABILITY_BITS: u32 = 10;
/// This many products of a probability and an entry of at most 2^14 add up within 32 bits.
const ROWS_PER_SUM: usize = 64;
/// How many columns a thread sums at a time.
const COLUMNS_PER_TASK: usize = 4096;
/// About how many entries are made at once.
const CHUNK_ENTRIES: usize = 1 << 25;

/// The Jacobians of a batch, which are made a few examples at a time.
pub(crate) struct Gradients<'a> {
    model: &'a TrainedModel,
    terms: &'a Terms,
    examples: Vec<&'a [f64]>,
    /// The sum of the rows so far, each times its class's probability.
    pub expected: Vec<i64>,
}

impl<'a> Gradients<'a> {
    pub(crate) fn new(model: &'a TrainedModel, terms: &'a Terms, examples: Vec<&'a [f64]>) -> Self {
        Self { model, terms, examples, expected: vec![0; terms.weights] }
    }

    /// Writes one example's clipped rows, and returns the probability of each row's class.
    fn write_rows(
        &self,
        example: &[f64],
        scratch: &mut [f32],
        rows: &mut [i16],
    ) -> TrainingResult<Vec<i16>> {
        let activations = self.model.forward(example);
        let logits = &activations[activations.len() - 1];
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(TrainingError::Diverged);
        }
        for (class, gradient) in zip(1.., scratch.chunks_mut(self.terms.weights)) {
            self.model.write_gradient(&activations, class, gradient);
        }
        clip(scratch, self.terms.weights, self.terms.clip_bound(), rows)?;

        let top = logits.iter().copied().fold(f32::MIN, f32::max);
        let odds = Vec::from_iter(logits.iter().map(|logit| libm::expf(logit - top)));
        let unit = (1 << PROBABILITY_BITS) as f32 / odds.iter().sum::<f32>();
        Ok(odds[1..].iter().map(|odds| (odds * unit).round() as i16).collect())
    }

    /// Computes all the rows in order, and hands them to `take`: a multiple of `group` at a time, until the last.
    pub(crate) fn for_each_chunk(
        &mut self,
        group: usize,
        mut take: impl FnMut(&[i16]) -> TrainingResult,
    ) -> TrainingResult {
        let rows_per_example = self.terms.classes - 1;
        let jacobian_len = rows_per_example * self.terms.weights;
        let examples_per_group = (group / rows_per_example).max(1);
        let groups_per_chunk = (CHUNK_ENTRIES / (examples_per_group * jacobian_len)).max(1);
        let chunk_len = examples_per_group * groups_per_chunk;
        let mut rows = vec![0; chunk_len.min(self.examples.len()) * jacobian_len];
        for examples in self.examples.chunks(chunk_len) {
            commons::interrupt::check();
            let rows = &mut rows[..examples.len() * jacobian_len];
            let tasks = examples.par_iter().zip(rows.par_chunks_mut(jacobian_len)).with_min_len(8);
            let probabilities = tasks.map_init(
                || vec![0.0; jacobian_len],
                |scratch, (example, rows)| self.write_rows(example, scratch, rows),
            );
            let probabilities = probabilities.collect::<TrainingResult<Vec<_>>>()?.concat();
            add_weighted_rows(&mut self.expected, rows, &probabilities);
            take(rows)?;
        }
        Ok(())
    }
}

/// Adds each row, times its probability, to `totals`.
fn add_weighted_rows(totals: &mut [i64], rows: &[i16], probabilities: &[i16]) {
    let len = totals.len();
    totals.par_chunks_mut(COLUMNS_PER_TASK).enumerate().for_each(|(task, totals)| {
        let runs = zip(rows.chunks(ROWS_PER_SUM * len), probabilities.chunks(ROWS_PER_SUM));
        for (rows, probabilities) in runs {
            let mut sums = [0i32; COLUMNS_PER_TASK];
            for (row, &probability) in zip(rows.chunks(len), probabilities) {
                let entries = row[COLUMNS_PER_TASK * task..].iter();
                let products = entries.map(|&entry| i32::from(entry) * i32::from(probability));
                vectorized!(
                    zip(&mut sums, products)
                        .for_each(|(sum, product)| *sum = sum.wrapping_add(product))
                );
            }
            for (total, sum) in zip(&mut *totals, sums) {
                *total += i64::from(sum);
            }
        }
    });
}
