//! Calls between Catnip functions, and into the runtime.

use catnipc_abi::ids::{CallShapeId, LocationId};
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::{TypeId, offset, word};
use catnipc_compiler::ssa::{FunctionId, Inst, Passing, Repr, Val};
use catnipc_runtime::core::context::Context;
use catnipc_runtime::operations::{Operation, Passed};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, SigRef, Value};

use super::body::Body;
use super::emitter::WORD;
use super::symbols::{Routine, entry_signature, machine_type};

impl<'a> Body<'a, '_> {
    /// Calls a row of the operation table, and returns its word.
    pub(super) fn runtime_word(&mut self, operation: Operation, immediate: Immediate, args: &[Value]) -> Value {
        let row = operation.signature();
        let mut passed: Vec<Value> =
            row.immediate.map(|_| self.e.ins().iconst(I32, i64::from(immediate.encode()))).into_iter().collect();
        if let [fixed @ .., Passed::Rest] = row.params {
            let (first, rest) = args.split_at(fixed.len());
            passed.extend(first.iter().copied().chain([self.array_of(rest), self.e.word(rest.len() as u64)]));
        } else {
            passed.extend(args);
        }
        self.e.runtime(operation, &passed)
    }

    /// Calls a row of the operation table, and branches to the exception path if it raises.
    pub(super) fn runtime(&mut self, inst: &Inst, operation: Operation, immediate: Immediate, args: &[Value]) -> Value {
        let (row, word) = (operation.signature(), self.runtime_word(operation, immediate, args));
        if row.raises {
            self.check_raised(inst, word);
        }
        if row.result == Passed::Bool { self.e.ins().ireduce(I8, word) } else { word }
    }

    fn array_of(&mut self, values: &[Value]) -> Value {
        let slot = *self.argument_array.get_or_insert_with(|| self.e.stack_word());
        let size = &mut self.e.func.sized_stack_slots[slot].size;
        *size = (*size).max(values.len() as u32 * WORD as u32);
        values
            .iter()
            .enumerate()
            .for_each(|(at, &value)| _ = self.e.ins().stack_store(I64, value, slot, at as i32 * WORD));
        self.e.ins().stack_addr(I64, slot, 0)
    }

    /// Returns the result of a call from the word that the callee returned. It runs pending tail calls, and checks for
    /// an exception.
    fn call_result(&mut self, inst: &Inst, word: Value, may_trampoline: bool) -> Value {
        if !may_trampoline {
            self.check_raised(inst, word);
            return word;
        }
        let (is_pending, join, pending) = (self.e.is_word(word, word::RAISED), self.e.join(I64), self.e.cold_block());
        self.e.ins().brif(is_pending, pending, &[], join, &[word.into()]);
        self.e.switch_to_block(pending);
        let result = self.runtime(inst, Operation::Trampoline, Immediate::None, &[]);
        self.e.conclude(join, result)
    }

    pub(super) fn call_known(&mut self, inst: &Inst, callee: FunctionId, args: &[Value]) -> Value {
        let word = self.e.call(Routine::Entry(callee), args)[0];
        self.call_result(inst, word, self.e.symbols.program.functions[callee].convention.may_trampoline)
    }

    fn passed(&self, callee: FunctionId, args: &[Value]) -> Vec<Value> {
        let params = &self.e.symbols.program.functions[callee].convention.params;
        args.iter().zip(params).filter(|&(_, &passing)| passing != Passing::Unused).map(|(&arg, _)| arg).collect()
    }

    pub(super) fn call_direct(&mut self, inst: &'a Inst, callee: FunctionId, args: &[Value]) -> Value {
        let convention = &self.e.symbols.program.functions[callee].convention;
        let results = self.e.call(Routine::Body(callee), &self.passed(callee, args));
        if convention.result == Repr::Boxed {
            return self.call_result(inst, results[0], convention.may_trampoline);
        }
        let (is_unboxed, join, other) = (
            self.e.is_word(results[1], word::UNSET),
            self.e.join(machine_type(convention.result)),
            self.e.cold_block(),
        );
        let is_other = self.e.negation(is_unboxed);
        self.e.ins().brif(is_other, other, &[], join, &[results[0].into()]);
        self.e.switch_to_block(other);
        let (boxed, unfit) = (self.call_result(inst, results[1], convention.may_trampoline), self.e.cold_block());
        let unboxed = self.e.unbox_immediate(convention.result, boxed, unfit);
        self.e.jump(join, &[unboxed]);
        self.e.switch_to_block(unfit);
        let side_exit = self.side_exit_after_call(inst);
        self.e.jump(side_exit, &[boxed]);
        self.e.switch_to_block(join);
        self.e.block_params(join)[0]
    }

    /// Returns the signature and the entry of `args[0]`. It branches to `elsewhere` unless that is a closure which
    /// takes the other arguments as they are.
    fn entry_for(&mut self, args: &[Value], elsewhere: Block) -> (SigRef, Value) {
        let closure = self.e.require_type_id(args[0], TypeId::CLOSURE, TypeId::CLOSURE, elsewhere);
        let arity = self.e.load(I32, closure, offset::CLOSURE_ARITY);
        self.e.require(arity, IntCC::Equal, args.len() as i64 - 1, elsewhere);
        (self.e.import_signature(entry_signature(args.len() - 1)), self.e.load(I64, closure, offset::CLOSURE_ENTRY))
    }

    /// Calls a closure without the runtime. It branches to `elsewhere` for any other callee.
    pub(super) fn call_closure(&mut self, inst: &Inst, args: &[Value], elsewhere: Block) -> Value {
        let (signature, entry) = self.entry_for(args, elsewhere);
        args.iter().for_each(|&arg| self.e.retain(arg));
        let call = self.e.ins().call_indirect(signature, entry, args);
        let word = self.e.inst_results(call)[0];
        self.call_result(inst, word, true)
    }

    /// Whether some type of the program declares the method that a call names.
    pub(super) fn names_declared_method(&self, shape: CallShapeId) -> bool {
        let metadata = &self.e.symbols.program.tables.metadata;
        let name = metadata.call_shapes[shape].method;
        metadata
            .declarations
            .iter()
            .flat_map(|declaration| &declaration.methods)
            .any(|method| Some(method.name) == name)
    }

    /// Has the runtime make a call, or stage it if the callee is a closure, which is then invoked from here.
    pub(super) fn call_staged(&mut self, inst: &Inst, stage: Operation, shape: Immediate, args: &[Value]) -> Value {
        let word = self.runtime(inst, stage, shape, args);
        let (is_staged, join, staged) = (self.e.is_word(word, word::UNSET), self.e.join(I64), self.e.next_block());
        self.e.ins().brif(is_staged, staged, &[], join, &[word.into()]);
        self.e.switch_to_block(staged);
        let (context, closure) = (self.e.context(), self.e.load_context(I64, Context::RESULT));
        let parameters = self.e.ins().iadd_imm_s(context, i64::from(Context::FRAME_STATE));
        let word = self.e.call(Routine::Invoke, &[context, closure, parameters])[0];
        let result = self.call_result(inst, word, true);
        self.e.conclude(join, result)
    }

    pub(super) fn tail_call(&mut self, callee: FunctionId, args: &[Val]) {
        let values = self.get_all(args);
        if !self.is_baseline {
            return self.e.tail_call(Routine::Body(callee), &self.passed(callee, &values));
        }
        let word = self.runtime_word(Operation::TrampolineCall, Immediate::None, &values);
        args.iter().for_each(|&arg| self.release_compactly(arg));
        self.return_word(word);
    }

    pub(super) fn tail_call_value(&mut self, shape: CallShapeId, args: &[Val], location: Option<LocationId>) {
        let values = self.get_all(args);
        if shape == CallShapeId::POSITIONAL && !self.is_baseline {
            let other = self.e.create_block();
            let (signature, entry) = self.entry_for(&values, other);
            self.e.ins().return_call_indirect(signature, entry, &values);
            self.e.switch_to_block(other);
        }
        let word = self.runtime_word(Operation::TailCall, shape.into(), &values);
        args.iter().for_each(|&arg| self.release_compactly(arg));
        let (is_pending, pending) = (self.e.is_word(word, word::RAISED), self.raise_from(location, &[]));
        self.e.branch_if(is_pending, pending);
        self.return_word(word);
    }

    /// The number of the function whose closure a value is, or else zero.
    pub(super) fn function_of(&mut self, value: Value) -> Value {
        let e = &mut *self.e;
        let address = e.address_or_zeroes(value);
        let own_type_id = e.type_id_at(address);
        let (is_closure, zeroes) = (e.is_between(own_type_id, TypeId::CLOSURE, TypeId::CLOSURE), e.context());
        let closure = e.ins().select(is_closure, address, zeroes);
        // Zero is the number of the main file's top level, which is never a value.
        e.load(I32, closure, offset::CLOSURE_FUNCTION)
    }
}
