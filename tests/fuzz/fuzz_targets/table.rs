//! Reads arbitrary bytes as a table, on past its bad rows.
//!
//! An input is three bytes that describe a model, a line of its names, a line of options, a blank line and the table.

#![no_main]

use clap::Parser;
use pozzolan_fuzz::{accepted, parts, scratch_file, seeds};
use tables::{Input, Output, Role, Table, TableOptions, Wanted};

const ROLES: [Role; 5] = [Role::Rows, Role::LoneSample, Role::Sample, Role::Ranges, Role::Labels];

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: TableOptions,
    #[arg(long)]
    keep: Vec<String>,
}

fn plant() {
    let mut tables = seeds::read_all(&["examples/data", "tests/golden", "tests/onnx"], ".csv");
    tables.iter_mut().for_each(|table| table.truncate(600));
    let texts = [
        "sep=;\r\nTitle\r\n\r\nid;a;b\r\n1;\"1.234,5\";2,5\r\n2;n/a;-inf\r\n;;\r\nTotal;1234,5;2,5\r\n",
        "\u{feff},0,1\n0, 1e3, TRUE\n1, 50%, false\n2, \u{2212}1, $3\n",
        "# note\nid\ta (kg)\tb\n2024-01-31\t1 500\t=1\n12:30\t(3)\t#DIV/0!\n",
        "2019|2020\n1|2\n3|4\n",
    ];
    for text in texts {
        tables.push(text.into());
        tables.push(Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    }
    let heads = [
        "\x00\x00\x00\n-",
        "\x02\x00\x00a b\n--keep=id",
        "\x02\x00\x1e\n--ignore=1 --header --decimal=comma",
        "\x01\x04\x00\n--no-header --skip-empty-rows",
        "\x02\x03\x00\n--header-row=2 --encoding=windows-1252",
    ];
    let seeds = heads.iter().flat_map(|head| tables.iter().map(|it| parts::join(&[(head, it)])));
    seeds::plant("table", seeds);
}

fn input(flags: u8) -> Input {
    Input {
        text_code: (flags & 1 != 0).then_some(pozzolan::prelude::text_code),
        takes_gaps: flags & 2 != 0,
        takes_infinities: flags & 4 != 0,
        takes_truths: flags & 8 != 0,
    }
}

fn read_rows(mut table: Table, most_rows: usize) {
    let mut output = Output::new(Vec::new());
    for _ in 0..=most_rows {
        let mut values = Vec::new();
        let mut rows = Vec::new();
        let outcome = table.read(1, &mut values, &mut rows);
        let has_ended = outcome.as_ref().map_or_else(|error| error.row().is_none(), |&it| it == 0);
        assert_eq!(values.len(), accepted(outcome).unwrap_or(0) * table.columns().len());
        if has_ended {
            let _ = (table.skipped(), table.empty_records());
            return;
        }
        if let (Some(&row), Some(last)) = (rows.first(), values.len().checked_sub(1)) {
            let _ = (table.place(row, last), table.quote(last));
        }
        table.kept_cells().for_each(|cell| output.copy(cell).unwrap());
    }
    panic!("the table has more rows than bytes");
}

libfuzzer_sys::fuzz_target!(init: plant(), |bytes: &[u8]| {
    let Some((&[count, role, flags], rest)) = bytes.split_first_chunk() else { return };
    let (head, text) = parts::head_and_body(rest);
    let head = String::from_utf8_lossy(head);
    let (names, options) = head.split_once('\n').unwrap_or((&head, ""));
    let options = options.split(' ').filter(|word| word.starts_with("--"));
    let Ok(arguments) = Arguments::try_parse_from(["table"].into_iter().chain(options)) else { return };

    let names = Vec::from_iter(names.split_whitespace().map(String::from));
    let count = if names.is_empty() { usize::from(count % 32) } else { names.len() };
    let inputs = Vec::from_iter((0..count).map(|index| input(flags >> (index % 2 * 4))));
    let wanted = Wanted {
        count,
        names: &names,
        inputs: if flags == 0 { &[] } else { &inputs },
        kept: &arguments.keep,
        options: &arguments.options,
        role: ROLES[usize::from(role) % ROLES.len()],
    };
    if let Some(table) = accepted(Table::open(scratch_file("table.csv", text), wanted)) {
        read_rows(table, text.len() + 1);
    }
});
