//! What calls of the library are expected to return and to store, by the [`Flow`] that each descriptor names.

use catnipc_abi::descriptor::{Descriptor, Flow, UserCode};
use catnipc_abi::ids::CallShapeId;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;

use super::speculated::{BIG_BITS, UNSIGNED_BITS, USUAL_BITS};
use super::{Speculated, Speculator};

/// The positional arguments of a call, and its keywords.
struct Arguments<'a> {
    positional: &'a [Speculated],
    named: Vec<(&'a str, &'a Speculated)>,
}

impl Arguments<'_> {
    fn at(&self, place: usize) -> Speculated {
        self.positional.get(place).cloned().unwrap_or_default()
    }

    fn named(&self, name: &str) -> Speculated {
        self.named.iter().find(|(own, _)| *own == name).map(|&(_, speculated)| speculated.clone()).unwrap_or_default()
    }
}

impl<'p> Speculator<'p> {
    fn arguments<'a>(&self, args: &'a [Speculated], shape: CallShapeId) -> Arguments<'a>
    where
        'p: 'a,
    {
        let tables = &self.program.tables;
        let keywords = &tables.metadata.call_shapes[shape].keywords;
        let (positional, named) = args.split_at(args.len() - keywords.len());
        Arguments { positional, named: keywords.iter().map(|&name| tables.names.text(name)).zip(named).collect() }
    }

    /// Code that cannot be seen may call the functions that it is given, and fill the containers.
    pub(super) fn unknown_call(&mut self, args: &[Speculated]) -> Speculated {
        for (at, arg) in args.iter().enumerate() {
            arg.functions().for_each(|function| self.escape(function));
            args[at + 1..].iter().for_each(|later| self.add_items(arg, later));
        }
        Speculated::unknown()
    }

    /// Calls the `key` function, if there is one, on `items`.
    fn order(&mut self, items: &Speculated, args: &Arguments) {
        let key = args.named("key");
        let keys = if key.kinds == Type::NOTHING {
            items.clone()
        } else {
            self.call(&key, std::slice::from_ref(items), CallShapeId::POSITIONAL)
        };
        self.comparison(CompareOp::Lt, &keys, &keys);
    }

    pub(super) fn library_call(
        &mut self,
        function: Option<&Descriptor>,
        all: &[Speculated],
        shape: CallShapeId,
    ) -> Speculated {
        let args = self.arguments(all, shape);
        let Some(function) = function else { return self.unknown_call(all) };
        // A constant string is no key here, since it is not the operand after a receiver.
        self.key = None;
        let calls_back = matches!(function.flow, Flow::Kind(_)) && function.user_code >= UserCode::CallsArgument;
        if calls_back || matches!(function.flow, Flow::Result | Flow::Entered | Flow::Matched(_)) {
            self.library_effects(function, &args);
        }
        self.library_result(function, &args.at(0), &args)
    }

    /// The first argument is the receiver.
    pub(super) fn library_method(&mut self, name: &str, all: &[Speculated], shape: CallShapeId) -> Speculated {
        let (args, receiver) = (self.arguments(all, shape), &all[0]);
        let (mut result, mut is_found) = (Speculated::default(), false);
        let (container, has_containers) =
            (receiver.without(Type::STR | Type::BYTES), receiver.containers(Type::ANY).next().is_some());
        let tables = &self.program.tables.catalogue.method_tables;
        // A subtype of `dict` inherits the methods that it does not declare.
        let inherits = receiver.kinds.may_be(Type::MAPPING)
            && tables.iter().all(|table| table.receiver != Type::MAPPING || table.method(name).is_none());
        let kinds = if inherits { receiver.kinds | Type::DICT } else { receiver.kinds };
        for table in tables {
            let is_container = table.receiver.is(Type::CONTAINER);
            if kinds.may_be(table.receiver)
                && (has_containers || !is_container)
                && let Some(method) = table.method(name)
            {
                let text = Some(table.receiver).filter(|kind| kind.is(Type::STR | Type::BYTES)).map(Speculated::of);
                if method.flow == Flow::Result && table.receiver == Type::MAPPING {
                    self.library_effects(method, &args);
                }
                result.absorb(&self.library_result(method, text.as_ref().unwrap_or(&container), &args));
                is_found = true;
            }
        }
        let is_built_in = receiver.kinds.is(Type::NUMBER | Type::COMPLEX | Type::BYTES | Type::BYTE_ARRAY)
            || has_containers && container.kinds.is(Type::CONTAINER);
        if !is_found && is_built_in { Speculated::unknown() } else { result }
    }

    /// Does to the arguments what a function without a flow of its own may do.
    fn library_effects(&mut self, function: &Descriptor, args: &Arguments) {
        let positional = args.positional.iter().enumerate().map(|(at, arg)| (function.keeps(at), arg));
        let named = args.named.iter().map(|&(name, arg)| (function.keeps(name), arg));
        let changed: Vec<_> = args.positional.iter().enumerate().filter(|&(at, _)| function.changes(at)).collect();
        for (at, (is_kept, arg)) in positional.chain(named).enumerate() {
            if is_kept || function.user_code >= UserCode::CallsArgument {
                for callback in arg.functions() {
                    self.escape(callback);
                }
            }
            for &(_, container) in changed.iter().filter(|&&(other, _)| is_kept && other != at) {
                self.add_items(container, arg);
            }
        }
    }

    /// The result of a call, whose first argument is `first`.
    fn library_result(&mut self, function: &Descriptor, first: &Speculated, args: &Arguments) -> Speculated {
        let every = || args.positional.iter().fold(Speculated::default(), Speculated::or);
        let none = Speculated::of(Type::NONE);
        let text = || Speculated::of(if first.kinds == Type::BYTES { Type::BYTES } else { Type::STR });
        match function.flow {
            // An integer of unknown size is left out: a speculation that it is small could fail at every call.
            Flow::Result if function.result.is(Type::SCALAR - Type::INT) => Speculated::of(function.result),
            Flow::Result | Flow::Entered => Speculated::unknown(),
            Flow::Kind(kind) => Speculated::of(kind),
            Flow::IntLikeArguments => Speculated::int(every().bits.max(USUAL_BITS)),
            Flow::WordInt => Speculated::int(UNSIGNED_BITS - 1),
            Flow::BigInt => Speculated::int(BIG_BITS),
            // The copies are taken for the objects that they were made from.
            Flow::First | Flow::DeepCopy => first.clone(),
            Flow::Text => text(),
            Flow::Texts(kind) => self.container(kind, 1, &text()),
            Flow::Matched(kinds) => self.matched(kinds),
            Flow::Rows(kind) => {
                let row = self.container(kind, 1, &Speculated::of(Type::STR));
                self.add_keys(&row, &Speculated::of(Type::STR));
                self.container(Type::ITERATOR, 0, &row)
            }
            Flow::Mapping => self.mapping(first, args),
            Flow::Counter => {
                let (counter, keys) =
                    (self.container(Type::MAPPING, 0, &Speculated::of(Type::INT)), self.elements(first));
                self.add_keys(&counter, &keys);
                self.update(&counter, &first.only(Type::KEYED));
                counter
            }
            Flow::DefaultDict => {
                let (dict, made) = (self.mapping(&args.at(1), args), self.call(first, &[], CallShapeId::POSITIONAL));
                self.add_items(&dict, &made);
                dict
            }
            Flow::Item => self.elements(first),
            Flow::Next => self.elements(first).or(&args.at(1)),
            Flow::Items(kind) => {
                let each = self.elements(first);
                self.container(kind, 0, &each)
            }
            Flow::Copy => self.copy_of(first),
            Flow::Abs => self.unary(UnaryOp::Abs, first),
            Flow::Round if args.positional.len() == 1 => Speculated::int(first.bits.max(USUAL_BITS)),
            Flow::Round => first.clone(),
            Flow::Pow if args.positional.len() == 3 => args.at(2),
            Flow::Pow => self.binary(BinaryOp::Pow, first, &args.at(1), None),
            Flow::DivMod => {
                let parts = [BinaryOp::FloorDiv, BinaryOp::Mod].map(|op| self.binary(op, first, &args.at(1), None));
                self.tuple(&parts)
            }
            Flow::Sum => {
                let start = if args.positional.len() > 1 { args.at(1) } else { Speculated::int(0) };
                let each = self.elements(first);
                self.binary(BinaryOp::Add, &start, &each, None)
            }
            Flow::Extreme => {
                let candidates = if args.positional.len() == 1 { self.elements(first) } else { every() };
                self.order(&candidates, args);
                candidates.or(&args.named("default"))
            }
            Flow::Range => self.container(Type::ITERATOR, 0, &Speculated::int(every().bits.max(USUAL_BITS))),
            Flow::Sorted => {
                let each = self.elements(first);
                self.order(&each, args);
                self.container(Type::LIST, 0, &each)
            }
            Flow::Enumerate => {
                let each = self.elements(first);
                let pair = self.tuple(&[Speculated::of(Type::INT), each]);
                self.container(Type::ITERATOR, 0, &pair)
            }
            Flow::Chained => {
                let each = self.elements(&every());
                self.container(Type::ITERATOR, 0, &each)
            }
            Flow::Grouped => {
                let each = self.elements(&every());
                let group = self.container(Type::TUPLE, 1, &each);
                self.container(Type::ITERATOR, 0, &group)
            }
            Flow::Zip => {
                let parts: Vec<Speculated> = args.positional.iter().map(|part| self.elements(part)).collect();
                let row = self.tuple(&parts);
                self.container(Type::ITERATOR, 0, &row)
            }
            Flow::Map | Flow::Filter if !args.positional.is_empty() => {
                let parts: Vec<Speculated> = args.positional[1..].iter().map(|part| self.elements(part)).collect();
                let mapped = self.call(first, &parts, CallShapeId::POSITIONAL);
                let kept = parts.first().filter(|_| function.flow == Flow::Filter);
                self.container(Type::ITERATOR, 0, kept.unwrap_or(&mapped))
            }
            Flow::Fold => {
                let each = self.elements(first);
                self.folded(&args.at(2), &args.at(1), each)
            }
            Flow::Reduce if args.at(1).kinds == Type::CLOSURE => {
                let each = self.elements(first);
                self.folded(&args.at(1), &each.clone(), each)
            }
            Flow::Json if args.named.is_empty() => {
                let scalars = Speculated::of(Type::SCALAR);
                let document = self.container(Type::LIST, 0, &scalars).or(&self.container(Type::DICT, 0, &scalars));
                self.add_items(&document, &document);
                self.add_keys(&document, &Speculated::of(Type::STR));
                document.or(&scalars)
            }
            // The arguments do not have the form that the flow describes.
            Flow::Map | Flow::Filter | Flow::Reduce | Flow::Json => {
                self.library_effects(function, args);
                Speculated::unknown()
            }
            Flow::InsertsInOrder => {
                let each = self.elements(first);
                self.add_items(first, &args.at(1));
                self.order(&each, args);
                each.or(&none)
            }
            Flow::Adds => {
                self.add_items(first, &args.at(1));
                self.add_keys(first, &args.at(1));
                none
            }
            Flow::Inserts => {
                self.add_items(first, &args.at(2));
                none
            }
            Flow::Extends => {
                let added = self.elements(&args.at(1));
                self.add_items(first, &added);
                none
            }
            Flow::Updates => {
                self.update(first, &args.at(1));
                none
            }
            Flow::Sorts => {
                let items = self.items(first);
                self.order(&items, args);
                none
            }
            Flow::Pop => self.items(first).or(&args.at(2)),
            Flow::Get => self.items_under_key(first).or(&if args.positional.len() > 2 { args.at(2) } else { none }),
            Flow::SetDefault => {
                let items = self.items(first);
                self.add_keys(first, &args.at(1));
                self.add_items(first, &args.at(2));
                items.or(&args.at(2))
            }
            Flow::Union => self.collected(Type::SET, &first.clone().or(&args.at(1))),
            Flow::Keys => self.collected(Type::ITERATOR, first),
            Flow::Values => {
                let items = self.items(first);
                self.container(Type::ITERATOR, 0, &items)
            }
            Flow::Pair | Flow::Pairs => {
                let parts = [self.elements(first), self.items(first)];
                let pair = self.tuple(&parts);
                if function.flow == Flow::Pair { pair } else { self.container(Type::ITERATOR, 0, &pair) }
            }
        }
    }

    /// The result of a method of an unknown object, which only patterns and their matches have in the library.
    pub(super) fn method_of_pattern(&mut self, name: &str, arguments: usize) -> Option<Speculated> {
        let tables = &self.program.tables;
        let mut flows = tables.catalogue.all_named(name).map(|method| method.flow);
        let flow = flows.next().filter(|&first| flows.all(|it| it == first) && !tables.metadata.meets_python())?;
        match flow {
            // Several groups give a tuple.
            Flow::Matched(kinds) if !kinds.may_be(Type::NONE) || arguments < 2 => Some(self.matched(kinds)),
            _ => None,
        }
    }

    fn matched(&mut self, kinds: Type) -> Speculated {
        match kinds {
            // The pattern may be one of bytes.
            _ if self.has_bytes => Speculated::unknown(),
            Type::TUPLE => self.container(Type::TUPLE, 1, &Speculated::of(Type::STR | Type::NONE)),
            Type::LIST => {
                let text = Speculated::of(Type::STR);
                let found = self.container(Type::TUPLE, 1, &text).or(&text);
                self.container(Type::LIST, 1, &found)
            }
            _ => Speculated::of(kinds),
        }
    }

    /// A subtype of `dict`, with the pairs of `source` and the keywords.
    fn mapping(&mut self, source: &Speculated, args: &Arguments) -> Speculated {
        let named = args.named.iter().fold(Speculated::default(), |all, (_, value)| all.or(value));
        let dict = self.container(Type::MAPPING, 0, &named);
        self.add_keys(&dict, &Speculated::of(if args.named.is_empty() { Type::NOTHING } else { Type::STR }));
        self.update(&dict, source);
        dict
    }

    fn folded(&mut self, function: &Speculated, start: &Speculated, item: Speculated) -> Speculated {
        let so_far = self.container(Type::ITERATOR, 1, start);
        let accumulator = self.items(&so_far);
        let next = self.call(function, &[accumulator.clone(), item], CallShapeId::POSITIONAL);
        self.add_items(&so_far, &next);
        accumulator.or(&next)
    }
}
