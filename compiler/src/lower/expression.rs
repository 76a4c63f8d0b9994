//! Expressions that run straight through: literals, collections, operators and calls.

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::immediate::Immediate;
use catnipc_abi::layout::word;
use catnipc_abi::metadata::Constant;
use catnipc_abi::metadata::SUPER_ITSELF;
use catnipc_frontend::hir::{
    self, Args, CollectionKind, CompareOp, Conversion, Entry, Expr, ExprKind, FStringPart, Item, Literal, LogicalOp,
    Target, UnaryOp, Variable,
};
use catnipc_runtime::operations::Operation;
use catnipc_syntax::source::Span;

use super::Lowering;
use super::lifetimes::Holder;
use super::variable::builtin_read_by;
use crate::ssa::{Const, Op, Val};

/// A collection literal longer than this is built item by item, so that its items are not all live at once.
const LONG_LITERAL: usize = 32;

impl Lowering<'_, '_> {
    /// Evaluates `expr`, and then restores the source location, so that an operation reports its own line.
    pub(super) fn value(&mut self, expr: &Expr) -> Val {
        let outer = self.b.location;
        self.locate(expr.span);
        let value = self.value_here(expr);
        self.survey(Holder::Expression(expr.span), value);
        self.b.location = outer;
        value
    }

    fn values<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Val> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    fn apply<const N: usize>(&mut self, op: Op, operands: [&Expr; N]) -> Val {
        let operands = operands.map(|operand| self.value(operand));
        self.b.emit(op, &operands)
    }

