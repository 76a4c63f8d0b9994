//! Finds the encodings and error handlers that a program can name, so that it links only their tables.
//!
//! A function of the library takes them by its parameters `encoding` and `errors`. Each call of a name that such a
//! function has is read as a call of it. Any other mention of that name lets the function escape to unknown callers.

use catnipc_abi::descriptor::{Argument, Descriptor, Encodings, Intrinsic, UserCode};
use catnipc_frontend::hir::{Args, Broadcast, BroadcastOp, Expr, ExprKind, ImportForm, Literal, Program, Variable};
use foldhash::HashMap;

use super::variable::builtin_read_by;

const ENCODING: &str = "encoding";
const ERRORS: &str = "errors";

pub(super) fn of(hir: &Program) -> Encodings {
    let catalogue = hir.catalogue;
    let mut search = Search { hir, converters: HashMap::default(), found: Encodings::default() };
    let functions = catalogue.globals.iter().chain(catalogue.modules.iter().flat_map(|module| &module.members));
    let methods = catalogue.method_tables.iter().flat_map(|table| &table.methods);
    for (entry, is_method) in functions.map(|it| (it, false)).chain(methods.map(|it| (it, true))) {
        if let Some(descriptor) = &entry.descriptor
            && descriptor.parameters.iter().any(|parameter| parameter.name == ENCODING)
        {
            search.converters.entry(entry.name).or_default().push(Converter { descriptor, is_method });
        }
    }
    for function in hir.functions.values() {
        function.for_each_root(|root| search.visit(root));
    }
    search.found
}

/// A function or a method of the library that takes an encoding.
#[derive(Clone, Copy)]
struct Converter<'a> {
    descriptor: &'a Descriptor,
    is_method: bool,
}

struct Search<'a> {
    hir: &'a Program,
    converters: HashMap<&'a str, Vec<Converter<'a>>>,
    found: Encodings,
}

impl<'a> Search<'a> {
    /// Visits an expression whose value may go anywhere.
    fn visit(&mut self, expr: &Expr) {
        self.found.has_escaped |= !self.converters_in(expr).is_empty();
        self.visit_parts(expr);
    }

    /// Visits an expression whose value, with the items written in it, is not kept, and is given one argument at most.
    fn visit_confined(&mut self, expr: &Expr) {
        // That argument can be an encoding only for a bound method, such as `data.decode`.
        self.found.has_escaped |= self.converters_in(expr).iter().any(|converter| converter.is_method);
        match &expr.kind {
            ExprKind::Collection { .. } => expr.for_each_child(|item| self.visit_confined(item)),
            _ => self.visit_parts(expr),
        }
    }

    fn visit_parts(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Call(call) => {
                self.note_call(&self.converters_in(&call.callee), &call.args);
                self.visit_parts(&call.callee);
                let builtin = builtin_read_by(self.hir, &call.callee).and_then(|name| self.hir.catalogue.builtin(name));
                for (position, argument) in call.args.positional.iter().enumerate() {
                    match builtin.is_some_and(|builtin| confines(builtin, position, &call.args)) {
                        true => self.visit_confined(argument),
                        false => self.visit(argument),
                    }
                }
                call.args.keywords.iter().for_each(|(_, value)| self.visit(value));
            }
            ExprKind::MethodCall(call) => {
                self.note_call(self.named(&call.name).to_vec().as_slice(), &call.args);
                self.visit_owner(&call.receiver);
                call.args.for_each_value(|argument| self.visit(argument));
            }
            ExprKind::Attribute { object, .. } => self.visit_owner(object),
            // The function gets one item at a time.
            ExprKind::Broadcast { target, broadcast }
                if let Broadcast::Map(BroadcastOp::Expr(function)) = &**broadcast =>
            {
                self.visit(target);
                self.visit_confined(function);
            }
            ExprKind::Import(import) if let ImportForm::Names(names) = &import.form => {
                let mut renamed = names.iter().filter(|(name, global)| *name != self.hir.globals[*global].name);
                self.found.has_escaped |= renamed.any(|(name, _)| self.converters.contains_key(name.as_str()));
            }
            _ => expr.for_each_child(|child| self.visit(child)),
        }
    }

    /// Visits what an attribute is read from. No attribute of a builtin, as in `str.lower`, is that builtin.
    fn visit_owner(&mut self, owner: &Expr) {
        if builtin_read_by(self.hir, owner).is_none() {
            self.visit(owner);
        }
    }

    fn named(&self, name: &str) -> &[Converter<'a>] {
        self.converters.get(name).map_or(&[], Vec::as_slice)
    }

    /// The converters that `expr` may be, going by the name that it reads.
    fn converters_in(&self, expr: &Expr) -> Vec<Converter<'a>> {
        match &expr.kind {
            ExprKind::Read(read) if let Some(&Variable::Global(global)) = read.chain.last() => {
                self.named(&self.hir.globals[global].name).iter().filter(|it| !it.is_method).copied().collect()
            }
            ExprKind::Attribute { name, .. } => self.named(name).to_vec(),
            _ => Vec::new(),
        }
    }

    fn note_call(&mut self, callees: &[Converter], args: &Args) {
        for &Converter { descriptor, is_method } in callees {
            for (position, value) in args.positional.iter().enumerate() {
                // A method is called either on its receiver, or on its type with the receiver as the first argument.
                for position in position..=position + usize::from(is_method) {
                    self.note_argument(descriptor.parameter_for(Argument::Position(position)), value);
                }
            }
            for (keyword, value) in &args.keywords {
                self.note_argument(Some(keyword), value);
            }
        }
    }

    fn note_argument(&mut self, parameter: Option<&str>, value: &Expr) {
        match (parameter, &value.kind) {
            (Some(ENCODING | ERRORS), ExprKind::Literal(Literal::Str(name))) => {
                self.found.literals.push(name.to_string())
            }
            (_, ExprKind::Literal(_)) => {}
            (Some(ENCODING), _) => self.found.computes_encoding = true,
            (Some(ERRORS), _) => self.found.computes_errors = true,
            _ => {}
        }
    }
}

/// Whether a builtin neither keeps its argument at `position` nor calls it with more than one value, as in
/// `isinstance(x, str)` and `map(str, items)`.
fn confines(builtin: &Descriptor, position: usize, args: &Args) -> bool {
    let maps_one_iterable = builtin.intrinsic == Some(Intrinsic::Map) && position == 0 && args.positional.len() == 2;
    maps_one_iterable || !builtin.keeps(position) && builtin.user_code < UserCode::CallsArgument
}
