//! Points-to analysis, after Andersen: which objects each value may be, and so what each instruction reads, writes
//! and calls, whatever names the program gives them.
//!
//! An abstract object stands for everything that one instruction makes. Numbers and strings have none. Sets only
//! grow, and an instruction is evaluated again when a set that it has read grows. It runs on code that has not
//! been specialised, and needs no other pass. A set that grows too large becomes [`Object::Unknown`], which keeps
//! the time linear.
//!
//! ```text
//! best = []                  # the object made here
//! add = heapq.heappush
//! f = (x) => { add(best, x) }   # calls `heappush`, and writes the items of that object
//! ```

mod calls;
mod library;
mod operations;
mod unknown;

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use catnipc_abi::Name;
use catnipc_abi::ids::{DeclarationId, ModuleId};
use foldhash::{HashMap, HashSet};

use crate::ssa::{Block, Function, FunctionId, GlobalId, Program, Val, flow};

/// An instruction, or with an index past the last one, the terminator of its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub function: FunctionId,
    pub block: Block,
    pub index: u32,
}

impl Position {
    /// Stands for all that unknown code does with the objects that have escaped.
    pub const UNKNOWN_CODE: Position =
        Position { function: FunctionId::from_u32(0), block: Function::ENTRY, index: u32::MAX };

    /// Stands for the making of the items that come from a stream or an iterator that is made here.
    fn of_streamed_items(self) -> Position {
        Position { index: self.index | 1 << 31, ..self }
    }
}

/// The most objects in one set.
const LARGEST_SET: usize = 96;

/// The same, once the analysis has read sets as often as the next two constants allow.
const LARGEST_SET_IN_HASTE: usize = 6;
const READS_PER_PROGRAM: usize = 500_000;
const READS_PER_INSTRUCTION: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Object {
    /// A container, or an object of the library.
    Made(Position),
    Instance(Position, DeclarationId),
    /// A method that has been read from its receiver.
    BoundMethod(Position, Name),
    Closure(FunctionId),
    Type(DeclarationId),
    /// Holds the methods of traits and unions, which the analysis takes every value to have.
    AnyType,
    File(ModuleId),
    Library(Name),
    /// A builtin, or with a module, a member of that.
    Builtin(Option<Name>, Name),
    /// What the library keeps for the whole program, such as the environment.
    ProgramState,
    /// Any object of Python's, or any that has *escaped*: it was given to Python, or was in a set that grew too large.
    /// Its items are the escaped objects.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// The items of a container, or the whole state of an object of the library.
    Items,
    /// The keys that a lookup adds, as in a `defaultdict`. Another lookup cannot tell that they are there.
    Keys,
    Field(Name),
    Capture(u32),
}

/// Memory that a program can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Global(GlobalId),
    Part(Object, Part),
}

pub type Objects = Rc<BTreeSet<Object>>;

/// An argument: the objects that it may be, and its value if the function itself passes it.
#[derive(Clone, Default)]
pub struct Operand {
    pub value: Option<Val>,
    pub objects: Objects,
}

/// A read or a write of one part of whichever object an operand is.
#[derive(Clone)]
pub struct Access {
    pub operand: Operand,
    /// `None` stands for every part.
    pub part: Option<Part>,
}

#[derive(Clone)]
pub struct Call {
    pub callee: FunctionId,
    /// One for each parameter, the closure apart.
    pub arguments: Vec<Operand>,
}

/// What one instruction does, apart from what the functions that it calls do.
#[derive(Clone, Default)]
pub struct Step {
    pub reads: Vec<Access>,
    pub writes: Vec<Access>,
    pub reads_global: Option<GlobalId>,
    pub writes_global: Option<GlobalId>,
    pub calls: Vec<Call>,
    /// The operands that it stores, or may return.
    pub keeps: Vec<Val>,
    /// Whether its result may be an object that existed before, other than one that a callee returns.
    pub may_return_old_object: bool,
    pub makes_range: bool,
    /// Whether it runs Python, or the top level of a module.
    pub runs_unknown_code: bool,
    /// Whether it uses files, the network, the clock or other state outside the program's values.
    pub touches_outside: bool,
}

pub struct Aliases {
    steps: HashMap<Position, Step>,
    sets: HashMap<Set, Objects>,
    finalized: HashSet<Object>,
}

