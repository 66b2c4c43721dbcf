//! The programs that are timed. Prices are in cents, discounts and taxes in hundredths, and dates in days from 1992-01-01.

use pozzolan::prelude::{Column, Planner, Program, Table, Tensor, Values};

/// A program, its planner, and the inputs that are not columns.
pub(crate) struct Job {
    pub planner: Planner,
    pub program: Program,
    pub query: Values,
}

impl Job {
    fn new(program: Program) -> Self {
        Self { planner: Planner::new(), program, query: Values::new() }
    }

    /// Returns the job of that name, on a table of so many rows if it has one.
    pub(crate) fn named(name: &str, rows: usize) -> Option<Self> {
        match name {
            "adult" => Some(adult(rows)),
            "q6" => Some(forecast_revenue(&LineItems::new(rows))),
            "q1" => Some(pricing_summary(&LineItems::new(rows))),
            "distance" => Some(distance()),
            "total" => Some(total()),
            _ => None,
        }
    }
}

/// Written with tensors, as a first attempt would be.
fn adult(rows: usize) -> Job {
    let age = Tensor::encrypted("age", &[rows], 17..=90_i64);
    let education = Tensor::encrypted("education", &[rows], 1..=16_i64);
    let hours = Tensor::encrypted("hours", &[rows], 1..=99_i64);
    let matches = age.gt(40) * education.ge(13);
    Job::new(
        Program::new().output("count", &matches.sum(0)).output("hours", &(matches * hours).sum(0)),
    )
}

/// The columns that both queries of TPC-H read.
struct LineItems {
    table: Table,
    shipped: Column<i64>,
    quantity: Column<i64>,
    price: Column<i64>,
    discount: Column<i64>,
}

const LAST_DAY: i64 = 2526;

impl LineItems {
    fn new(rows: usize) -> Self {
        let table = Table::new(rows);
        Self {
            shipped: table.column("shipped", 0..=LAST_DAY),
            quantity: table.column("quantity", 1..=50),
            price: table.column("price", 90_000..=10_495_000),
            discount: table.column("discount", 0..=10),
            table,
        }
    }
}

/// TPC-H Q6, with all five constants encrypted.
fn forecast_revenue(items: &LineItems) -> Job {
    let day = |name| Tensor::encrypted(name, &[], 0..=LAST_DAY);
    let discount = |name| Tensor::encrypted(name, &[], 0..=10_i64);
    let in_year = items.shipped.between(day("first day"), day("last day"));
    let is_discounted = items.discount.between(discount("least"), discount("most"));
    let is_small = items.quantity.lt(Tensor::encrypted("too many", &[], 1..=50_i64));
    let matches = items.table.filter(&in_year.and(&is_discounted).and(&is_small));
    let constants =
        [("first day", 731_i64), ("last day", 1095), ("least", 5), ("most", 7), ("too many", 24)];
    Job {
        query: constants.iter().fold(Values::new(), |query, (name, it)| query.with(name, &[*it])),
        ..Job::new(
            Program::new().output("revenue", &matches.sum(&(&items.price * &items.discount))),
        )
    }
}

/// TPC-H Q1, whose constant both sides know.
fn pricing_summary(items: &LineItems) -> Job {
    let LineItems { table, shipped, quantity, price, discount } = items;
    let groups = table
        .filter(&shipped.le(2436))
        .group_by(&table.column("returned", 0..=2))
        .group_by(&table.column("status", 0..=1));
    let discounted = price * (100 - discount);
    let charge = &discounted * (100 + table.column("tax", 0..=8_i64));
    let program = Program::new()
        .output("sum_qty", &groups.sum(quantity))
        .output("sum_base_price", &groups.sum(price))
        .output("sum_disc_price", &groups.sum(&discounted))
        .output("sum_charge", &groups.sum(&charge))
        .output("avg_qty", &groups.mean(quantity))
        .output("avg_price", &groups.mean(price))
        .output("avg_disc", &groups.mean(discount))
        .output("count_order", &groups.count());
    Job { planner: Planner::new().public_program(), ..Job::new(program) }
}

fn distance() -> Job {
    let [x, y] = ["x", "y"].map(|name| Tensor::encrypted(name, &[128], -100..=100_i64));
    let difference = x - y;
    Job::new(Program::new().output("near", &(&difference * &difference).sum(0).lt(70)))
}

/// A division by 4 needs the digits of the total, and then only drops the lowest. To hide the 4 would add a washing of the reply.
fn total() -> Job {
    let x = Tensor::encrypted("x", &[256], 0..=65_535_i64);
    let program = Program::new().output("quarter", &(x.sum(0) / 4));
    Job { planner: Planner::new().public_program(), ..Job::new(program) }
}
