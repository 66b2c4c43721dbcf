//! Inputs that hold several messages, each a head of text and a body of bytes.

const BETWEEN_MESSAGES: &[u8] = b"\n--next--\n";
const AFTER_HEAD: &[u8] = b"\n\n";

/// Returns each place at which `pattern` starts.
pub fn places<'a>(bytes: &'a [u8], pattern: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    // Every comparison is traced, which is slow, so the standard library searches for the first byte.
    let has_start = |block: &&[u8]| block.contains(&pattern[0]);
    let blocks = (0..).step_by(32).zip(bytes.chunks(32)).filter(move |(_, block)| has_start(block));
    blocks
        .flat_map(|(start, block)| start..start + block.len())
        .filter(|&place| bytes[place..].starts_with(pattern))
}

/// Returns what comes before the first `separator` and after it. Without one, all comes before.
fn cut<'a>(bytes: &'a [u8], separator: &[u8]) -> (&'a [u8], &'a [u8]) {
    match places(bytes, separator).next() {
        Some(place) => (&bytes[..place], &bytes[place + separator.len()..]),
        None => (bytes, &[]),
    }
}

/// Returns the head and the body of one message.
pub fn head_and_body(message: &[u8]) -> (&[u8], &[u8]) {
    cut(message, AFTER_HEAD)
}

/// Returns the head and the body of each of an input's messages.
pub fn split(mut input: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        if input.is_empty() {
            return None;
        }
        let (message, rest) = cut(input, BETWEEN_MESSAGES);
        input = rest;
        Some(head_and_body(message))
    })
}

/// Returns the input that has these messages.
pub fn join(messages: &[(&str, &[u8])]) -> Vec<u8> {
    let messages =
        messages.iter().map(|&(head, body)| [head.as_bytes(), AFTER_HEAD, body].concat());
    Vec::from_iter(messages).join(BETWEEN_MESSAGES)
}
