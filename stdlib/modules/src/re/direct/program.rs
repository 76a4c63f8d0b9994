//! Compiles a small pattern into the steps that [`super`] runs.

use crate::re::classes::{self, Class};
use crate::re::syntax::{Assertion, Node};

/// Counted repeats of groups are written out, so this also bounds their counts.
const MOST_STEPS: usize = 256;

/// Says for each byte whether something can start with it. A byte within a character starts nothing.
pub(super) type Starts = [bool; 256];

const ANYTHING: Starts = {
    let (mut starts, mut byte) = ([true; 256], 0x80);
    while byte < 0xc0 {
        starts[byte] = false;
        byte += 1;
    }
    starts
};

pub(super) struct Characters {
    /// Which bytes are members. None beyond ASCII is.
    pub ascii: [bool; 256],
    pub all: Class,
}

/// What is too small to be worth a step of its own.
#[derive(Clone, Copy)]
pub(super) enum Lead {
    /// An ASCII character.
    Byte(u8),
    /// Writes the position in a slot. Only a mark that some match avoids has to be undone on going back.
    Mark { slot: u16, is_avoidable: bool },
}

pub(super) enum Action {
    /// As many of the characters as there are. It gives some back only if what follows could take them.
    Run {
        of: Box<Characters>,
        min: usize,
        max: usize,
        gives_back: bool,
    },
    /// As few of the characters as will do.
    LazyRun(Box<Characters>),
    Assert(Assertion),
    /// Goes to the first step, and to the second if that fails.
    Fork([usize; 2]),
    Jump(usize),
    Accept,
}

pub(super) struct Step {
    /// These come before the action.
    pub leads: Vec<Lead>,
    pub action: Action,
    /// What can come next in a text that matches from this step on.
    pub starts: Starts,
}

impl Characters {
    fn new(class: &Class) -> Box<Characters> {
        let ascii = std::array::from_fn(|byte| byte < 0x80 && classes::contains(class, char::from(byte as u8)));
        Box::new(Characters { ascii, all: class.clone() })
    }

    fn starts(&self) -> Starts {
        let mut starts = self.ascii;
        starts[0xc0..].fill(self.all.ranges().last().is_some_and(|range| !range.end().is_ascii()));
        starts
    }
}

/// `None` for a large pattern, and for the features that only the engines of the crates have.
pub(super) fn compile(root: &Node) -> Option<Vec<Step>> {
    let mut compiler = Compiler::default();
    compiler.node(root, &mut 0)?;
    compiler.push(Action::Accept)?;
    let mut steps = compiler.steps;
    // A loop leads back to an earlier step, so this goes on until nothing grows.
    let mut is_growing = true;
    while std::mem::take(&mut is_growing) {
        for at in (0..steps.len()).rev() {
            let starts = starts_at(&steps, at);
            is_growing |= std::mem::replace(&mut steps[at].starts, starts) != starts;
        }
    }
    for at in 1..steps.len() {
        let following = steps[at].starts;
        if let Action::Run { of, min, max, gives_back } = &mut steps[at - 1].action {
            *gives_back = min < max && of.starts().iter().zip(following).any(|(&own, next)| own && next);
        }
    }
    Some(steps)
}

fn starts_at(steps: &[Step], at: usize) -> Starts {
    let either = |left: &Starts, right: &Starts| std::array::from_fn(|byte| left[byte] | right[byte]);
    if let Some(&Lead::Byte(only)) = steps[at].leads.iter().find(|lead| matches!(lead, Lead::Byte(_))) {
        return std::array::from_fn(|byte| byte == usize::from(only));
    }
    match &steps[at].action {
        Action::Run { of, min: 1.., .. } => of.starts(),
        Action::Run { of, .. } | Action::LazyRun(of) => either(&of.starts(), &steps[at + 1].starts),
        Action::Assert(_) => steps[at + 1].starts,
        Action::Fork([first, second]) => either(&steps[*first].starts, &steps[*second].starts),
        Action::Jump(target) => steps[*target].starts,
        Action::Accept => ANYTHING,
    }
}

#[derive(Default)]
struct Compiler {
    steps: Vec<Step>,
    /// The leads of the next step.
    leads: Vec<Lead>,
    /// How many alternatives and repeats enclose the next step.
    forks: usize,
}

impl Compiler {
    /// Gives the number of the step.
    fn push(&mut self, action: Action) -> Option<usize> {
        self.steps.push(Step { leads: std::mem::take(&mut self.leads), action, starts: [false; 256] });
        Some(self.steps.len() - 1).filter(|&number| number < MOST_STEPS)
    }

