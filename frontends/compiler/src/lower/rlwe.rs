//! Lowering a whole program on CKKS, BGV or BFV: each node in each domain, and then the outputs.

use super::node::{Ciphertexts, NodeLowering};
use super::unit_masks::UnitMasks;
use crate::graph::{Approximant, NodeId, Op};
use crate::memory::require_memory;
use crate::packed::{PackedId, PackedOp, PackedProgram, RlweOp};
use crate::release::{Release, doublings, input_state};
use client::error::circuit;
use client::error::program::Outcome;
use client::plan::declaration::Form;
use client::plan::interface::{FLOODING_BITS, OutputPolicy, Port};
use commons::rlwe::EXTRACTION_BITS;
use ir::{Domain, DomainId, InstructionList, PortPart, Role, ValueId, ValueType};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use vector::VectorBuilder;

/// A list, and what was found on the way to it.
pub(crate) struct Lowered {
    pub list: InstructionList,
    /// The outputs, each with the level that it leaves at in each domain.
    pub outputs: Vec<Port>,
    /// For each output, the part of its error that is noise: all but what polynomials miss of their functions.
    pub noise: Vec<f64>,
    pub spare: Spare,
    /// The nodes whose offer of a bootstrap was taken.
    pub bootstrapped: BTreeSet<NodeId>,
    /// How each transfer between parties travels.
    pub transfers: BTreeMap<NodeId, Vec<(usize, u32)>>,
}

/// What every output has left before it is lowered.
#[derive(Clone, Copy)]
pub(crate) struct Spare {
    pub levels: usize,
    /// The bits of the modulus above its noise.
    pub bits: f64,
}

/// The result of an encrypted node in one domain.
#[derive(Clone, Copy)]
struct NodeResult {
    ciphertexts: Ciphertexts,
    /// The part of its error that is noise, if the policy needs that told apart, and otherwise all of its error.
    noise: f64,
}

struct Lowering<'a> {
    program: &'a PackedProgram,
    policy: OutputPolicy,
    domains: &'a [Arc<Domain>],
    builder: VectorBuilder,
    unit_masks: UnitMasks,
    /// For each domain, the result of each packed node so far that is encrypted.
    results: Vec<Vec<Option<NodeResult>>>,
    spare: Spare,
    bootstrapped: BTreeSet<NodeId>,
    transfers: BTreeMap<NodeId, Vec<(usize, u32)>>,
}

/// Lowers a program in each of some domains. An output whose port has no levels leaves at the lowest that it can.
pub(crate) fn lower(
    program: &PackedProgram,
    domains: &[Arc<Domain>],
    policy: OutputPolicy,
    mut outputs: Vec<Port>,
) -> Outcome<Lowered> {
    let mut lowering = Lowering {
        program,
        policy,
        domains,
        builder: VectorBuilder::new(domains.to_vec())?,
        unit_masks: UnitMasks::default(),
        results: vec![Vec::with_capacity(program.nodes.len()); domains.len()],
        spare: Spare { levels: usize::MAX, bits: f64::INFINITY },
        bootstrapped: BTreeSet::new(),
        transfers: BTreeMap::new(),
    };
    let mut checked_bytes = 1 << 20;
    for (index, node) in program.nodes.iter().enumerate() {
        for domain in 0..domains.len() {
            let result = lowering.lower_node(PackedId::new(index), domain);
            lowering.results[domain]
                .push(result.map_err(|cause| program.source(node).origin.blame(cause))?);
        }
        // The list's vectors grow by doubling.
        if lowering.builder.ir.bytes() > checked_bytes {
            checked_bytes = 2 * lowering.builder.ir.bytes();
            require_memory(checked_bytes, 1)?;
        }
    }

    let mut leaving = Vec::new();
    let mut noise = Vec::new();
    for (number, (port, &id)) in outputs.iter_mut().zip(&program.outputs).enumerate() {
        for domain in 0..domains.len() {
            let value = lowering.prepare_output(id, domain, port);
            let value = value.map_err(|cause| program.source(&program[id]).origin.blame(cause))?;
            leaving.push((PortPart { port: number, part: domain }, program[id].source, value));
        }
        noise.push(lowering.result(id, 0).noise);
    }
    // The outputs come last, so that no checkpoint falls between them.
    let Lowering { builder, spare, bootstrapped, transfers, .. } = lowering;
    let mut builder = builder.ir;
    for (part, source, value) in leaving {
        builder.output(part, value)?;
        builder.end_region(source, Role::Output, value);
    }
    Ok(Lowered { list: builder.finish(), outputs, noise, spare, bootstrapped, transfers })
}