impl Aliases {
    pub fn of(program: &Program) -> Aliases {
        let mut solver = Solver::new(program);
        let mut steps = HashMap::default();
        while let Some(position) = solver.pending.pop_front() {
            solver.is_pending.remove(&position);
            solver.position = position;
            solver.called.clear();
            solver.known_contents.clear();
            solver.called_back.clear();
            solver.evaluate();
            steps.insert(position, std::mem::take(&mut solver.step));
        }
        Aliases { steps, sets: solver.sets, finalized: solver.finalized }
    }

    /// `position` is in a block that can be reached.
    pub fn step(&self, position: Position) -> &Step {
        &self.steps[&position]
    }

    /// Returns every object that code can come by from `values` of `function`, from `globals`, or from the types and
    /// modules of the program.
    pub fn reachable(&self, function: FunctionId, values: &[Val], globals: &[GlobalId]) -> HashSet<Object> {
        let mut held = HashMap::<Object, Vec<&Objects>>::default();
        for (owner, objects) in self.holdings() {
            held.entry(owner).or_default().push(objects);
        }
        let roots =
            values.iter().map(|&value| Set::Value(function, value)).chain(globals.iter().map(|&id| Set::Global(id)));
        let mut pending: Vec<Object> =
            roots.filter_map(|set| self.sets.get(&set)).flat_map(|it| it.iter().copied()).collect();
        pending.extend(held.keys().filter(|object| object.is_static()));
        let mut reached = HashSet::default();
        while let Some(object) = pending.pop() {
            if reached.insert(object) {
                pending.extend(held.get(&object).into_iter().flatten().flat_map(|objects| objects.iter()));
            }
        }
        reached
    }

    /// Returns the objects whose end may run a finaliser: their own, or that of something they hold.
    pub fn with_finalizers(&self) -> HashSet<Object> {
        let mut owners = HashMap::<Object, Vec<Object>>::default();
        // A module or a type lasts as long as the program.
        for (owner, objects) in self.holdings().filter(|(owner, _)| !owner.is_static()) {
            objects.iter().for_each(|&object| owners.entry(object).or_default().push(owner));
        }
        let mut pending = Vec::from_iter(self.finalized.iter().copied().chain([Object::Unknown]));
        let mut found = HashSet::default();
        while let Some(object) = pending.pop() {
            if found.insert(object) {
                pending.extend(owners.get(&object).into_iter().flatten());
            }
        }
        found
    }

    /// Returns each object with a set of those that it may refer to. One object may have several sets.
    fn holdings(&self) -> impl Iterator<Item = (Object, &Objects)> {
        self.sets.iter().filter_map(|(set, objects)| match *set {
            Set::Part(owner, _) | Set::Callbacks(owner) | Set::Sources(owner) | Set::AllMethods(owner) => {
                Some((owner, objects))
            }
            _ => None,
        })
    }

    pub fn escaped(&self) -> Objects {
        self.sets.get(&ESCAPED).cloned().unwrap_or_default()
    }

    pub fn objects(&self, function: FunctionId, value: Val) -> Objects {
        self.sets.get(&Set::Value(function, value)).cloned().unwrap_or_default()
    }
}

/// Returns the instructions and terminators of a function, each block after those that dominate it.
pub fn positions(program: &Program, function: FunctionId) -> impl Iterator<Item = Position> {
    let func = &program.functions[function];
    flow::reverse_postorder(func).into_iter().flat_map(move |block| {
        (0..=func.blocks[block].insts.len() as u32).map(move |index| Position { function, block, index })
    })
}

/// The name of a set of objects that the analysis computes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Set {
    Value(FunctionId, Val),
    Result(FunctionId),
    Global(GlobalId),
    Part(Object, Part),
    /// All the items and fields of an object.
    Contents(Object),
    /// The functions that a lazy iterator, a `defaultdict` or a wrapper calls when it is used.
    Callbacks(Object),
    /// The containers that a view or an iterator reads when it is used.
    Sources(Object),
    /// The ancestors of a type.
    Ancestors(Object),
    /// The methods of a type that have a name.
    Methods(Object, Name),
    /// The methods of a type that overload an operator.
    Overloads(Object),
    AllMethods(Object),
    /// What the callbacks of a call of the library return.
    Returned(Position),
    /// What an instruction passes to a callback, and what that gives it.
    PassedTo(Position, Object),
    GivenBy(Position, Object),
    /// The object itself, if it uses the outside world, as a file does.
    Outside(Object),
}

