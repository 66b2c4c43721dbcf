//! Inputs that were encrypted apart. The library holds them, so a large table stays in its file.

use crate::files::{Source, roomy_loader, to_bytes};
use crate::fork::Held;
use crate::jobs::run;
use pozzolan::prelude::{EncryptedValues, Save};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, from_py_object, module = "pozzolan._native")]
#[derive(Clone)]
pub(crate) struct Part(pub Held<Arc<EncryptedValues>>);

impl From<EncryptedValues> for Part {
    fn from(values: EncryptedValues) -> Self {
        Self(Arc::new(values).into())
    }
}

#[pymethods]
impl Part {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, "loading", move |_| match &source {
            Source::Path(path) => Ok(EncryptedValues::open(path)?.into()),
            Source::Bytes(_) => Ok(source.load::<EncryptedValues>(roomy_loader())?.into()),
        })
    }

    fn join(&self, py: Python<'_>, others: Vec<Self>) -> PyResult<Self> {
        let mut parts = Vec::from_iter([self.clone()].into_iter().chain(others));
        run(py, "joining", move |_| {
            // Each join checks all of its parts, so many are joined in halves.
            while parts.len() > 1 {
                let mut joined = Vec::new();
                for pair in parts.chunks(2) {
                    joined.push(match pair {
                        [left, right] => left.0.join(&right.0)?.into(),
                        _ => pair[0].clone(),
                    });
                }
                parts = joined;
            }
            Ok(parts.remove(0))
        })
    }

    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let values = self.0.clone();
        run(py, "saving", move |_| Ok(values.save(path)?))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let values = self.0.clone();
        run(py, "saving", move |_| to_bytes(&**values))
    }
}
