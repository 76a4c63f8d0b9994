//! Recognises the constructs of Python and other languages, and rewrites the author's own code as Catnip.

use std::ops::Range;

use super::Mistake;
use crate::token::Token;

/// The longest code that a hint repeats. Beyond it, the hint gives an example.
const LONGEST_REWRITE: usize = 60;

pub(super) struct ForeignSyntax {
    /// The tokens to underline.
    pub place: Range<usize>,
    pub message: String,
    pub hint: String,
}

fn lacks(what: &str, place: Range<usize>, hint: impl Into<String>) -> ForeignSyntax {
    ForeignSyntax { place, message: format!("Catnip has no {what}"), hint: hint.into() }
}

fn write(code: Option<String>, example: &str) -> String {
    format!("write `{}`", code.as_deref().unwrap_or(example))
}

fn ends_statement(token: Token) -> bool {
    matches!(token, Token::Newline | Token::Semicolon)
}

/// Whether the token cannot be within an expression, brackets apart.
fn bounds_expression(token: Token) -> bool {
    ends_statement(token) || matches!(token, Token::Comma | Token::Colon | Token::Equals | Token::Return | Token::Raise)
}

impl<'a> Mistake<'a> {
    pub(super) fn foreign_syntax(&self) -> Option<ForeignSyntax> {
        let at = self.before.len();
        self.tokens.get(at)?;
        (self.augmented_assignment(at))
            .or_else(|| self.foreign_method())
            .or_else(|| self.foreign_keyword(at))
            .or_else(|| self.comprehension(at))
            .or_else(|| self.conditional(at))
            .or_else(|| self.tuple(at))
    }

