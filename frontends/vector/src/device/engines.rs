//! The device of any [`RlweBackend`]: each instruction is one call of an engine.

use super::interface::{
    Capture, DeviceCiphertext, DeviceInputs, DeviceKey, DevicePlaintext, Operands, RlweDevice,
};
use backend_default::prelude::{RlweCiphertext, RlweEvaluationKey, RlwePlaintext};
use backend_default::rlwe::{Graph, GraphInputs};
use backend_default::{RlweArithmetic, RlweBackend};
use client::engines::Engines;
use client::error::circuit::{OrEngineError, OrRefusal, Outcome};
use client::rlwe::slots::Slots;
use commons::rlwe::{Context, Operation, Scalar};
use ir::{ClearInputs, Operand, Plaintext, RlweInstruction, Scalars};
use specification::prelude::RlweCiphertextEntity;
use std::any::Any;
use std::iter::zip;
use std::sync::Arc;

/// Returns the device that `engine` computes on.
pub fn device<E: RlweBackend>(engine: E) -> Arc<dyn RlweDevice> {
    Arc::new(EngineDevice(Engines::new(engine)))
}

struct EngineDevice<E>(Engines<E>);

fn downcast<T: Any>(handle: &dyn Any) -> &T {
    handle.downcast_ref().expect("a handle stays with the backend that made it")
}

fn combine<C: RlweCiphertextEntity, O>(
    engine: &mut impl RlweArithmetic<C, O>,
    left: &C,
    operation: Operation,
    right: &O,
) -> Outcome<C> {
    match operation {
        Operation::Add => engine.add_rlwe_ciphertext(left, right).or_refusal(),
        Operation::Subtract => engine.subtract_rlwe_ciphertext(left, right).or_refusal(),
        Operation::Multiply => engine.multiply_rlwe_ciphertext(left, right).or_refusal(),
        Operation::Either => unreachable!("only ranges are combined so"),
    }
}

/// The operands of one instruction, in a backend's own types.
struct Call<'a, E: RlweBackend> {
    engine: &'a mut E,
    inputs: Vec<&'a E::Ciphertext>,
    operands: &'a Operands<'a>,
}

