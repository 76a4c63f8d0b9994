//! Control-flow graphs as pictures: what a picture holds, whatever its format.

pub mod dot;
pub mod svg;

use std::collections::HashMap;

use catnipc_compiler::ssa::{FunctionId, Program, Terminator, flow};

/// In characters. One long string would otherwise set the width of the whole picture.
const LONGEST_LINE: usize = 100;

/// One function.
pub struct Graph {
    pub title: String,
    /// The lines of each block. They are in reverse postorder, so only the edge of a loop points back.
    pub blocks: Vec<Vec<String>>,
    pub edges: Vec<Edge>,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub mark: Mark,
}

#[derive(Clone, Copy)]
pub struct Mark {
    pub label: &'static str,
    pub colour: &'static str,
    pub is_dashed: bool,
}

const PLAIN: Mark = Mark { label: "", colour: "black", is_dashed: false };
const TRUE: Mark = Mark { label: "true", colour: "darkgreen", is_dashed: false };
const FALSE: Mark = Mark { label: "false", colour: "firebrick", is_dashed: false };
const EXCEPTION: Mark = Mark { label: "exception", colour: "chocolate", is_dashed: true };

impl Graph {
    pub fn of(program: &Program, id: FunctionId) -> Graph {
        let func = &program.functions[id];
        let order = flow::reverse_postorder(func);
        let position: HashMap<_, _> = order.iter().enumerate().map(|(position, &block)| (block, position)).collect();
        let lines = |&block| program.block_text(func, block).lines().map(visible).collect();
        let edges = order.iter().enumerate().flat_map(|(from, &block)| {
            let terminator = &func.blocks[block].terminator;
            let marks = match terminator {
                Terminator::Branch { .. } => [TRUE, FALSE],
                Terminator::Try { .. } => [PLAIN, EXCEPTION],
                _ => [PLAIN; 2],
            };
            terminator
                .edges()
                .zip(marks)
                .map(|(edge, mark)| Edge { from, to: position[&edge.to], mark })
                .collect::<Vec<_>>()
        });
        Graph {
            title: visible(&format!("{id}:{}", program.function_name(id))),
            blocks: order.iter().map(lines).collect(),
            edges: edges.collect(),
        }
    }
}

/// A line with no character that either format forbids.
fn visible(line: &str) -> String {
    let characters = line.strip_prefix("  ").unwrap_or(line).chars();
    let mut characters = characters.map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c });
    let shown: String = characters.by_ref().take(LONGEST_LINE).collect();
    if characters.next().is_some() { shown + "…" } else { shown }
}
