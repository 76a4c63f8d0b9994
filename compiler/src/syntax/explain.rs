//! Words a parse error: what was expected, what was found, and the Catnip form of what the author
//! may have brought from another language.

use super::token::{Lexeme, LiteralKind, Token};
use crate::diagnostic::Diagnostic;
use crate::source::{SourceFile, Span};

/// The error for `tokens[at]`, or for the end of the file. `expected` holds the grammar's terminals.
pub fn unexpected(source: &SourceFile, tokens: &[Lexeme], at: usize, expected: &[String]) -> Diagnostic {
    let end = tokens.last().map_or(0, |last| last.end);
    let found = tokens.get(at).copied().unwrap_or(Lexeme { token: Token::Newline, start: end, end });
    let mistake = Mistake {
        text: &source.text,
        before: &tokens[..at],
        found,
        after: tokens.get(at + 1..).unwrap_or_default(),
        expected: expected.iter().map(|terminal| terminal.trim_matches('"')).collect(),
    };
    let found_words = if at < tokens.len() { mistake.found_in_words() } else { "the end of the file".to_owned() };
    let message = format!("expected {}, found {found_words}", mistake.expected_in_words());
    let span = Span::new(source.id, found.start, found.end);
    Diagnostic { hint: mistake.hint(), ..Diagnostic::syntax_error(message, span) }
}

/// The longest name or number that a message quotes.
const LONGEST_QUOTE: usize = 40;

