//! From a file's bytes to text in which every line, the last included, ends with one line feed.

use super::error::Problem;
use super::records::ROW_LIMIT;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, Cursor, Read};

const SAVE: &str = "save the table as CSV in UTF-8";
const UNPACK: &str = "decompress it first";
const FORMATS: [(&[u8], &str, &str); 9] = [
    (b"PK\x03\x04", "a workbook (xlsx, ods) or a zip archive", SAVE),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook (xls)", SAVE),
    (b"PAR1\x15", "a Parquet file", SAVE),
    (b"\x93NUMPY", "a NumPy array", SAVE),
    (b"%PDF-", "a PDF document", SAVE),
    (b"\x1f\x8b", "a gzip file", UNPACK),
    (b"BZh91AY", "a bzip2 file", UNPACK),
    (b"\xfd7zXZ", "an xz file", UNPACK),
    (b"\x28\xb5\x2f\xfd", "a Zstandard file", UNPACK),
];

/// UTF-16 becomes UTF-8. Other bytes pass unchanged, as numbers are ASCII in every code page.
pub(super) fn decode(mut file: impl Read + Send) -> Result<impl Read + Send, Problem> {
    let mut head = Vec::new();
    file.by_ref().take(1024).read_to_end(&mut head)?;
    if let Some(&(_, kind, remedy)) = FORMATS.iter().find(|format| head.starts_with(format.0)) {
        return Err(Problem::Format { kind, remedy });
    }
    // Digits and delimiters in UTF-16 have a zero byte, always on the same side.
    let zeros = |side| head.iter().skip(side).step_by(2).filter(|&&byte| byte == 0).count();
    let mark: &[u8] = match head[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => b"",
        _ if zeros(1) > head.len() / 4 => b"\xff\xfe",
        _ if zeros(0) > head.len() / 4 => b"\xfe\xff",
        _ => b"",
    };
    let bytes = mark.chain(Cursor::new(head)).chain(file);
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(LineFeeds { text: text.chain(&b"\n"[..]), after_return: false })
}

/// The top of the text: 256 KiB, or more if that is only a few lines, up to four of the longest.
pub(super) fn prefix(text: &mut impl Read) -> Result<Vec<u8>, Problem> {
    let (mut prefix, mut lines) = (Vec::new(), 0);
    while lines < 32 && prefix.len() < 4 * ROW_LIMIT {
        let start = prefix.len();
        if text.take(256 << 10).read_to_end(&mut prefix)? == 0 {
            break;
        } else if prefix[start..].contains(&0) {
            return Err(Problem::Format { kind: "binary data or UTF-32", remedy: SAVE });
        }
        lines += prefix[start..].iter().filter(|&&byte| byte == b'\n').count();
    }
    Ok(prefix)
}

/// Turns CR and CRLF into LF, the only line end that the `csv` crate counts.
struct LineFeeds<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.text.read(buffer)?, 0);
            if !self.after_return && !buffer[..count].contains(&b'\r') {
                return Ok(count);
            }
            for index in 0..count {
                let byte = buffer[index];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}
