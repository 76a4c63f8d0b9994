//! Graphviz's language. Each function is a cluster.

use super::{Edge, Graph, Mark};

pub fn render(graphs: &[Graph]) -> String {
    let mut text = String::from("digraph cfg {\n  node [shape=box, fontname=\"monospace\"];\n");
    for (id, graph) in graphs.iter().enumerate() {
        text += &format!("  subgraph cluster_{id} {{\n    label=\"{}\";\n", escape(&graph.title));
        for (block, lines) in graph.blocks.iter().enumerate() {
            let label: String = lines.iter().map(|line| escape(line) + "\\l").collect();
            text += &format!("    n{id}_{block} [label=\"{label}\"];\n");
        }
        for &Edge { from, to, mark: Mark { label, colour, is_dashed } } in &graph.edges {
            let style = if is_dashed { ", style=dashed" } else { "" };
            let look =
                if label.is_empty() { String::new() } else { format!(" [label=\"{label}\", color={colour}{style}]") };
            text += &format!("    n{id}_{from} -> n{id}_{to}{look};\n");
        }
        text += "  }\n";
    }
    text + "}\n"
}

/// In a label, a backslash starts an escape and `&` an entity.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
