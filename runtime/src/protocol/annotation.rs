//! Run-time checks of annotations.

use std::ops::RangeInclusive;

use catnipc_abi::ids::CheckId;
use catnipc_abi::layout::TypeId;
use catnipc_abi::metadata::{Annotation, Check, DeclarationKind};

use crate::core::program::program;
use crate::core::watch::{self, Rule, Scope, Watchable};
use crate::protocol::{call, foreign, text};
use crate::types::dict::Dict;
use crate::types::number;
use crate::types::number::{Integer, Real};
use crate::types::set::Set;
use crate::types::structs::{StructType, registry, with_type};
use crate::{Error, Instance, List, Name, Result, Value, View};

/// Why a value does not satisfy an annotation.
enum Mismatch {
    Type,
    /// Which part of the contents, as messages name it.
    Part(&'static str),
    TupleLength(usize),
    /// The kind of callable, and the number of arguments that it requires.
    Arity(&'static str, usize),
    TooLargeForFloat,
}

type Verdict = std::result::Result<(), Mismatch>;

fn require(condition: bool, mismatch: Mismatch) -> Verdict {
    if condition { Ok(()) } else { Err(mismatch) }
}

/// Tests a parameter, or the result of a callback, and converts it.
pub(crate) fn check_parameter(check: CheckId, value: &Value) -> Result<Value> {
    let check = &program().metadata.checks[check];
    convert(check, &[], value).map_err(|mismatch| parameter_error(check, value, mismatch))
}

/// Tests a value for a field of `owner`, and converts it.
pub(crate) fn check_field(check: CheckId, owner: &StructType, field: Name, value: &Value) -> Result<Value> {
    let check = &program().metadata.checks[check];
    convert(check, &owner.declaration.type_params, value).map_err(|_| {
        let (owner, expected, got) = (owner.name, expectation(check), text::type_name(value));
        Error::type_error(format!("field '{field}' of '{owner}' expects '{expected}' but got '{got}'"))
    })
}

/// Whether a field of `owner` is sure to take the join of two values, since both satisfy one type of its annotation.
pub(crate) fn takes_join(check: CheckId, owner: &StructType, parts: [&Value; 2]) -> bool {
    let check = &program().metadata.checks[check];
    let scope = Scope { module: check.module, type_params: &owner.declaration.type_params };
    let members = match &check.annotation {
        Annotation::Either(members) => members,
        only => std::slice::from_ref(only),
    };
    let is_single = |member: &&Annotation| !matches!(member, Annotation::Either(_));
    members.iter().filter(is_single).any(|member| parts.iter().all(|part| scope.accepts(member, part)))
}

/// Whether all the items of a long list have one type id.
pub(crate) fn all_have_type_id(list: &Value, type_id: i64) -> bool {
    let type_id = TypeId::from_u16(type_id as u16);
    let test = |list: &List| require(list.iter().all(|item| item.type_id() == type_id), ELEMENT);
    list.as_list().is_some_and(|list| remembering(list, list.len(), Rule::TypeId(type_id), test).is_ok())
}

/// Runs the `test` of a container's `len` items, unless they are known to keep `rule`.
#[inline]
fn remembering<C: Watchable>(container: &C, len: usize, rule: Rule, test: impl FnOnce(&C) -> Verdict) -> Verdict {
    if len < watch::LONG {
        test(container)
    } else if container.is_known_to_keep(rule) {
        Ok(())
    } else {
        test(container).inspect(|()| container.note_passed(rule))
    }
}

#[inline]
fn convert(check: &'static Check, type_params: &'static [Name], value: &Value) -> std::result::Result<Value, Mismatch> {
    let (scope, mut value) = (Scope { module: check.module, type_params }, value);
    if let Err(mismatch) = scope.test(&check.annotation, value) {
        value = foreign::stand_in(value).filter(|it| scope.accepts(&check.annotation, it)).ok_or(mismatch)?;
    } else if foreign::of(value).is_none() && check.annotation == Annotation::Int {
        // The optimiser counts on a plain integer unless the program meets Python.
        value = value.plain();
    }
    match (&check.annotation, value.as_bool()) {
        (Annotation::Int, Some(truth)) => Ok(i64::from(truth).into()),
        (Annotation::Float, _) => number::to_f64(value).map(Value::from).map_err(|_| Mismatch::TooLargeForFloat),
        _ => Ok(value.clone()),
    }
}

fn expectation(check: &Check) -> String {
    match check.annotation {
        Annotation::Function { arity } => format!("a callable taking {arity} argument(s)"),
        _ => check.text.clone(),
    }
}

#[cold]
fn parameter_error(check: &Check, value: &Value, mismatch: Mismatch) -> Error {
    use Annotation::{Bool, Float, Function, Int, Str};
    let is_function = matches!(check.annotation, Function { .. });
    let fault = match mismatch {
        Mismatch::TooLargeForFloat => return Error::type_error("int too large to convert to float"),
        Mismatch::Type if is_function => "got a non-callable value".into(),
        Mismatch::Type if value.is_none() && matches!(check.annotation, Int | Float | Str | Bool) => {
            "got 'None'".into()
        }
        Mismatch::Type => format!("got '{}'", text::type_name(value)),
        Mismatch::Part(part) => format!("{part} has the wrong type"),
        Mismatch::TupleLength(length) => format!("got a tuple of length {length}"),
        Mismatch::Arity(callable, required) => format!("the {callable} requires {required}"),
    };
    let quote = if is_function { "" } else { "'" };
    Error::type_error(format!("typed parameter expects {quote}{}{quote} but {fault}", expectation(check)))
}

const ELEMENT: Mismatch = Mismatch::Part("an element");

impl Scope {
    fn accepts(self, annotation: &'static Annotation, value: &Value) -> bool {
        self.test(annotation, value).is_ok()
    }

    fn test(self, annotation: &'static Annotation, value: &Value) -> Verdict {
        let fits = match annotation {
            Annotation::Int => Integer::of(value).is_some(),
            Annotation::Float => Real::of(value).is_some(),
            Annotation::Str => value.plain().as_string().is_some(),
            Annotation::List(_) | Annotation::Set(_) | Annotation::Dict(_) if foreign::of(value).is_some() => {
                return self.test_foreign_container(annotation, value);
            }
            Annotation::Bool => value.as_bool().is_some(),
            Annotation::None => value.is_none(),
            Annotation::Either(members) => members.iter().any(|member| self.accepts(member, value)),
            Annotation::List(arguments) => return self.test_list(arguments, value),
            Annotation::Set(arguments) => return self.test_set(arguments, value),
            Annotation::Dict(arguments) => return self.test_dict(arguments, value),
            Annotation::Tuple(arguments) => return self.test_tuple(arguments, value),
            Annotation::Function { arity } => return test_function(*arity as usize, value),
            Annotation::Named { name, arguments } => return self.test_named(*name, arguments, value),
        };
        require(fits, Mismatch::Type)
    }

    /// Tests an object of Python's, whose type may derive from `list`, `set` or `dict`.
    #[cold]
    fn test_foreign_container(self, annotation: &'static Annotation, value: &Value) -> Verdict {
        let (base, arguments) = match annotation {
            Annotation::List(arguments) => ("list", arguments),
            Annotation::Set(arguments) => ("set", arguments),
            Annotation::Dict(arguments) => ("dict", arguments),
            _ => return Err(Mismatch::Type),
        };
        require(value.as_object().is_some_and(|object| object.type_of() == base), Mismatch::Type)?;
        if arguments.is_empty() {
            return Ok(());
        }
        self.test(annotation, &foreign::as_built_in(value).and_then(Result::ok).ok_or(Mismatch::Type)?)
    }

    fn rule(self, arguments: &'static [Annotation]) -> Rule {
        Rule::Annotated { scope: self, arguments, vouch: Scope::vouch }
    }

    fn test_list(self, arguments: &'static [Annotation], value: &Value) -> Verdict {
        let list = value.as_list().ok_or(Mismatch::Type)?;
        let Some(item) = arguments.first().filter(|item| !self.accepts_everything(item)) else { return Ok(()) };
        // The other storages have items of one type, so testing the first is enough.
        let to_test = if value.type_id() >= TypeId::LIST_NUMBER { list.len() } else { 1 };
        remembering(list, to_test, self.rule(&arguments[..1]), |list| {
            require(list.iter().take(to_test).all(|value| self.accepts(item, &value)), ELEMENT)
        })
    }

    fn test_set(self, arguments: &'static [Annotation], value: &Value) -> Verdict {
        let set = value.downcast::<Set>().filter(|set| !set.is_frozen()).ok_or(Mismatch::Type)?;
        let Some(item) = arguments.first().filter(|item| !self.accepts_everything(item)) else { return Ok(()) };
        remembering(set, set.len(), self.rule(&arguments[..1]), |set| {
            require(set.iter().all(|value| self.accepts(item, &value)), ELEMENT)
        })
    }

    fn test_dict(self, arguments: &'static [Annotation], value: &Value) -> Verdict {
        let dict = value.plain().downcast::<Dict>().ok_or(Mismatch::Type)?;
        let [key_type, value_type] = arguments else { return Ok(()) };
        remembering(dict, dict.len(), self.rule(arguments), |dict| {
            dict.iter().try_for_each(|(key, value)| {
                require(self.accepts(key_type, &key), Mismatch::Part("a key"))?;
                require(self.accepts(value_type, &value), Mismatch::Part("a value"))
            })
        })
    }

    /// See [`watch::Vouch`]. It watches the containers in `value`, and refuses what can change unwatched.
    fn vouch(self, annotation: &'static Annotation, value: &Value) -> bool {
        match annotation {
            Annotation::Either(members) => members.iter().any(|member| self.vouch(member, value)),
            _ if foreign::of(value).is_some() => self.accepts_everything(annotation),
            Annotation::List(arguments) if !arguments.is_empty() => {
                value.as_list().is_some_and(|list| list.watch_as_nested(self.rule(&arguments[..1])))
            }
            Annotation::Set(arguments) if !arguments.is_empty() => value
                .downcast::<Set>()
                .is_some_and(|set| !set.is_frozen() && set.watch_as_nested(self.rule(&arguments[..1]))),
            Annotation::Dict(arguments) if arguments.len() == 2 => {
                value.plain().downcast::<Dict>().is_some_and(|dict| dict.watch_as_nested(self.rule(arguments)))
            }
            Annotation::Tuple(arguments) if !arguments.is_empty() => value.plain().as_tuple().is_some_and(|items| {
                items.len() == arguments.len()
                    && arguments.iter().zip(items.iter()).all(|(annotation, item)| self.vouch(annotation, item))
            }),
            // A payload's fields can be assigned.
            Annotation::Named { arguments, .. } if !arguments.is_empty() && value.as_instance().is_some() => {
                self.accepts_everything(annotation)
            }
            _ => self.accepts(annotation, value),
        }
    }

    fn test_tuple(self, arguments: &'static [Annotation], value: &Value) -> Verdict {
        let items = value.plain().as_tuple().ok_or(Mismatch::Type)?;
        require(arguments.is_empty() || arguments.len() == items.len(), Mismatch::TupleLength(items.len()))?;
        require(arguments.iter().zip(items.iter()).all(|(annotation, item)| self.accepts(annotation, item)), ELEMENT)
    }

    fn kind_of(self, name: Name) -> Option<DeclarationKind> {
        let declaration = registry::named(self.module, name).filter(|_| !self.type_params.contains(&name))?;
        Some(program().metadata.declarations[declaration].kind)
    }

    fn accepts_everything(self, annotation: &'static Annotation) -> bool {
        matches!(annotation, Annotation::Named { name, .. } if self.kind_of(*name).is_none())
    }

    fn test_named(self, name: Name, arguments: &'static [Annotation], value: &Value) -> Verdict {
        let Some(kind) = self.kind_of(name) else { return Ok(()) };
        let is_sum = matches!(kind, DeclarationKind::Enum | DeclarationKind::Union);
        match value.view() {
            View::Variant(variant) => require(is_sum && registry::variant(variant).type_name == name, Mismatch::Type),
            View::Instance(instance) => with_type(instance, |own| match kind {
                DeclarationKind::Struct => require(own.descends_from(name), Mismatch::Type),
                DeclarationKind::Trait => require(own.declaration.traits.contains(&name), Mismatch::Type),
                DeclarationKind::Enum | DeclarationKind::Union => {
                    require(own.declaration.kind == kind && own.declaration.name == name, Mismatch::Type)?;
                    require(self.accepts_payload(arguments, own, instance), Mismatch::Part("a payload field"))
                }
            }),
            _ => Err(Mismatch::Type),
        }
    }

    /// Whether each field declared with a type parameter satisfies the argument given for it.
    fn accepts_payload(self, arguments: &'static [Annotation], variant: &StructType, instance: &Instance) -> bool {
        let argument_for = |check: CheckId| match &program().metadata.checks[check].annotation {
            Annotation::Named { name, .. } => {
                arguments.get(variant.declaration.type_params.iter().position(|param| param == name)?)
            }
            _ => None,
        };
        arguments.is_empty()
            || variant.shape.fields.iter().enumerate().all(|(at, field)| {
                field.check.and_then(argument_for).is_none_or(|argument| self.accepts(argument, &instance.field(at)))
            })
    }
}

fn test_function(arity: usize, value: &Value) -> Verdict {
    let takes = |callable, counts: RangeInclusive<usize>| {
        require(counts.contains(&arity), Mismatch::Arity(callable, *counts.start()))
    };
    if let Some(info) = value.as_closure().map(|closure| closure.info()) {
        takes("function", info.required as usize..=if info.variadic { usize::MAX } else { info.params.len() })
    } else if let Some(fields) = value.downcast::<StructType>().map(|kind| &kind.shape.fields) {
        takes("constructor", fields.iter().filter(|field| !field.has_default).count()..=fields.len())
    } else {
        require(call::is_callable(value), Mismatch::Type)
    }
}