impl<E: RlweBackend> Call<'_, E> {
    fn execute(mut self, instruction: &RlweInstruction) -> Outcome<Vec<E::Ciphertext>> {
        let input = self.inputs[0];
        let key: &E::Key = downcast(&*self.operands.key.0);
        let engine = &mut *self.engine;
        let result = match instruction {
            RlweInstruction::Add(_, right) => self.combine(Operation::Add, *right),
            RlweInstruction::Subtract(_, right) => self.combine(Operation::Subtract, *right),
            RlweInstruction::Multiply(_, right) => self.combine(Operation::Multiply, *right),
            RlweInstruction::Negate(_) => engine.negate_rlwe_ciphertext(input).or_refusal(),
            RlweInstruction::MultiplyRelinearize(..) => {
                engine.fully_multiply_rlwe_ciphertexts(input, self.inputs[1], key).or_refusal()
            }
            RlweInstruction::MultiplyByI(_) => {
                engine.multiply_rlwe_ciphertext_by_i(input).or_refusal()
            }
            RlweInstruction::DotPlain(_) => {
                let factors = self
                    .operands
                    .plaintexts
                    .iter()
                    .map(|factor| downcast::<E::Plaintext>(&*factor.0));
                engine.sum_rlwe_products(&Vec::from_iter(zip(self.inputs, factors))).or_refusal()
            }
            RlweInstruction::DotScalar(_, scalars) => self.dot_scalar(scalars),
            RlweInstruction::Dot(_) => {
                let pairs = self.inputs.as_chunks().0.iter().map(|&[left, right]| (left, right));
                engine.sum_rlwe_products(&Vec::from_iter(pairs)).or_refusal()
            }
            // The run has added the blocks up.
            RlweInstruction::SumBlocks(..) => Ok(input.clone()),
            RlweInstruction::Relinearize(_) => {
                engine.relinearize_rlwe_ciphertext(input, key).or_refusal()
            }
            RlweInstruction::RelinearizeRescale(_) => {
                engine.finish_rlwe_product(input, key).or_refusal()
            }
            RlweInstruction::Rotate(_, steps) => {
                engine.rotate_left_rlwe_ciphertext(input, *steps, key).or_refusal()
            }
            RlweInstruction::RotateHoisted(_, steps) => {
                return engine.rotate_left_many_rlwe_ciphertext(input, steps, key).or_refusal();
            }
            RlweInstruction::Conjugate(_) => {
                engine.conjugate_rlwe_ciphertext(input, key).or_refusal()
            }
            RlweInstruction::SwapRows(_) => {
                engine.swap_rows_rlwe_ciphertext(input, key).or_refusal()
            }
            RlweInstruction::Rescale(_) => engine.rescale_rlwe_ciphertext(input).or_refusal(),
            RlweInstruction::ModSwitch(_, level) => {
                engine.switch_rlwe_modulus(input, *level).or_refusal()
            }
            RlweInstruction::DropLevels(_, level) => {
                engine.drop_rlwe_levels(input, *level).or_refusal()
            }
            RlweInstruction::ModRaise(_) => engine.raise_rlwe_modulus(input, key).or_refusal(),
            RlweInstruction::Gather(_, items) => {
                engine.select_rlwe_ciphertexts(input, items).or_refusal()
            }
            RlweInstruction::Concatenate(_) => {
                engine.concatenate_rlwe_ciphertexts(&self.inputs).or_refusal()
            }
            RlweInstruction::AssumeRange(_, range) => {
                engine.assume_rlwe_range(input, *range).or_refusal()
            }
            RlweInstruction::AssumeError(_, error) => {
                engine.assume_rlwe_error(input, *error).or_refusal()
            }
            RlweInstruction::SetScale(_, scale) => {
                engine.reinterpret_rlwe_scale(input, *scale).or_refusal()
            }
        };
        Ok(vec![result?])
    }

    fn combine(&mut self, operation: Operation, right: Operand) -> Outcome<E::Ciphertext> {
        let left = self.inputs[0];
        match right {
            Operand::Value(_) => combine(self.engine, left, operation, self.inputs[1]),
            Operand::Plaintext(_) => combine(
                self.engine,
                left,
                operation,
                downcast::<E::Plaintext>(&*self.operands.plaintexts[0].0),
            ),
            Operand::Scalar(Scalar::Real(right)) => combine(self.engine, left, operation, &right),
            Operand::Scalar(Scalar::Integer(right)) => {
                combine(self.engine, left, operation, &right)
            }
        }
    }

    fn dot_scalar(self, scalars: &Scalars) -> Outcome<E::Ciphertext> {
        let mut reals = Vec::new();
        let mut integers = Vec::new();
        for scalar in scalars.iter(self.operands.context) {
            match scalar {
                Scalar::Real(real) => reals.push(real),
                Scalar::Integer(integer) => integers.push(integer),
            }
        }
        match scalars.are_integers {
            true => self
                .engine
                .sum_rlwe_products(&Vec::from_iter(zip(self.inputs, &integers)))
                .or_refusal(),
            false => self
                .engine
                .sum_rlwe_products(&Vec::from_iter(zip(self.inputs, &reals)))
                .or_refusal(),
        }
    }
}

fn execute<E: RlweBackend>(
    engine: &mut E,
    instruction: &RlweInstruction,
    operands: &Operands,
) -> Outcome<Vec<DeviceCiphertext>> {
    let inputs = operands.ciphertexts.iter().map(|input| downcast(&**input)).collect();
    Call { engine, inputs, operands }.execute(instruction).map(handles::<E>)
}

fn handles<E: RlweBackend>(batches: Vec<E::Ciphertext>) -> Vec<DeviceCiphertext> {
    batches.into_iter().map(|batch| Arc::new(batch) as DeviceCiphertext).collect()
}

fn own_inputs<E: RlweBackend>(inputs: &DeviceInputs) -> GraphInputs<&E::Ciphertext, &E::Plaintext> {
    inputs.map(|ciphertext| downcast(&**ciphertext), |plaintext| downcast(&*plaintext.0))
}

const HAS_GRAPHS: &str = "the caller has checked that the device has graphs";

/// An engine that is recording. It is never lent, so a capture that is given up leaves nothing behind.
struct EngineCapture<E>(E);

impl<E: RlweBackend> Capture for EngineCapture<E> {
    fn execute(
        &mut self,
        instruction: &RlweInstruction,
        operands: Operands,
    ) -> Outcome<Vec<DeviceCiphertext>> {
        execute(&mut self.0, instruction, &operands)
    }

    fn finish(mut self: Box<Self>, results: &[DeviceCiphertext]) -> Outcome<Graph> {
        let results = Vec::from_iter(results.iter().map(|result| downcast(&**result)));
        self.0.recorder().expect(HAS_GRAPHS).end_capture(&results).or_engine_error()
    }
}

