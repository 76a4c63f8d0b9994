//! Errors, warnings and hints as data, and their rendering for a terminal.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::source::{SourceFile, Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// Stops the build.
    Error,
    Warning,
    Hint,
}

/// What is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The language's name for the problem: `SyntaxError`, `E300`, `CatnipPragmaError`...
    pub code: &'static str,
    pub message: String,
    pub span: Span,
    pub hint: Option<String>,
}

/// How many bytes of a line are quoted on each side of the start of a span.
const QUOTED_BYTES: usize = 100;

impl Diagnostic {
    pub fn new(severity: Severity, code: &'static str, message: impl Into<String>, span: Span) -> Self {
        Self { severity, code, message: message.into(), span, hint: None }
    }

    pub fn error(code: &'static str, message: impl Into<String>, span: Span) -> Self {
        Self::new(Severity::Error, code, message, span)
    }

    pub fn warning(code: &'static str, message: impl Into<String>, span: Span) -> Self {
        Self::new(Severity::Warning, code, message, span)
    }

    pub fn syntax_error(message: impl Into<String>, span: Span) -> Self {
        Self::error("SyntaxError", message, span)
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The code and message, the place, the source line and the hint. Ends with a line break.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        let file = &sources[self.span.file];
        let position = file.position(self.span.start);
        let (quoted, marked) = quote(file, position.line, self.span);
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Hint => Level::INFO.with_name("hint"),
        };
        let snippet =
            Snippet::source(quoted).line_start(position.line as usize).annotation(AnnotationKind::Primary.span(marked));
        let origin = annotate_snippets::Origin::path(&file.path)
            .line(position.line as usize)
            .char_column(position.column as usize);
        let group = level
            .primary_title(format!("{}: {}", self.code, self.message))
            .element(origin)
            .element(snippet)
            .elements(self.hint.iter().map(|hint| Level::HELP.message(hint)));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group]) + "\n"
    }
}

/// The part of `line` around the start of `span`, and the range of that part to underline.
fn quote(file: &SourceFile, line: u32, span: Span) -> (String, Range<usize>) {
    let whole = file.line_range(line);
    let start = (span.start as usize).min(whole.end);
    let from = file.text.floor_char_boundary(start.saturating_sub(QUOTED_BYTES)).max(whole.start);
    let to = file.text.floor_char_boundary(start + QUOTED_BYTES).min(whole.end);
    let before = if from > whole.start { "..." } else { "" };
    let after = if to < whole.end { "..." } else { "" };
    let shift = |offset: usize| offset - from + before.len();
    let marked = shift(start)..shift((span.end as usize).clamp(start, to));
    (format!("{before}{}{after}", &file.text[from..to]), marked)
}
