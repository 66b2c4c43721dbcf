//! Mutating one field of a protobuf message, so that the lengths of the messages around it stay right.

use fastrand::Rng;

/// A field's key, and the bytes of its value without any length.
#[derive(Clone)]
struct Field {
    key: u64,
    value: Vec<u8>,
}

/// The wire types, which are the last three bits of a key.
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

/// Returns the fields of some bytes, if they can be a message and are not empty.
fn decode(mut bytes: &[u8]) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        let key = read_varint(&mut bytes).filter(|key| key >> 3 > 0)?;
        let value = match key & 7 {
            VARINT => varint(read_varint(&mut bytes)?),
            FIXED_64 => bytes.split_off(..8)?.to_vec(),
            FIXED_32 => bytes.split_off(..4)?.to_vec(),
            DELIMITED => {
                let length = read_varint(&mut bytes)? as usize;
                bytes.split_off(..length)?.to_vec()
            }
            _ => return None,
        };
        fields.push(Field { key, value });
    }
    (!fields.is_empty()).then_some(fields)
}

fn encode(fields: &[Field]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Field { key, value } in fields {
        bytes.extend(varint(*key));
        if key & 7 == DELIMITED {
            bytes.extend(varint(value.len() as u64));
        }
        bytes.extend(value);
    }
    bytes
}

fn integer(old: u64, random: &mut Rng) -> u64 {
    let edges = [i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into()];
    match random.u8(..8) {
        0..4 => random.i64(-4..18) as u64,
        4 | 5 => old.wrapping_add_signed(random.i64(-2..=2)),
        6 => 1 << random.u32(..64),
        _ => edges[random.usize(..edges.len())] as u64,
    }
}

/// Mutates a value that is no message: a number, a text, or an array of numbers.
fn mutate_leaf(Field { key, value }: &mut Field, random: &mut Rng) {
    let reals = [0.0, -1.0, 0.5, 1e-40, 1e9, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let size = value.len();
    if *key & 7 == VARINT {
        *value = varint(integer(read_varint(&mut &value[..]).unwrap(), random));
    } else if *key & 7 == FIXED_64 || (size > 0 && size.is_multiple_of(8) && random.bool()) {
        let word = &mut value.as_chunks_mut().0[random.usize(..size / 8)];
        *word = integer(u64::from_le_bytes(*word), random).to_le_bytes();
    } else if *key & 7 == FIXED_32 || (size > 0 && size.is_multiple_of(4) && random.bool()) {
        let real = reals[random.usize(..reals.len())];
        value.as_chunks_mut().0[random.usize(..size / 4)] = real.to_le_bytes();
    } else {
        value.resize(size + 16, 0);
        let size = libfuzzer_sys::fuzzer_mutate(value, size, size + 16);
        value.truncate(size);
    }
}

/// Returns a message with one field changed, at any depth. The field may come from the same place in `donor`.
pub fn mutate(message: &[u8], donor: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut fields = decode(message)?;
    let donated = decode(donor).unwrap_or_default();
    // Long fields hold more structure, so they are chosen more often.
    let weight = |field: &Field| field.value.len().min(400) + 4;
    let mut ticket = random.usize(..fields.iter().map(weight).sum::<usize>());
    let place = fields.iter().position(|field| {
        let is_chosen = ticket < weight(field);
        ticket = ticket.saturating_sub(weight(field));
        is_chosen
    })?;
    let field = &mut fields[place];
    let peer = random.choice(Vec::from_iter(donated.iter().filter(|it| it.key == field.key)));
    let peer = peer.map_or(&[][..], |peer| &peer.value);
    match random.u8(..16) {
        0 => _ = fields.remove(place),
        1 => fields.insert(place, random.choice(&donated).unwrap_or(&fields[place]).clone()),
        2 | 3 if !peer.is_empty() => field.value = peer.to_vec(),
        _ => match (field.key & 7 == DELIMITED).then(|| mutate(&field.value, peer, random)) {
            Some(Some(inner)) => field.value = inner,
            _ => mutate_leaf(field, random),
        },
    }
    Some(encode(&fields))
}
