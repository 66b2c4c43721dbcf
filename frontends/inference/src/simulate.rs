//! What a compiled model would give, found with no keys.

use crate::error::ModelError;
use crate::parties::ModelServerPlan;
use crate::prediction::Predictions;
use client::plan::flags::Verdict;
use simulation::prelude::Simulator;

impl ModelServerPlan {
    /// Predicts what [`decrypt_accepted`](crate::prelude::ModelClientPlan::decrypt_accepted) would return for one
    /// batch, without keys. **Nothing is encrypted.**
    ///
    /// The plan's own instructions run on clear values, with modelled noise. This shows the effect of the polynomials
    /// and of the range check, in a small fraction of a real run's time.
    ///
    /// ```
    /// use pozzolan::prelude::*;
    ///
    /// let model = Model::load("../../examples/data/penguins_forest.onnx")?;
    /// let plan = ModelCompiler::new(&model).rows(1).compile()?;
    /// let row = [47.3, 13.8, 216.0, 4725.0, text_code("Biscoe"), text_code("female")];
    /// assert_eq!(plan.simulate(&row)?[0][0], Prediction::Text("Gentoo".into()));
    /// # Ok::<(), ModelError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if [`encrypt`](crate::prelude::ModelClientPlan::encrypt) would refuse the rows.
    pub fn simulate(&self, rows: &[f64]) -> Result<Predictions, ModelError> {
        let client = &self.client;
        let count = rows.len() / client.inputs().len();
        client.check(rows)?;
        client.check_count(count)?;
        let inputs = client.terms.encode(rows, client.rows());
        let outputs = Simulator::new(&self.plan).and_then(|simulator| {
            let mut outputs = simulator.run(&inputs)?;
            let verdict = Verdict::take(self.plan.interface(), &mut outputs, count)?;
            Ok((outputs, verdict))
        });
        client.finish(outputs, count)
    }
}
