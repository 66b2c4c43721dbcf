//! The `pozzolan` command: a thin shell over the library, which adds arguments, progress and remedies.
//! It is a library so that the Python package can install it, and can compile a model just as it does.
//!
//! | Files | Job |
//! |---|---|
//! | `model/` | private inference: `run`, `compile`, `explain`, `keygen`, `encrypt`, `evaluate`, `decrypt`, `inspect`, `serve`, `ask`, `forget` |
//! | `train/`, `party` | `train` and `certificate` |
//! | `bench/`, `circuit`, `devices`, `store`, `token` | the subcommands of those names |
//! | `machine`, `memory/` | the threads and devices to use, and whether a job fits the memory |
//! | `files`, `overwrite/` | reading inputs, and the one rule for what an output may replace |
//! | `error`, `report` | refusals with their remedies, and progress |

#![forbid(unsafe_code)]

mod bench;
mod circuit;
mod devices;
mod error;
mod files;
mod machine;
mod memory;
mod model;
mod overwrite;
mod party;
mod report;
mod store;
mod token;
mod train;

pub use error::Error;
pub use model::answers::Answer;
pub use model::choices::Choices;
pub use model::compile::save_plans;
pub use model::explain::text as explain;
pub use model::roster::file::has_roster;
pub use model::scaler::misplaced_input;
pub use train::labels::usual_delta;
pub use train::layers::parse as parse_layer;

use clap::{CommandFactory, Parser, Subcommand};
use std::ffi::OsString;
use std::io::{ErrorKind, Write};

/// Computes on encrypted data.
#[derive(Parser)]
#[command(name = "pozzolan", bin_name = "pozzolan", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run an ONNX model on a CSV file under encryption, as both client and server
    Run(model::run::Options),
    /// Server: compile an ONNX model, and write client.plan and server.plan
    Compile(model::compile::Options),
    /// Show a plan's guarantees, what it reveals, and its costs
    Explain(model::explain::Options),
    /// Client: make a secret key, and the evaluation key for the server
    Keygen(model::client::Keygen),
    /// Client: encrypt a CSV table into a query
    Encrypt(model::client::Encrypt),
    /// Server: run the model on a query, and write the encrypted reply
    Evaluate(model::evaluate::Options),
    /// Client: decrypt a reply, and print or save its results
    Decrypt(model::client::Decrypt),
    /// Server: answer queries over HTTP
    Serve(model::serve::Options),
    /// Server: make a token for a client of `serve`
    Token(token::Options),
    /// Client: send a CSV table to `serve` encrypted, and decrypt the results
    Ask(model::ask::Options),
    /// Client: delete the evaluation key that `ask` has uploaded
    Forget(model::ask::Forget),
    /// Train a model with another party, whose labels stay private
    #[command(subcommand)]
    Train(train::Command),
    /// Make a party's secret identity and its certificate, for `train`
    Certificate(party::Certify),
    /// Show what a file holds, and check that it is undamaged
    Inspect(model::inspect::Options),
    /// List or delete the entries of a store, such as the checkpoints of `evaluate`
    #[command(subcommand)]
    Store(store::Command),
    /// Time workloads, checking each result by decryption
    Bench(bench::Options),
    /// Run a Boolean circuit in Bristol Fashion under encryption
    Circuit(circuit::Options),
    /// List the devices that --device can name, and say which one auto takes
    Devices,
    /// Print a shell's completion script for this command
    Completions {
        /// The shell to print the script for
        shell: clap_complete::Shell,
    },
}

fn print_completions(shell: clap_complete::Shell) -> Result<(), Error> {
    // The generator panics if it cannot write, as it cannot to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "pozzolan", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

/// Runs the command with these arguments, of which the first is its name, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let result = match Arguments::parse_from(arguments).command {
        Command::Run(options) => model::run::run(&options),
        Command::Compile(options) => model::compile::run(&options),
        Command::Explain(options) => model::explain::run(&options),
        Command::Keygen(options) => model::client::keygen(&options),
        Command::Encrypt(options) => model::client::encrypt(&options),
        Command::Evaluate(options) => model::evaluate::run(&options),
        Command::Decrypt(options) => model::client::decrypt(&options),
        Command::Serve(options) => model::serve::run(&options),
        Command::Token(options) => token::run(&options),
        Command::Ask(options) => model::ask::run(&options),
        Command::Forget(options) => model::ask::forget(&options),
        Command::Train(command) => train::run(&command),
        Command::Certificate(options) => party::certify(&options),
        Command::Inspect(options) => model::inspect::run(&options),
        Command::Store(command) => store::run(&command),
        Command::Bench(options) => bench::run(&options),
        Command::Circuit(options) => circuit::run(&options),
        Command::Devices => devices::run(),
        Command::Completions { shell } => print_completions(shell),
    };
    match result {
        Ok(()) => 0,
        // The reader has seen enough, as `head` does.
        Err(Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            eprintln!("error: {error}");
            1
        }
    }
}