const ESCAPED: Set = Set::Part(Object::Unknown, Part::Items);

struct Solver<'a> {
    program: &'a Program,
    /// The most parameters that any function or constructor has.
    widest_call: usize,
    may_replace_streams: bool,
    reads_left: usize,
    sets: HashMap<Set, Objects>,
    /// The sets that have become [`Object::Unknown`]. What is added to one escapes.
    widened: HashSet<Set>,
    /// The objects that may have a finaliser of their own, apart from [`Object::Unknown`].
    finalized: HashSet<Object>,
    readers: HashMap<Set, BTreeSet<Position>>,
    pending: VecDeque<Position>,
    is_pending: HashSet<Position>,

    /// The instruction that is being evaluated, and what has been found of it.
    position: Position,
    step: Step,
    known_contents: HashMap<BTreeSet<Object>, BTreeSet<Object>>,
    called: HashSet<Object>,
    called_back: HashSet<Object>,
}

impl<'a> Solver<'a> {
    fn new(program: &'a Program) -> Solver<'a> {
        let metadata = &program.tables.metadata;
        let params = metadata.functions.iter().map(|info| info.params.len());
        let fields = metadata.declarations.iter().map(|declaration| declaration.fields.len());
        let pending: VecDeque<_> =
            program.functions.keys().flat_map(|id| positions(program, id)).chain([Position::UNKNOWN_CODE]).collect();
        let own_closures =
            program.functions.iter().map(|(id, func)| (Set::Value(id, func.params()[0]), one(Object::Closure(id))));
        Solver {
            program,
            may_replace_streams: library::may_replace_streams(program),
            widest_call: params.chain(fields).fold(2, usize::max),
            reads_left: READS_PER_PROGRAM + READS_PER_INSTRUCTION * pending.len(),
            sets: own_closures.collect(),
            widened: HashSet::default(),
            finalized: HashSet::default(),
            readers: HashMap::default(),
            is_pending: pending.iter().copied().collect(),
            position: pending[0],
            pending,
            step: Step::default(),
            known_contents: HashMap::default(),
            called: HashSet::default(),
            called_back: HashSet::default(),
        }
    }

    /// Returns a set, and has the current instruction evaluated again when that grows.
    fn get(&mut self, set: Set) -> Objects {
        self.reads_left = self.reads_left.saturating_sub(1);
        self.readers.entry(set).or_default().insert(self.position);
        self.sets.get(&set).cloned().unwrap_or_default()
    }

    fn largest_set(&self) -> usize {
        if self.reads_left > 0 { LARGEST_SET } else { LARGEST_SET_IN_HASTE }
    }

    fn add(&mut self, set: Set, objects: &BTreeSet<Object>) {
        if objects.is_empty() {
            return;
        }
        let set = if self.widened.contains(&set) { ESCAPED } else { set };
        let largest = self.largest_set();
        let known = self.sets.entry(set).or_default();
        if objects.is_subset(known) {
            return;
        }
        if set != ESCAPED && known.union(objects).count() > largest {
            let all = known.union(objects).copied().collect();
            *known = one(Object::Unknown);
            self.widened.insert(set);
            self.add(ESCAPED, &all);
        } else {
            Rc::make_mut(known).extend(objects);
        }
        let readers = self.readers.get(&set).into_iter().flatten();
        self.pending.extend(readers.filter(|&&reader| self.is_pending.insert(reader)));
    }

    /// Returns the union of one set of each of `owners`.
    fn gather(&mut self, owners: &BTreeSet<Object>, set: impl Fn(Object) -> Set) -> BTreeSet<Object> {
        let mut found = BTreeSet::new();
        for &owner in owners {
            match owner {
                Object::Unknown => _ = found.insert(owner),
                _ => found.extend(self.get(set(owner)).iter()),
            }
        }
        found
    }

    fn items(&mut self, containers: &BTreeSet<Object>) -> BTreeSet<Object> {
        self.gather(containers, |container| Set::Part(container, Part::Items))
    }

    fn store(&mut self, owner: Object, part: Part, objects: &BTreeSet<Object>) {
        if owner == Object::Unknown {
            return self.add(ESCAPED, objects);
        }
        self.add(Set::Part(owner, part), objects);
        if !matches!(part, Part::Capture(_)) {
            self.add(Set::Contents(owner), objects);
        }
    }

    /// Returns all that `roots` hold, at any depth.
    fn contents(&mut self, roots: &BTreeSet<Object>) -> BTreeSet<Object> {
        if !self.known_contents.contains_key(roots) {
            let found = self.search_contents(roots);
            self.known_contents.insert(roots.clone(), found);
        }
        self.known_contents[roots].clone()
    }

    fn search_contents(&mut self, roots: &BTreeSet<Object>) -> BTreeSet<Object> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(roots.iter().copied()));
        while let Some(object) = pending.pop() {
            if object == Object::Unknown {
                found.insert(object);
            } else {
                let new = &*self.get(Set::Contents(object)) - &found;
                pending.extend(new.iter().filter(|inner| !roots.contains(inner)));
                found.extend(new);
            }
            if found.len() > self.largest_set() {
                self.add(ESCAPED, roots);
                return BTreeSet::from([Object::Unknown]);
            }
        }
        found
    }

    fn read(&mut self, operand: &Operand, part: Option<Part>) {
        // An instance has fields, and no items.
        let mut operand = operand.only(|object| part != Some(Part::Items) || !object.is_instance());
        let sources = self.gather(&operand.objects, Set::Sources);
        Rc::make_mut(&mut operand.objects).extend(sources);
        if !operand.objects.is_empty() {
            self.step.reads.push(Access { operand, part });
        }
    }

    fn write(&mut self, operand: &Operand, part: Part, stored: &BTreeSet<Object>) {
        for &owner in operand.objects.iter() {
            self.store(owner, part, stored);
        }
        if !operand.objects.is_empty() {
            self.step.writes.push(Access { operand: operand.clone(), part: Some(part) });
        }
        // Such a member, as `os.environ` is, may be the face of state that functions of the library read.
        if operand.objects.iter().any(|object| matches!(object, Object::Builtin(Some(_), _))) {
            self.step.writes.push(Access { operand: Operand::program_state(), part: Some(Part::Items) });
        }
    }

    /// Writes the containers that `view` stands for, as a `ChainMap` does.
    fn write_through(&mut self, view: &Operand, stored: &BTreeSet<Object>) {
        let sources = self.gather(&view.objects, Set::Sources);
        let sources = Operand::indirect(&sources - &view.objects).only(|it| matches!(it, Object::Made(_)));
        self.write(&sources, Part::Items, stored);
    }

    /// Returns the container that the current instruction makes, with `items` in it.
    fn make(&mut self, items: &BTreeSet<Object>) -> BTreeSet<Object> {
        self.store(Object::Made(self.position), Part::Items, items);
        BTreeSet::from([Object::Made(self.position)])
    }
}

