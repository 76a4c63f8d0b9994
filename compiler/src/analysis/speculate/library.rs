//! What the builtins, the methods of built-in types and the commonest library functions are expected
//! to give and to store. One that is missing here only gives a value of unknown type.

use catnipc_abi::ids::CallShapeId;
use catnipc_abi::operator::{BinaryOp, CompareOp, UnaryOp};
use catnipc_abi::value_type::Type;

use super::speculated::{BIG_BITS, USUAL_BITS};
use super::{Speculated, Speculator};
use crate::ssa::Const;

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

    pub(super) fn library_call(&mut self, constant: u32, all: &[Speculated], shape: CallShapeId) -> Speculated {
        let (args, program) = (self.arguments(all, shape), self.program);
        let Some((module, name)) = program.tables.library_function(Const::Heap(constant)) else {
            return Speculated::unknown();
        };
        let first = args.at(0);
        let (each, every) = (self.elements(&first), args.positional.iter().fold(Speculated::default(), Speculated::or));
        match (module, name) {
            ("", "len" | "ord") | ("math", "floor" | "ceil" | "trunc") | ("random", "randint" | "randrange") => {
                Speculated::of(Type::INT)
            }
            ("bisect", "bisect" | "bisect_left" | "bisect_right") => Speculated::of(Type::INT),
            ("", "int") | ("math", "gcd" | "isqrt") => Speculated::int(every.bits.max(USUAL_BITS)),
            ("", "hash" | "id") => Speculated::int(BIG_BITS - 1),
            ("math", "factorial" | "comb" | "perm" | "lcm") => Speculated::int(BIG_BITS),
            ("", "bool" | "isinstance" | "issubclass" | "callable" | "hasattr" | "any" | "all") => {
                Speculated::of(Type::BOOL)
            }
            ("math", "isnan" | "isinf" | "isfinite" | "isclose") => Speculated::of(Type::BOOL),
            ("math", "prod" | "sumprod" | "frexp" | "modf") => Speculated::unknown(),
            ("", "float")
            | ("math", _)
            | ("random", "random" | "uniform" | "gauss")
            | ("time", "time" | "perf_counter" | "monotonic") => Speculated::of(Type::FLOAT),
            ("", "str" | "repr" | "ascii" | "chr" | "format" | "hex" | "oct" | "bin" | "input") => {
                Speculated::of(Type::STR)
            }
            ("", "print" | "write" | "writeln" | "eprint") | ("random", "seed" | "shuffle") | ("heapq", "heapify") => {
                Speculated::of(Type::NONE)
            }
            ("", "pure" | "jit") => first,
            ("", "abs") => self.unary(UnaryOp::Abs, &first),
            ("", "round") if args.positional.len() == 1 => Speculated::int(first.bits.max(USUAL_BITS)),
            ("", "round") => first,
            ("", "pow") if args.positional.len() == 3 => args.at(2),
            ("", "pow") => self.binary(BinaryOp::Pow, &first, &args.at(1), None),
            ("", "divmod") => {
                let parts = [BinaryOp::FloorDiv, BinaryOp::Mod].map(|op| self.binary(op, &first, &args.at(1), None));
                self.tuple(0, &parts)
            }
            ("", "sum") => {
                let start = if args.positional.len() > 1 { args.at(1) } else { Speculated::int(0) };
                self.binary(BinaryOp::Add, &start, &each, None)
            }
            ("", "min" | "max") => {
                let candidates = if args.positional.len() == 1 { each } else { every };
                self.order(&candidates, &args);
                candidates.or(&args.named("default"))
            }
            ("", "range") => self.container(Type::ITERATOR, 0, &Speculated::int(every.bits.max(USUAL_BITS))),
            ("", "iter" | "reversed") | ("collections", "deque") => self.container(Type::ITERATOR, 0, &each),
            ("", "frozenset") => self.container(Type::SET, 0, &each),
            ("", "next") => each.or(&args.at(1)),
            ("", "sorted") => {
                self.order(&each, &args);
                self.container(Type::LIST, 0, &each)
            }
            ("", "enumerate") => {
                let pair = self.tuple(0, &[Speculated::of(Type::INT), each]);
                self.container(Type::ITERATOR, 0, &pair)
            }
            ("", "zip") => {
                let parts: Vec<Speculated> = args.positional.iter().map(|part| self.elements(part)).collect();
                let row = self.tuple(0, &parts);
                self.container(Type::ITERATOR, 0, &row)
            }
            ("", "map" | "filter") if !args.positional.is_empty() => {
                let parts: Vec<Speculated> = args.positional[1..].iter().map(|part| self.elements(part)).collect();
                let mapped = self.call(&first, &parts, CallShapeId::POSITIONAL);
                self.container(Type::ITERATOR, 0, parts.first().filter(|_| name == "filter").unwrap_or(&mapped))
            }
            ("", "fold") => self.folded(&args.at(2), &args.at(1), each),
            ("", "reduce") if args.at(1).kinds == Type::CLOSURE => self.folded(&args.at(1), &each.clone(), each),
            ("heapq", "heappop") | ("random", "choice") => each,
            ("heapq", "heappush" | "heappushpop" | "heapreplace")
            | ("bisect", "insort" | "insort_left" | "insort_right") => {
                self.add_items(&first, &args.at(1));
                self.order(&each, &args);
                each.or(&Speculated::of(Type::NONE))
            }
            ("json", "load" | "loads") if args.named.is_empty() => {
                let scalars = Speculated::of(Type::SCALAR);
                let document = self.container(Type::LIST, 0, &scalars).or(&self.container(Type::DICT, 0, &scalars));
                self.add_items(&document, &document);
                self.add_keys(&document, &Speculated::of(Type::STR));
                document.or(&scalars)
            }
            ("collections", "Counter") => {
                let counter = self.container(Type::DICT, 0, &Speculated::of(Type::INT));
                self.add_keys(&counter, &each);
                counter
            }
            ("collections", "defaultdict") => {
                let made = self.call(&first, &[], CallShapeId::POSITIONAL);
                self.container(Type::DICT, 0, &made)
            }
            // No other builtin stores into its arguments.
            ("", _) => {
                every.functions().for_each(|function| self.escape(function));
                Speculated::unknown()
            }
            _ => self.unknown_call(all),
        }
    }

    fn folded(&mut self, function: &Speculated, start: &Speculated, item: Speculated) -> Speculated {
        let so_far = self.container(Type::ITERATOR, 1, start);
        let accumulator = self.items(&so_far);
        let next = self.call(function, &[accumulator.clone(), item], CallShapeId::POSITIONAL);
        self.add_items(&so_far, &next);
        accumulator.or(&next)
    }

    /// The first argument is the receiver.
    pub(super) fn library_method(&mut self, name: &str, all: &[Speculated], shape: CallShapeId) -> Speculated {
        let (args, receiver) = (self.arguments(all, shape), &all[0]);
        let mut result = Speculated::default();
        if receiver.kinds.may_be(Type::STR) {
            result.absorb(&self.text_method(name));
        }
        if receiver.kinds.may_be(Type::NUMBER) {
            result.absorb(&if matches!(name, "bit_length" | "bit_count") {
                Speculated::of(Type::INT)
            } else if receiver.kinds.is(Type::NUMBER) {
                Speculated::unknown()
            } else {
                Speculated::default()
            });
        }
        if receiver.containers(Type::ANY).next().is_some() {
            result.absorb(&self.container_method(name, &receiver.without(Type::STR), &args));
        }
        result
    }

    fn text_method(&mut self, name: &str) -> Speculated {
        let text = Speculated::of(Type::STR);
        match name {
            "split" | "rsplit" | "splitlines" => self.container(Type::LIST, 1, &text),
            "partition" | "rpartition" => self.container(Type::TUPLE, 1, &text),
            "find" | "rfind" | "index" | "rindex" | "count" => Speculated::of(Type::INT),
            "startswith" | "endswith" => Speculated::of(Type::BOOL),
            "encode" | "maketrans" => Speculated::unknown(),
            _ if name.starts_with("is") => Speculated::of(Type::BOOL),
            _ if catnipc_builtins::methods::of(&"".into()).iter().any(|method| method.name == name) => text,
            _ => Speculated::default(),
        }
    }

    fn container_method(&mut self, name: &str, receiver: &Speculated, args: &Arguments) -> Speculated {
        let (items, none) = (self.items(receiver), Speculated::of(Type::NONE));
        let is_dict = receiver.kinds.may_be(Type::DICT);
        match name {
            "append" | "appendleft" | "add" => {
                self.add_items(receiver, &args.at(1));
                self.add_keys(receiver, &args.at(1));
            }
            "insert" => self.add_items(receiver, &args.at(2)),
            "update" if is_dict => _ = self.update(receiver, &args.at(1)),
            "extend" | "extendleft" | "update" | "symmetric_difference_update" => {
                let added = self.elements(&args.at(1));
                self.add_items(receiver, &added);
            }
            "sort" => self.order(&items, args),
            "clear" | "reverse" | "remove" | "discard" | "rotate" | "difference_update" | "intersection_update" => {}
            "pop" | "popleft" => return items.or(&args.at(2)),
            "get" => return items.or(&if args.positional.len() > 2 { args.at(2) } else { none }),
            "setdefault" => {
                self.add_keys(receiver, &args.at(1));
                self.add_items(receiver, &args.at(2));
                return items.or(&args.at(2));
            }
            "count" | "index" => return Speculated::of(Type::INT),
            "isdisjoint" | "issubset" | "issuperset" => return Speculated::of(Type::BOOL),
            "copy" | "difference" | "intersection" => return self.copy_of(receiver),
            "union" | "symmetric_difference" => return self.collected(Type::SET, &receiver.clone().or(&args.at(1))),
            "keys" => return self.collected(Type::ITERATOR, receiver),
            "values" => return self.container(Type::ITERATOR, 0, &items),
            "items" | "popitem" | "most_common" => {
                let keys = self.elements(receiver);
                let pair = self.tuple(0, &[keys, items]);
                return if name == "popitem" {
                    pair
                } else {
                    self.container(if name == "items" { Type::ITERATOR } else { Type::LIST }, 0, &pair)
                };
            }
            _ => return if receiver.kinds.is(Type::CONTAINER) { Speculated::unknown() } else { Speculated::default() },
        }
        none
    }
}
