//! A party's plan in a file, and the two messages that only parties send.

use super::parts::{HEAD, WORD, decode_part, write_head};
use super::*;
use crate::graph::{Form, MAX_ELEMENTS, MAX_NODES};
use crate::interface::{Interface, Parameters};
use crate::passes::ranges;
use crate::placement::{Cargo, Step};
use circuits::internals::Workbench;
use circuits::prelude::VectorPublicKey;
use commons::rlwe::Context;

/// The public key for each of a plan's sets of parameters.
pub(crate) struct PublicKeys {
    pub plan: Fingerprint,
    pub keys: Vec<VectorPublicKey>,
}

/// The elements of one tensor, whose type its plan has.
pub(crate) struct ClearValues {
    pub plan: Fingerprint,
    pub words: Words,
}

stored! {
    PartyPlan: PartyPlan, |it| it.fingerprint(), Fingerprint::default();
    PublicKeys: ProgramPublicKey, |it| it.plan, it.keys[0].fingerprint();
    ClearValues: ClearValues, |it| it.plan, Fingerprint::default();
}

/// All of a party's plan but its interface and its graphs.
struct Script {
    names: [String; 2],
    failure_bits: u32,
    steps: Vec<Step>,
    /// Whether it has a part in the clear, and one on ciphertexts.
    has: [bool; 2],
}

fn record(Script { names, failure_bits, steps, has }: &Script) -> Record {
    let mut record = Record::default();
    names.iter().for_each(|name| record.text(name));
    record.sizes([*failure_bits as usize, has[0].into(), has[1].into(), steps.len()]);
    for Step { peer, sends, cargo } in steps {
        record.text(peer);
        record.sizes([(*sends).into()]);
        match cargo {
            Cargo::PublicKey => record.sizes([0]),
            Cargo::EvaluationKey(parameters) => {
                record.sizes([1]);
                if let Parameters::Vectors(parts) = parameters {
                    parts.iter().for_each(|(_, keys)| interface::record_keys(&mut record, keys));
                }
            }
            Cargo::PublicInput(declared) | Cargo::ClearOutput(declared) => {
                record.sizes([if let Cargo::PublicInput(_) = cargo { 2 } else { 3 }]);
                record.input(declared);
            }
            // It is the next of the interface's inputs, or of its outputs.
            Cargo::Encrypted(port) => {
                record.sizes([4 + usize::from(port.declared.form == Form::Sanitized)]);
            }
        }
    }
    record
}

fn parse(words: &mut Cursor, interface: &Interface) -> Read<Script> {
    let (names, failure_bits) =
        ([words.text()?, words.text()?], words.size(u32::MAX as usize)? as u32);
    let mut ports = [interface.inputs.iter(), interface.outputs.iter()];
    let has = [words.flag()?, words.flag()?];
    let steps = words.several(4 * MAX_NODES, |words| {
        let (peer, sends) = (words.text()?, words.flag()?);
        let cargo = match words.size(5)? {
            0 => Cargo::PublicKey,
            1 => {
                let sets = interface.parameters.sets();
                let parts = sets
                    .map(|set| Ok((set.clone(), interface::parse_keys(words, Context::of(set))?)));
                let parameters = Parameters::Vectors(parts.collect::<Read<_>>()?);
                key_bytes(&parameters).map(|_| Cargo::EvaluationKey(parameters)).map_err(invalid)?
            }
            2 => Cargo::PublicInput(words.input()?.into()),
            3 => Cargo::ClearOutput(words.input()?.into()),
            side => {
                let port = ports[side - 4].next().ok_or_else(|| invalid("a transfer has no port"));
                Cargo::Encrypted(port?.clone())
            }
        };
        Ok(Step { peer, sends, cargo })
    })?;
    Ok(Script { names, failure_bits, steps, has })
}

impl Encode for PartyPlan {
    fn encode(&self, output: &mut Writer) -> Read {
        let script = Script {
            names: [&self.name, &self.key_owner].map(ToString::to_string),
            failure_bits: self.failure_bits,
            steps: self.steps.to_vec(),
            has: [self.clear.is_some(), self.plan.is_some()],
        };
        interface::write(&self.interface, output)?;
        record(&script).write(output)?;
        self.clear.iter().try_for_each(|graph| graph::record(graph).write(output))?;
        self.plan.iter().try_for_each(|plan| plan.encode(output))
    }
}

impl Decode for PartyPlan {
    fn decode(input: &mut Reader) -> Read<Self> {
        let fingerprint = input.fingerprints().parameters;
        let common = interface::read_as(input, true)?;
        let Script { names, failure_bits, steps, has } =
            Record::read(input, |words| parse(words, &common), record)?;
        let clear = has[0].then(|| Record::read(input, graph::parse, graph::record)).transpose()?;
        let clear = clear.map(ranges::run).transpose().map_err(invalid)?;
        let mut read_plan = || {
            let own = Interface { fingerprint, ..interface::read_as(input, true)? };
            plan::read_graph(input, own)
        };
        let plan = has[1].then(&mut read_plan).transpose()?;
        let (stored, common) = (common.fingerprint, Interface { fingerprint, ..common });
        let plan =
            Self::new(names, (&common, failure_bits), steps, (clear, plan)).map_err(invalid)?;
        let is_whole = super::fingerprint(&plan.interface) == stored;
        Reader::require(is_whole, "its interface is not that of its transfers").map(|()| plan)
    }
}

impl PublicKeys {
    /// The length of their file.
    pub(crate) fn bytes(parameters: &Parameters) -> u64 {
        let part = |set| HEAD + Workbench::public_key_bytes(set).expect("nothing is written")[0];
        file::ENVELOPE_BYTES + WORD + parameters.sets().map(part).sum::<u64>()
    }
}

impl Encode for PublicKeys {
    fn encode(&self, output: &mut Writer) -> Read {
        output.sizes([self.keys.len()])?;
        let mut keys = self.keys.iter();
        keys.try_for_each(|key| {
            write_head(output, key.fingerprints()).and_then(|()| key.encode(output))
        })
    }
}

impl Decode for PublicKeys {
    fn decode(input: &mut Reader) -> Read<Self> {
        let ([count], plan) = (input.sizes()?, input.fingerprints().parameters);
        Reader::require(
            (1..=2).contains(&count),
            format_args!("no plan has {count} parameter sets"),
        )?;
        Ok(Self { plan, keys: (0..count).map(|_| decode_part(input)).collect::<Read<_>>()? })
    }
}

impl ClearValues {
    /// The length of the file of so many.
    pub(crate) fn bytes(len: usize) -> u64 {
        file::ENVELOPE_BYTES + WORD * (1 + len as u64)
    }
}

impl Encode for ClearValues {
    fn encode(&self, output: &mut Writer) -> Read {
        output.sizes([self.words.len()]).and_then(|()| output.items(&self.words))
    }
}

impl Decode for ClearValues {
    fn decode(input: &mut Reader) -> Read<Self> {
        let ([len], plan) = (input.sizes()?, input.fingerprints().parameters);
        Reader::require((1..=MAX_ELEMENTS).contains(&len), "no tensor has as many values")?;
        Ok(Self { plan, words: input.items(&[len])?.into() })
    }
}
