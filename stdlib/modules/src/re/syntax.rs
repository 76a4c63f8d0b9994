//! The tree of a pattern. Flags are already applied: each node means one thing.

use super::classes::Class;

pub(super) enum Node {
    Class(Class),
    Assertion(Assertion),
    Sequence(Vec<Node>),
    Alternatives(Vec<Node>),
    Group(Box<Node>),
    Atomic(Box<Node>),
    Repeat { body: Box<Node>, min: u32, max: Option<u32>, is_lazy: bool },
    Look { body: Box<Node>, is_behind: bool, is_negative: bool },
    Backreference { group: usize, ignores_case: bool, width: Width },
    Conditional { group: usize, branches: Box<[Node; 2]> },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Assertion {
    TextStart,
    TextEnd,
    LineStart,
    LineEnd,
    /// `$`: the end, or just before a newline that ends the text.
    LastLineEnd,
    Boundary {
        is_negative: bool,
        is_ascii: bool,
    },
}

/// The fewest and the most characters that something matches.
#[derive(Clone, Copy, Default)]
pub(super) struct Width {
    pub min: u64,
    pub max: u64,
}

impl Node {
    pub fn width(&self) -> Width {
        let either = |nodes: &[Node]| {
            let widths = nodes.iter().map(Node::width);
            widths.reduce(|a, b| Width { min: a.min.min(b.min), max: a.max.max(b.max) }).unwrap_or_default()
        };
        match self {
            Node::Class(_) => Width { min: 1, max: 1 },
            Node::Assertion(_) | Node::Look { .. } => Width::default(),
            Node::Sequence(nodes) => nodes.iter().map(Node::width).fold(Width::default(), |a, b| Width {
                min: a.min.saturating_add(b.min),
                max: a.max.saturating_add(b.max),
            }),
            Node::Alternatives(nodes) => either(nodes),
            Node::Conditional { branches, .. } => either(&branches[..]),
            Node::Group(body) | Node::Atomic(body) => body.width(),
            Node::Repeat { body, min, max, .. } => {
                let (once, max) = (body.width(), max.map_or(u64::MAX, u64::from));
                Width { min: once.min.saturating_mul((*min).into()), max: once.max.saturating_mul(max) }
            }
            Node::Backreference { width, .. } => *width,
        }
    }

    /// Whether this node or one within it passes `test`.
    pub fn has(&self, test: fn(&Node) -> bool) -> bool {
        test(self)
            || match self {
                Node::Class(_) | Node::Assertion(_) | Node::Backreference { .. } => false,
                Node::Sequence(nodes) | Node::Alternatives(nodes) => nodes.iter().any(|node| node.has(test)),
                Node::Conditional { branches, .. } => branches.iter().any(|node| node.has(test)),
                Node::Group(body) | Node::Atomic(body) | Node::Repeat { body, .. } | Node::Look { body, .. } => {
                    body.has(test)
                }
            }
    }
}

/// A parsed pattern.
pub(super) struct Syntax {
    pub root: Node,
    /// With those that the pattern sets itself.
    pub flags: i64,
    /// The numbers of the groups, in the order of their closing parentheses.
    pub closing_order: Vec<usize>,
    pub names: Vec<(String, usize)>,
}

impl Syntax {
    pub fn group_count(&self) -> usize {
        self.closing_order.len()
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.names.iter().find(|(known, _)| known == name).map(|&(_, group)| group)
    }
}
