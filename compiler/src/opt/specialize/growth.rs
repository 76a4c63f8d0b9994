//! Runs [`growth`] on speculated types.

use catnipc_abi::value_type::Type;
use catnipc_runtime::Name;

use super::Guarding;
use crate::analysis::facts::Facts;
use crate::analysis::speculate::Speculation;
use crate::analysis::types::Types;
use crate::opt::growth;
use crate::ssa::{FunctionId, Program, Val};

/// It leaves to [`super::Specializer::concatenate`] what that does better.
pub(super) fn prepare(
    program: &mut Program,
    id: FunctionId,
    (guarding, is_cold): (Guarding, bool),
    facts: &Facts,
    speculation: &Speculation,
) {
    let (func, speculated) = (&mut program.functions[id], speculation.of_function(id));
    let proved = Types::of(func, id, &program.tables);
    let kinds = |value| match (speculated[value].kinds, proved.get(value)) {
        (expected, proved) if expected.may_be(proved) && !proved.may_be(Type::OTHER) => expected & proved,
        (expected, proved) if expected == Type::NOTHING || !proved.may_be(Type::OTHER) => proved,
        (expected, _) => expected,
    };
    let appends_text = |attribute: Option<(Val, Name)>| {
        guarding != Guarding::Nothing
            && attribute.is_none_or(|(object, name)| speculated[object].common_field(name, facts).is_some())
    };
    growth::run(func, &program.tables, &growth::Knowledge { kinds: &kinds, is_cold, appends_text: &appends_text });
}
