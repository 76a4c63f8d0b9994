//! Expands the grammar at random, keeping track of the variables in scope and of how much work the program does.

use fastrand::Rng;

use crate::grammar::{Directive, Nests, Production, RULES, Region, Usage, Word};
use crate::tree::Tree;

/// How often one place may run, for one call of its function.
const MAX_REPEATS: u64 = 800;
/// How many rules' worth of work one call may do, over all its repeats.
const MAX_CALL_COST: u64 = 30_000;
const MAX_STATEMENT_DEPTH: usize = 3;
const MAX_EXPRESSION_DEPTH: usize = 3;
/// After so many rules, statements no longer nest.
const MAX_RULES: usize = 500;
/// The types of variables that a report leaves out: functions, and second declarations of one variable.
const UNPRINTABLE_TYPES: [Word; 3] = ["probe", "foreign", "tally"];
/// A script has one theme: its name, which is a trait too, its other traits, and its weight. Few scripts use Python,
/// which is slow to start.
pub const THEMES: [(Word, &[Word], usize); 7] = [
    ("core", &[], 10),
    ("overloads", &["hooks"], 2),
    ("containers", &["hooks"], 2),
    ("python", &["hooks"], 2),
    ("modules", &[], 2),
    ("sharing", &[], 2),
    ("guards", &[], 5),
];

/// What the programs of one script have in common. Leaving much of the grammar out of each script makes the rest
/// frequent, and keeps one dynamic construct from hiding the fast paths from every script.
pub struct Style {
    seed: u64,
    traits: Vec<Word>,
}

impl Style {
    pub fn new(rng: &mut Rng) -> Style {
        let chances = [("edges", 0.6), ("oddities", 0.5), ("smuggling", 0.35), ("raising", 0.3)];
        let mut traits: Vec<_> =
            chances.iter().filter(|(_, chance)| rng.f32() < *chance).map(|&(name, _)| name).collect();
        if !traits.contains(&"oddities") {
            traits.push("plain");
        }
        let (theme, implied, _) = weighted(rng, &THEMES, |&(.., weight)| weight);
        traits.push(theme);
        traits.extend(implied);
        Style { seed: rng.u64(..), traits }
    }

    pub fn has(&self, name: &str) -> bool {
        self.traits.contains(&name)
    }

    pub fn has_theme(&self, name: &str) -> bool {
        assert!(THEMES.iter().any(|&(theme, ..)| theme == name), "unknown theme `{name}`");
        self.has(name)
    }

    fn allows(&self, production: &Production) -> bool {
        production.weight >= 4 || Rng::with_seed(self.seed ^ (production.line as u64) << 32).f32() < 0.6
    }
}

fn weighted<T: Copy>(rng: &mut Rng, choices: &[T], weight: impl Fn(&T) -> usize) -> T {
    let mut ticket = rng.usize(..choices.iter().map(&weight).sum::<usize>());
    for choice in choices {
        match ticket.checked_sub(weight(choice)) {
            Some(rest) => ticket = rest,
            None => return *choice,
        }
    }
    unreachable!("the ticket is below the sum of the weights")
}

/// Its names end in `id`, so that programs can share a script.
pub fn program(style: &Style, rng: &mut Rng, id: usize) -> Tree {
    let place = Place { repeats: 1, ..Place::default() };
    let (variables, outer) = Default::default();
    Generator { style, rng, id, names: 0, rules: 0, variables, place, outer, cost: 0, last_cost: 0 }.rule("program")
}

struct Variable {
    name: String,
    ty: Word,
    usage: Usage,
    /// That of a call, for a function.
    cost: u64,
}

#[derive(Clone, Copy, Default)]
struct Place {
    first_variable: usize,
    repeats: u64,
    in_loop: bool,
    returns: Word,
    statement_depth: usize,
    expression_depth: usize,
}

struct Generator<'a> {
    style: &'a Style,
    rng: &'a mut Rng,
    id: usize,
    names: usize,
    rules: usize,
    variables: Vec<Variable>,
    place: Place,
    /// For each open region, the place around it, and for a function the cost so far of the one around it.
    outer: Vec<(Place, Option<u64>)>,
    cost: u64,
    /// That of the function that ended last.
    last_cost: u64,
}

