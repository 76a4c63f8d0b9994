//! Uses the operands of a string, a tuple or a length in its place, where that is only compared, looked up or joined. Escape
//! analysis then removes it.
//!
//! ```text
//! text[i:j] == "**"    compares the bytes where they are
//! text[i] == " "       compares two code points
//! seen[tuple(x, y)]    searches by `x` and `y`
//! abs(z) < 2           compares two squares
//! ```

use catnipc_abi::layout::{TypeId, class, tag};
use catnipc_abi::metadata::Payload;
use catnipc_abi::operator::CompareOp;
use catnipc_abi::value_type::Type;
use catnipc_runtime::operations::Operation;
use catnipc_runtime::protocol::text::type_of;
use catnipc_runtime::types::{dict, set::Set};
use catnipc_runtime::{Items, Tuple, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::opt::Context;
use crate::ssa::flow::Flow;
use crate::ssa::{
    Block, Const, Editor, FloatOp, Function, Inst, IntOp, LONGEST_INLINE_TEXT, Machine, Op, Repr, Rewriter, Slot,
    Tables, Val,
};

pub fn run(func: &mut Function, context: &mut Context) -> usize {
    let (flow, mut grown) = (Flow::of(func), EntitySet::new());
    let appends = |inst: &&Inst| matches!(inst.op, Op::Runtime(Operation::Concatenate | Operation::AppendCode, _));
    grown.extend(func.insts().filter(appends).map(|inst| inst.args[0]));
    Editor::rewrite(func, &mut Shortcuts { tables: context.tables, flow, grown, read_in: SecondaryMap::new() })
}

struct Shortcuts<'a> {
    tables: &'a mut Tables,
    flow: Flow,
    /// The strings that are appended to. A later use would keep one from growing in place.
    grown: EntitySet<Val>,
    /// The blocks that load from each place in a dict, which is therefore there.
    read_in: SecondaryMap<Val, Vec<Block>>,
}

impl Rewriter for Shortcuts<'_> {
    fn inst(&mut self, editor: &mut Editor, inst: &Inst) -> Option<Val> {
        use Operation as O;
        match (inst.op, &inst.args[..]) {
            (Op::Machine(Machine::SameText), &[left, right]) => {
                self.same_text(editor, left, right).or_else(|| self.same_text(editor, right, left))
            }
            // The string has turned out to be a character since its comparison was written.
            (Op::Machine(Machine::TextIs(number)), &[text, start, end])
                if editor.func.as_constant(start) == Some(Const::Int(0))
                    && editor.definition(end) == Some((Machine::Load(Slot::StrBytes).into(), &[text][..])) =>
            {
                let other = editor.constant(Const::Heap(number));
                let codes = self.codes(editor, [text, other])?;
                Some(editor.emit(Machine::Compare(CompareOp::Eq), &codes))
            }
            (Op::Runtime(O::Concatenate, _), &[left, right]) => {
                let code = character_code(editor, right)?;
                Some(editor.emit(Op::runtime(O::AppendCode), &[left, code]))
            }
            (Op::Runtime(test @ (O::TestText | O::ContainsText), method), [text, rest @ ..]) => {
                let (code, test) =
                    (character_code(editor, *text)?, if test == O::TestText { O::TestCode } else { O::ContainsCode });
                Some(editor.emit(Op::Runtime(test, method), &[&[code], rest].concat()))
            }
            (Op::Runtime(O::OrderTexts, _), &[left, right]) => {
                // Only the sign of the result is ever tested.
                let codes = self.codes(editor, [left, right])?;
                Some(editor.emit(Machine::Int(IntOp::Sub), &codes))
            }
            // Its index is within the string, which is therefore not empty.
            (Op::Machine(Machine::LoadCode), &[character, _]) => self.code(editor, character),
            (Op::Runtime(O::Locate, _), &[table, key]) => {
                let (search, parts) = match editor.definition(key)? {
                    (Op::Machine(Machine::NewTuple), parts) => (O::LocateParts, parts),
                    (Op::Runtime(O::SliceText, _), parts) if !self.grown.contains(parts[0]) => (O::LocateSlice, parts),
                    _ => return None,
                };
                Some(editor.emit(Op::runtime(search), &[&[table], parts].concat()))
            }
            (Op::Machine(Machine::Compare(op)), &[left, right]) => compare_length(editor, op, left, right),
            (Op::Machine(Machine::LoadEntry), &[_, place]) => {
                self.read_in[place].push(editor.origin);
                None
            }
            (Op::Machine(Machine::PutEntry), &[dict, place, value, _]) => {
                let is_there = self.read_in[place].iter().any(|&block| self.flow.dominates(block, editor.origin));
                is_there.then(|| editor.emit(Machine::StoreEntry, &[dict, place, value]))
            }
            (Op::Runtime(O::InterpolatePacked, _), parts) => {
                let joined = Vec::from_iter(parts.chunks(2).flat_map(|pair| self.field(editor, [pair[0], pair[1]])));
                (joined != parts).then(|| editor.emit(inst.op, &joined))
            }
            _ => None,
        }
    }
}

