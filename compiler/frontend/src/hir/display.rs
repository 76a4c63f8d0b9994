//! The text form of the resolved tree.
//!
//! It looks like Catnip, but a sigil tells where each variable lives: `%local`, `^capture`, `@global`,
//! and `<self>` for the running closure. `%a|@a` reads the first of them that is set. Variables of
//! one function that share a name are numbered: `%a`, `%a.1`.

use std::fmt::{self, Display, Formatter, Result};

use cranelift_entity::{EntityRef, SecondaryMap};
use foldhash::HashMap;

use super::*;

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let names: Vec<Names> = self.functions.values().map(Names::of).collect();
        let mut globals = SecondaryMap::<ModuleId, Vec<GlobalId>>::new();
        for (id, global) in self.globals.iter() {
            globals[global.module].push(id);
        }
        let mut functions = SecondaryMap::<ModuleId, Vec<FunctionId>>::new();
        for (id, function) in self.functions.iter() {
            functions[function.module].push(id);
        }
        for (id, module) in self.modules.iter() {
            writeln!(out, "{}module {id} {}", if id == Self::MAIN { "" } else { "\n" }, module.name)?;
            for &global in &globals[id] {
                describe_global(out, &self.globals[global])?;
            }
            for &function in &functions[id] {
                Printer { out, program: self, names: &names, function, indent: 0 }.function()?;
            }
        }
        Ok(())
    }
}

/// A global that nothing assigns is a builtin or a mistake, and is left out.
fn describe_global(out: &mut Formatter<'_>, global: &Global) -> Result {
    if global.assignment_sites == 0 {
        return Ok(());
    }
    let keyword = if global.namespace == Namespace::Trait { "trait" } else { "global" };
    write!(out, "  {keyword} @{}: sites {}", global.name, global.assignment_sites)?;
    let facts = [
        (global.read_by_function, "read by a function"),
        (global.written_by_function, "written by a function"),
        (global.is_scoped, "scoped"),
    ];
    facts.iter().filter(|(holds, _)| *holds).try_for_each(|(_, fact)| write!(out, ", {fact}"))?;
    writeln!(out)
}

/// Distinct names for the locals and captures of a function.
struct Names {
    locals: Vec<String>,
    captures: Vec<String>,
}

impl Names {
    fn of(function: &Function) -> Self {
        fn number<'a>(sigil: char, names: impl Iterator<Item = &'a String>) -> Vec<String> {
            let mut seen = HashMap::<&str, usize>::default();
            let numbered = names.map(|name| match *seen.entry(name).and_modify(|count| *count += 1).or_default() {
                0 => format!("{sigil}{name}"),
                earlier => format!("{sigil}{name}.{earlier}"),
            });
            numbered.collect()
        }
        Self {
            locals: number('%', function.locals.values().map(|local| &local.name)),
            captures: number('^', function.captures.values().map(|capture| &capture.name)),
        }
    }
}

struct Printer<'a, 'f> {
    out: &'a mut Formatter<'f>,
    program: &'a Program,
    names: &'a [Names],
    function: FunctionId,
    indent: usize,
}

/// Prints its arguments one after the other.
macro_rules! show {
    ($printer:ident: $($part:expr),*) => {{
        $(Show::show(&$part, $printer)?;)*
        Ok::<(), fmt::Error>(())
    }};
}

trait Show {
    fn show(&self, p: &mut Printer) -> Result;
}

/// Items with a separator between them.
struct Joined<I>(I, &'static str);
/// Text from outside the tree.
struct Text<T>(T);
/// An expression in parentheses, if it needs them as an operand.
struct Operand<'a>(&'a Expr);
/// An expression between braces, one step to a line.
struct Block<'a>(&'a Expr);
/// Items between braces, one to a line.
struct Lines<'a, T>(&'a [T]);

fn commas<I>(items: I) -> Joined<I> {
    Joined(items, ", ")
}

