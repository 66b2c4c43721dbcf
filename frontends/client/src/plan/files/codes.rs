//! The fields of an input's [code](crate::plan::codes), and of the [answers](crate::plan::answers) of an interface.

use crate::error::program::within;
use crate::plan::answers::{Answer, Count, Formula, Piece, Rank, Total};
use crate::plan::codes::{Code, CodeFunction, Extent, Limb, RadixDigit, Source};
use crate::plan::declaration::Declaration;
use crate::plan::files::fields::{read_kind, read_ranges, read_shape, write_kind, write_ranges};
use crate::plan::limits::{MAX_ELEMENTS, MAX_NODES, MAX_RANK, MAX_ROWS};
use crate::plan::number::ElementType;
use commons::file::{Cursor, FileError, Outcome, Reader, Record};

/// No exponent of a limb or of a total is larger in size. The square of a double needs under half of it.
const MAX_EXPONENT: i128 = 5000;
/// No origin, unit or threshold of a digit is larger in size.
const MAX_INTEGER: i128 = 1 << 96;

fn write_integer(record: &mut Record, integer: i128) {
    record.0.extend([integer as u64, (integer >> 64) as u64]);
}

fn read_integer(words: &mut Cursor, limit: i128) -> Outcome<i128> {
    let integer = i128::from(words.word()?) | i128::from(words.word()?) << 64;
    Reader::require((-limit..=limit).contains(&integer), "an integer is out of range")?;
    Ok(integer)
}

/// Adds a code to a record.
pub(super) fn write_code(record: &mut Record, code: &Code) {
    let Source { name, shape, kind, ranges, extent, is_nullable } = &*code.source;
    record.text(name);
    record.size_list(shape);
    write_kind(record, *kind);
    write_ranges(record, ranges);
    record.sizes([*extent as usize, usize::from(*is_nullable), code.stride, code.place]);
    match code.function {
        CodeFunction::Value => record.sizes([0]),
        CodeFunction::One => record.sizes([1]),
        CodeFunction::IsPresent => record.sizes([2]),
        CodeFunction::AtMost(RadixDigit { origin, unit, radix }, most) => {
            record.sizes([3]);
            for integer in [origin, unit, radix.unwrap_or(0), most] {
                write_integer(record, integer);
            }
        }
        CodeFunction::Limb(Limb { power, exponent, bits }) => {
            record.sizes([4, power as usize, bits.unwrap_or(0) as usize]);
            write_integer(record, exponent.into());
        }
    }
}

fn read_source(words: &mut Cursor) -> Outcome<Source> {
    let name = words.text()?;
    let shape = words.several(MAX_RANK, |words| words.size(MAX_ROWS))?;
    let len = within("elements in a table", &shape, usize::MAX).map_err(FileError::invalid)?;
    Reader::require(len > 0, "a shape is empty")?;
    let kind = read_kind(words)?;
    let ranges = read_ranges(words, kind, len)?;
    let extent = [Extent::Whole, Extent::AllRows, Extent::SomeRows][words.size(2)?];
    Ok(Source { name, shape: shape.into(), kind, ranges, extent, is_nullable: words.flag()? })
}

fn read_function(words: &mut Cursor, kind: ElementType) -> Outcome<CodeFunction> {
    Ok(match words.size(4)? {
        0 => CodeFunction::Value,
        1 => CodeFunction::One,
        2 => CodeFunction::IsPresent,
        3 => {
            let mut integer = || read_integer(words, MAX_INTEGER);
            let [origin, unit, radix, most] = [integer()?, integer()?, integer()?, integer()?];
            let is_digit = kind != ElementType::Real && unit > 0 && radix >= 0;
            Reader::require(is_digit, "an input has a digit that no integer has")?;
            let radix = (radix > 0).then_some(radix);
            CodeFunction::AtMost(RadixDigit { origin, unit, radix }, most)
        }
        _ => {
            let power = words.size(2)? as u32;
            let bits = words.size(62)? as u32;
            let exponent = read_integer(words, MAX_EXPONENT)? as i32;
            Reader::require(power > 0, "an input has a limb of no power")?;
            CodeFunction::Limb(Limb { power, exponent, bits: (bits > 0).then_some(bits) })
        }
    })
}