impl<E: RlweBackend> RlweDevice for EngineDevice<E> {
    fn execute(
        &self,
        instruction: &RlweInstruction,
        operands: Operands,
    ) -> Outcome<Vec<DeviceCiphertext>> {
        self.0.with(|engine| execute(engine, instruction, &operands))
    }

    fn encode(
        &self,
        context: &Arc<Context>,
        plaintext: &Plaintext,
        inputs: &ClearInputs,
    ) -> Outcome<DevicePlaintext> {
        let parameters = context.parameters();
        macro_rules! encode {
            ($values:expr) => {
                self.0.with(|engine| {
                    engine
                        .encode_rlwe_plaintext(&parameters, $values, plaintext.encoding)
                        .or_refusal()
                })
            };
        }
        let slots = plaintext.values.evaluate(context, inputs);
        let encoded: E::Plaintext = match &slots {
            Slots::Real(values) => encode!(values),
            Slots::Complex(values) => encode!(values),
            Slots::Integer(values) => encode!(values),
            Slots::Unsigned(values) => encode!(values),
            Slots::Coefficients(_) => {
                return self.upload_plaintext(&slots.encode(context, plaintext.encoding)?);
            }
        }?;
        Ok(DevicePlaintext(Arc::new(encoded)))
    }

    fn upload(&self, batch: &RlweCiphertext) -> Outcome<DeviceCiphertext> {
        let uploaded: E::Ciphertext =
            self.0.with(|engine| engine.convert_rlwe_ciphertext(batch).or_engine_error())?;
        Ok(Arc::new(uploaded))
    }

    fn download(&self, batch: &DeviceCiphertext) -> Outcome<RlweCiphertext> {
        let batch: &E::Ciphertext = downcast(&**batch);
        self.0.with(|engine| engine.convert_rlwe_ciphertext(batch).or_engine_error())
    }

    fn upload_plaintext(&self, batch: &RlwePlaintext) -> Outcome<DevicePlaintext> {
        let uploaded: E::Plaintext =
            self.0.with(|engine| engine.convert_rlwe_plaintext(batch).or_engine_error())?;
        Ok(DevicePlaintext(Arc::new(uploaded)))
    }

    fn download_plaintext(&self, batch: &DevicePlaintext) -> Outcome<RlwePlaintext> {
        let batch: &E::Plaintext = downcast(&*batch.0);
        self.0.with(|engine| engine.convert_rlwe_plaintext(batch).or_engine_error())
    }

    fn upload_key(&self, key: &RlweEvaluationKey) -> Outcome<DeviceKey> {
        let uploaded: E::Key =
            self.0.with(|engine| engine.convert_rlwe_evaluation_key(key).or_engine_error())?;
        Ok(DeviceKey(Arc::new(uploaded)))
    }

    fn merge_keys(&self, keys: &[DeviceKey]) -> Outcome<DeviceKey> {
        let keys = Vec::from_iter(keys.iter().map(|key| downcast::<E::Key>(&*key.0)));
        let merged = self.0.with(|engine| engine.merge_rlwe_evaluation_keys(&keys).or_refusal())?;
        Ok(DeviceKey(Arc::new(merged)))
    }

    fn is_host(&self) -> bool {
        E::IS_HOST
    }

    fn synchronize(&self) -> Outcome<()> {
        self.0.synchronize()
    }

    fn free_memory(&self) -> Outcome<Option<u64>> {
        self.0.with(|engine| {
            engine.recorder().map(|recorder| recorder.free_memory()).transpose().or_engine_error()
        })
    }

    fn begin_capture(&self, inputs: &DeviceInputs) -> Outcome<(Box<dyn Capture>, DeviceInputs)> {
        let mut engine = self.0.with(|engine| engine.fork().or_engine_error())?;
        let GraphInputs { ciphertexts, plaintexts } =
            engine.recorder().expect(HAS_GRAPHS).begin_capture(&own_inputs::<E>(inputs));
        let plaintexts = plaintexts.into_iter().map(|batch| DevicePlaintext(Arc::new(batch)));
        let stand_ins = DeviceInputs {
            ciphertexts: handles::<E>(ciphertexts),
            plaintexts: plaintexts.collect(),
        };
        Ok((Box::new(EngineCapture(engine)), stand_ins))
    }

    fn replay(
        &self,
        graph: &Graph,
        inputs: &DeviceInputs,
    ) -> Outcome<Option<Vec<DeviceCiphertext>>> {
        self.0.with(|engine| {
            let results =
                engine.recorder().expect(HAS_GRAPHS).replay(graph, &own_inputs::<E>(inputs));
            Ok(results.or_engine_error()?.map(handles::<E>))
        })
    }
}