struct Mistake<'a> {
    text: &'a str,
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

    fn hint(&self) -> Option<String> {
        let (opener, mut statement) = self.enclosing();
        statement.reverse();
        let start = statement.iter().rposition(|lexeme| matches!(lexeme.token, Token::Newline | Token::Semicolon));
        let statement = &statement[start.map_or(0, |separator| separator + 1)..];
        let first_word = statement.first().map_or("", |lexeme| lexeme.text(self.text));
        self.augmented_assignment().or_else(|| {
            let hint = foreign_word(self.previous(1))
                .filter(|_| self.before.last().is_some_and(|last| last.token == Token::Name))
                .or_else(|| self.misplaced_keyword())
                .or_else(|| opener.and_then(|opener| self.within_bracket(opener)))
                .or_else(|| self.foreign_form(first_word));
            hint.map(str::to_owned)
        })
    }

    fn augmented_assignment(&self) -> Option<String> {
        let [.., place, operator] = self.before else { return None };
        if self.found.token != Token::Equals || !operator.token.is_binary_symbol() || operator.end != self.found.start {
            return None;
        }
        let symbol = operator.text(self.text);
        if matches!(operator.token, Token::Compare(_)) {
            return Some(format!("the operator is `{symbol}`"));
        }
        let is_variable =
            place.token == Token::Name && self.previous(3) != "." && self.previous(2).len() <= LONGEST_QUOTE;
        let name = if is_variable { self.previous(2) } else { "n" };
        Some(format!("there is no `{symbol}=`; write `{name} = {name} {symbol} ...`"))
    }

    fn misplaced_keyword(&self) -> Option<&'static str> {
        let previous = self.before.last().map(|lexeme| lexeme.token);
        Some(match (previous, self.found.token) {
            (Some(Token::Collection(_) | Token::Dict), _) => {
                "`list`, `tuple`, `set` and `dict` are keywords, always followed by `(`; they are not variables"
            }
            (Some(Token::Op), _) => "`op` declares an operator, as in `op +(self, other)`; it cannot name a member",
            (Some(Token::Abs), _) => "`.[abs]` stands alone; to call the function, write `.[(abs(n))]`",
            (Some(Token::Else), Token::If) => "write `elif`",
            (Some(Token::Except), _) => "handlers go in braces: `except { e: ValueError => { ... } }`",
            (Some(Token::FatArrow), _) => "a body is always a block: `=> { ... }`",
            (Some(Token::NdRecurse), _) => "`~~` is the ND operator; to invert twice, write `~ ~`",
            (Some(Token::ParamsParen), _) | (_, Token::Equals) if self.keyword_as_name() => {
                "a keyword cannot be the name of a variable"
            }
            _ => return None,
        })
    }

    fn keyword_as_name(&self) -> bool {
        let word = if self.found.token == Token::Equals { self.previous(1) } else { self.found.text(self.text) };
        Token::statement_keyword(word).or(Token::operand_keyword(word)).is_some()
    }

    /// Hints that depend on what the bracket at `opener` holds.
    fn within_bracket(&self, opener: usize) -> Option<&'static str> {
        let bracket = self.before[opener].token;
        let lead = opener.checked_sub(1).map(|at| self.before[at].token);
        let is_call = lead.is_some_and(Token::ends_operand);
        let is_empty = opener + 1 == self.before.len();
        let in_statements = self.expects("newline") || self.expects("while");
        let after_body = self.previous(1) == "}";
        Some(match (bracket, self.found.text(self.text)) {
            (_, "for") if !in_statements || lead != Some(Token::FatArrow) && self.previous(1) != "}" => {
                "there are no comprehensions; write `items.[(n) => { n * 2 }]` to map and `items.[if > 0]` to filter"
            }
            (_, "-") if self.expects_pattern() => "a pattern has no sign; use a guard: `n if n == -1 => { ... }`",
            (_, "[") if self.expects_pattern() => "a sequence pattern is written in parentheses: `(first, *rest)`",
            (Token::LeftBrace, "," | ";") if after_body && self.expects_pattern() => {
                "the arms of `match` are separated by spaces or line breaks only"
            }
            (Token::LeftBrace, "," | ";") if after_body && self.expects("name") => {
                "handlers and methods are separated by spaces or line breaks only"
            }
            (Token::LeftBrace, ",") if self.expects("name") => {
                "fields and variants are separated by `;` or line breaks"
            }
            (Token::LeftBrace, ",") if in_statements && !is_call && lead != Some(Token::FatArrow) => {
                "a set is written `set(1, 2)`, and a dict `{key: value}`"
            }
            (Token::LeftParen, "*" | "**") if is_call && self.expects_expression() => {
                "a call cannot spread its arguments; `*` and `**` work only in lists, tuples, sets and dicts"
            }
            (Token::ParamsParen, "**") => "there is no `**` parameter; take a dict instead",
            (Token::LeftParen, ",") if !is_call && self.follows_operand() => "a tuple is written `tuple(1, 2)`",
            (Token::LeftParen, ")") if is_empty && self.expects_expression() => "the empty tuple is written `tuple()`",
            (Token::FieldStart, "}") if is_empty => {
                r#"a field holds an expression; a literal brace is written `{"{"}`"#
            }
            _ => return None,
        })
    }

    fn foreign_form(&self, first_word: &str) -> Option<&'static str> {
        let found = self.found.text(self.text);
        let previous = self.before.last().map(|lexeme| lexeme.token);
        let touches_previous = self.before.last().is_some_and(|last| last.end == self.found.start);
        Some(match (self.previous(1), found) {
            ("&", "&") => "write `and`",
            ("|", "|") => "write `or`",
            (_, "//") | ("/", "*") if self.expects_expression() => "a comment starts with `#`",
            _ if self.previous(2) == "//" && self.found.token == Token::Name => "a comment starts with `#`",
            ("+" | "-", _) if self.previous(1) == self.previous(2) => "there is no `++` or `--`; write `n = n + 1`",
            ("r" | "R", _) if touches_previous && self.found.token == Token::Literal(LiteralKind::Str) => {
                "there are no raw strings; write each backslash as `\\\\`"
            }
            (".", _) if self.previous(2).bytes().all(|byte| byte.is_ascii_digit()) && self.before.len() > 1 => {
                "a float needs a digit after its point: `3.0`"
            }
            _ if touches_previous && found.starts_with('_') && matches!(previous, Some(Token::Literal(_))) => {
                "numbers have no `_` separator"
            }
            ("and" | "or", _) if previous == Some(Token::Name) => {
                "to continue an expression, end the line before with the operator"
            }
            ("else" | "elif" | "except" | "finally", _) if previous == Some(Token::Name) => {
                "this clause must follow the `}` before it, with no `;` between them"
            }
            (_, "=>") if previous == Some(Token::Name) && self.follows_operand() => {
                "parameters go in parentheses: `(n) => { n + 1 }`"
            }
            (_, "=") if self.expects("{") => "to compare two values, write `==`",
            (_, ":") if self.expects("{") => "a body goes in braces: `{ ... }`",
            (_, ":") if self.expects("newline") && self.previous(1) == first_word => match previous {
                Some(Token::Name) => "a variable has no annotation: `name = value`",
                _ => "a body is a block; a dict within it needs braces of its own",
            },
            (_, "(") if self.expects("=>") => "a pattern names its fields in braces: `Point{x, y}`",
            (_, "->") if self.previous(1) == ")" => "a function is written `(n: int): int => { ... }`",
            (_, ",") if self.expects("newline") => "a tuple is written `tuple(1, 2)`; only names can be unpacked into",
            ("}", "(" | "." | "[" | ".[") if self.follows_operand() => {
                "put the function in parentheses: `((n) => { n })(1)`"
            }
            ("}", "else") => "only `if` takes an `else`",
            ("}", _) if self.expects("newline") => "statements are separated by a line break or `;`, even after `}`",
            (_, "if") if self.follows_operand() => "a conditional is written `if condition { a } else { b }`",
            _ if first_word == "with" && self.expects("=") => "write `with name = value { ... }`",
            _ if first_word == "@" => "a decorator applies to an assignment or a method",
            (word, _) if previous == Some(Token::Name) && Token::statement_keyword(word).is_some() => {
                "a statement cannot be used as a value, but a block can: `{ ... }`"
            }
            _ => return None,
        })
    }
}

/// The Catnip form of a keyword of other languages, which is a plain name here.
fn foreign_word(word: &str) -> Option<&'static str> {
    Some(match word {
        "def" | "fn" | "func" | "function" => "a function is written `name = (a, b) => { ... }`",
        "lambda" => "a lambda is written `(a, b) => { a + b }`",
        "import" | "from" => "`import` is a function: `math = import(\"math\")`",
        "class" => "a type is declared with `struct Name { ... }`",
        "let" | "var" | "const" => "a variable needs no declaration: `name = value`",
        "global" | "nonlocal" => "a function that reads a variable before it assigns it changes the outer one",
        "case" => "an arm is written `pattern => { ... }`",
        "print" => "`print` is a function: `print(value)`",
        "assert" => "write `if not condition { raise ValueError(\"...\") }`",
        _ => return None,
    })
}