impl Printer<'_, '_> {
    fn function(&mut self) -> Result {
        let (id, function) = (self.function, &self.program.functions[self.function]);
        let result = function.result.as_ref().map(|result| (": ", Text(result)));
        show!(self: "\nfunction ", Text(id), " ", function.name, "(", commas(&function.params), ")", result)?;
        for (capture, Capture { source, is_stored, .. }) in function.captures.iter() {
            show!(self: "\n  capture ", Variable::Capture(capture), " = ")?;
            match (source, function.parent) {
                (CaptureSource::Copy(variable), Some(parent)) => self.variable_of(parent, *variable)?,
                (CaptureSource::Itself, _) => show!(self: Variable::SelfClosure)?,
                _ => show!(self: "unset")?,
            }
            show!(self: is_stored.then_some(", stored"))?;
        }
        show!(self: if function.captures.is_empty() { " " } else { "\n" }, Block(&function.body), "\n")
    }

    fn variable_of(&mut self, function: FunctionId, variable: Variable) -> Result {
        let names = &self.names[function.index()];
        match variable {
            Variable::Local(local) => self.out.write_str(&names.locals[local.index()]),
            Variable::Capture(capture) => self.out.write_str(&names.captures[capture.index()]),
            Variable::SelfClosure => self.out.write_str("<self>"),
            Variable::Global(global) => write!(self.out, "@{}", self.program.globals[global].name),
        }
    }

    fn new_line(&mut self) -> Result {
        write!(self.out, "\n{:1$}", "", self.indent * 2)
    }
}

/// Implements [`Show`] for each type, in terms of the printer and the value.
macro_rules! forms {
    ($($(<$($generic:ident),*>)? for $type:ty => |$p:ident, $value:pat_param| $body:expr;)*) => {$(
        impl$(<$($generic: Show),*>)? Show for $type {
            fn show(&self, $p: &mut Printer) -> Result {
                let $value = self;
                $body
            }
        }
    )*};
}

impl<T: Show + ?Sized> Show for &T {
    fn show(&self, p: &mut Printer) -> Result {
        (**self).show(p)
    }
}

impl<T: Display> Show for Text<T> {
    fn show(&self, p: &mut Printer) -> Result {
        write!(p.out, "{}", self.0)
    }
}

impl<I: IntoIterator<Item: Show> + Clone> Show for Joined<I> {
    fn show(&self, p: &mut Printer) -> Result {
        let mut items = self.0.clone().into_iter().enumerate();
        items.try_for_each(|(position, item)| show!(p: (position > 0).then_some(self.1), item))
    }
}

/// Marks the item at `rest` with a star.
fn starred<T>(items: &[T], rest: Option<usize>) -> impl Iterator<Item = (Option<&str>, &T)> + Clone {
    items.iter().enumerate().map(move |(position, item)| ((Some(position) == rest).then_some("*"), item))
}

/// `name = value` for each pair.
fn bindings<T>(pairs: &[(String, T)]) -> impl Iterator<Item = ((&String, &str), &T)> + Clone {
    pairs.iter().map(|(name, value)| ((name, " = "), value))
}

