//! Gives a function a copy for each set of argument types that it is called with, so that one call does not slow down
//! the others.
//!
//! A call gets a clone if it knows something of an argument that the function as a whole does not: that it is a float,
//! a list of integers, or one closure. Calls that know the same share a clone. Clones add at most a share to the size
//! of the program.
//!
//! ```text
//! total(numbers); total(["a", "b"])   becomes   total_of_integers(numbers); total_of_strings(["a", "b"])
//! ```

use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::facts::Facts;
use crate::analysis::speculate::{Speculated, Speculation};
use crate::ssa::flow::{self, Flow, Loops};
use crate::ssa::{Block, Function, FunctionId, Op, Program, Repr, Storage};

/// The largest function, in instructions, that is cloned.
const LARGEST_CLONE: usize = 400;
/// How many instructions clones may add, besides a third of the program's own.
const BUDGET: usize = 1500;

/// What makes the code that uses an argument faster.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Hint {
    Number(Repr),
    Kind(Type),
    List(Storage),
    Closure(FunctionId),
}

impl Hint {
    fn of(speculated: &Speculated, speculation: &Speculation) -> Option<Hint> {
        let functions = Vec::from_iter(speculated.functions());
        match (speculated.repr(), speculated.kinds - Type::NONE - Type::UNSET, &functions[..]) {
            (Repr::Boxed, Type::LIST, _) => speculation.storage(speculated).map(Hint::List),
            (Repr::Boxed, Type::CLOSURE, &[only]) => Some(Hint::Closure(only)),
            (
                Repr::Boxed,
                kind @ (Type::STR | Type::BYTES | Type::TUPLE | Type::DICT | Type::SET | Type::COMPLEX),
                _,
            ) => Some(Hint::Kind(kind)),
            (Repr::Boxed, ..) => None,
            (unboxed, ..) => Some(Hint::Number(unboxed)),
        }
    }
}

/// An instruction that calls a known function.
type Site = (FunctionId, Block, usize);

pub fn run(program: &mut Program, _: &Facts, speculation: &Speculation) -> usize {
    let graph = CallGraph::of(program);
    let size = |is_clone| -> usize {
        let functions = graph.live.iter().map(|&id| &program.functions[id]);
        functions.filter(|func| func.origin.is_some() == is_clone).map(Function::size).sum()
    };
    let (mut budget, mut clones) = ((BUDGET + size(false) / 3).saturating_sub(size(true)), 0);
    let cold = graph.cold_functions();
    for ((callee, _), sites) in wishes(program, &graph, speculation) {
        let func = &program.functions[callee];
        let makes_container = speculation.result_of(callee).kinds.may_be(Type::CONTAINER);
        let gains = !cold[callee] || makes_container || !Loops::of(&Flow::of(func)).all.is_empty();
        // A declaration is known to run once only as long as there is one copy of it.
        let declares = func.insts().any(|inst| matches!(inst.op, Op::Runtime(Operation::Declare, _)));
        if !gains || declares || func.size() > LARGEST_CLONE.min(budget) {
            continue;
        }
        budget -= func.size();
        let clone = program.add_clone(callee);
        let own_insts = program.functions[clone].blocks.values_mut().flat_map(|data| &mut data.insts);
        own_insts.filter(|inst| inst.op == Op::CallKnown(callee)).for_each(|inst| inst.op = Op::CallKnown(clone));
        for (caller, block, at) in sites {
            program.functions[caller].blocks[block].insts[at].op = Op::CallKnown(clone);
        }
        clones += 1;
    }
    clones
}

/// Groups the calls that would gain from a clone, by their callee and what they know of its parameters.
fn wishes(
    program: &Program,
    graph: &CallGraph,
    speculation: &Speculation,
) -> IndexMap<(FunctionId, Vec<Option<Hint>>), Vec<Site>> {
    let mut unhinted = SecondaryMap::<FunctionId, Vec<usize>>::new();
    for &id in graph.live.iter().filter(|&&id| program.is_optimised(id)) {
        let (func, types) = (&program.functions[id], speculation.of_function(id));
        let uses = func.use_counts();
        let lacks_hint =
            |&at: &usize| uses[func.params()[at]] > 0 && Hint::of(&types[func.params()[at]], speculation).is_none();
        unhinted[id] = (1..func.params().len()).filter(lacks_hint).collect();
    }
    let mut wishes = IndexMap::<_, Vec<Site>>::new();
    for &id in graph.live.iter().filter(|&&id| speculation.is_reached(id)) {
        let (func, types) = (&program.functions[id], speculation.of_function(id));
        for block in flow::reverse_postorder(func) {
            for (at, inst) in func.blocks[block].insts.iter().enumerate() {
                let Op::CallKnown(callee) = inst.op else { continue };
                let hints =
                    Vec::from_iter(unhinted[callee].iter().map(|&at| Hint::of(&types[inst.args[at]], speculation)));
                if callee != id && hints.iter().any(Option::is_some) {
                    wishes.entry((callee, hints)).or_default().push((id, block, at));
                }
            }
        }
    }
    wishes
}