impl Shortcuts<'_> {
    fn constant_text(&self, editor: &Editor, value: Val) -> Option<&str> {
        self.tables.text(editor.func.as_constant(value)?)
    }

    /// The code point of a string that surely has one character, or -1 if it has none.
    fn code(&self, editor: &mut Editor, text: Val) -> Option<Val> {
        character_code(editor, text).or_else(|| {
            let code = code_of(self.constant_text(editor, text)?)?;
            Some(editor.constant(Const::Int(code)))
        })
    }

    fn codes(&self, editor: &mut Editor, [left, right]: [Val; 2]) -> Option<[Val; 2]> {
        Some([self.code(editor, left)?, self.code(editor, right)?])
    }

    fn same_text(&mut self, editor: &mut Editor, text: Val, other: Val) -> Option<Val> {
        if let Some(codes) = self.codes(editor, [text, other]) {
            return Some(editor.emit(Machine::Compare(CompareOp::Eq), &codes));
        }
        if let Some((Op::Runtime(Operation::ReverseText, _), &[whole])) = editor.definition(text)
            && !self.grown.contains(whole)
        {
            return Some(editor.emit(Op::runtime(Operation::IsReverse), &[whole, other]));
        }
        let (Const::Heap(number), wanted) = (editor.func.as_constant(other)?, self.constant_text(editor, other)?)
        else {
            return None;
        };
        let operands = match editor.definition(text) {
            Some((Op::Machine(Machine::Character | Machine::CharacterOrEmpty), _)) => {
                return Some(editor.constant(Const::Bool(false)));
            }
            Some((Op::Runtime(Operation::TypeOf, _), &[value])) => {
                let [surely, perhaps] =
                    classes_named(wanted, self.tables).map(|mask| editor.constant(Const::Int(mask as i64)));
                return Some(editor.emit(Op::runtime(Operation::HasTypeName), &[value, other, surely, perhaps]));
            }
            _ if wanted.len() > LONGEST_INLINE_TEXT => return None,
            Some((Op::Runtime(Operation::SliceText, _), &[whole, start, end])) if !self.grown.contains(whole) => {
                [whole, start, end]
            }
            _ => [text, editor.constant(Const::Int(0)), editor.emit(Machine::Load(Slot::StrBytes), &[text])],
        };
        Some(editor.emit(Machine::TextIs(number), &operands))
    }

    /// The part and the spec of a field of an f-string, with no string made for a number first.
    fn field(&mut self, editor: &mut Editor, [part, spec]: [Val; 2]) -> [Val; 2] {
        match editor.definition(part) {
            Some((Op::Runtime(Operation::FormatNumber, _), &[number, packed]))
                if let Some(Const::Int(packed)) = editor.func.as_constant(packed) =>
            {
                [number, editor.constant(self.tables.int(packed))]
            }
            _ => [part, spec],
        }
    }
}

/// The code from which a string is made, if it is made from one.
fn character_code(editor: &Editor, text: Val) -> Option<Val> {
    match editor.definition(text)? {
        (Op::Machine(Machine::Character | Machine::CharacterOrEmpty), &[code]) => Some(code),
        _ => None,
    }
}

