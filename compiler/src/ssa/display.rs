//! The text form of SSA.

use std::fmt::{self, Write};

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::word;
use catnipc_abi::metadata::Constant;
use catnipc_runtime::protocol::text;

use super::{Block, Const, Edge, Function, FunctionId, Inst, Machine, Op, Program, Repr, Slot, Terminator, Val};
use crate::ssa::flow;

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, func) in self.functions.iter().filter(|(_, func)| !func.is_dead) {
            let bodies = [("function", Some(func)), ("baseline of", func.baseline.as_deref())];
            for (kind, body) in bodies.into_iter().filter_map(|(kind, body)| Some((kind, body?))) {
                writeln!(f, "{kind} {}", self.function_label(id))?;
                self.write_reads(f, id)?;
                flow::reverse_postorder(body)
                    .into_iter()
                    .try_for_each(|block| f.write_str(&self.block_text(body, block)))?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}

impl Program {
    pub fn function_name(&self, id: FunctionId) -> &str {
        &self.tables.metadata.functions[id].name
    }

    fn function_label(&self, id: FunctionId) -> String {
        format!("{id}:{}", self.function_name(id))
    }

    fn write_reads(&self, f: &mut fmt::Formatter<'_>, id: FunctionId) -> fmt::Result {
        let params = self.tables.metadata.functions[id].only_reads.iter().enumerate();
        for (param, reads) in params.filter_map(|(param, reads)| Some((param, reads.as_ref()?))) {
            let exposed = joined(reads.exposed.iter().map(|&name| self.tables.names.text(name).to_owned()));
            writeln!(f, "  only reads parameter {param}, and exposes [{exposed}]")?;
        }
        Ok(())
    }

    /// The lines of one block.
    pub fn block_text(&self, func: &Function, block: Block) -> String {
        let data = &func.blocks[block];
        let mut text = format!("  {block}({}):\n", joined(data.params.iter().map(|&param| definition(func, param))));
        for line in data
            .insts
            .iter()
            .map(|inst| self.inst_text(func, inst))
            .chain([self.terminator_text(func, &data.terminator)])
        {
            let _ = writeln!(text, "    {}", line.trim_end());
        }
        text
    }

    pub fn inst_text(&self, func: &Function, inst: &Inst) -> String {
        let result = inst.result.map(|result| format!("{} = ", definition(func, result))).unwrap_or_default();
        let side_exit = inst.side_exit.map(|side_exit| &func.side_exits[side_exit]);
        let side_exit = side_exit
            .map(|side_exit| format!("  else resume {}({})", side_exit.point, self.list(func, &side_exit.values)))
            .unwrap_or_default();
        format!("{result}{} {}{side_exit}", self.op_text(inst.op), self.list(func, &inst.args))
    }

    fn terminator_text(&self, func: &Function, terminator: &Terminator) -> String {
        let edge = |edge: &Edge| format!("{}({})", edge.to, self.list(func, &edge.args));
        let operands = self.list(func, terminator.operands());
        match terminator {
            Terminator::Jump(to) => format!("jump {}", edge(to)),
            Terminator::Branch { then, otherwise, .. } => {
                format!("if {operands} then {} else {}", edge(then), edge(otherwise))
            }
            Terminator::Try { ok, raised } => format!("ok {} raised {}", edge(ok), edge(raised)),
            Terminator::Return(_) => format!("return {operands}"),
            Terminator::TailCall { callee, .. } => format!("tail call {} {operands}", self.function_label(*callee)),
            Terminator::TailCallValue { shape, .. } => format!("tail call{} {operands}", self.shape_text(*shape)),
            Terminator::Unreachable => "unreachable".into(),
        }
    }

    fn list(&self, func: &Function, values: &[Val]) -> String {
        joined(
            values
                .iter()
                .map(|&value| func.as_constant(value).map_or_else(|| value.to_string(), |c| self.constant_text(c))),
        )
    }

    pub fn constant_text(&self, constant: Const) -> String {
        if let Some(text) = self.tables.scalar(constant).and_then(|value| text::repr(&value).ok()) {
            return text;
        }
        match (constant, self.tables.heap_constant(constant)) {
            (Const::Word(word::UNSET), _) => "unset".into(),
            (Const::Word(word::TOPOS), _) => "~[]".into(),
            (Const::Word(variant), _) => format!("variant{}", variant >> catnipc_abi::layout::TAG_BITS),
            (_, Some(&Constant::Builtin { name, .. })) => format!("builtin:{}", self.tables.names.text(name)),
            (_, Some(&Constant::Function(function))) => self.function_label(function),
            (_, Some(&Constant::Member { module, name })) => {
                format!("{}.{}", self.tables.names.text(module), self.tables.names.text(name))
            }
            (_, Some(Constant::Int(bytes))) => format!("<integer of {} bytes>", bytes.len()),
            (_, Some(Constant::Ints(items))) => format!("<{} integers>", items.len()),
            (_, Some(Constant::Decimal(digits))) => format!("{digits}d"),
            (_, Some(&Constant::Imaginary(bits))) => format!("{}j", f64::from_bits(bits)),
            (_, Some(Constant::Bytes(bytes))) => format!("b'{}'", bytes.escape_ascii()),
            (_, Some(Constant::Record(keys))) => format!("<record of {keys:?}>"),
            (_, Some(Constant::Members(members))) => format!("<set of {}>", members.len()),
            _ => format!("{constant:?}"),
        }
    }

    fn shape_text(&self, shape: CallShapeId) -> String {
        let shape = &self.tables.metadata.call_shapes[shape];
        let method = shape.method.map(|name| format!(".{}", self.tables.names.text(name)));
        let parts = joined(
            method.into_iter().chain(shape.keywords.iter().map(|&name| format!("{}=", self.tables.names.text(name)))),
        );
        if parts.is_empty() { parts } else { format!("[{parts}]") }
    }

    pub fn op_text(&self, op: Op) -> String {
        let names = &self.tables.names;
        let slot_text = |slot| match slot {
            Slot::Field { name, .. } => format!("Field[{}]", names.text(name)),
            Slot::Capture { index, .. } => format!("Capture[{index}]"),
            _ => format!("{slot:?}"),
        };
        match op {
            Op::Runtime(operation, immediate) => {
                let text = match immediate {
                    Immediate::None => return format!("{operation:?}"),
                    Immediate::Shape(shape) => return format!("{operation:?}{}", self.shape_text(shape)),
                    Immediate::Binary(op) => op.to_string(),
                    Immediate::Compare(op) => op.to_string(),
                    Immediate::Unary(op) => op.to_string(),
                    Immediate::Growth(growth) => growth.text(|name| names.text(name)),
                    Immediate::Name(name) => names.text(name).to_owned(),
                    Immediate::Function(function) => self.function_label(function),
                    Immediate::Check(check) => self.tables.metadata.checks[check].text.clone(),
                    Immediate::Module(_) | Immediate::Declaration(_) | Immediate::TypeId(_) | Immediate::Number(_) => {
                        immediate.encode().to_string()
                    }
                };
                format!("{operation:?}[{text}]")
            }
            Op::CallKnown(callee) => format!("CallKnown[{}]", self.function_label(callee)),
            Op::LoadGlobal(global) => format!("LoadGlobal[{}]", self.global_names[global]),
            Op::FixedGlobal(global) => format!("FixedGlobal[{}]", self.global_names[global]),
            Op::StoreGlobal(global) => format!("StoreGlobal[{}]", self.global_names[global]),
            Op::Machine(Machine::CallDirect(callee)) => format!("CallDirect[{}]", self.function_label(callee)),
            Op::Machine(Machine::Int(op)) => format!("{op:?}Int"),
            Op::Machine(Machine::ExactInt(op)) => format!("{op:?}Int[exact]"),
            Op::Machine(Machine::ExactIntInPlace(op)) => format!("{op:?}Int[exact, in place]"),
            Op::Machine(Machine::TakeFrameState { entry, slot, .. }) => format!("TakeFrameState[{entry}.{slot}]"),
            Op::Machine(Machine::Float(op)) => format!("{op:?}Float"),
            Op::Machine(Machine::Load(slot)) => format!("Load{}", slot_text(slot)),
            Op::Machine(Machine::Store(slot)) => format!("Store{}", slot_text(slot)),
            Op::Machine(Machine::Overwrite(slot)) => format!("Overwrite{}", slot_text(slot)),
            Op::Machine(Machine::TextIs(text)) => format!("TextIs[{}]", self.constant_text(Const::Heap(text))),
            Op::Machine(machine) => format!("{machine:?}"),
            _ => format!("{op:?}"),
        }
    }
}

fn definition(func: &Function, value: Val) -> String {
    match func.repr(value) {
        Repr::Boxed => value.to_string(),
        Repr::Int => format!("{value}: i64"),
        Repr::Float => format!("{value}: f64"),
        Repr::Bool => format!("{value}: bool"),
    }
}