forms! {
    for str => |p, text| p.out.write_str(text);
    for String => |p, text| p.out.write_str(text);
    <T> for Box<T> => |p, boxed| (**boxed).show(p);
    <T> for Option<T> => |p, option| option.iter().try_for_each(|value| value.show(p));
    <A, B> for (A, B) => |p, (first, second)| show!(p: first, second);
    <T> for Lines<'_, T> => |p, Lines(items)| {
        show!(p: "{")?;
        p.indent += 1;
        items.iter().try_for_each(|item| p.new_line().and_then(|()| item.show(p)))?;
        p.indent -= 1;
        p.new_line()?;
        show!(p: "}")
    };
    for Block<'_> => |p, Block(expr)| match &expr.kind {
        ExprKind::Sequence(steps) => Lines(steps).show(p),
        _ => Lines(&[expr]).show(p),
    };
    for Operand<'_> => |p, Operand(expr)| match expr.kind {
        ExprKind::Assign { .. }
        | ExprKind::Unary { .. }
        | ExprKind::Binary { .. }
        | ExprKind::Compare { .. }
        | ExprKind::Logical { .. } => show!(p: "(", expr, ")"),
        _ => expr.show(p),
    };

    for Variable => |p, variable| p.variable_of(p.function, *variable);
    for LocalId => |p, local| Variable::Local(*local).show(p);
    for GlobalId => |p, global| Variable::Global(*global).show(p);
    for Param => |p, Param { local, annotation, default, is_variadic }| {
        let annotation = annotation.as_ref().map(|annotation| (": ", Text(annotation)));
        show!(p: is_variadic.then_some("*"), local, annotation, default.as_ref().map(|default| (" = ", default)))
    };
    for Target => |p, target| match target {
        Target::Variable(variable) => variable.show(p),
        Target::Unpack { slots, rest } => show!(p: "(", commas(starred(slots, *rest)), ")"),
    };
    for Item => |p, Item { spread, value }| show!(p: spread.then_some("*"), value);
    for Entry => |p, entry| match entry {
        Entry::Pair { key, value } => show!(p: key, ": ", value),
        Entry::Spread(mapping) => show!(p: "**", mapping),
        Entry::Source(source) => source.show(p),
    };
    for FStringPart => |p, part| match part {
        FStringPart::Text(text) => write!(p.out, "{text:?}"),
        FStringPart::Field { value, conversion, spec } => {
            let conversion = conversion.map(Conversion::symbol);
            show!(p: "{", value, conversion, spec.as_ref().map(|spec| (":", spec)), "}")
        }
    };
    for Args => |p, Args { positional, keywords }| {
        let between = (!positional.is_empty() && !keywords.is_empty()).then_some(", ");
        show!(p: "(", commas(positional), between, commas(bindings(keywords)), ")")
    };
    for Broadcast => |p, broadcast| match broadcast {
        Broadcast::Map(op) => show!(p: ".[", op, "]"),
        Broadcast::Filter(op) => show!(p: ".[if ", op, "]"),
        Broadcast::Nd { op, function } => show!(p: ".[", Text(op), " ", function, "]"),
        Broadcast::Nested(inner) => show!(p: ".[", inner, "]"),
    };
    for BroadcastOp => |p, op| match op {
        BroadcastOp::Binary(op, operand) => show!(p: Text(op), " ", Operand(operand)),
        BroadcastOp::Compare(op, operand) => show!(p: Text(op), " ", Operand(operand)),
        BroadcastOp::Logical(op, operand) => show!(p: Text(op), " ", Operand(operand)),
        BroadcastOp::Unary(op) => Text(op).show(p),
        BroadcastOp::Expr(operand) => Operand(operand).show(p),
    };
    for Branch => |p, Branch { condition, body }| show!(p: condition, " ", Block(body));
    for Arm => |p, Arm { alternatives, captures, guard, body }| {
        let commits = (!captures.is_empty()).then_some((" commit ", commas(captures)));
        show!(p: Joined(alternatives, " | "), guard.as_ref().map(|guard| (" if ", guard)), commits, " => ", Block(body))
    };
    for PatternCapture => |p, PatternCapture { temporary, variable, is_partial }| {
        show!(p: variable, " = ", temporary, is_partial.then_some(" if set"))
    };
    for Pattern => |p, pattern| match pattern {
        Pattern::Wildcard => show!(p: "_"),
        Pattern::Capture(temporary) => temporary.show(p),
        Pattern::Literal(value) => value.show(p),
        Pattern::Variant { owner, variant } => show!(p: owner, ".", variant),
        Pattern::Struct { owner, variant, fields, .. } => {
            let fields = fields.iter().map(|(name, temporary)| ((name, ": "), temporary));
            show!(p: owner, variant.as_ref().map(|variant| (".", variant)), "{", commas(fields), "}")
        }
        Pattern::Sequence { items, rest } => show!(p: "(", commas(starred(items, *rest)), ")"),
    };
    for Handler => |p, Handler { classes, binding, body }| {
        let binding = binding.map(|binding| (binding, ": "));
        show!(p: binding, Joined(classes, " | "), classes.is_empty().then_some("_"), " => ", Block(body))
    };
    for Field => |p, Field { name, annotation, .. }| {
        show!(p: name, annotation.as_ref().map(|annotation| (": ", Text(annotation))))
    };
    for Variant => |p, Variant { name, fields }| {
        show!(p: name, (!fields.is_empty()).then_some((("(", commas(fields)), ")")))
    };
    for Method => |p, Method { name, function, is_static, is_abstract }| {
        show!(p: is_static.then_some("static "), is_abstract.then_some("abstract "), name, " = ", Text(function))
    };
    for Declare => |p, declare| show_declare(p, declare);
    for Import => |p, Import { spec, target, form }| {
        match target {
            ImportTarget::File(module) => write!(p.out, "import({spec:?} as {module}")?,
            ImportTarget::External(protocol) => write!(p.out, "import({spec:?} from {protocol:?}")?,
        }
        match form {
            ImportForm::Namespace => show!(p: ")"),
            ImportForm::Names(names) => {
                show!(p: ", ", commas(names.iter().map(|(name, global)| ((global, " = "), name))), ")")
            }
            ImportForm::Wild(globals) => show!(p: ", wild(", commas(globals), "))"),
        }
    };
    for Expr => |p, expr| show_expr(p, expr);
}

