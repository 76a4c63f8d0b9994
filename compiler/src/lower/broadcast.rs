//! Broadcasts and the ND operators: each form is one operation of the runtime.

use catnipc_abi::ids::FunctionId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::metadata::{FunctionInfo, SourceLocation};
use catnipc_frontend::hir::{Args, Broadcast, BroadcastOp, Expr, LogicalOp, NdOp};
use catnipc_frontend::settings::NdMode;
use catnipc_runtime::operations::Operation;

use super::Lowering;
use crate::ssa::{Builder, Function, Op, Repr, Terminator, Val};

/// An operation on a target, with its other operand if it has one.
struct Stage {
    op: Op,
    operand: Option<Val>,
}

impl Lowering<'_, '_> {
    pub(super) fn broadcast(&mut self, target: &Expr, broadcast: &Broadcast) -> Val {
        let target = self.value(target);
        let Stage { op, operand } = self.stage(broadcast);
        let operands: Vec<Val> = [target].into_iter().chain(operand).collect();
        self.b.emit(op, &operands)
    }

    fn stage(&mut self, broadcast: &Broadcast) -> Stage {
        use Operation as O;
        let (op, [binary, compare, logical, unary, with]) = match broadcast {
            Broadcast::Map(op) => (op, [O::MapBinary, O::MapCompare, O::MapLogical, O::MapUnary, O::MapWith]),
            Broadcast::Filter(op) => {
                (op, [O::FilterBinary, O::FilterCompare, O::FilterLogical, O::FilterUnary, O::FilterWith])
            }
            Broadcast::Nd { op, function } => {
                let operation = self.nd_broadcast(*op);
                return Stage {
                    op: Op::Runtime(operation, self.source.module.into()),
                    operand: Some(self.value(function)),
                };
            }
            Broadcast::Nested(inner) => {
                let inner = self.stage(inner);
                return Stage { op: Op::runtime(O::MapWith), operand: Some(self.closure_of(inner)) };
            }
        };
        let (operation, immediate, operand) = match op {
            BroadcastOp::Binary(op, operand) => (binary, Immediate::Binary(*op), Some(operand)),
            BroadcastOp::Compare(op, operand) => (compare, Immediate::Compare(*op), Some(operand)),
            BroadcastOp::Logical(op, operand) => {
                (logical, Immediate::Number(u32::from(*op == LogicalOp::And)), Some(operand))
            }
            BroadcastOp::Unary(op) => (unary, Immediate::Unary(*op), None),
            BroadcastOp::Expr(operand) => (with, Immediate::None, Some(operand)),
        };
        Stage { op: Op::Runtime(operation, immediate), operand: operand.map(|operand| self.value(operand)) }
    }

    /// A closure that applies `stage` to its argument.
    fn closure_of(&mut self, stage: Stage) -> Val {
        let tables = &mut self.shared.tables;
        let function = FunctionId::from_u32(tables.metadata.functions.len() as u32);
        let params = vec![tables.name("leaf")];
        tables.metadata.functions.push(FunctionInfo {
            name: "<broadcast>".into(),
            params,
            has_default: vec![false],
            required: 1,
            variadic: false,
            only_reads: Vec::new(),
            signature: Default::default(),
        });

        let mut b = Builder::new(self.b.func.module);
        b.location = self
            .b
            .location
            .map(|location| tables.location(SourceLocation { function, ..tables.metadata.locations[location] }));
        let [closure, leaf] = [(); 2].map(|()| b.func.add_param(Function::ENTRY, Repr::Boxed));
        let operand =
            stage.operand.map(|_| b.emit(Op::Runtime(Operation::GetCapture, Immediate::Number(0)), &[closure]));
        let result = b.emit(stage.op, &[leaf].into_iter().chain(operand).collect::<Vec<_>>());
        b.terminate(Terminator::Return(result));
        self.shared.made_up.push(b.finish());
        self.run_with(Operation::MakeClosure, function, stage.operand.as_slice())
    }

    /// The operation that runs a broadcast of `op` in the mode of this file.
    fn nd_broadcast(&self, op: NdOp) -> Operation {
        match (self.module.settings.nd_mode, op) {
            (NdMode::Sequential, NdOp::Map) => Operation::NdMap,
            (NdMode::Sequential, NdOp::Recurse) => Operation::NdRecurseEach,
            (NdMode::Thread, NdOp::Map) => Operation::NdMapInThreads,
            (NdMode::Thread, NdOp::Recurse) => Operation::NdRecurseInThreads,
            (NdMode::Process, NdOp::Map) => Operation::NdMapInProcesses,
            (NdMode::Process, NdOp::Recurse) => Operation::NdRecurseInProcesses,
        }
    }

    pub(super) fn nd(&mut self, op: NdOp, args: &Args) -> Val {
        let all = args.positional.iter().chain(args.keywords.iter().map(|(_, value)| value));
        let values: Vec<Val> = all.map(|arg| self.value(arg)).collect();
        match (op, &values[..]) {
            (NdOp::Map, &[function]) => function,
            (NdOp::Map, [_, _]) => self.run_with(self.nd_broadcast(op), self.source.module, &values),
            (NdOp::Recurse, [_]) => self.run_with(Operation::NdFunction, self.source.module, &values),
            (NdOp::Recurse, [_, _]) => self.run_with(Operation::NdRecurse, self.source.module, &values),
            _ => {
                let symbol = if op == NdOp::Map { "~>" } else { "~~" };
                self.fail_with("TypeError", &format!("{symbol} takes 1 or 2 arguments ({} given)", values.len()))
            }
        }
    }
}