/// Compares the length of a complex number with a constant by their squares, unless those are too close to tell.
fn compare_length(editor: &mut Editor, op: CompareOp, length: Val, limit: Val) -> Option<Val> {
    let (Op::Runtime(Operation::Hypot, _), &[real, imag]) = editor.definition(length)? else { return None };
    let Const::Float(bits) = editor.func.as_constant(limit)? else { return None };
    let limit_squared = Some(f64::from_bits(bits)).filter(|limit| (1e-100..1e100).contains(limit))?.powi(2);
    let [limit_squared, margin] =
        [limit_squared, limit_squared * 1e-12].map(|x| editor.constant(Const::Float(x.to_bits())));
    let squares = [real, imag].map(|part| editor.emit(Machine::Float(FloatOp::Mul), &[part, part]));
    let square = editor.emit(Machine::Float(FloatOp::Add), &squares);
    let gap = editor.emit(Machine::Float(FloatOp::Sub), &[square, limit_squared]);
    let gap = editor.emit(Machine::Float(FloatOp::Abs), &[gap]);
    let (is_clear, done) = (editor.emit(Machine::Compare(CompareOp::Gt), &[gap, margin]), editor.join(Repr::Bool));
    let close = editor.split(is_clear, true);
    let holds = editor.emit(Machine::Compare(op), &[square, limit_squared]);
    editor.jump(done, &[holds]);
    editor.switch_to(close);
    let length = editor.emit(Op::runtime(Operation::RareHypot), &[real, imag]);
    let holds = editor.emit(Machine::Compare(op), &[length, limit]);
    editor.jump(done, &[holds]);
    Some(editor.switch_to(done)[0])
}

/// The operand of [`Machine::CharacterOrEmpty`] that gives `text`.
pub(super) fn code_of(text: &str) -> Option<i64> {
    if text.is_empty() { Some(-1) } else { text.parse::<char>().ok().map(|character| u32::from(character).into()) }
}

/// Returns the [`class`]es whose values all have a name for `typeof`, and those of which only the runtime can tell.
fn classes_named(name: &str, tables: &Tables) -> [u64; 2] {
    let objects = class::mask;
    let object = |type_id| objects(type_id, type_id);
    let samples: [(Value, u64); 8] = [
        (Value::TRUE, class::of_scalars(Type::BOOL)),
        (0.into(), class::of_scalars(Type::INT)),
        (0.0.into(), class::of_scalars(Type::FLOAT)),
        ("".into(), class::of_scalars(Type::STR)),
        (Items::default().into(), objects(TypeId::LIST_INT, TypeId::LIST_FORWARDED)),
        (Tuple::from_slice(&[]), object(TypeId::TUPLE)),
        (dict::new(), object(TypeId::DICT)),
        (Set::new(false).into(), object(TypeId::SET)),
    ];
    let is_named = |value: &Value| type_of(value).as_text() == Some(name.into());
    let (mut surely, mut known) = (0, objects(TypeId::FIRST_STRUCT, TypeId::LAST));
    for (sample, classes) in &samples {
        (surely, known) = (surely | if is_named(sample) { *classes } else { 0 }, known | classes);
    }
    if !is_named(&Value::NONE) && !is_named(&Value::TOPOS) {
        known |= 1 << tag::SPECIAL;
    }
    for declaration in &tables.metadata.declarations {
        let own_name = tables.names.text(declaration.name);
        let payloads = declaration.variants.iter().filter_map(|variant| match variant.payload {
            Payload::Fields { type_id, .. } => {
                Some((type_id?, format!("{own_name}.{}", tables.names.text(variant.name))))
            }
            Payload::Bare(_) => None,
        });
        for (type_id, _) in declaration
            .type_id
            .map(|it| (it, own_name.to_owned()))
            .into_iter()
            .chain(payloads)
            .filter(|(_, own)| own == name)
        {
            match class::of_object(type_id) {
                class::LAST => known &= !object(type_id),
                _ => surely |= object(type_id),
            }
        }
    }
    [surely, !known]
}