impl Generator<'_> {
    fn rule(&mut self, name: Word) -> Tree {
        let production = self.choose(name);
        self.rules += 1;
        self.cost += self.place.repeats;
        let (before, regions) = (self.place, self.outer.len());
        self.place.statement_depth += usize::from(production.nests == Nests::Statements);
        self.place.expression_depth += usize::from(production.nests == Nests::Expressions);
        let mut chosen = Vec::new();
        let children = production.template.iter().filter_map(|step| self.follow(step, &mut chosen)).collect();
        while self.outer.len() > regions {
            self.end();
        }
        self.place = before;
        Tree::of(name, children)
    }

    fn choose(&mut self, name: Word) -> &'static Production {
        let productions = &RULES.get(name).unwrap_or_else(|| panic!("no rule `{name}`")).productions;
        let depth = self.rng.usize(1..=MAX_EXPRESSION_DEPTH);
        let fits = |production: &&Production| match production.nests {
            Nests::Nothing => true,
            Nests::Expressions => self.place.expression_depth < depth,
            Nests::Statements => self.place.statement_depth < MAX_STATEMENT_DEPTH && self.rules < MAX_RULES,
        };
        let others = productions[1..].iter().filter(|it| self.style.allows(it) && self.is_possible(it)).filter(fits);
        let possible: Vec<_> = productions[..1].iter().chain(others).collect();
        weighted(self.rng, &possible, |it| it.weight as usize)
    }

    fn is_possible(&self, production: &Production) -> bool {
        let mut repeats = self.place.repeats;
        production.template.iter().all(|directive| match *directive {
            Directive::Choose(usage, ty) => self.candidates(usage, ty, repeats).next().is_some(),
            Directive::Has(ty) => self.candidates(Usage::Read, ty, repeats).next().is_some(),
            Directive::Needs("loop") => self.place.in_loop,
            Directive::Needs(fact) => self.place.returns == fact || self.style.has(fact),
            Directive::Open(Region::Loop(times) | Region::Callback(times)) => {
                repeats *= times;
                repeats <= MAX_REPEATS
            }
            _ => true,
        })
    }

    fn candidates(&self, usage: Usage, ty: Word, repeats: u64) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(move |variable| {
            variable.ty == ty
                && match usage {
                    Usage::Read => true,
                    Usage::Assign => variable.usage == Usage::Assign,
                    Usage::Unpack => variable.usage == Usage::Assign && !variable.name.contains(['.', '[']),
                    Usage::Call => variable.cost * repeats <= MAX_CALL_COST,
                }
        })
    }

    fn follow(&mut self, directive: &Directive, chosen: &mut Vec<String>) -> Option<Tree> {
        let named = |word: Word| {
            let suffix = word.trim_start_matches(|c: char| c.is_ascii_digit());
            match word[..word.len() - suffix.len()].parse::<usize>() {
                Ok(number) => format!("{}{suffix}", chosen[number - 1]),
                Err(_) => word.to_owned(),
            }
        };
        let own = || self.variables[self.place.first_variable..].iter().filter(|it| it.usage != Usage::Call);
        let mut text = String::new();
        match *directive {
            Directive::Rule(name) => return Some(self.rule(name)),
            Directive::Text(written) => text = written.to_owned(),
            Directive::Repeat(number) => text = named(number),
            Directive::Own(name) => text = format!("{name}_{}", self.id),
            Directive::New { is_written } => {
                self.names += 1;
                chosen.push(format!("v{}_{}", self.names, self.id));
                text.extend(chosen.last().filter(|_| is_written).cloned());
            }
            Directive::Choose(usage, ty) => {
                text = self.variable(usage, ty);
                chosen.push(text.clone());
            }
            Directive::Declare(usage, name, ty) => {
                self.variables.push(Variable { name: named(name), ty, usage, cost: self.last_cost });
            }
            Directive::Item(list, index, ty) => {
                let name = format!("{}[{}]", named(list), named(index));
                self.variables.push(Variable { name, ty, usage: Usage::Assign, cost: 0 });
            }
            Directive::Members(namespace) => {
                let member = |it: &Variable| Variable { name: format!("{}.{}", named(namespace), it.name), ..*it };
                let members: Vec<_> = self.variables.iter().map(member).collect();
                self.variables.extend(members);
            }
            Directive::All => {
                let printable = own().filter(|it| !UNPRINTABLE_TYPES.contains(&it.ty));
                text = printable.map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
            }
            Directive::Sum(ty) => text.extend(own().filter(|it| it.ty == ty).flat_map(|it| [&it.name, " + "])),
            Directive::Returns(ty) => self.place.returns = ty,
            Directive::Open(region) => self.open(region),
            Directive::End => self.end(),
            Directive::Has(_) | Directive::Needs(_) => {}
        }
        (!text.is_empty()).then(|| Tree::text(text))
    }

    /// Recent variables are the likeliest, so that parameters and loop variables get used.
    fn variable(&mut self, usage: Usage, ty: Word) -> String {
        let repeats = self.place.repeats;
        let count = self.candidates(usage, ty, repeats).count();
        assert!(count > 0, "the grammar asks for a variable of type `{ty}` where there is none");
        let index = self.rng.usize(..count).max(self.rng.usize(..count));
        let variable = self.candidates(usage, ty, repeats).nth(index).expect("the index is below the count");
        let (name, cost) = (variable.name.clone(), variable.cost);
        if usage == Usage::Call {
            self.cost += cost * repeats;
        }
        name
    }

    fn open(&mut self, region: Region) {
        let outer_cost = matches!(region, Region::Function(_)).then(|| std::mem::take(&mut self.cost));
        self.outer.push((self.place, outer_cost));
        let place = Place { first_variable: self.variables.len(), ..self.place };
        self.place = match region {
            Region::Scope => place,
            Region::Loop(times) => Place { repeats: place.repeats * times, in_loop: true, ..place },
            Region::Callback(times) => Place { repeats: place.repeats * times, in_loop: false, returns: "", ..place },
            Region::Function(repeats) => Place { repeats, in_loop: false, returns: "", ..place },
        };
    }

    fn end(&mut self) {
        self.variables.truncate(self.place.first_variable);
        let (place, outer_cost) = self.outer.pop().expect("a region to end");
        self.place = place;
        if let Some(outer_cost) = outer_cost {
            self.last_cost = std::mem::replace(&mut self.cost, outer_cost);
        }
    }
}
