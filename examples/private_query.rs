//! Counts the penguins of one species above a body mass, and gives their mean mass. The server sees neither the table, nor
//! the query, nor the answers.
//!
//! ```text
//! cargo run --release --example private_query -- --species Adelie --threshold 4000
//! ```

use clap::Parser;
use pozzolan::prelude::*;
use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn Error>>;

const TABLE: &str = include_str!("data/penguins.csv");
const SPECIES: [&str; 3] = ["Adelie", "Chinstrap", "Gentoo"];

/// Counts the penguins of one species above a body mass, under encryption.
#[derive(Parser)]
struct Query {
    /// The species to count
    #[arg(long, default_value = "Gentoo", value_parser = SPECIES, ignore_case = true)]
    species: String,
    /// Count those heavier than this many grams (0 to 65535)
    #[arg(long, default_value_t = 5000, allow_negative_numbers = true)]
    threshold: u16,
    /// Where the server computes: cpu, gpu, gpu:N or auto
    #[arg(long, default_value = "auto")]
    device: Device,
}

/// `SELECT COUNT(*), AVG(mass) FROM penguins WHERE species = ? AND mass > ?`
fn program() -> Program {
    let penguins = Table::new(1000);
    let species = penguins.column("species", 0..=2_i64);
    let mass = penguins.nullable("mass", 0..=10_000_i64);
    let is_wanted = species.eq(Tensor::encrypted("wanted", &[], 0..=2));
    let is_heavy = mass.gt(Tensor::encrypted("threshold", &[], 0..=65_535));
    let matches = penguins.filter(&is_wanted.and(&is_heavy));
    Program::new().output("count", &matches.count()).output("mean", &matches.mean(&mass))
}

fn main() -> ExitCode {
    run(&Query::parse()).map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run(query: &Query) -> Outcome<()> {
    eprintln!("device: {}", query.device.describe()?);
    let (species, masses) = read_table()?;
    let wanted = species_code(&query.species)?;
    let threshold = i64::from(query.threshold);

    // This is done once, however many queries follow.
    let plan = step("server: plan", || program().plan())?;
    let client = step("client: make a secret key", || ProgramClientKey::generate(plan.client()))?;
    let key = step("client: make the server's key", || client.evaluation_key())?;
    let rows = Values::new().with("species", &species).with_nullable("mass", &masses);
    let table = step("client: encrypt the table", || client.encrypt_part(&rows))?;
    let server = step("server: prepare the key", || query.device.executor(&plan, &key))?;

    let constants = Values::new().with("wanted", &[wanted]).with("threshold", &[threshold]);
    let asked = step("client: encrypt the query", || client.encrypt_part(&constants))?;
    let reply = step("server: answer it", || server.run(&table.join(&asked)?))?;
    let answers = step("client: decrypt", || client.decrypt(&reply))?;
    let count = answers.get::<i64>("count")?[0];

    // A missing mass is above no threshold, as in SQL.
    let matches =
        |(species, mass): &(i64, Option<i64>)| *species == wanted && *mass > Some(threshold);
    let clear = std::iter::zip(species, masses).filter(matches).count();
    if count != clear as i64 {
        return Err(format!("the encrypted count is {count}, but the clear one is {clear}").into());
    }
    let species = SPECIES[wanted as usize];
    println!("{count} {species} penguins weigh over {threshold} g; the clear table agrees.");
    if let Some(mean) = answers.get_nullable::<f64>("mean")?[0] {
        println!("Their mean mass is {mean:.1} g.");
    }
    Ok(())
}

/// Returns each penguin's species, and its mass if that was measured.
fn read_table() -> Outcome<(Vec<i64>, Vec<Option<i64>>)> {
    let mut reader = csv::Reader::from_reader(TABLE.as_bytes());
    let headers = reader.headers()?;
    let column = |name| headers.iter().position(|h| h == name).ok_or(format!("no column {name}"));
    let species = column("species")?;
    let mass = column("body_mass_g")?;
    let penguin = |record: csv::Result<csv::StringRecord>| {
        let record = record?;
        let mass = Some(&record[mass]).filter(|&cell| cell != "NA").map(str::parse).transpose()?;
        Ok((species_code(&record[species])?, mass))
    };
    reader.records().map(penguin).collect()
}

fn species_code(name: &str) -> Outcome<i64> {
    let code = SPECIES.iter().position(|species| species.eq_ignore_ascii_case(name));
    Ok(code.ok_or(format!("unknown species {name:?}"))? as i64)
}

/// Runs one step, and prints its time.
fn step<T>(name: &str, work: impl FnOnce() -> Result<T, ProgramError>) -> Outcome<T> {
    let start = Instant::now();
    let result = work()?;
    eprintln!("{name:<32}{:>7.3} s", start.elapsed().as_secs_f64());
    Ok(result)
}
