//! The options that say where to compute.

use crate::Error;
use pozzolan::prelude::Device;

#[derive(clap::Args)]
pub(crate) struct Machine {
    /// How many threads to use, from 1 to 1024 [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Where to compute: cpu, gpu, gpu:N or auto
    #[arg(long, default_value = "auto")]
    device: Device,
}

impl Machine {
    /// Names the device on standard error, and does some work on the threads.
    pub(crate) fn run(
        &self,
        work: impl FnOnce(Device) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let threads = self.threads.map_or(0, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        eprintln!("device: {}", self.device.describe()?);
        pool.install(|| work(self.device))
    }
}
