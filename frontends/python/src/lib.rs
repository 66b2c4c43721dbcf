//! `pozzolan._native`: the bindings that the Python package is written over.
//!
//! Users see only the package, which turns arrays and frames into flat numbers, and has the documentation.
//!
//! | Files | Job |
//! |---|---|
//! | `model/`, `program/`, `eager/`, `training` | one level of the library each |
//! | `keys`, `seats`, `files`, `choices`, `numbers`, `explanation` | what those levels share |
//! | `jobs`, `fork` | running work without the GIL, with progress and Ctrl-C, in a process that may have forked |
//! | `errors` | the exception that each error becomes |

#![cfg(feature = "extension")]
#![forbid(unsafe_code)]

mod choices;
mod eager;
mod errors;
mod explanation;
mod files;
mod fork;
mod jobs;
mod keys;
mod model;
mod numbers;
mod program;
mod seats;
mod training;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;
    use std::ffi::OsString;

    #[pymodule_export]
    use crate::{
        eager::integers::{IntegerEvaluator, IntegerKey, Integers},
        eager::vector_keys::{Budget, VectorEvaluator, VectorKey},
        eager::vectors::Vector,
        files::{hash_public_key, identify, read_file, write_file},
        fork::after_fork,
        keys::{ProgramKey, describe_device, list_devices},
        model::client::ModelClient,
        model::onnx::{Onnx, text_codes},
        model::remote::Remote,
        model::server::ModelServer,
        program::cost::CostModel,
        program::parts::Part,
        program::plan::{Plan, ProgramClient},
        program::statistics::statistic,
        program::table::{Column, Condition, Table},
        program::tensor::{Program, Tensor},
        training::{Identity, Meeting, serve_labels, train},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `pozzolan` command, and returns its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| cli::run(arguments))
    }
}
