//! The Rust side of `overhead.py`, which starts it in a folder with a model's plans and rows.
//!
//! Each line of its input has the name of a case and a count. It calls that case so often, and prints each call's seconds.

use pozzolan::prelude::*;
use std::error::Error;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let Some(folder) = std::env::var_os("POZZOLAN_OVERHEAD").map(PathBuf::from) else {
        eprintln!("benches/measure.py runs this benchmark");
        return Ok(());
    };
    let model = ModelServerPlan::load(folder.join("server.plan"))?;
    let cells = std::fs::read_to_string(folder.join("rows"))?;
    let rows = cells.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let key = ProgramClientKey::generate(model.plan())?;
    let executor = Device::Cpu.executor(model.plan(), &key.evaluation_key()?)?;

    let vectors =
        VectorClientKey::generate(&RlweRequest::ckks(1, 20).magnitude(4.0).parameters()?)?;
    let evaluator = Device::Cpu.vector_evaluator(&vectors.evaluation_key()?)?;
    let x = evaluator.upload(&vectors.encrypt(&[0.5_f64; 4], 0.0..=1.0)?)?;

    let integers = ClientKey::generate(TfheParameters::default())?;
    let evaluator = Device::Cpu.evaluator(&integers.evaluation_key()?)?;
    let n = evaluator.upload(&integers.encrypt(&[3_u8])?)?;

    let call = |case: &str| -> Outcome {
        match case {
            "predict" => {
                let reply =
                    model.client().encrypt(&key, &rows)?.evaluate(&executor, RunOptions::new())?;
                black_box(model.client().decrypt(&key, &reply)?);
            }
            "x + x" => (&x + &x).check()?,
            "x + 0.5" => (&x + 0.5).check()?,
            "x * x" => (&x * &x).check()?,
            "rotate" => x.rotate_left(1).check()?,
            "n + n" => (&n + &n).check()?,
            "n + 1" => (&n + 1).check()?,
            _ => return Err(format!("there is no case {case:?}").into()),
        }
        Ok(())
    };
    for line in std::io::stdin().lines() {
        let line = line?;
        let (case, count) = line.split_once(',').ok_or("a line has a case and a count")?;
        let mut seconds = Vec::new();
        for _ in 0..count.parse()? {
            let start = Instant::now();
            call(case)?;
            seconds.push(start.elapsed().as_secs_f64().to_string());
        }
        println!("{}", seconds.join(" "));
    }
    Ok(())
}