/// Reads the code of an input that is otherwise declared so.
pub(super) fn read_code(words: &mut Cursor, declared: &Declaration) -> Outcome<Code> {
    let source = read_source(words)?;
    let stride = words.size(MAX_ELEMENTS)?;
    let place = words.size(MAX_ELEMENTS)?;
    let function = read_function(words, source.kind)?;
    let covers_source = match (source.extent, declared.shape.first(), source.shape.first()) {
        (Extent::Whole, ..) => declared.len() * stride == source.shape.iter().product(),
        (_, Some(block), Some(_)) => {
            declared.len() / block * stride == source.row_len()
                && source.row_len().is_multiple_of(source.ranges.len())
        }
        _ => false,
    };
    let code = Code { source: source.into(), stride, place, function };
    let fits = covers_source && place < stride && code.kind() == declared.kind;
    Reader::require(fits && declared.encrypted, "an input does not fit its code")?;
    Ok(code)
}

/// Adds an answer to a record.
pub(super) fn write_answer(record: &mut Record, answer: &Answer) {
    record.text(&answer.name);
    record.size_list(&answer.shape);
    write_kind(record, answer.kind);
    record.sizes([answer.pieces.len()]);
    for Piece { len, formula, count, totals } in &answer.pieces {
        record.sizes([*len]);
        write_formula(record, *formula);
        match count {
            Count::Known(count) => record.0.extend([0, *count]),
            Count::Output(name) => {
                record.sizes([1]);
                record.text(name);
            }
        }
        record.sizes([totals.len()]);
        for Total(limbs) in totals {
            record.sizes([limbs.len()]);
            for (name, exponent) in limbs {
                record.text(name);
                write_integer(record, (*exponent).into());
            }
        }
    }
}

fn write_formula(record: &mut Record, formula: Formula) {
    match formula {
        Formula::Value => record.sizes([0]),
        Formula::Root => record.sizes([1]),
        Formula::Mean => record.sizes([2]),
        Formula::Variance(lost) => record.sizes([3, lost as usize]),
        Formula::Deviation(lost) => record.sizes([4, lost as usize]),
        Formula::ZeroDivisor => record.sizes([5]),
        Formula::Ranked(rank, least) => {
            match rank {
                Rank::Nth(place) => record.0.extend([6, place]),
                Rank::Median => record.sizes([7]),
                Rank::Last => record.sizes([8]),
            }
            write_integer(record, least);
        }
    }
}

fn read_formula(words: &mut Cursor) -> Outcome<Formula> {
    let rank = match words.size(8)? {
        0 => return Ok(Formula::Value),
        1 => return Ok(Formula::Root),
        2 => return Ok(Formula::Mean),
        3 => return Ok(Formula::Variance(words.size(MAX_ROWS)? as u32)),
        4 => return Ok(Formula::Deviation(words.size(MAX_ROWS)? as u32)),
        5 => return Ok(Formula::ZeroDivisor),
        6 => Rank::Nth(words.word()?),
        7 => Rank::Median,
        _ => Rank::Last,
    };
    Ok(Formula::Ranked(rank, read_integer(words, MAX_INTEGER)?))
}

/// Reads an answer. The caller checks that the outputs which it names exist.
pub(super) fn read_answer(words: &mut Cursor) -> Outcome<Answer> {
    let name = words.text()?;
    let shape = read_shape(words)?;
    let kind = read_kind(words)?;
    let limb = |words: &mut Cursor| Ok((words.text()?, read_integer(words, MAX_EXPONENT)? as i32));
    let pieces = words.several(MAX_NODES, |words| {
        let len = words.size(MAX_ELEMENTS)?;
        let formula = read_formula(words)?;
        let count = match words.flag()? {
            false => Count::Known(words.size(MAX_ROWS)? as u64),
            true => Count::Output(words.text()?),
        };
        let totals = words.several(MAX_NODES, |words| words.several(MAX_NODES, limb).map(Total))?;
        Reader::require(formula.fits(totals.len(), kind), "an answer does not fit its totals")?;
        Ok(Piece { len, formula, count, totals })
    })?;
    let len: usize = pieces.iter().map(|piece| piece.len).sum();
    Reader::require(len == shape.iter().product(), "an answer does not fit its shape")?;
    Ok(Answer { name, shape, kind, pieces })
}
