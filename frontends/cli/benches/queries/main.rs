//! Runs one query on one thread, and prints its answers and its costs as JSON.
//!
//! It takes a job's name and a CSV file of integers. `benches/measure.py` makes the files and checks the answers.

mod jobs;

use jobs::Job;
use pozzolan::prelude::*;
use serde_json::{Map, Value, json};
use std::path::Path;
use std::time::Instant;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The rows of a table that are encrypted into one file.
const PART_ROWS: usize = 1 << 16;

fn main() -> Outcome {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let [name, file] = &words[..] else {
        eprintln!("benches/measure.py runs this benchmark");
        return Ok(());
    };
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let columns = Columns::read(Path::new(file))?;
    let job = Job::named(name, columns.rows.len()).ok_or("there is no such job")?;
    let folder = tempfile::tempdir()?;

    let mut seconds = Seconds::default();
    let plan = seconds.of("plan", || Ok(job.planner.plan(&job.program)?))?;
    eprintln!("{}", plan.explain());
    let (client, server) = seconds.of("keys", || {
        let client = ProgramClientKey::generate(&plan)?;
        let server = Device::Cpu.executor(&plan, &client.evaluation_key()?)?;
        Ok((client, server))
    })?;
    let inputs = seconds.of("encrypt", || {
        if columns.rows.len() <= PART_ROWS {
            return Ok(client.encrypt(&columns.values(&columns.rows, job.query.clone()))?);
        }
        let mut parts = Vec::new();
        for (number, rows) in columns.rows.chunks(PART_ROWS).enumerate() {
            let path = folder.path().join(number.to_string());
            client.encrypt_part(&columns.values(rows, Values::new()))?.save(&path)?;
            parts.push(EncryptedValues::open(&path)?);
        }
        if job.query.names().next().is_some() {
            parts.push(client.encrypt_part(&job.query)?);
        }
        Ok(parts[1..].iter().try_fold(parts[0].clone(), |all, part| all.join(part))?)
    })?;
    let reply = seconds.of("run", || Ok(server.run(&inputs)?))?;
    let answers = seconds.of("decrypt", || Ok(client.decrypt(&reply)?))?;
    seconds.of("second run", || Ok(server.run(&inputs)?))?;

    let answers = answers.names().map(|name| Ok((name.into(), as_json(&answers, name)?)));
    let answers = answers.collect::<Outcome<Map<_, _>>>()?;
    println!("{}", json!({"answers": answers, "seconds": seconds.0}));
    Ok(())
}

struct Columns {
    names: csv::StringRecord,
    rows: Vec<Vec<i64>>,
}

impl Columns {
    fn read(path: &Path) -> Outcome<Self> {
        let mut reader = csv::Reader::from_path(path)?;
        let names = reader.headers()?.clone();
        Ok(Self { names, rows: reader.deserialize().collect::<Result<_, _>>()? })
    }

    /// Returns other values with the columns of some rows.
    fn values(&self, rows: &[Vec<i64>], others: Values) -> Values {
        self.names.iter().enumerate().fold(others, |values, (place, name)| {
            values.with(name, &Vec::from_iter(rows.iter().map(|row| row[place])))
        })
    }
}

/// The time of each step.
#[derive(Default)]
struct Seconds(Map<String, Value>);

impl Seconds {
    fn of<T>(&mut self, step: &str, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        let start = Instant::now();
        let result = work()?;
        self.0.insert(step.into(), start.elapsed().as_secs_f64().into());
        Ok(result)
    }
}

fn as_json(answers: &Values, name: &str) -> Outcome<Value> {
    let integers = answers.get_nullable::<i64>(name).map(Value::from);
    Ok(integers.or_else(|_| answers.get_nullable::<f64>(name).map(Value::from))?)
}
