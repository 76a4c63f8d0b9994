//! What to do about a parse error, judged from the tokens around it.

use catnipc_abi::suggest::did_you_mean;

use super::Mistake;
use crate::token::{LiteralKind, Token};

/// The keywords that something follows, so that a misspelling of one is a parse error.
const LEADING_KEYWORDS: [&str; 12] =
    ["while", "for", "return", "try", "with", "raise", "struct", "trait", "enum", "union", "if", "match"];

const DECORATOR: &str = "a decorator is a bare name, before an assignment or a method: `@cached f = ...`";

impl Mistake<'_> {
    pub(super) fn hint(&self) -> String {
        let (opener, siblings) = self.enclosing();
        let statement = siblings.iter().take_while(|lexeme| !matches!(lexeme.token, Token::Newline | Token::Semicolon));
        let first_word = statement.last().map_or("", |lexeme| lexeme.text(self.text));
        self.misspelt_keyword(first_word).unwrap_or_else(|| {
            let hint = (self.misplaced_keyword())
                .or_else(|| opener.and_then(|opener| self.within_bracket(opener)))
                .or_else(|| self.foreign_form(first_word));
            hint.unwrap_or_else(|| self.general_hint()).to_owned()
        })
    }

    fn misspelt_keyword(&self, first_word: &str) -> Option<String> {
        let is_lone_word = self.previous_token() == Some(Token::Name) && self.previous(1) == first_word;
        if is_lone_word && self.expects("newline") && first_word.len() > 2 {
            return did_you_mean(first_word, LEADING_KEYWORDS);
        }
        let keywords = ["else", "elif", "except", "finally", "extends", "implements", "in"];
        let expected = keywords.into_iter().filter(|keyword| self.expects(keyword) || self.previous(1) == "}");
        let word = Some(self.found.text(self.text)).filter(|word| !["elseif", "elsif"].contains(word))?;
        did_you_mean(word, expected).filter(|_| self.found.token == Token::Name)
    }

    /// For a mistake that looks like none in particular.
    fn general_hint(&self) -> &'static str {
        if self.expects("while") && self.found.token.is_binary_symbol() {
            "to continue an expression, end the line before with the operator"
        } else if self.expects("while") {
            "remove it, or put before it the start of its statement"
        } else if self.expects_expression() {
            "a value is missing here: write one, or remove what asks for it"
        } else if self.expects_pattern() {
            "a pattern is a literal, a name, `_`, `Type.variant`, `Type{field}` or `(first, *rest)`"
        } else if self.expects_type() {
            "a type is written `int`, `list[str]`, `Point | None` or `(int) -> int`"
        } else if self.expects("in") {
            "a loop is written `for item in items { ... }`"
        } else if self.expects("newline") {
            "an operator may be missing; or else put a line break or `;` between the statements"
        } else if self.expects(",") && self.follows_operand() {
            "a `,` or an operator may be missing before this"
        } else if self.expects("{") {
            "a body goes in braces: `{ ... }`"
        } else if self.expects("name") {
            "a name is missing here: write one, or remove what asks for it"
        } else {
            "write what is expected here, or remove this"
        }
    }

    fn misplaced_keyword(&self) -> Option<&'static str> {
        let previous = self.previous_token();
        Some(match (previous, self.found.token) {
            (Some(Token::Collection(_) | Token::Dict), _) if self.is_within("isinstance") => {
                "`list`, `tuple`, `set` and `dict` are not values; test `typeof(value) == \"list\"`"
            }
            (Some(Token::Collection(_) | Token::Dict), Token::Equals) => "a keyword cannot be the name of a variable",
            (Some(Token::Collection(_) | Token::Dict), _) => {
                "`list`, `tuple`, `set` and `dict` are keywords, always followed by `(`; \
                 a function that makes one is `() => { list() }`"
            }
            (_, Token::Not) if self.expects_expression() => "put it in parentheses: `a == (not b)`",
            (Some(Token::Comma), Token::Equals | Token::In) => "to unpack one item, write `(a)`, with no comma",
            (Some(Token::Name), Token::Implements) => "a trait names its parents with `extends`",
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

    /// Whether the mistake is among the arguments of a call of `function`.
    fn is_within(&self, function: &str) -> bool {
        let callee = self.enclosing().0.and_then(|opener| opener.checked_sub(1));
        callee.is_some_and(|at| self.before[at].text(self.text) == function)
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
            (_, "-") if self.expects_pattern() => "a pattern has no sign; use a guard: `n if n == -1 => { ... }`",
            (_, "[") if self.expects_pattern() => "a sequence pattern is written in parentheses: `(first, *rest)`",
            (Token::LeftBrace, "," | ";") if after_body && self.expects_pattern() => {
                "remove it: the arms of `match` are separated by spaces or line breaks only"
            }
            (Token::LeftBrace, "," | ";") if after_body && self.expects("name") => {
                "remove it: handlers and methods are separated by spaces or line breaks only"
            }
            (Token::LeftBrace, ",") if self.expects("name") => {
                "fields and variants are separated by `;` or line breaks"
            }
            (Token::LeftBrace, ",") if in_statements && !is_call && lead != Some(Token::FatArrow) => {
                "a set is written `set(1, 2)`, and a dict `{key: value}`"
            }
            (Token::LeftParen, "*" | "**") if is_call && self.expects_expression() => {
                "a call cannot spread its arguments; pass the list or dict whole, or its items: `f(args[0], args[1])`"
            }
            (Token::LeftParen, ":") if self.after.first().is_some_and(|next| next.token == Token::Equals) => {
                "there is no `:=`; assign in a statement before this one"
            }
            (Token::LeftParen, _) if lead == Some(Token::For) => {
                "a loop is written `for i in range(10) { ... }`, with no parentheses around its header"
            }
            (Token::LeftBrace, _) if lead == Some(Token::Except) => {
                "a handler is written `e: ValueError | KeyError => { ... }`, or `_ => { ... }` to catch everything"
            }
            (Token::LeftBrace, "=") if self.expects("name") && self.expects(";") => {
                "a variant of an `enum` has no value; write its name alone"
            }
            (Token::ParamsParen, ",") if self.previous(1) == "*" => {
                "remove the `*`: any parameter can be given by keyword"
            }
            (Token::ParamsParen, ":" | "=") if self.previous(2) == "*" => {
                "a `*` parameter has neither a type nor a default"
            }
            (Token::LeftParen, _) if self.before[..opener].iter().rev().take(3).any(|it| it.token == Token::At) => {
                DECORATOR
            }
            (Token::DictBrace, _) if self.expects(":") => "each entry of a dict is `key: value`; a set is `set(1, 2)`",
            (Token::ParamsParen, "**") => "there is no `**` parameter; take a dict instead",
            (Token::LeftParen, ")") if is_empty && lead == Some(Token::Pragma) => "write `pragma(\"optimize\", 3)`",
            (Token::LeftParen, ")") if is_empty && self.expects_expression() => "the empty tuple is written `tuple()`",
            (Token::FieldStart, "}") if is_empty => {
                r#"a field holds an expression; a literal brace is written `{"{"}`"#
            }
            _ => return None,
        })
    }

    fn foreign_form(&self, first_word: &str) -> Option<&'static str> {
        let found = self.found.text(self.text);
        let previous = self.previous_token();
        let touches_previous = self.touches_previous();
        let rest = &self.text[self.found.start as usize..];
        Some(match (self.previous(1), found) {
            ("&", "&") => "write `and`",
            ("|", "|") => "write `or`",
            (_, "//") | ("/", "*") if self.expects_expression() => "a comment starts with `#`",
            _ if rest.starts_with("/*") => "a comment starts with `#`",
            _ if self.previous(2) == "//" && self.found.token == Token::Name => "a comment starts with `#`",
            ("+" | "-", _) if self.previous(1) == self.previous(2) => "there is no `++` or `--`; write `n = n + 1`",
            ("r" | "R", _) if touches_previous && self.found.token == Token::Literal(LiteralKind::Str) => {
                "there are no raw strings; write each backslash as `\\\\`"
            }
            (".", _) if touches_previous && found.starts_with('.') => "there is no `..`; write `range(start, stop)`",
            _ if rest.starts_with("..") && self.expects("=>") => {
                "a pattern has no range; use a guard: `n if 1 <= n < 9 => { ... }`"
            }
            (_, "not") if self.follows_operand() && self.expects("comparison") && self.previous(1) != "}" => {
                "between two values, write `!=`, `is not` or `not in`"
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
            (_, "*") if self.expects("while") && self.after.get(1).is_some_and(|next| next.token == Token::Equals) => {
                "to take every item, write `(*items) = ...`"
            }
            ("<", ">") => "write `!=`",
            ("==" | "!=", "=") => "remove the last `=`",
            ("rb" | "br" | "u" | "rf" | "fr", _) if touches_previous => "the only prefixes of a string are `f` and `b`",
            _ if found.starts_with(['"', '\'']) && self.previous(1).ends_with(['"', '\'']) => {
                "strings side by side are not joined; put `+` or `,` between them"
            }
            _ if touches_previous && matches!(previous, Some(Token::Literal(_))) && self.found.token == Token::Name => {
                "a name cannot follow a literal; an operator may be missing, or a quote within a string its backslash"
            }
            (_, "(") if self.expects("extends") => {
                "a parent is named with `extends`: `struct Child extends(Parent) { ... }`"
            }
            _ if first_word == "@" => DECORATOR,
            (_, "from") if first_word == "raise" => "remove `from` and what follows: an exception has no cause",
            (_, "->" | ":") if self.expects("=>") && self.expects("if") => "an arm is written `pattern => { ... }`",
            (")", "{") if self.expects("=>") || self.expects("newline") => {
                "`=>` goes between the parameters and the body: `(n) => { n + 1 }`"
            }
            _ if self.found.token == Token::ParamsParen && self.follows_operand() => {
                "outside a struct, a function is assigned to its name: `name = (n) => { ... }`"
            }
            (_, "=") if self.expects("{") => "to compare two values, write `==`",
            (_, ":") if self.expects("{") => "a body goes in braces: `{ ... }`",
            (_, ":") if self.expects("newline") && self.previous(1) == first_word => match previous {
                Some(Token::Name) => "a variable has no annotation: `name = value`",
                _ => "a body is a block; a dict within it needs braces of its own",
            },
            (_, "(") if self.expects("=>") => "a pattern names its fields in braces: `Point{x, y}`",
            (_, "->") if self.previous(1) == ")" => "a function is written `(n: int): int => { ... }`",
            ("}", "(" | "." | "[" | ".[") if self.follows_operand() => {
                "put the function in parentheses: `((n) => { n })(1)`"
            }
            ("}", "else") => "only `if` takes an `else`; after a loop or `try`, test a flag",
            ("}", "catch") => "write `except { e: ValueError => { ... } }`",
            ("}", "elseif" | "elsif") => "write `elif`",
            ("}", _) if self.expects("newline") => "statements are separated by a line break or `;`, even after `}`",
            _ if first_word == "with" && self.expects("=") => "write `with name = value { ... }`",
            (word, _) if previous == Some(Token::Name) && Token::statement_keyword(word).is_some() => {
                "a statement cannot be used as a value, but a block can: `{ ... }`"
            }
            _ => return None,
        })
    }
}
