//! The cost model that a planner ranks plans by.

use crate::choices::choose;
use crate::errors::Outcome;
use crate::files::{Source, to_bytes};
use crate::jobs::{quick, run};
use pozzolan::prelude::{
    self as library, BasicOperation, Device, Loader, Operator, RlweParameters, TfheParameters,
};
use pyo3::prelude::*;

#[pyclass(frozen, from_py_object, module = "pozzolan._native")]
#[derive(Clone)]
pub(crate) struct CostModel(pub library::CostModel);

#[pymethods]
impl CostModel {
    #[new]
    fn new(py: Python<'_>, source: Option<Source>) -> PyResult<Self> {
        quick(py, || {
            Ok(Self(
                source
                    .map(|source| source.load(Loader::default()))
                    .transpose()?
                    .unwrap_or_default(),
            ))
        })
    }

    #[staticmethod]
    fn calibrate(py: Python<'_>, device: String) -> PyResult<Self> {
        run(py, "calibrating", move |_| Ok(Self(device.parse::<Device>()?.calibrate()?)))
    }

    fn to_bytes(&self) -> Outcome<Vec<u8>> {
        to_bytes(&self.0)
    }

    fn without(&self, operator: &str) -> Outcome<Self> {
        let operators =
            Vec::from_iter(Operator::ALL.iter().map(|&operator| (operator.to_string(), operator)));
        Ok(Self(self.0.clone().without(choose("operator", operator, &operators)?)))
    }

    /// Returns the seconds, the bytes and the bits of noise of one operation at a preset.
    fn cost(&self, py: Python<'_>, operation: &str, preset: &str) -> PyResult<(f64, u64, f64)> {
        let operations = [
            ("add", Some(BasicOperation::Add)),
            ("multiply_clear", Some(BasicOperation::MultiplyClear)),
            ("multiply", Some(BasicOperation::Multiply)),
            ("rotate", Some(BasicOperation::Rotate)),
            ("bootstrap", Some(BasicOperation::Refresh)),
            ("lookup", None),
        ];
        quick(py, || {
            let cost = match choose("operation", operation, &operations)? {
                Some(operation) => self.0.cost(operation, &RlweParameters::preset(preset)?)?,
                None => self.0.lookup_cost(TfheParameters::default()),
            };
            Ok((cost.time.as_secs_f64(), cost.bytes, cost.noise_bits))
        })
    }
}
