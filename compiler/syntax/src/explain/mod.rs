//! Words a parse error: what was expected, what was found, and what to write instead.

mod foreign_syntax;
mod hints;

use self::foreign_syntax::ForeignSyntax;
use super::token::{Lexeme, LiteralKind, Token};
use crate::diagnostic::Diagnostic;
use crate::source::{SourceFile, Span};

/// The error for `tokens[at]`, or for the end of the file. `expected` holds the grammar's terminals.
pub fn unexpected(source: &SourceFile, tokens: &[Lexeme], at: usize, expected: &[String]) -> Diagnostic {
    let end = tokens.last().map_or(0, |last| last.end);
    let found = tokens.get(at).copied().unwrap_or(Lexeme { token: Token::Newline, start: end, end });
    let mistake = Mistake {
        text: &source.text,
        tokens,
        before: &tokens[..at],
        found,
        after: tokens.get(at + 1..).unwrap_or_default(),
        expected: expected.iter().map(|terminal| terminal.trim_matches('"')).collect(),
    };
    if let Some(ForeignSyntax { place, message, hint }) = mistake.foreign_syntax() {
        let span = Span::new(source.id, tokens[place.start].start, tokens[place.end - 1].end);
        return Diagnostic::syntax_error(message, span, hint);
    }
    let found_words = if at < tokens.len() { mistake.found_in_words() } else { "the end of the file".to_owned() };
    let message = format!("expected {}, found {found_words}", mistake.expected_in_words());
    Diagnostic::syntax_error(message, Span::new(source.id, found.start, found.end), mistake.hint())
}

/// A line that ends in `n++` or `3.` runs on into the next. An error in either is then only the consequence.
pub fn run_on_line(source: &SourceFile, tokens: &[Lexeme], error: Span) -> Option<Diagnostic> {
    let line = source.line_range(source.position(error.start).line);
    [line.start, line.end].into_iter().find_map(|boundary| {
        let before = &tokens[..tokens.partition_point(|lexeme| (lexeme.start as usize) < boundary)];
        let [first, last] = before.last_chunk().filter(|[first, last]| first.end == last.start)?;
        let (span, sign) = (Span::new(source.id, first.start, last.end), last.text(&source.text));
        match (first.token, last.token) {
            (Token::Plus, Token::Plus) | (Token::Minus, Token::Minus) => Some(Diagnostic::syntax_error(
                format!("Catnip has no `{sign}{sign}`"),
                span,
                format!("write `n = n {sign} 1`"),
            )),
            (Token::Literal(LiteralKind::Int), Token::Dot) => {
                Some(Diagnostic::syntax_error("a float needs a digit after its point", span, "add a `0`"))
            }
            _ => None,
        }
    })
}

/// The longest name or number that a message quotes.
const LONGEST_QUOTE: usize = 40;

struct Mistake<'a> {
    text: &'a str,
    tokens: &'a [Lexeme],
    before: &'a [Lexeme],
    found: Lexeme,
    after: &'a [Lexeme],
    expected: Vec<&'a str>,
}

impl<'a> Mistake<'a> {
    fn expects(&self, terminal: &str) -> bool {
        self.expected.contains(&terminal)
    }

    fn expects_expression(&self) -> bool {
        self.expects("collection")
    }

    fn expects_pattern(&self) -> bool {
        self.expects("literal") && !self.expects_expression()
    }

    fn expects_type(&self) -> bool {
        self.expects("name") && self.expects("(") && matches!(self.previous(1), ":" | "->" | "|" | "[")
    }

    fn follows_operand(&self) -> bool {
        self.before.last().is_some_and(|last| last.token.ends_operand())
    }

    /// The text of the `distance`th token before the mistake, or `""`.
    fn previous(&self, distance: usize) -> &'a str {
        self.before.len().checked_sub(distance).map_or("", |at| self.before[at].text(self.text))
    }

    fn previous_token(&self) -> Option<Token> {
        self.before.last().map(|lexeme| lexeme.token)
    }

    fn touches_previous(&self) -> bool {
        self.before.last().is_some_and(|last| last.end == self.found.start)
    }

    /// The innermost bracket that is open at the mistake, and the tokens directly within it so far.
    fn enclosing(&self) -> (Option<usize>, Vec<Lexeme>) {
        let mut depth = 0;
        let mut siblings = Vec::new();
        for (at, &lexeme) in self.before.iter().enumerate().rev() {
            if lexeme.token.closes_bracket() {
                depth += 1;
            } else if !lexeme.token.opens_bracket() {
                siblings.extend((depth == 0).then_some(lexeme));
            } else if depth == 0 {
                return (Some(at), siblings);
            } else {
                depth -= 1;
            }
        }
        (None, siblings)
    }

    fn found_in_words(&self) -> String {
        let lexeme = match self.found.token {
            Token::Newline => return "the end of the line".to_owned(),
            Token::Literal(LiteralKind::Str) | Token::FStringStart => return "a string".to_owned(),
            Token::Literal(LiteralKind::Bytes) => return "bytes".to_owned(),
            Token::Spec => return "a format specification".to_owned(),
            Token::ParamsParen => return "the parameters of a function".to_owned(),
            Token::Unpack | Token::Lead => self.after.first().copied().unwrap_or(self.found),
            _ => self.found,
        };
        match lexeme.text(self.text) {
            long if long.len() > LONGEST_QUOTE => format!("`{}...`", &long[..long.floor_char_boundary(LONGEST_QUOTE)]),
            short => format!("`{short}`"),
        }
    }

    fn expected_in_words(&self) -> String {
        let mut choices = Vec::new();
        if self.expects("while") {
            return "a statement".to_owned();
        } else if self.expects_expression() {
            return "an expression".to_owned();
        } else if self.expects_pattern() {
            choices.push("a pattern".to_owned());
        } else if self.expects_type() {
            return "a type".to_owned();
        } else if self.expects("division") && !self.follows_operand() {
            return "an operator".to_owned();
        } else if self.expects("name") {
            choices.push("a name".to_owned());
        }
        // Only what would end or continue the construct: the optional parts would drown it.
        let landmarks = [",", ":", "in", "=>", "->", "{", ")", "]", "}"];
        let mut symbols: Vec<_> = landmarks.into_iter().filter(|symbol| self.expects(symbol)).collect();
        if self.expects("newline") {
            choices.push("the end of the statement".to_owned());
            symbols.clear();
        } else if self.expects("f}") {
            symbols.push("}");
        } else if choices.is_empty() && symbols.is_empty() {
            symbols.extend(self.expected.iter().map(|&terminal| if terminal.ends_with('(') { "(" } else { terminal }));
            symbols.dedup();
        }
        choices.extend(symbols.iter().map(|symbol| format!("`{symbol}`")));
        match &choices[..] {
            [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
            _ => choices.concat(),
        }
    }
}