    fn value_here(&mut self, expr: &Expr) -> Val {
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::FString(parts) => self.f_string(parts),
            ExprKind::Collection { kind, items } => self.collection(*kind, items),
            ExprKind::Dict(entries) => self.dict(entries),
            ExprKind::Slice { start, stop, step } => self.apply(Op::runtime(Operation::MakeSlice), [start, stop, step]),
            ExprKind::Lambda(function) => self.lambda(*function),
            ExprKind::Read(read) => self.read(read),
            ExprKind::Assign { value, target } => {
                self.note_last_additions(
                    value,
                    &|_, variable| matches!(*target, Target::Variable(it) if it == variable),
                );
                let value = self.value(value);
                self.assign(target, value);
                value
            }
            ExprKind::SetCapture(set) => {
                self.set_capture(set);
                self.none()
            }
            ExprKind::Variables { globals, named } => self.variables(*globals, named),
            ExprKind::Meta => self.module_builtin("META"),
            ExprKind::Unary { op: UnaryOp::Not, .. }
            | ExprKind::Compare { op: CompareOp::Is | CompareOp::IsNot, .. }
            | ExprKind::Logical { op: LogicalOp::And | LogicalOp::Or, .. } => {
                let truth = self.truth(expr);
                self.b.emit(Op::Box, &[truth])
            }
            ExprKind::Unary { op, operand } => {
                self.apply(Op::Runtime(Operation::Unary, Immediate::Unary(*op)), [operand])
            }
            ExprKind::Binary { op, left, right } => {
                let operands = [self.value(left), self.value(right)];
                self.before_operator(expr.span, *op, operands);
                self.run_with(Operation::Binary, *op, &operands)
            }
            ExprKind::Compare { op, left, right } => {
                self.apply(Op::Runtime(Operation::Compare, Immediate::Compare(*op)), [left, right])
            }
            ExprKind::Logical { op: LogicalOp::Coalesce, left, right } => self.coalesce(left, right),
            ExprKind::TypeOf(operand) => self.apply(Op::runtime(Operation::TypeOf), [operand]),
            ExprKind::Attribute { object, name } => {
                let object = self.value(object);
                self.run_named(Operation::GetAttr, name, &[object])
            }
            ExprKind::SetAttribute { object, name, value } => {
                let operands = [self.value(object), self.value(value)];
                self.run_named(Operation::SetAttr, name, &operands)
            }
            ExprKind::Index { object, key } => match &key.kind {
                ExprKind::Slice { start, stop, step } => {
                    self.apply(Op::runtime(Operation::GetSlice), [object, start, stop, step])
                }
                _ => self.apply(Op::runtime(Operation::GetItem), [object, key]),
            },
            ExprKind::SetIndex { object, key, value } => {
                self.apply(Op::runtime(Operation::SetItem), [object, key, value])
            }
            ExprKind::Call(call) => self.call(call, expr.span),
            ExprKind::MethodCall(call) => {
                let (shape, operands) = self.arguments(&call.receiver, Some(&call.name), &call.args);
                self.run_with(Operation::CallMethod, shape, &operands)
            }
            ExprKind::Super { declaration, instance, name } => {
                self.super_member(Operation::SuperMethod, *declaration, instance, name)
            }
            ExprKind::Broadcast { target, broadcast } => self.broadcast(target, broadcast),
            ExprKind::Nd { op, args } => self.nd(*op, args),
            ExprKind::Sequence(parts) => {
                let values: Vec<Val> = parts.iter().map(|part| self.statement(part)).collect();
                values.last().copied().unwrap_or_else(|| self.none())
            }
            ExprKind::Scope(scope) => self.scope(scope),
            ExprKind::If { branches, otherwise } => self.if_chain(branches, otherwise),
            ExprKind::While { condition, body } => self.while_loop(condition, body),
            ExprKind::For(for_loop) => self.for_loop(for_loop),
            ExprKind::Repeat(operand) => self.repeat(operand),
            ExprKind::Match { subject, arms } => self.match_arms(subject, arms),
            ExprKind::Try(attempt) => self.attempt(attempt),
            ExprKind::With(with) => self.with(with),
            ExprKind::Break => self.break_loop(),
            ExprKind::Continue => self.continue_loop(),
            ExprKind::Return(value) => self.return_value(value),
            ExprKind::Raise(value) => self.raise(value.as_deref()),
            ExprKind::Fail { class, message } => self.fail_with(class, message),
            ExprKind::Declare(declare) => self.declare(declare),
            ExprKind::Import(import) => self.import(import),
            ExprKind::ComputedImport { call, globals, .. } => self.computed_import(call, globals),
        }
    }

    fn literal(&mut self, literal: &Literal) -> Val {
        let tables = &mut self.shared.tables;
        let constant = match literal {
            Literal::None => Const::NONE,
            Literal::Bool(truth) => Const::boxed_bool(*truth),
            Literal::Int(n) => match i64::try_from(n) {
                Ok(n) => tables.int(n),
                Err(_) => tables.constant(Constant::int(n)),
            },
            Literal::Float(x) => Const::boxed_float(*x),
            Literal::Decimal(digits) => tables.constant(Constant::Decimal(digits.clone())),
            Literal::Imaginary(x) => tables.constant(Constant::Imaginary(x.to_bits())),
            Literal::Str(text) => tables.string(text),
            Literal::Bytes(bytes) => tables.constant(Constant::Bytes(bytes.clone())),
            Literal::EmptyTopos => Const::Word(word::TOPOS),
        };
        self.b.constant(constant)
    }

    fn f_string(&mut self, parts: &[FStringPart]) -> Val {
        // A later field may change an earlier one's value. So a field is converted at once, unless only plain reads
        // follow it.
        let last_change = parts.iter().rposition(
            |part| matches!(part, FStringPart::Field { value, .. } if !matches!(value.kind, ExprKind::Read(_))),
        );
        let mut texts = Vec::new();
        for (at, part) in parts.iter().enumerate() {
            texts.push(match part {
                FStringPart::Text(text) => self.string(text),
                FStringPart::Field { value, conversion, spec } => {
                    let mut value = self.value(value);
                    let must_fix = spec.is_none() && last_change.is_some_and(|last| at < last);
                    if let Some(conversion) = conversion.or(must_fix.then_some(Conversion::Str)) {
                        let letter = match conversion {
                            Conversion::Repr => 'r',
                            Conversion::Str => 's',
                            Conversion::Ascii => 'a',
                        };
                        value = self.run_with(Operation::Convert, u32::from(letter), &[value]);
                    }
                    match spec.as_ref().map(|spec| self.string(spec)) {
                        Some(spec) => self.run(Operation::Format, &[value, spec]),
                        None => value,
                    }
                }
            });
        }
        self.run(Operation::Interpolate, &texts)
    }

    fn collection(&mut self, kind: CollectionKind, items: &[Item]) -> Val {
        let plain = items.iter().take(LONG_LITERAL).take_while(|item| !item.spread).count();
        if kind == CollectionKind::Tuple && plain == items.len() {
            let values = self.values(items.iter().map(|item| &item.value));
            return self.run(Operation::MakeTuple, &values);
        }
        let list = self.table_of_integers(items).unwrap_or_else(|| {
            let first = self.values(items[..plain].iter().map(|item| &item.value));
            let list = self.run(Operation::MakeList, &first);
            for item in &items[plain..] {
                let value = self.value(&item.value);
                self.run(if item.spread { Operation::ListExtend } else { Operation::ListPush }, &[list, value]);
            }
            list
        });
        match kind {
            CollectionKind::List => list,
            CollectionKind::Tuple => self.run(Operation::CollectTuple, &[list]),
            CollectionKind::Set => self.run(Operation::CollectSet, &[list]),
        }
    }

    /// A long list of integer literals, as a copy of one constant.
    fn table_of_integers(&mut self, items: &[Item]) -> Option<Val> {
        let integer = |item: &Item| match &item.value.kind {
            ExprKind::Literal(Literal::Int(n)) if !item.spread => i64::try_from(n).ok(),
            _ => None,
        };
        let integers = items.iter().map(integer).collect::<Option<Vec<_>>>().filter(|_| items.len() > LONG_LITERAL)?;
        let table = self.shared.tables.constant(Constant::Ints(integers));
        let table = self.b.constant(table);
        Some(self.run(Operation::CopyList, &[table]))
    }

    fn dict(&mut self, entries: &[Entry]) -> Val {
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for entry in entries.iter().take(LONG_LITERAL) {
            match entry {
                Entry::Pair { key: Expr { kind: ExprKind::Literal(Literal::Str(key)), .. }, value }
                    if !keys.contains(key) =>
                {
                    keys.push(key.clone());
                    values.push(self.value(value));
                }
                _ => break,
            }
        }
        let dict = if keys.is_empty() {
            self.run(Operation::MakeDict, &[])
        } else {
            let template = self.shared.tables.constant(Constant::Record(keys));
            let template = self.b.constant(template);
            self.run(Operation::MakeRecord, &[&[template], &values[..]].concat())
        };
        for entry in &entries[values.len()..] {
            let (operation, operands) = match entry {
                Entry::Pair { key, value } => (Operation::SetItem, vec![dict, self.value(key), self.value(value)]),
                Entry::Spread(source) | Entry::Source(source) => {
                    (Operation::DictUpdate, vec![dict, self.value(source)])
                }
            };
            self.run(operation, &operands);
        }
        dict
    }

    /// Evaluates the callee or receiver, then the arguments, and returns the shape of the call.
    fn arguments(&mut self, first: &Expr, method: Option<&str>, args: &Args) -> (CallShapeId, Vec<Val>) {
        let operands = self
            .values([first].into_iter().chain(&args.positional).chain(args.keywords.iter().map(|(_, value)| value)));
        (self.shape(method, args.keywords.iter().map(|(name, _)| name.as_str())), operands)
    }

    fn super_member(
        &mut self,
        operation: Operation,
        declaration: hir::DeclarationId,
        instance: &Expr,
        name: &str,
    ) -> Val {
        let operands = [self.value(instance), self.b.constant(Const::Int(declaration.as_u32().into()))];
        self.run_named(operation, name, &operands)
    }

    fn call(&mut self, call: &hir::Call, span: Span) -> Val {
        if let ExprKind::Super { declaration, instance, name } = &call.callee.kind
            && name != SUPER_ITSELF
        {
            let function = self.super_member(Operation::SuperFunction, *declaration, instance, name);
            let (shape, operands) = self.arguments(instance, None, &call.args);
            return self.run_with(Operation::Call, shape, &[&[function], &operands[..]].concat());
        }
        let is_tail =
            call.is_tail && self.module.settings.tco && builtin_read_by(self.shared.hir, &call.callee).is_none();
        let callee = if let ExprKind::Read(read) = &call.callee.kind { read.single() } else { None };
        let is_to_itself = is_tail && callee == Some(Variable::SelfClosure);
        let is_ending = |this: &Self, variable| {
            is_to_itself && matches!(variable, Variable::Local(_)) && !this.outlives_round(&this.holder(variable))
        };
        call.args.positional.iter().for_each(|argument| self.note_last_additions(argument, &is_ending));
        let (shape, operands) = self.arguments(&call.callee, None, &call.args);
        if is_tail && !self.keeps_frame(span) {
            self.tail_call(span, callee, shape, &operands);
            return self.none();
        }
        let result = self.run_with(Operation::Call, shape, &operands);
        call.result_check.iter().fold(result, |result, annotation| self.checked(result, annotation))
    }
}
