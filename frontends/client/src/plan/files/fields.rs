//! The fields that the records of interfaces and of programs share: types, values, ranges, shapes and declarations.

use crate::error::program::within;
use crate::plan::declaration::{Declaration, Form, InputEncoding};
use crate::plan::files::codes::{read_code, write_code};
use crate::plan::limits::{MAX_ELEMENTS, MAX_RANK};
use crate::plan::number::ElementType;
use crate::plan::planes::{DIGIT_BITS, Digit, Planes, RADIX};
use commons::file::{Cursor, FileError, Outcome, Reader, Record};
use commons::interval::Interval;
use std::sync::Arc;

/// No modulus has as many bits as this.
const MAX_DOUBLINGS: usize = 1 << 13;

/// The number that an input of planes has in place of its form's.
const PLANES: usize = 5;

/// The number of the form of a flag.
const FLAG: usize = 6;

/// The number that comes before the form of an input with a code, which is the last.
const CODE: usize = 10;

/// Adds the number of an element type to a record.
pub fn write_kind(record: &mut Record, kind: ElementType) {
    record.0.push(match kind {
        ElementType::Real => 1,
        ElementType::Exact => 2,
        ElementType::Wrapping { bits, signed } => u64::from(bits) + u64::from(signed),
    });
}

/// Reads an element type.
pub fn read_kind(words: &mut Cursor) -> Outcome<ElementType> {
    match words.word()? {
        1 => Ok(ElementType::Real),
        2 => Ok(ElementType::Exact),
        code if matches!(code & !1, 8 | 16 | 32 | 64) => {
            Ok(ElementType::Wrapping { bits: code as u32 & !1, signed: code & 1 == 1 })
        }
        code => Err(FileError::invalid(format!("there is no type {code}"))),
    }
}

/// Reads a list of at least one value of a type.
pub fn read_values<'a>(words: &mut Cursor<'a>, kind: ElementType) -> Outcome<&'a [u64]> {
    let values = words.list()?;
    let usable = !values.is_empty() && values.iter().all(|&word| kind.holds(word));
    Reader::require(usable, format_args!("a list has no value, or one that is no {kind}"))?;
    Ok(values)
}

/// Adds a list of ranges to a record.
pub fn write_ranges(record: &mut Record, ranges: &[Interval]) {
    record.list(ranges.iter().flat_map(|range| range.words()));
}

/// Reads ranges that repeat over `len` elements.
pub fn read_ranges(words: &mut Cursor, kind: ElementType, len: usize) -> Outcome<Arc<[Interval]>> {
    let (pairs, _) = read_values(words, kind)?.as_chunks();
    let ranges: Arc<[_]> = pairs.iter().map(|&ends| kind.interval(ends)).collect();
    let usable = !ranges.is_empty()
        && len.is_multiple_of(ranges.len())
        && ranges.iter().all(|&range| kind.fits(range));
    Reader::require(usable, "some ranges are empty, or do not fit their tensor")?;
    Ok(ranges)
}

/// Reads a shape that a tensor can have.
pub fn read_shape(words: &mut Cursor) -> Outcome<Arc<[usize]>> {
    let shape = words.several(MAX_RANK, |words| words.size(usize::MAX))?;
    let count = within("elements in a tensor", &shape, MAX_ELEMENTS).map_err(FileError::invalid)?;
    Reader::require(count > 0, "a shape is empty")?;
    Ok(shape.into())
}

/// Adds what is declared of an input or an output to a record.
pub fn write_declaration(record: &mut Record, declared: &Declaration) {
    record.text(&declared.name);
    record.size_list(&declared.shape);
    write_kind(record, declared.kind);
    if let Some(planes) = declared.planes() {
        record.sizes([PLANES]);
        return write_planes(record, planes);
    }
    record.sizes(declared.code().map(|_| CODE));
    match &declared.form {
        Form::Usual => record.sizes([declared.encrypted.into()]),
        Form::Public => record.sizes([2]),
        Form::Sanitized => record.sizes([3]),
        Form::Flag => record.sizes([FLAG]),
        Form::Shares => record.sizes([7]),
        Form::Switched => record.sizes([8]),
        Form::SwitchedSign => record.sizes([9]),
        Form::Relayed(sets) => {
            record.sizes([4, sets.len()]);
            record.sizes(sets.iter().flat_map(|&(level, doublings)| [level, doublings as usize]));
        }
    }
    write_ranges(record, &declared.ranges);
    if let Some(code) = declared.code() {
        write_code(record, code);
    }
}

/// Reads what is declared of an input or an output.
pub fn read_declaration(words: &mut Cursor) -> Outcome<Declaration> {
    let name = words.text()?;
    let shape = read_shape(words)?;
    let kind = read_kind(words)?;
    let first = words.size(CODE)?;
    let number = if first == CODE { words.size(2)? } else { first };
    if number == PLANES {
        let declared = Declaration::of_planes(name, read_planes(words)?);
        Reader::require(
            (&declared.shape, declared.kind) == (&shape, kind),
            "an input does not fit its digits",
        )?;
        return Ok(declared);
    }
    let relay =
        |words: &mut Cursor| Ok((words.size(usize::MAX)?, words.size(MAX_DOUBLINGS)? as u32));
    let form = match number {
        0 | 1 => Form::Usual,
        2 => Form::Public,
        3 => Form::Sanitized,
        FLAG => Form::Flag,
        7 => Form::Shares,
        8 => Form::Switched,
        9 => Form::SwitchedSign,
        _ => Form::Relayed(words.several(2, relay)?.into()),
    };
    let ranges = read_ranges(words, kind, shape.iter().product())?;
    let encoding = InputEncoding::Plain;
    let mut declared =
        Declaration { name, shape, kind, encrypted: number > 0, ranges, form, encoding };
    if first == CODE {
        declared.encoding = InputEncoding::Code(read_code(words, &declared)?.into());
    }
    Ok(declared)
}

fn write_planes(record: &mut Record, planes: &Planes) {
    record.text(&planes.source);
    record.size_list(&planes.shape);
    write_kind(record, planes.kind);
    record.sizes([planes.columns, planes.count, planes.digits.len()]);
    for digit in &planes.digits {
        record.sizes([digit.column, digit.place]);
        write_ranges(record, &[digit.range]);
    }
}

fn read_planes(words: &mut Cursor) -> Outcome<Planes> {
    let source = words.text()?;
    let shape = read_shape(words)?;
    let kind = read_kind(words)?;
    let columns = words.size(MAX_ELEMENTS)?;
    let count = words.size(RADIX)?;
    let has_rows = shape.iter().product::<usize>().is_multiple_of(columns);
    Reader::require(has_rows && kind != ElementType::Real, "its digits are not of integers")?;
    let digits = words.several(MAX_ELEMENTS, |words| {
        Ok(Digit {
            column: words.size(columns - 1)?,
            place: words.size((u64::BITS / DIGIT_BITS) as usize - 1)?,
            range: read_ranges(words, kind, 1)?[0],
        })
    })?;
    Reader::require(count > 0 && !digits.is_empty(), "an input has no planes")?;
    Ok(Planes { source, shape, kind, columns, count, digits })
}