    fn word(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |lexeme| lexeme.text(self.text))
    }

    /// The source of some tokens, if it is fit to repeat.
    fn quote(&self, tokens: Range<usize>) -> Option<&'a str> {
        let tokens = self.tokens.get(tokens)?;
        let code = &self.text[tokens.first()?.start as usize..tokens.last()?.end as usize];
        (code.len() <= LONGEST_REWRITE && !code.contains('\n')).then_some(code)
    }

    /// The tokens from `start` to the end of its line or bracket. A nested bracket counts as its opener.
    fn onward(&self, start: usize) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        let within = (start..self.tokens.len()).map_while(move |at| {
            let (lexeme, is_outermost) = (self.tokens[at], depth == 0);
            let gap =
                at.checked_sub(1).map_or("", |last| &self.text[self.tokens[last].end as usize..lexeme.start as usize]);
            if is_outermost && (lexeme.token.closes_bracket() || gap.contains('\n')) {
                return None;
            }
            depth += i32::from(lexeme.token.opens_bracket()) - i32::from(lexeme.token.closes_bracket());
            Some(is_outermost.then_some(at))
        });
        within.flatten()
    }

    /// The first token from `start` that `stops`, or else where its line or bracket ends.
    fn end_of(&self, start: usize, stops: impl Fn(usize) -> bool) -> usize {
        let mut end = start;
        for at in self.onward(start) {
            if stops(at) {
                return at;
            }
            end = self.past(at);
        }
        end
    }

    /// The index after the token at `at`, or after its closing bracket.
    fn past(&self, at: usize) -> usize {
        let mut depth = 0;
        let len = self.tokens[at..].iter().position(|lexeme| {
            depth += i32::from(lexeme.token.opens_bracket()) - i32::from(lexeme.token.closes_bracket());
            depth <= 0
        });
        len.map_or(self.tokens.len(), |len| at + len + 1)
    }

    fn end_of_expression(&self, start: usize) -> usize {
        self.end_of(start, |at| bounds_expression(self.tokens[at].token) || self.word(at) == "for")
    }

    /// Where the expression starts that ends just before `end`.
    fn start_of_expression(&self, end: usize) -> usize {
        let mut depth = 0;
        let outside = self.tokens[..end].iter().rposition(|lexeme| {
            depth += i32::from(lexeme.token.closes_bracket()) - i32::from(lexeme.token.opens_bracket());
            depth < 0 || depth == 0 && bounds_expression(lexeme.token)
        });
        outside.map_or(0, |at| at + 1)
    }

    /// The source of an expression, in parentheses if it has an operator of its own.
    fn operand(&self, tokens: Range<usize>) -> Option<String> {
        let code = self.quote(tokens.clone())?;
        let is_operator = |at: usize| {
            let token = self.tokens[at].token;
            token.is_binary_symbol() || matches!(token, Token::And | Token::Or | Token::Not | Token::Coalesce)
        };
        let has_operator = self.onward(tokens.start).take_while(|&at| at < tokens.end).any(is_operator);
        Some(if has_operator { format!("({code})") } else { code.to_owned() })
    }

    fn augmented_assignment(&self, at: usize) -> Option<ForeignSyntax> {
        let operator = self.previous_token()?;
        let is_arithmetic = operator.is_binary_symbol() && !matches!(operator, Token::Compare(_));
        if self.found.token != Token::Equals
            || !self.touches_previous()
            || !is_arithmetic && operator != Token::Coalesce
        {
            return None;
        }
        let symbol = self.previous(1);
        let place = self.quote(self.start_of_expression(at - 1)..at - 1).unwrap_or("n");
        let value = self.operand(at + 1..self.end_of_expression(at + 1));
        let hint = format!("write `{place} = {place} {symbol} {}`", value.as_deref().unwrap_or("..."));
        Some(lacks(&format!("`{symbol}=`"), at - 1..at + 1, hint))
    }

    /// A keyword of other languages is a plain name here, so the parser mostly stops just after it.
    fn foreign_keyword(&self, stop: usize) -> Option<ForeignSyntax> {
        let first = self.start_of_expression(stop);
        let keyword = match (self.word(first), self.previous(1), self.word(stop)) {
            // `lambda *rest` passes for a product, and `from .module` for an attribute.
            ("lambda", _, ":") | ("from", "import", _) | ("from", _, "import") if first < stop => first,
            _ if self.previous(2) == "." || !self.follows_like_an_operand() => return None,
            _ => stop.checked_sub(1).filter(|&last| self.tokens[last].token == Token::Name)?,
        };
        let at = keyword + 1;
        let (word, rest) =
            (self.word(keyword), self.quote(at..self.end_of(at, |at| ends_statement(self.tokens[at].token))));
        let hint = match word {
            "def" | "fn" | "func" | "function" => write(self.definition(at), "name = (a, b) => { ... }"),
            "lambda" => write(self.lambda(at), "(a, b) => { a + b }"),
            "import" => write(self.import(at), "math = import(\"math\")"),
            "from" => write(self.selective_import(at), "import(\"math\", \"sqrt\")"),
            "print" => write(rest.map(|values| format!("print({values})")), "print(value)"),
            "let" | "var" | "const" => "remove it: a variable needs no declaration".to_owned(),
            "new" => "remove it: calling a struct makes an instance".to_owned(),
            "class" => "a type is declared with `struct Name { field; method(self) => { ... } }`".to_owned(),
            "global" | "nonlocal" => {
                "remove it: a function that reads a variable before it assigns it changes the outer one".to_owned()
            }
            "case" | "switch" => "write `match value { pattern => { ... } _ => { ... } }`".to_owned(),
            "assert" => "write `if not condition { raise ValueError(\"...\") }`".to_owned(),
            "del" => "`items.pop(key)` removes an item; a variable cannot be unbound".to_owned(),
            "yield" => "build a list, or return a closure that gives the next item".to_owned(),
            "async" | "await" => "remove it: every call waits for its result".to_owned(),
            "throw" => "write `raise`".to_owned(),
            "do" => "write `while True { ... }`, with a `break`".to_owned(),
            _ => return None,
        };
        if matches!(word, "import" | "print") {
            return Some(ForeignSyntax {
                place: keyword..at,
                message: format!("`{word}` is a function, not a statement"),
                hint,
            });
        }
        Some(lacks(&format!("`{word}`"), keyword..at, hint))
    }

    /// Whether what was found could come after a keyword, as opposed to a variable of the same name.
    fn follows_like_an_operand(&self) -> bool {
        !matches!(self.found.token, Token::Comma | Token::LeftParen | Token::Equals | Token::Newline)
            && !self.found.token.closes_bracket()
    }

    /// In a struct, `def` passes for a field, and the parser stops at the body or within it.
    fn foreign_method(&self) -> Option<ForeignSyntax> {
        let params = self.before.iter().rposition(|lexeme| lexeme.token == Token::ParamsParen)?;
        let keyword = params.checked_sub(2).filter(|&keyword| matches!(self.word(keyword), "def" | "fn"))?;
        let is_in_that_struct = self.enclosing().1.iter().any(|it| it.start == self.tokens[keyword].start);
        let method = self.quote(params - 1..self.past(params)).map(|heading| format!("{heading} => {{ ... }}"));
        let hint = write(method, "name(self) => { ... }");
        (is_in_that_struct && self.quote(keyword..params).is_some())
            .then(|| lacks(&format!("`{}`", self.word(keyword)), keyword..keyword + 1, hint))
    }

    fn definition(&self, name: usize) -> Option<String> {
        let params = (self.word(name + 1) == "(").then(|| self.quote(name + 1..self.past(name + 1)))??;
        Some(format!("{} = {params} => {{ ... }}", self.quote(name..name + 1)?))
    }

    fn lambda(&self, start: usize) -> Option<String> {
        let colon = self.onward(start).find(|&at| self.word(at) == ":")?;
        let params = if colon == start { "" } else { self.quote(start..colon)? };
        Some(format!("({params}) => {{ {} }}", self.quote(colon + 1..self.end_of_expression(colon + 1))?))
    }

    fn import(&self, start: usize) -> Option<String> {
        let end = self.end_of(start, |at| bounds_expression(self.tokens[at].token) || self.word(at) == "as");
        let spec = self.quote(start..end)?.trim_matches(['"', '\'']);
        let name = if self.word(end) == "as" { self.quote(end + 1..end + 2)? } else { spec.rsplit('.').next()? };
        let is_name = spec.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '.'));
        let others = if self.word(end) == "," { "; ..." } else { "" };
        is_name.then(|| format!("{name} = import(\"{spec}\"){others}"))
    }

    fn selective_import(&self, start: usize) -> Option<String> {
        let keyword = self.onward(start).find(|&at| self.word(at) == "import")?;
        let names = self.quote(keyword + 1..self.end_of(keyword + 1, |at| ends_statement(self.tokens[at].token)))?;
        let selected = |name: &str| match name.trim() {
            "*" => "wild=True".to_owned(),
            name => format!("\"{}\"", name.replace(" as ", ":")),
        };
        let names: Vec<_> = names.trim_matches(['(', ')']).split(',').map(selected).collect();
        Some(match self.quote(start..keyword)? {
            dots if dots.ends_with('.') => format!("import(\"{dots}{})", names[0].strip_prefix('"')?),
            spec => format!("import(\"{spec}\", {})", names.join(", ")),
        })
    }

    fn comprehension(&self, at: usize) -> Option<ForeignSyntax> {
        let opener = self.enclosing().0.filter(|_| self.word(at) == "for" && self.follows_operand())?;
        // In a block, this is more likely a statement that lacks its separator.
        let is_body = opener > 0 && (self.word(opener - 1) == "=>" || self.tokens[opener - 1].token.ends_operand());
        if self.expects("newline") && (is_body || self.previous(1) == "}") {
            return None;
        }
        let hint = match self.broadcast(opener + 1, at).filter(|_| self.word(opener) != "{") {
            Some(code) => format!("write `{code}`; if the items are containers, use a `for` loop"),
            None => "fill the result in a `for` loop, or broadcast: `items.[if > 0].[(n) => { n * 2 }]`".to_owned(),
        };
        Some(lacks("comprehensions", at..at + 1, hint))
    }

    /// The broadcast for the comprehension that starts at `start`, and has its `for` at `keyword`.
    fn broadcast(&self, start: usize, keyword: usize) -> Option<String> {
        let (item, variable) = (self.quote(start..keyword)?, self.quote(keyword + 1..keyword + 2)?);
        let mut end = self.end_of(keyword + 3, |at| matches!(self.word(at), "if" | "for"));
        let mut code = self.operand(keyword + 3..end).filter(|_| self.word(keyword + 2) == "in")?;
        if self.word(end) == "if" {
            let condition = end + 1..self.end_of_expression(end + 1);
            end = condition.end;
            code += &format!(".[if ({variable}) => {{ {} }}]", self.quote(condition)?);
        }
        if item != variable {
            code += &format!(".[({variable}) => {{ {item} }}]");
        }
        self.tokens.get(end)?.token.closes_bracket().then_some(code)
    }

    fn conditional(&self, at: usize) -> Option<ForeignSyntax> {
        if self.word(at) != "if" || !self.follows_operand() {
            return None;
        }
        let otherwise = self.end_of(at + 1, |at| matches!(self.word(at), "else" | "{"));
        let rewritten = || {
            let (first, condition) = (self.quote(self.start_of_expression(at)..at)?, self.quote(at + 1..otherwise)?);
            let second = self.quote(otherwise + 1..self.end_of_expression(otherwise + 1))?;
            Some(format!("if {condition} {{ {first} }} else {{ {second} }}"))
        };
        // Otherwise an `if` statement lacks the separator before it.
        (self.word(otherwise) != "{")
            .then(|| lacks("`a if condition else b`", at..at + 1, write(rewritten(), "if condition { a } else { b }")))
    }

    fn tuple(&self, at: usize) -> Option<ForeignSyntax> {
        if self.found.token != Token::Comma || !self.follows_operand() {
            return None;
        }
        let start = self.start_of_expression(at);
        let end = self.end_of(start, |at| ends_statement(self.tokens[at].token) || self.word(at) == "=").max(at + 1);
        let lead = start.checked_sub(1).map(|at| self.tokens[at].token);
        if self.word(end) == "=" && self.expects("newline") {
            if lead == Some(Token::Equals) {
                // As in `a = 1, b = 2`.
                return None;
            }
            let message = "only names can be unpacked into".to_owned();
            let hint = "unpack into variables, then store each: `a, b = tuple(v[1], v[0]); v[0] = a; v[1] = b`";
            return Some(ForeignSyntax { place: start..end, message, hint: hint.to_owned() });
        }
        let is_tuple = match lead {
            Some(Token::LeftParen) => self.expects(")"),
            Some(Token::LeftBrace) => start > 1 && self.word(start - 2) == "=>" && self.expects("newline"),
            _ => self.expects("newline"),
        };
        let items = self.quote(start..end).map(|items| format!("tuple({})", items.trim_end_matches(',')));
        is_tuple.then(|| lacks("tuple syntax", at..at + 1, write(items, "tuple(1, 2)")))
    }
}
