//! The options that say where to compute.

use crate::devices;
use crate::error::{Error, refusal};
use crate::memory::affordable_threads;
use pozzolan::prelude::Device;

#[derive(clap::Args)]
pub(crate) struct Threads {
    /// How many threads to use, from 1 to 1024 [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    /// Returns the number of threads, unless it is one for each core.
    pub(crate) fn count(&self) -> Option<usize> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let affordable = affordable_threads().filter(|&threads| threads < cores);
        self.threads.map(usize::from).or(affordable)
    }

    /// Does some work on a pool of these threads.
    pub(crate) fn install(
        &self,
        work: impl FnOnce() -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        // With 0, rayon takes one for each core.
        let threads = self.count().unwrap_or(0);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        // Each thread takes its address space as it starts, and the work may ask how much is left.
        pool.broadcast(|_| ());
        pool.install(work)
    }
}

#[derive(clap::Args)]
pub(crate) struct Machine {
    #[command(flatten)]
    pub threads: Threads,
    /// Where to compute: cpu, gpu, gpu:N or auto; `evaluate` takes several, as in gpu:0,gpu:1
    #[arg(long, default_value = "auto", value_delimiter = ',', value_parser = devices::parse)]
    device: Vec<Device>,
}

impl Machine {
    pub(crate) fn devices(&self) -> &[Device] {
        &self.device
    }

    /// Returns the device, or refuses several.
    pub(crate) fn one_device(&self) -> Result<Device, Error> {
        match self.device[..] {
            [device] => Ok(device),
            _ => Err(refusal("only `evaluate` uses several devices", "name one")),
        }
    }

    /// Does some work on the threads and on one device, which it names on standard error.
    pub(crate) fn run(
        &self,
        work: impl FnOnce(Device) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let device = self.one_device()?;
        eprintln!("device: {}", device.describe()?);
        self.threads.install(|| work(device))
    }
}
