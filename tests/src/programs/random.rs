//! Seeded random programs.

use super::*;
use std::collections::BTreeMap;

/// An operation that only some types have.
type Extra<T> = fn(&mut Source, &Tensor<T>, &Tensor<T>) -> Tensor<T>;

fn none<T: Sample>(_: &mut Source, a: &Tensor<T>, b: &Tensor<T>) -> Tensor<T> {
    a * b
}

fn smooth(source: &mut Source, a: &Tensor<f64>, b: &Tensor<f64>) -> Tensor<f64> {
    match source.random.u8(..10) {
        0..3 => a.sigmoid(),
        3..5 => (a * 0.3).tanh(),
        5 => (a * 0.1).exp(),
        6 => b / (a * a + 1.0),
        7 => (a * a + 0.5).sqrt(),
        8 => (a * a + 2.0).ln(),
        _ => a.gelu(),
    }
}

fn kinked(source: &mut Source, a: &Tensor<f64>, b: &Tensor<f64>) -> Tensor<f64> {
    match source.random.u8(..4) {
        0 => a.relu(),
        1 => a.min(b),
        2 => a.abs(),
        _ => a.sigmoid(),
    }
}

fn of_integers<T: Sample + Whole>(source: &mut Source, a: &Tensor<T>, b: &Tensor<T>) -> Tensor<T> {
    let last = a.shape().len().saturating_sub(1);
    match source.random.u8(..12) {
        6 => a.between(T::of(1), b).or(b.is_in([0, 3].map(T::of))),
        7 => a.ne(b).and(a.ge(T::of(2)).not()),
        8 => a / b.max(T::of(1)),
        9 => a % T::of(3),
        10 => a.sort(last),
        11 => a.median(last),
        0 => a.gt(b),
        1 => a.eq(b),
        2 => a.max(b),
        3 => a.abs(),
        4 => a.lt(T::of(2)).select(b, a),
        _ => a.relu().min(T::of(5)).lookup(&[3, -1, 4, 1, -5, 9].map(T::of)),
    }
}

/// Some filters on a few columns, and then totals of the rows that pass, some of which are compared.
fn query(source: &mut Source, rows: usize) -> Vec<Tensor<i64>> {
    let rows = source.random.usize(2..=rows.max(2));
    let column = |source: &mut Source| {
        let least = source.random.i64(-50..50);
        let greatest = least + source.random.i64(0..1 << source.random.clone().u8(1..12));
        (source.encrypted(&[rows], least..=greatest), least - 3..=greatest + 3)
    };
    let columns = [(); 3].map(|()| column(source));
    let mut filters = Vec::new();
    for _ in 0..3 {
        let (column, range) = &columns[source.random.usize(..3)];
        let [low, high] = [(); 2].map(|()| match source.random.u8(..4) {
            0 => source.constant(&[], range.clone()),
            1 => source.clear(&[], range.clone()),
            2 => source.encrypted(&[], range.clone()),
            _ => &columns[source.random.usize(..3)].0 + source.random.i64(-2..=2),
        });
        filters.push(match source.random.u8(..4) {
            0 => column.gt(low),
            1 => column.le(low),
            2 => column.ne(low),
            _ => column.between(low, high),
        });
    }
    let chosen = filters[0].or(filters[1].not()).and(&filters[2]);
    let sum = (&chosen * &columns[0].0).sum(0);
    let last = match source.random.u8(..3) {
        0 => columns[1].0.sum_by(&filters[0], 0..=1),
        1 => sum.gt(chosen.sum(0)),
        _ => sum.relu(),
    };
    vec![chosen.sum(0), sum, last]
}

