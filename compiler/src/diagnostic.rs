//! Errors, warnings and hints as data, and their rendering for a terminal.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::source::{Sources, Span};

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

/// In bytes.
const LONGEST_UNDERLINE: usize = 100;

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
        let line = file.position(self.span.start).line;
        let bytes = file.line_range(line);
        let start = (self.span.start as usize).min(bytes.end);
        let end = file.text.floor_char_boundary((self.span.end as usize).clamp(start, start + LONGEST_UNDERLINE));
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Hint => Level::INFO.with_name("hint"),
        };
        // The renderer cuts a long line down to what surrounds the underline.
        let snippet = Snippet::source(file.line(line))
            .path(&file.path)
            .line_start(line as usize)
            .annotation(AnnotationKind::Primary.span(start - bytes.start..end.min(bytes.end) - bytes.start));
        let group = level
            .primary_title(format!("{}: {}", self.code, self.message))
            .element(snippet)
            .elements(self.hint.iter().map(|hint| Level::HELP.message(hint)));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group]) + "\n"
    }
}