fn show_declare(p: &mut Printer, Declare { declaration, defaults, parents }: &Declare) -> Result {
    fn clause<'a, T>(opening: &'a str, items: &'a [T]) -> Option<impl Show>
    where
        T: Show,
    {
        (!items.is_empty()).then_some(((opening, commas(items)), ")"))
    }

    let Declaration { global, kind, methods, .. } = &p.program.declarations[*declaration];
    match kind {
        DeclarationKind::Struct { fields, traits } => {
            let fields = fields.iter().map(|field| (field, field.default.map(|index| (" = ", &defaults[index]))));
            show!(p: "struct ", global, "(", commas(fields), ")")?;
            show!(p: clause(" extends(", parents), clause(" implements(", traits))?
        }
        DeclarationKind::Trait { parents } => show!(p: "trait ", global, clause(" extends(", parents))?,
        DeclarationKind::Enum { variants } => show!(p: "enum ", global, clause("(", variants))?,
        DeclarationKind::Union { type_params, variants } => {
            let type_params = (!type_params.is_empty()).then_some((("[", commas(type_params)), "]"));
            show!(p: "union ", global, type_params, clause("(", variants))?
        }
    }
    show!(p: (!methods.is_empty()).then_some((" ", Lines(methods))))
}

fn show_expr(p: &mut Printer, expr: &Expr) -> Result {
    match &expr.kind {
        ExprKind::Literal(literal) => Text(literal).show(p),
        ExprKind::FString(parts) => show!(p: "f(", commas(parts), ")"),
        ExprKind::Collection { kind, items } => match kind {
            CollectionKind::List => show!(p: "[", commas(items), "]"),
            CollectionKind::Tuple => show!(p: "tuple(", commas(items), ")"),
            CollectionKind::Set => show!(p: "set(", commas(items), ")"),
        },
        ExprKind::Dict(entries) => show!(p: "dict(", commas(entries), ")"),
        ExprKind::Slice { start, stop, step } => show!(p: "slice(", commas([start, stop, step]), ")"),
        ExprKind::Lambda(function) => show!(p: "closure ", Text(function)),
        ExprKind::Read(read) => Joined(&read.chain, "|").show(p),
        ExprKind::Assign { value, target } => show!(p: target, " = ", value),
        ExprKind::SetCapture(SetCapture { closure, function, capture, value }) => {
            show!(p: "patch ", closure, ".")?;
            p.variable_of(*function, Variable::Capture(*capture))?;
            show!(p: " = ", value)
        }
        ExprKind::Variables { globals, named } => {
            let globals = globals.then_some(if named.is_empty() { "globals" } else { "globals, " });
            show!(p: "variables(", globals, commas(bindings(named)), ")")
        }
        ExprKind::Meta => show!(p: "meta()"),
        ExprKind::Unary { op: UnaryOp::Not, operand } => show!(p: "not ", Operand(operand)),
        ExprKind::Unary { op, operand } => show!(p: Text(op), Operand(operand)),
        ExprKind::Binary { op, left, right } => show!(p: Operand(left), " ", Text(op), " ", Operand(right)),
        ExprKind::Compare { op, left, right } => show!(p: Operand(left), " ", Text(op), " ", Operand(right)),
        ExprKind::Logical { op, left, right } => show!(p: Operand(left), " ", Text(op), " ", Operand(right)),
        ExprKind::TypeOf(value) => show!(p: "typeof(", value, ")"),
        ExprKind::Attribute { object, name } => show!(p: Operand(object), ".", name),
        ExprKind::SetAttribute { object, name, value } => show!(p: Operand(object), ".", name, " = ", value),
        ExprKind::Index { object, key } => show!(p: Operand(object), "[", key, "]"),
        ExprKind::SetIndex { object, key, value } => show!(p: Operand(object), "[", key, "] = ", value),
        ExprKind::Call(call) => {
            let check = call.result_check.as_ref().map(|check| (" as ", Text(check)));
            show!(p: call.is_tail.then_some("tail "), Operand(&call.callee), call.args, check)
        }
        ExprKind::MethodCall(call) => show!(p: Operand(&call.receiver), ".", call.name, call.args),
        ExprKind::Super { declaration, instance, name } => {
            let owner = p.program.declarations[*declaration].global;
            show!(p: "super(", owner, ", ", instance, ").", name)
        }
        ExprKind::Broadcast { target, broadcast } => show!(p: Operand(target), broadcast),
        ExprKind::Nd { op, args } => show!(p: Text(op), args),
        ExprKind::Sequence(steps) => Lines(steps).show(p),
        ExprKind::Scope(scope) if scope.locals.is_empty() && scope.globals.is_empty() => scope.body.show(p),
        ExprKind::Scope(scope) => {
            let on_entry = (!scope.locals.is_empty()).then_some((("unset(", commas(&scope.locals)), ") "));
            let on_exit = (!scope.globals.is_empty()).then_some(((" finally unset(", commas(&scope.globals)), ")"));
            show!(p: "scope ", on_entry, Block(&scope.body), on_exit)
        }
        ExprKind::If { branches, otherwise } => {
            let has_else = !matches!(otherwise.kind, ExprKind::Literal(Literal::None));
            show!(p: "if ", Joined(branches, " elif "), has_else.then_some((" else ", Block(otherwise))))
        }
        ExprKind::While { condition, body } => show!(p: "while ", condition, " ", Block(body)),
        ExprKind::For(each) => show!(p: "for ", each.target, " in ", each.iterable, " ", Block(&each.body)),
        ExprKind::Repeat(body) => show!(p: "repeat ", Block(body)),
        ExprKind::Match { subject, arms } => show!(p: "match ", subject, " ", Lines(arms)),
        ExprKind::Try(attempt) => {
            let handlers = (!attempt.handlers.is_empty()).then_some((" except ", Lines(&attempt.handlers)));
            let finally = attempt.finally.as_ref().map(|finally| (" finally ", Block(finally)));
            show!(p: "try ", Block(&attempt.body), handlers, finally)
        }
        ExprKind::With(with) => show!(p: "with ", with.variable, " = ", with.manager, " ", Block(&with.body)),
        ExprKind::Break => show!(p: "break"),
        ExprKind::Continue => show!(p: "continue"),
        ExprKind::Return(value) => show!(p: "return ", value),
        ExprKind::Raise(value) => show!(p: "raise", value.as_ref().map(|value| (" ", value))),
        ExprKind::Fail { class, message } => write!(p.out, "fail {class}({message:?})"),
        ExprKind::Declare(declare) => declare.show(p),
        ExprKind::Import(import) => import.show(p),
        ExprKind::ComputedImport { call, globals, .. } => show!(p: "bind(", call, ", ", commas(globals), ")"),
    }
}