    fn lead(&mut self, lead: Lead) -> Option<()> {
        self.leads.push(lead);
        (self.leads.len() < MOST_STEPS).then_some(())
    }

    /// The number of the next step, which is made to start here, so that a jump can go to it.
    fn label(&mut self) -> Option<usize> {
        if !self.leads.is_empty() {
            self.push(Action::Jump(self.steps.len() + 1))?;
        }
        Some(self.steps.len())
    }

    /// Holds a place for a fork or a jump whose target is still to come.
    fn reserve(&mut self) -> Option<usize> {
        self.push(Action::Accept)
    }

    /// Makes step `at` a choice between the step after it and the next one to be written.
    fn fork_here(&mut self, at: usize, is_lazy: bool) -> Option<()> {
        let (enter, skip) = (at + 1, self.label()?);
        self.steps[at].action = Action::Fork(if is_lazy { [skip, enter] } else { [enter, skip] });
        Some(())
    }

    fn run(&mut self, class: &Class, min: u32, max: Option<u32>) -> Option<()> {
        let (min, max) = (min as usize, max.map_or(usize::MAX, |max| max as usize));
        self.push(Action::Run { of: Characters::new(class), min, max, gives_back: false }).map(drop)
    }

    /// `groups` counts those opened so far.
    fn node(&mut self, node: &Node, groups: &mut usize) -> Option<()> {
        let forks = usize::from(matches!(node, Node::Alternatives(_) | Node::Repeat { .. }));
        self.forks += forks;
        match node {
            Node::Class(class) => match class.literal().as_deref() {
                Some(&[only]) => self.lead(Lead::Byte(only))?,
                _ => self.run(class, 1, Some(1))?,
            },
            Node::Assertion(assertion) => _ = self.push(Action::Assert(*assertion))?,
            Node::Sequence(nodes) => nodes.iter().try_for_each(|node| self.node(node, groups))?,
            Node::Alternatives(branches) => self.alternatives(branches, groups)?,
            Node::Group(body) => {
                *groups += 1;
                let (slot, is_avoidable) = (u16::try_from(2 * *groups).ok()?, self.forks > 0);
                self.lead(Lead::Mark { slot, is_avoidable })?;
                self.node(body, groups)?;
                self.lead(Lead::Mark { slot: slot + 1, is_avoidable })?;
            }
            &Node::Repeat { ref body, min, max, is_lazy } => match &**body {
                Node::Class(class) if !is_lazy => self.run(class, min, max)?,
                Node::Class(class) if max.is_none() => {
                    if min > 0 {
                        self.run(class, min, Some(min))?;
                    }
                    self.push(Action::LazyRun(Characters::new(class)))?;
                }
                _ => self.repeat(body, min, max, is_lazy, groups)?,
            },
            Node::Atomic(_) | Node::Look { .. } | Node::Backreference { .. } | Node::Conditional { .. } => return None,
        }
        self.forks -= forks;
        Some(())
    }

    fn alternatives(&mut self, branches: &[Node], groups: &mut usize) -> Option<()> {
        let (last, others) = branches.split_last()?;
        let mut exits = Vec::new();
        for branch in others {
            let fork = self.reserve()?;
            self.node(branch, groups)?;
            exits.push(self.reserve()?);
            self.fork_here(fork, false)?;
        }
        self.node(last, groups)?;
        let end = self.label()?;
        exits.into_iter().for_each(|exit| self.steps[exit].action = Action::Jump(end));
        Some(())
    }

    fn repeat(&mut self, body: &Node, min: u32, max: Option<u32>, is_lazy: bool, groups: &mut usize) -> Option<()> {
        // Python has rules of its own for an iteration that takes nothing.
        if max == Some(0) || (max != Some(1) && body.width().min == 0) {
            return None;
        }
        let before = *groups;
        let mut turn = |this: &mut Compiler| {
            *groups = before;
            this.node(body, groups)
        };
        (0..min).try_for_each(|_| turn(self))?;
        let (again, mut forks) = (if max.is_none() { Some(self.label()?) } else { None }, Vec::new());
        for _ in 0..max.map_or(1, |max| max - min) {
            forks.push(self.reserve()?);
            turn(self)?;
        }
        if let Some(again) = again {
            self.push(Action::Jump(again))?;
        }
        forks.into_iter().try_for_each(|fork| self.fork_here(fork, is_lazy))
    }
}
