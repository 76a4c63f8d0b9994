//! SVG. `layout` places the blocks and routes the edges; they are drawn here, because its own writer centres each
//! line in a proportional font, which makes code hard to read.

use layout::core::base::Orientation::TopToBottom;
use layout::core::color::Color;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::{LineStyleKind, StyleAttr};
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use super::{Edge, Graph};

/// The time to place a function grows much faster than the [`extent`] of its edges.
const MAX_EXTENT: usize = 2500;
/// Beyond this, no time is spent on reducing their crossings.
const MAX_UNTANGLED_EXTENT: usize = 400;
const FONT_SIZE: usize = 13;
const CHARACTER_WIDTH: f64 = 7.9;
const LINE_HEIGHT: f64 = 17.0;
const PADDING: f64 = 10.0;
const TITLE_HEIGHT: f64 = 36.0;

pub fn is_too_large(graph: &Graph) -> bool {
    extent(graph) > MAX_EXTENT
}

/// An edge takes a place in each row that it passes. This is at least their number.
fn extent(graph: &Graph) -> usize {
    graph.edges.iter().map(|edge| edge.from.abs_diff(edge.to)).sum()
}

/// The functions stand one under the other.
pub fn render(graphs: &[Graph]) -> String {
    let (mut body, mut width, mut height) = (String::new(), 0.0_f64, 0.0);
    for graph in graphs {
        let mut canvas = Canvas::default();
        canvas.cover(Point::new(text_width(&graph.title), 0.0));
        visual(graph).do_it(false, extent(graph) > MAX_UNTANGLED_EXTENT, false, &mut canvas);
        let Canvas { shapes, labels, least, greatest } = canvas;
        let (title, top) = (escape(&graph.title), height + TITLE_HEIGHT);
        body += &format!("<text x=\"{PADDING}\" y=\"{:.0}\" font-weight=\"bold\">{title}</text>\n", top - PADDING);
        let (x, y) = (PADDING - least.0, top - least.1);
        body += &format!("<g transform=\"translate({x:.0} {y:.0})\">\n{shapes}{labels}</g>\n");
        width = width.max(x + greatest.0 + PADDING);
        height = y + greatest.1 + PADDING;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
         viewBox=\"0 0 {width:.0} {height:.0}\" font-family=\"DejaVu Sans Mono, monospace\" font-size=\"{FONT_SIZE}\">\n\
         <marker id=\"head\" markerWidth=\"8\" markerHeight=\"6\" refX=\"8\" refY=\"3\" orient=\"auto\">\
         <path d=\"M0 0L8 3L0 6z\"/></marker>\n\
         <marker id=\"tail\" markerWidth=\"8\" markerHeight=\"6\" refX=\"0\" refY=\"3\" orient=\"auto\">\
         <path d=\"M8 0L0 3L8 6z\"/></marker>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n"
    )
}

fn visual(graph: &Graph) -> VisualGraph {
    let mut visual = VisualGraph::new(TopToBottom);
    let nodes: Vec<_> = graph.blocks.iter().map(|lines| visual.add_node(node(lines))).collect();
    // The search for cycles in `layout` follows every path, of which a run of `if`s has exponentially many. So it is
    // given edges that all point down, from the top, and the search from the end of a new edge finds nothing to follow.
    visual.dag.set_validate(false);
    let mut edges: Vec<_> = graph.edges.iter().collect();
    edges.sort_by_key(|edge| edge.from.min(edge.to));
    for &Edge { from, to, mark } in edges {
        let mut arrow = Arrow::simple(mark.label);
        arrow.look = StyleAttr::new(Color::fast(mark.colour), 1, None, 0, FONT_SIZE);
        arrow.line_style = if mark.is_dashed { LineStyleKind::Dashed } else { LineStyleKind::Normal };
        visual.add_edge(if to < from { arrow.reverse() } else { arrow }, nodes[from.min(to)], nodes[from.max(to)]);
    }
    visual
}

fn node(lines: &[String]) -> Element {
    let width = lines.iter().map(|line| text_width(line)).fold(0.0, f64::max);
    let size = Point::new(width + 2.0 * PADDING, lines.len() as f64 * LINE_HEIGHT + PADDING);
    Element::create(ShapeKind::Box(lines.join("\n")), StyleAttr::simple(), TopToBottom, size)
}

fn text_width(line: &str) -> f64 {
    line.chars().count() as f64 * CHARACTER_WIDTH
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[derive(Default)]
struct Canvas {
    shapes: String,
    /// Drawn last, so that no edge crosses them out.
    labels: String,
    /// The corners of what has been drawn.
    least: (f64, f64),
    greatest: (f64, f64),
}

impl Canvas {
    fn cover(&mut self, point: Point) {
        self.least = (self.least.0.min(point.x), self.least.1.min(point.y));
        self.greatest = (self.greatest.0.max(point.x), self.greatest.1.max(point.y));
    }
}

impl RenderBackend for Canvas {
    /// A block has two lines or more, and is drawn with its box. An edge's label has one.
    fn draw_text(&mut self, centre: Point, text: &str, _: &StyleAttr) {
        let (width, lines) = (text.lines().map(text_width).fold(0.0, f64::max), text.lines().count());
        let size = Point::new(width, lines as f64 * LINE_HEIGHT);
        let (margin, look) = if lines > 1 {
            (Point::new(PADDING, PADDING / 2.0), "fill=\"#f6f8fa\" stroke=\"#57606a\"")
        } else {
            (Point::zero(), "fill=\"white\"")
        };
        let start = centre.sub(size.scale(0.5));
        let (corner, Point { x: width, y: height }) = (start.sub(margin), size.add(margin.scale(2.0)));
        self.cover(corner);
        self.cover(start.add(size).add(margin));
        let Point { x, y } = corner;
        self.labels +=
            &format!("<rect x=\"{x:.0}\" y=\"{y:.0}\" width=\"{width:.0}\" height=\"{height:.0}\" {look}/>\n");
        for (index, line) in text.lines().enumerate() {
            let (x, y) = (start.x, start.y + index as f64 * LINE_HEIGHT + FONT_SIZE as f64);
            self.labels += &format!("<text x=\"{x:.0}\" y=\"{y:.0}\" xml:space=\"preserve\">{}</text>\n", escape(line));
        }
    }

    /// `path` is a start with its control point, then each further point after its own.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        is_dashed: bool,
        (at_start, at_end): (bool, bool),
        look: &StyleAttr,
        _: Option<String>,
        label: &str,
    ) {
        let mut curve = String::new();
        for (index, &(a, b)) in path.iter().enumerate() {
            self.cover(a);
            self.cover(b);
            let (before, between) = [("M", "C"), (" ", " "), ("S", " ")][index.min(2)];
            curve += &format!("{before}{:.0} {:.0}{between}{:.0} {:.0}", a.x, a.y, b.x, b.y);
        }
        let extras = [
            (is_dashed, " stroke-dasharray=\"5 4\""),
            (at_start, " marker-start=\"url(#tail)\""),
            (at_end, " marker-end=\"url(#head)\""),
        ];
        let extras: String = extras.iter().filter(|(is_on, _)| *is_on).map(|&(_, extra)| extra).collect();
        let colour = &look.line_color.to_web_color()[.."#rrggbb".len()];
        self.shapes +=
            &format!("<path d=\"{curve}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"1.3\"{extras}/>\n");
        // Only the label of an edge from a block to itself comes this way.
        if let Some(&(_, middle)) = path.get(1).filter(|_| !label.is_empty()) {
            self.draw_text(middle, label, look);
        }
    }

    fn draw_rect(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>, _: Option<ClipHandle>) {}

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
