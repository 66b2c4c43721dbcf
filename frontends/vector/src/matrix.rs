//! Clear matrices.

use client::error::circuit::{CircuitError, Outcome};
use client::rlwe::element::{Element, hull};
use commons::rlwe::{Context, Operation, combine};
use specification::prelude::{RlweError, RlweRange};

/// A clear matrix. `&matrix * &vector` multiplies an [`FheVector`](crate::prelude::FheVector) by it, for one level.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let client = VectorClientKey::generate(&RlweParameters::bgv(1, 0..=1000)?)?;
/// let key = client.evaluation_key_for(&[VectorUse::Matrix { rows: 2, columns: 3 }])?;
/// let vector = Device::Cpu.vector_evaluator(&key)?.upload(&client.encrypt(&[1_i64, 2, 3], 0..=9)?)?;
///
/// let product = &Matrix::new(2, 3, vec![1, 0, 1, 0, 10, 10])? * &vector;
/// assert_eq!(client.decrypt(&product.shrink()?)?, [4, 50]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<T> {
    columns: usize,
    values: Vec<T>,
}

impl<T: Element> Matrix<T> {
    /// Makes a matrix from its values, in row-major order.
    ///
    /// # Errors
    ///
    /// Fails if there are no values, if they do not fill the shape, or if a value is not finite.
    pub fn new(rows: usize, columns: usize, values: Vec<T>) -> Result<Self, CircuitError> {
        values.first().ok_or(RlweError::Empty)?;
        if rows.checked_mul(columns) != Some(values.len()) {
            return Err(CircuitError::MatrixShape { rows, columns, found: values.len() });
        }
        match values.iter().position(|value| value.range().is_none()) {
            Some(index) => {
                Err(CircuitError::MatrixEntry { row: index / columns, column: index % columns })
            }
            None => Ok(Self { columns, values }),
        }
    }

    /// Returns the numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.values.len() / self.columns, self.columns)
    }

    pub(crate) fn entry(&self, row: usize, column: usize) -> T {
        self.values[row * self.columns + column]
    }

    /// Returns the range of the matrix's product with values in `input`, and of 0 if the product is `padded`.
    pub(crate) fn product_range(
        &self,
        context: &Context,
        input: RlweRange,
        padded: bool,
    ) -> Outcome<RlweRange> {
        let zero = hull::<T>(context, [])?;
        let mut all = padded.then_some(zero);
        for row in self.values.chunks(self.columns) {
            let mut sum = zero;
            for entry in row.iter().filter_map(|value| value.range()) {
                let product = combine(context, entry, Operation::Multiply, input)?;
                sum = combine(context, sum, Operation::Add, product)?;
            }
            all = Some(all.map_or(Ok(sum), |all| combine(context, all, Operation::Either, sum))?);
        }
        Ok(all.expect("there is a row"))
    }
}
