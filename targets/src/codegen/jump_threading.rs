//! Leads a path that passes a constant bool straight past the branch on it.
//!
//! The inline paths of a test meet with its answer, which a branch then takes. Cranelift would keep that in a register.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{Block, BlockArg, BlockCall, Function, InstructionData, Opcode, Value, ValueDef};
use cranelift_entity::{EntitySet, SecondaryMap};
use foldhash::HashMap;

pub(super) fn run(func: &mut Function) {
    func.dfg.resolve_all_aliases();
    let (mut exports, blocks) = (EntitySet::<Block>::new(), Vec::from_iter(func.layout.blocks()));
    for &block in &blocks {
        for inst in func.layout.block_insts(block) {
            exports.extend(func.dfg.inst_values(inst).filter_map(|value| home(func, value)).filter(|&it| it != block));
        }
    }
    let mut onward = SecondaryMap::<Block, [Option<(Block, Vec<BlockArg>)>; 2]>::new();
    for &block in blocks.iter().filter(|&&block| !exports.contains(block)) {
        if matches!(*func.dfg.block_params(block), [only] if func.dfg.value_type(only) == I8) {
            onward[block] = [false, true].map(|truth| way_on(func, block, truth));
        }
    }
    for last in Vec::from_iter(blocks.iter().filter_map(|&block| func.layout.last_inst(block))) {
        let dfg = &mut func.dfg;
        let count = dfg.insts[last].branch_destination(&dfg.jump_tables, &dfg.exception_tables).len();
        for at in 0..count {
            let call = dfg.insts[last].branch_destination(&dfg.jump_tables, &dfg.exception_tables)[at];
            let passed = call.args(&dfg.value_lists).next().and_then(|arg| dfg.value_def(arg.as_value()?).inst());
            if let Some(InstructionData::UnaryImm { imm, .. }) = passed.map(|inst| dfg.insts[inst])
                && let Some(Some((to, args))) = onward[call.block(&dfg.value_lists)].get(imm.bits() as usize)
            {
                let direct = BlockCall::new(*to, args.iter().copied(), &mut dfg.value_lists);
                dfg.insts[last].branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables)[at] = direct;
            }
        }
    }
}

fn home(func: &Function, value: Value) -> Option<Block> {
    match func.dfg.value_def(value) {
        ValueDef::Param(block, _) => Some(block),
        definition => func.layout.inst_block(definition.inst()?),
    }
}

/// Where `block` goes when its parameter has this truth, if it only tests that, and passes on nothing of its own.
fn way_on(func: &Function, block: Block, truth: bool) -> Option<(Block, Vec<BlockArg>)> {
    let dfg = &func.dfg;
    let mut known = HashMap::from_iter([(dfg.block_params(block)[0], i64::from(truth))]);
    for inst in func.layout.block_insts(block) {
        let value = match dfg.insts[inst] {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => imm.bits(),
            InstructionData::IntCompare { cond: cond @ (IntCC::Equal | IntCC::NotEqual), args: [a, b], .. } => {
                i64::from((known.get(&a)? == known.get(&b)?) == (cond == IntCC::Equal))
            }
            InstructionData::Brif { arg, blocks, .. } => {
                let taken = blocks[usize::from(*known.get(&arg)? == 0)];
                let args = Vec::from_iter(taken.args(&dfg.value_lists));
                let is_foreign = |arg: &BlockArg| arg.as_value().is_some_and(|value| !known.contains_key(&value));
                return args.iter().all(is_foreign).then(|| (taken.block(&dfg.value_lists), args));
            }
            _ => return None,
        };
        known.insert(dfg.first_result(inst), value);
    }
    None
}