fn one(object: Object) -> Objects {
    Rc::new(BTreeSet::from([object]))
}

fn union<'o>(operands: impl IntoIterator<Item = &'o Operand>) -> BTreeSet<Object> {
    operands.into_iter().flat_map(|operand| operand.objects.iter().copied()).collect()
}

impl Access {
    /// Returns what it reads or writes. Where that is every part, [`Part::Items`] stands for them all.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.operand.objects.iter().map(|&object| Place::Part(object, self.part.unwrap_or(Part::Items)))
    }
}

impl Place {
    /// Whether a write to `self` may change what a read of `read` gives. The items of an instance are all its fields.
    pub fn overlaps(self, read: Place) -> bool {
        match (self, read) {
            (Place::Part(object, written), Place::Part(other, read)) => {
                object == other && (written == read || written == Part::Items || read == Part::Items)
            }
            _ => self == read,
        }
    }
}

impl Operand {
    /// An argument that the runtime or the library passes.
    fn indirect(objects: BTreeSet<Object>) -> Operand {
        Operand { value: None, objects: Rc::new(objects) }
    }

    fn program_state() -> Operand {
        Operand::indirect(BTreeSet::from([Object::ProgramState]))
    }

    fn only(&self, is_kept: impl Fn(&Object) -> bool) -> Operand {
        Operand { value: self.value, objects: Rc::new(self.objects.iter().copied().filter(is_kept).collect()) }
    }
}

impl Object {
    /// Whether code can name it without holding it in a variable.
    pub fn is_static(&self) -> bool {
        !matches!(self, Object::Made(_) | Object::Instance(..) | Object::BoundMethod(..) | Object::Closure(_))
    }

    fn is_instance(&self) -> bool {
        matches!(self, Object::Instance(..))
    }
}
