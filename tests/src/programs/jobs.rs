//! Plans with their keys and inputs, for the tests of the runtime.

use super::{bytes, small};
use pozzolan::prelude::*;

/// A plan of the input `x`, whose output is `y`.
pub struct Job {
    pub plan: Plan,
    pub client: ProgramClientKey,
    pub key: ProgramEvaluationKey,
    len: usize,
    function: fn(&Tensor<f64>) -> Tensor<f64>,
}

impl Job {
    pub fn new(planner: &Planner, len: usize, function: fn(&Tensor<f64>) -> Tensor<f64>) -> Self {
        let output = function(&Tensor::encrypted("x", &[1, len], -1.0..=1.0));
        let plan = planner.clone().error(0.01).plan(&Program::new().output("y", &output)).unwrap();
        let client = ProgramClientKey::generate(&plan).unwrap();
        Self { key: client.evaluation_key().unwrap(), plan, client, len, function }
    }

    /// With a key for each of 39 rotations, on a ring of this size.
    pub fn of_many_keys(size: usize) -> Self {
        Self::new(&small(size), 64, |x| {
            let terms = (1..40).map(|steps| x.rotate_left(1, steps) * x);
            (terms.reduce(|sum, term| sum + term).unwrap() / 40.0).tanh()
        })
    }

    /// With a matrix, a value with no mask, and bootstraps inside a ReLU.
    pub fn of_bootstraps() -> Self {
        let parameters = RlweRequest::bootstrapping(6, 16).insecure_parameters(PolynomialSize(64));
        Self::new(&Planner::new().rlwe_parameters(parameters.unwrap()).discreet(), 16, |x| {
            let weights = Vec::from_iter((0..256).map(|at| f64::from(at * at).sin() / 8.0));
            x.matmul(&Tensor::new(&[16, 16], &weights)).relu() + (x + -x) * x
        })
    }

    fn values(&self, seed: u64) -> Vec<f64> {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..self.len).map(|_| 2.0 * random.f64() - 1.0).collect()
    }

    pub fn inputs(&self, seed: u64) -> EncryptedValues {
        self.client.encrypt(&Values::new().with("x", &self.values(seed))).unwrap()
    }

    pub fn worker(&self, device: Device, runtime: &Runtime) -> Result<Worker, RuntimeError> {
        device.worker(runtime, &self.plan, &bytes(&self.key)[..])
    }

    /// The bits that a plain executor on the CPU gives, before they are re-randomised.
    pub fn bits(&self, inputs: &EncryptedValues) -> Vec<u8> {
        let executor = Device::Cpu.executor(&self.plan, &self.key).unwrap();
        bytes(&executor.run_bare(inputs, RunOptions::new()).unwrap()[0])
    }

    /// Compares outputs with the function in the clear.
    #[track_caller]
    pub fn check(&self, seed: u64, outputs: &EncryptedValues) {
        let found = self.client.decrypt_private(outputs).unwrap().get::<f64>("y").unwrap();
        let exact =
            (self.function)(&Tensor::new(&[1, self.len], &self.values(seed))).to_vec().unwrap();
        assert!(
            found.len() == exact.len()
                && found.iter().zip(exact).all(|(a, b)| (a - b).abs() <= 0.01)
        );
    }

    /// The least budget, which the refusal of none tells.
    pub fn needed(&self, device: Device, runtime: &Runtime) -> u64 {
        match self.worker(device, runtime).unwrap_err() {
            RuntimeError::Budget { needed, .. } | RuntimeError::KeysDoNotFit { needed, .. } => {
                needed
            }
            other => panic!("{other}"),
        }
    }
}