/// Some steps on a few inputs, each on earlier results. Steps whose shapes do not fit are left out.
fn program<T: Sample>(
    source: &mut Source,
    [rows, width]: [usize; 2],
    largest: i64,
    extra: Extra<T>,
) -> Vec<Tensor<T>> {
    let rows = source.random.usize(1..=rows);
    let width = source.random.usize(1..=width);
    let is_signed = format!("{:?}", T::of(-1)).contains('-');
    let range = |largest: i64| T::of(if is_signed { -largest / 2 - 1 } else { 0 })..=T::of(largest);
    let shapes = [&[rows, width][..], &[width], &[rows, 1]];
    let mut pool = Vec::from_iter(
        [0, source.random.usize(..3)].map(|it| source.encrypted(shapes[it], range(largest))),
    );
    for _ in 0..source.random.usize(3..10) {
        let a = &pool[pool.len() - 1 - source.random.usize(..2)];
        let b = &pool[source.random.usize(..pool.len())];
        let shape = a.shape();
        let choice = source.random.u8(..18);
        let axis = source.random.usize(..shape.len().max(1));
        let size = shape.get(axis).copied().unwrap_or(1);
        let tail = &shape[source.random.usize(..=shape.len())..];
        let some = source.random.usize(..size);
        let other = source.random.usize(1..=4);
        let next = match choice {
            0 => a + b,
            1 => a - b,
            2 => a * b,
            3 => a * source.constant(tail, range(3)),
            4 => source.constant(tail, range(3)) - a,
            5 => a * source.clear(tail, range(2)) + source.clear(tail, range(2)),
            6 => a.matmul(&source.constant(&[*shape.last().unwrap_or(&1), other], range(2))),
            7 => a.sum(axis),
            8 => a.rotate_left(axis, some),
            9 => a.slice(axis, some..size),
            10 => Tensor::concatenate(&[a.clone(), b.clone()], axis),
            11 => a.segment_sum(axis, &Vec::from_iter((0..size).map(|at| at * 7 % other)), other),
            12 => a.permute(&[1, 0]),
            13 => a * b + a * a,
            _ => extra(source, a, b),
        };
        pool.push(if matches!(next.check(), Err(ProgramError::Operands { ref reason, .. }) if !reason.contains("no result")) { a.clone() } else { next });
    }
    pool.split_off(pool.len() - 2)
}

/// Runs the program of each seed, and counts them by scheme, with the refused ones under "refused".
pub fn random_programs<E: Engine>(
    make: impl Fn() -> E,
    planner: &Planner,
    seeds: std::ops::Range<u64>,
    rows: usize,
) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for seed in seeds {
        // A corner takes a level for each bit.
        let errors = if seed % 8 == 2 { [0.3, 0.1, 0.03] } else { [1e-2, 1e-3, 1e-5] };
        let error = errors[seed as usize / 8 % 3];
        let few = [3, 3];
        let planner = planner.clone().error(error);
        let outcome = match seed % 8 {
            0 => agree(make(), &planner, seed, |it| program::<f64>(it, [rows, 40], 3, none)),
            1 => agree(make(), &planner, seed, |it| program(it, [rows, 12], 1, smooth)),
            2 => agree(make(), &planner, seed, |it| program(it, [rows.min(70), 12], 1, kinked)),
            3 if seed % 16 == 3 => agree(make(), &planner, seed, |it| query(it, rows)),
            3 => agree(make(), &planner, seed, |it| program::<i64>(it, [rows, 40], 1000, none)),
            4 => agree(make(), &planner.scheme(Scheme::Bfv), seed, |it| {
                program::<i64>(it, [rows, 12], 9, none)
            }),
            5 => agree(make(), &planner, seed, |it| program::<i64>(it, few, 6, of_integers)),
            6 => agree(make(), &planner, seed, |it| {
                program::<Wrapping<u8>>(it, few, 40, of_integers)
            }),
            _ => {
                agree(make(), &planner, seed, |it| program::<Wrapping<i8>>(it, few, 5, of_integers))
            }
        };
        let name = match outcome {
            Ok(told) => {
                assert!(told.error_bound <= error, "seed {seed}: {told}");
                println!("seed {seed}: {}, in about {:.0?}", told.scheme, told.time);
                told.scheme.to_string()
            }
            Err(refusal) => {
                println!("seed {seed}: {refusal}");
                "refused".into()
            }
        };
        *counts.entry(name).or_default() += 1;
    }
    counts
}

pub fn random_programs_are_right_or_refused<E: Engine>(make: impl Fn() -> E) {
    let counts = random_programs(make, &small(64), 0..48, 70);
    assert!(
        counts.len() >= 4 && counts.get("refused").is_none_or(|&refused| refused <= 8),
        "{counts:?}"
    );
}
