//! The keys of encrypted vectors: making them, encrypting and decrypting.

use super::vectors::{SHORT_LEN, State, Vector, range_of};
use crate::choices::{choose, security_level};
use crate::errors::Failure;
use crate::files::{Source, roomy_loader, to_bytes};
use crate::fork::Held;
use crate::jobs::{lock, quick, run, run_unless_short};
use crate::keys::require_memory;
use crate::numbers::Numbers;
use pozzolan::prelude::{
    self as library, Device, Loader, RlweRequest, SharingBudget, VectorClientKey, VectorUse,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct VectorKey(Held<Arc<VectorClientKey>>);

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct VectorEvaluator(Held<library::VectorEvaluator>);

/// How many more decryptions of one key may be shown to others.
#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Budget(Arc<Mutex<SharingBudget>>);

/// Returns every use that a key's parameters allow, or else only those on vectors of up to `length` values.
fn uses(key: &VectorClientKey, length: Option<usize>) -> Vec<VectorUse> {
    let length = length.unwrap_or(usize::MAX);
    let mut uses = vec![VectorUse::Multiply, VectorUse::Sum(length), VectorUse::Function];
    uses.extend(
        key.public_key()
            .parameters()
            .settings()
            .bootstrapping
            .map(|_| VectorUse::Bootstrap(length)),
    );
    uses
}

#[pymethods]
impl VectorKey {
    /// Makes a key for a scheme, from a depth and the bits of precision or the range of the integers.
    #[staticmethod]
    fn generate(
        py: Python<'_>,
        scheme: &str,
        depth: usize,
        bits: u32,
        range: (i64, i64),
        magnitude: f64,
        security: u32,
    ) -> PyResult<Self> {
        let requests = [
            ("ckks", RlweRequest::ckks(depth, bits).magnitude(magnitude)),
            ("bootstrapping", RlweRequest::bootstrapping(depth, bits)),
            ("bgv", RlweRequest::bgv(depth, range.0..=range.1)),
            ("bfv", RlweRequest::bfv(depth, range.0..=range.1)),
        ];
        let request = choose("scheme", scheme, &requests)?.security(security_level(security)?);
        run(py, "making a key", move |_| {
            Ok(Self(Arc::new(VectorClientKey::generate(&request.parameters()?)?).into()))
        })
    }

    #[staticmethod]
    fn load(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, "loading", move |_| {
            Ok(Self(Arc::new(source.load::<VectorClientKey>(Loader::default())?).into()))
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        quick(py, || Ok(self.0.save_secret(path)?))
    }

    fn fingerprint(&self) -> String {
        self.0.public_key().fingerprint().to_string()
    }

    fn is_real(&self) -> bool {
        self.0.public_key().parameters().settings().scheme.plaintext_modulus().is_none()
    }

    fn evaluation_key(&self, py: Python<'_>, length: Option<usize>) -> PyResult<Vec<u8>> {
        let key = self.0.clone();
        run(py, "making the evaluation key", move |job| {
            let plan = key.plan_evaluation_key(&uses(&key, length))?;
            require_memory("the evaluation key", 2 * plan.file_bytes())?;
            to_bytes(&plan.streamed(|done, total| job.advance(done as f64 / total as f64)))
        })
    }

    fn evaluator(&self, py: Python<'_>, device: String) -> PyResult<VectorEvaluator> {
        let key = self.0.clone();
        run(py, "making the evaluation key", move |job| {
            let device: Device = device.parse()?;
            let plan = key.plan_evaluation_key(&uses(&key, None))?;
            require_memory("the evaluation key", plan.memory_bytes())?;
            let made = plan.generate(|done, total| job.advance(done as f64 / total as f64))?;
            Ok(VectorEvaluator(device.vector_evaluator(&made)?.into()))
        })
    }

    fn encrypt(&self, py: Python<'_>, values: Numbers, ends: Numbers) -> PyResult<Vector> {
        let key = self.0.clone();
        let range = range_of(&ends);
        run_unless_short(py, values.len() <= SHORT_LEN, "encrypting", move || {
            let state = match values {
                Numbers::Reals(values) => {
                    key.encrypt(&values, range).map(|vector| State::HostReals(vector.into()))
                }
                Numbers::Integers(values) => {
                    key.encrypt(&values, range).map(|vector| State::HostIntegers(vector.into()))
                }
            };
            Ok(Vector { state: state.map_err(Failure::input)?.into(), may_bootstrap: false })
        })
    }

    /// Decrypts a vector. Reals are flooded if there is a budget, and are otherwise for the key's owner alone.
    fn decrypt(
        &self,
        py: Python<'_>,
        vector: &Vector,
        budget: Option<&Budget>,
    ) -> PyResult<Numbers> {
        let key = self.0.clone();
        let state = vector.state.clone();
        let budget = budget.map(|budget| budget.0.clone());
        run_unless_short(py, vector.len() <= SHORT_LEN, "decrypting", move || {
            Ok(match (state.on_host()?, budget) {
                (State::HostReals(reals), None) => {
                    Numbers::Reals(key.decrypt_private(&reals)?.to_vec())
                }
                (State::HostReals(reals), Some(budget)) => {
                    Numbers::Reals(key.decrypt_shareable(&reals, &mut lock(&budget))?.to_vec())
                }
                (State::HostIntegers(integers), _) => Numbers::Integers(key.decrypt(&integers)?),
                _ => unreachable!("the vector is on the host"),
            })
        })
    }
}

#[pymethods]
impl Budget {
    #[new]
    fn new(decryptions: u64) -> Self {
        Self(Mutex::new(SharingBudget::new(decryptions)).into())
    }

    fn left(&self, py: Python<'_>) -> PyResult<u64> {
        quick(py, || Ok(lock(&self.0).left()))
    }
}

#[pymethods]
impl VectorEvaluator {
    #[new]
    fn new(py: Python<'_>, key: PyBackedBytes, device: String) -> PyResult<Self> {
        run(py, "loading the evaluation key", move |_| {
            Ok(Self(
                device.parse::<Device>()?.read_vector_evaluator(&roomy_loader(), &key[..])?.into(),
            ))
        })
    }

    /// Returns a vector on this evaluator, from the host or from another evaluator of the same key.
    fn upload(&self, py: Python<'_>, vector: &Vector) -> PyResult<Vector> {
        let evaluator = self.0.clone();
        let state = vector.state.clone();
        run_unless_short(py, vector.len() <= SHORT_LEN, "loading", move || {
            let state = match state.on_host()? {
                State::HostReals(reals) => State::Reals(evaluator.upload(&reals)?),
                State::HostIntegers(integers) => State::Integers(evaluator.upload(&integers)?),
                _ => unreachable!("the vector is on the host"),
            };
            let may_bootstrap =
                evaluator.public_key().parameters().settings().bootstrapping.is_some();
            Ok(Vector { state: state.into(), may_bootstrap })
        })
    }
}