impl Lowering<'_> {
    fn result(&self, id: PackedId, domain: usize) -> NodeResult {
        self.results[domain][id.index()].expect("it is encrypted")
    }

    fn at(&mut self, id: PackedId, domain: usize) -> NodeLowering<'_> {
        let context = self.domains[domain].context();
        NodeLowering {
            builder: &mut self.builder,
            unit_masks: &mut self.unit_masks,
            program: self.program,
            node: &self.program[id],
            domain: DomainId::new(domain),
            context,
        }
    }

    /// Emits the region of a node, unless the node is clear.
    fn lower_node(&mut self, id: PackedId, domain: usize) -> circuit::Outcome<Option<NodeResult>> {
        let node = &self.program[id];
        let operands = Vec::from_iter(
            node.operands.iter().map(|operand| self.results[domain][operand.index()]),
        );
        let bootstraps_before = self.builder.ir.bootstraps().len();
        let mut ciphertexts = match &node.op {
            PackedOp::Clear => return Ok(None),
            PackedOp::Integer(_) => unreachable!("the program is packed for RLWE"),
            PackedOp::Input(port) => {
                let Op::Input(input) = &self.program.source(node).op else {
                    unreachable!("it was packed from one")
                };
                self.take_in(id, PortPart { port: *port, part: domain }, &input.form)?.into()
            }
            PackedOp::Rlwe(op) => {
                let operands = Vec::from_iter(
                    operands.iter().map(|operand| operand.map(|operand| operand.ciphertexts)),
                );
                let result = self.at(id, domain).lower(op, &operands)?;
                if let (RlweOp::Flag(_), [Some(input)]) = (op, &operands[..]) {
                    let lowering = self.at(id, domain);
                    let unused = lowering.level(input.value) - lowering.flag_level();
                    self.spare.levels = self.spare.levels.min(unused);
                }
                result
            }
        };
        if let PackedOp::Rlwe(RlweOp::Transfer) = node.op {
            ciphertexts = self.transfer(id, domain, ciphertexts.value)?.into();
        }
        let is_offer = matches!(node.op, PackedOp::Rlwe(RlweOp::Bootstrap(..)));
        if is_offer && self.builder.ir.bootstraps().len() > bootstraps_before {
            self.bootstrapped.insert(node.source);
        }
        self.builder.ir.end_region(
            node.source,
            if is_offer { Role::Bootstrap } else { Role::Compute },
            ciphertexts.value,
        );

        let mut noise = self.builder.ir.state(ciphertexts.value).error_bound();
        if let PackedOp::Rlwe(op) = &node.op
            && self.policy.flooding.is_some_and(|flooding| flooding.is_proved)
        {
            noise = self.noise_alone(id, op, &operands).unwrap_or(noise);
            if let RlweOp::Polynomial(Approximant::Polynomial(polynomial, _)) = op {
                // The bounds are logarithms, which keep about 46 bits of this difference.
                noise = noise - polynomial.distance + noise * 2f64.powi(-40);
            }
        }
        Ok(Some(NodeResult { ciphertexts, noise }))
    }

    fn take_in(&mut self, id: PackedId, part: PortPart, form: &Form) -> circuit::Outcome<ValueId> {
        let node = &self.program[id];
        let range = self.program.source(node).range;
        let count = node.layout.count();
        let copies = 1 + self.program.shifts.get(&node.source).map_or(0, Vec::len);
        let state =
            input_state(self.domains[part.part].context(), part.part, form, range, copies * count)?;
        let all = self.builder.ir.input(part, ValueType::Rlwe(DomainId::new(part.part), state));
        if copies == 1 { Ok(all) } else { self.builder.ir.gather(all, (0..count).collect()) }
    }

    /// Gives a value out and takes it in again, as the next party will get it. Only a whole placed program has a
    /// transfer, and that is never run, so the ports are just numbers that no input or output has.
    fn transfer(
        &mut self,
        id: PackedId,
        domain: usize,
        sent: ValueId,
    ) -> circuit::Outcome<ValueId> {
        let state = self.builder.ir.state(sent);
        let travels = self.transfers.entry(self.program[id].source).or_default();
        travels.push((state.level, doublings(state)?));
        let form = Form::Relayed(travels[..].into());
        let part = PortPart {
            port: self.program.nodes.len() + self.program.outputs.len() + id.index(),
            part: domain,
        };
        self.builder.ir.output(part, sent)?;
        self.take_in(id, part, &form)
    }

    /// Returns a node's error if every polynomial before it were the very function that it stands for. That takes
    /// lowering the node again on the side, unless no polynomial is before it.
    ///
    /// With less error a node may take other levels, which have no keys. There is then no answer.
    fn noise_alone(
        &self,
        id: PackedId,
        op: &RlweOp,
        operands: &[Option<NodeResult>],
    ) -> Option<f64> {
        let state = |operand: &NodeResult| self.builder.ir.state(operand.ciphertexts.value);
        if operands.iter().flatten().all(|operand| operand.noise >= state(operand).error_bound()) {
            return None;
        }
        // Only CKKS has a proved budget, and it has one domain.
        let domain = DomainId::new(0);
        let mut builder = self.builder.sibling();
        let mut quieter = vec![None; operands.len()];
        for (port, operand) in operands.iter().enumerate() {
            let Some(operand) = operand else { continue };
            let state = state(operand).with_error(operand.noise).ok()?;
            let value =
                builder.ir.input(PortPart { port, part: 0 }, ValueType::Rlwe(domain, state));
            quieter[port] = Some(Ciphertexts { value, ..operand.ciphertexts });
        }
        let context = self.domains[0].context();
        let mut lowering = NodeLowering {
            unit_masks: &mut UnitMasks::default(),
            builder: &mut builder,
            program: self.program,
            node: &self.program[id],
            domain,
            context,
        };
        let result = lowering.lower(op, &quieter).ok()?;
        Some(builder.ir.state(result.value).error_bound())
    }

    /// Clears an output's spare slots if the policy says so, and switches it to the level that it leaves at.
    fn prepare_output(
        &mut self,
        id: PackedId,
        domain: usize,
        port: &mut Port,
    ) -> circuit::Outcome<ValueId> {
        let mut value = self.result(id, domain).ciphertexts.value;
        let release = Release::new(self.policy, port, self.program.slots);
        if release.is_relayed() {
            return Ok(value);
        }
        if self.policy.is_discreet && !port.is_switched() {
            value = self.at(id, domain).clear_spare_slots(value)?;
        }
        let context = self.domains[domain].context();
        let sanitizing = release.sanitizing(context);
        if let Some(sanitizing) = sanitizing.filter(|_| self.policy.is_placed) {
            value = self.builder.ir.assume_range(value, sanitizing.range)?;
        }

        let state = self.builder.ir.state(value);
        if port.levels.len() == domain {
            let level = release.lowest_level(state)?;
            port.levels.push(level);
        }
        let level = port.levels[domain];
        // Sanitizing needs the levels up to its own, and room for its flood.
        let (kept_levels, kept_bits) = match sanitizing {
            Some(_) => (level, FLOODING_BITS),
            None if port.is_switched() => (level, EXTRACTION_BITS),
            None => (0, 0),
        };
        let bits = context.modulus(state.level).0 - state.noise.0 - f64::from(kept_bits);
        if !port.is_flag() {
            self.spare.levels = self.spare.levels.min(state.level.saturating_sub(kept_levels));
        }
        self.spare.bits = self.spare.bits.min(bits);

        let lowered = self.builder.ir.mod_switch(value, level)?;
        self.builder.ir.end_region(self.program[id].source, Role::Output, lowered);
        Ok(lowered)
    }
}
