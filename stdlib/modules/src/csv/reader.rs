//! `csv.reader`: a state machine that turns lines into rows, and keeps no more than one row.

use catnipc_runtime::Args;
use catnipc_runtime::core::delegation;
use catnipc_runtime::core::sync::cell::Cell;
use catnipc_runtime::protocol::{iter, text};
use catnipc_runtime::types::number;
use catnipc_runtime::{
    CodePoint, Error, Keywords, Name, Object, Result, Text, TextBuf, Trace, Value, concat_text, program_local,
};

use super::dialect::{Dialect, Quoting};
use super::error;

program_local! {
    static FIELD_LIMIT: Cell<i64> = Cell::new(128 * 1024);
}

pub(super) fn field_size_limit(limit: Option<i64>) -> Result<i64> {
    // Python's readers, such as that of pandas, must have the limit too.
    if let Some(limit) = limit {
        delegation::call("csv", "field_size_limit", Args::new(&[limit.into()])).transpose()?;
    }
    Ok(FIELD_LIMIT.replace(limit.unwrap_or(FIELD_LIMIT.get())))
}

#[derive(Trace)]
pub(super) struct Reader {
    lines: Value,
    dialect: Dialect,
    is_special: Box<[bool; 256]>,
    pub line_number: Cell<usize>,
    /// The number of fields in the last row, which the next probably has too.
    width: Cell<usize>,
    /// Lent to each row in turn, to save allocating it.
    buffer: Cell<TextBuf>,
}

pub(super) fn reader(lines: &Value, dialect: Option<&Value>, keywords: Keywords) -> Result<Value> {
    let (lines, dialect) = (iter::iterator(lines)?, Dialect::chosen(dialect, keywords)?);
    let is_special = dialect.special_bytes(if dialect.skips_initial_space { " " } else { "" }.into());
    Ok(Value::object(Reader {
        lines,
        dialect,
        is_special,
        line_number: 0.into(),
        width: 0.into(),
        buffer: Cell::default(),
    }))
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    RowStart,
    FieldStart,
    Bare,
    Escaped,
    AfterEscapedNewline,
    Quoted,
    EscapedInQuotes,
    AfterQuote,
    LineEnd,
}

/// A row that is being read.
struct Row<'a> {
    dialect: &'a Dialect,
    state: State,
    fields: Vec<Value>,
    field: TextBuf,
    was_quoted: bool,
    limit: i64,
}

impl Reader {
    pub fn next_row(&self) -> Result<Option<Vec<Value>>> {
        let mut row = Row {
            dialect: &self.dialect,
            state: State::RowStart,
            fields: Vec::with_capacity(self.width.get()),
            field: self.buffer.take(),
            was_quoted: false,
            limit: FIELD_LIMIT.peek(),
        };
        loop {
            let Some(line) = iter::next(&self.lines)? else { return row.end_input() };
            let Some(line) = line.plain().as_text() else {
                return Err(error(format!(
                    "iterator should return strings, not {} (the file should be opened in text mode)",
                    text::type_name(&line)
                )));
            };
            self.line_number.set(self.line_number.get() + 1);
            row.read_line(line, &self.is_special)?;
            if row.state == State::RowStart {
                self.width.set(row.fields.len());
                self.buffer.set(row.field);
                return Ok(Some(row.fields));
            }
        }
    }
}

impl Row<'_> {
    fn read_line(&mut self, mut line: &Text, is_special: &[bool; 256]) -> Result<()> {
        loop {
            // In these states, ordinary characters only join the field.
            if matches!(self.state, State::RowStart | State::FieldStart | State::Bare | State::Quoted) {
                let length = line.bytes().position(|byte| is_special[usize::from(byte)]).unwrap_or(line.len());
                if length > 0 {
                    self.field.push_text(&line[..length]);
                    line = &line[length..];
                    self.state = if self.state == State::Quoted { State::Quoted } else { State::Bare };
                }
            }
            let mut rest = line.code_points();
            let next = rest.next();
            self.state = self.step(next)?;
            if next.is_none() {
                return self.check_size();
            }
            line = rest.as_text();
        }
    }

    /// The state after `next`, which is `None` at the end of a line.
    #[inline(always)]
    fn step(&mut self, next: Option<CodePoint>) -> Result<State> {
        use State::*;
        let dialect = self.dialect;
        let Some(character) = next else {
            return Ok(match self.state {
                RowStart | LineEnd => RowStart,
                FieldStart | Bare | AfterQuote => self.end_field(RowStart)?,
                Escaped => self.add('\n'.into(), Bare),
                EscapedInQuotes => self.add('\n'.into(), Quoted),
                AfterEscapedNewline | Quoted => self.state,
            });
        };
        let is_newline = character == '\r' || character == '\n';
        let is_quote = next == dialect.quote && dialect.quoting != Quoting::None;
        Ok(match self.state {
            RowStart | LineEnd if is_newline => LineEnd,
            LineEnd => {
                return Err(error(
                    "new-line character seen in unquoted field - do you need to open the file with newline=''?",
                ));
            }
            Escaped => self.add(character, if is_newline { AfterEscapedNewline } else { Bare }),
            EscapedInQuotes => self.add(character, Quoted),
            Quoted if next == dialect.escape => EscapedInQuotes,
            Quoted if is_quote && dialect.doubles_quotes => AfterQuote,
            Quoted if is_quote => Bare,
            Quoted => self.add(character, Quoted),
            AfterQuote if is_quote => self.add(character, Quoted),
            RowStart | FieldStart if is_quote => {
                self.was_quoted = true;
                Quoted
            }
            RowStart | FieldStart if character == ' ' && dialect.skips_initial_space => FieldStart,
            _ if character == dialect.delimiter => self.end_field(FieldStart)?,
            _ if is_newline => self.end_field(LineEnd)?,
            AfterQuote if dialect.is_strict => {
                let quote = TextBuf::from_iter(dialect.quote);
                return Err(error(concat_text!["'", dialect.delimiter, "' expected after '", quote, "'"]));
            }
            AfterQuote => self.add(character, Bare),
            _ if next == dialect.escape => Escaped,
            AfterEscapedNewline => self.add(character, AfterEscapedNewline),
            _ => self.add(character, Bare),
        })
    }

    #[inline(always)]
    fn add(&mut self, character: CodePoint, next: State) -> State {
        self.field.push(character);
        next
    }

    #[inline(always)]
    fn check_size(&self) -> Result<()> {
        let limit = self.limit.max(0);
        if self.field.len() as i64 > limit && self.field.code_points().count() as i64 > limit {
            return Err(error(format!("field larger than field limit ({})", self.limit)));
        }
        Ok(())
    }

    #[inline]
    fn end_field(&mut self, next: State) -> Result<State> {
        self.check_size()?;
        let (text, quoting) = (self.field.as_text(), self.dialect.quoting);
        self.fields.push(match (std::mem::take(&mut self.was_quoted), text) {
            (false, _) if text.is_empty() && quoting.has_nulls() => Value::NONE,
            (false, _) if matches!(quoting, Quoting::NonNumeric | Quoting::Strings) && !text.is_empty() => {
                let refuse = || Error::value(format!("could not convert string to float: {:?}", Value::from(text)));
                number::parse_float(&text.classified()).ok_or_else(refuse)?.into()
            }
            _ => text.into(),
        });
        self.field.clear();
        Ok(next)
    }

    fn end_input(mut self) -> Result<Option<Vec<Value>>> {
        if self.field.is_empty() && self.state != State::Quoted {
            Ok(None)
        } else if self.dialect.is_strict {
            Err(error("unexpected end of data"))
        } else {
            self.end_field(State::RowStart).map(|_| Some(self.fields))
        }
    }
}

impl Object for Reader {
    fn type_name(&self) -> &str {
        "reader"
    }

    fn is_iterator(&self) -> bool {
        true
    }

    fn next_item(&self) -> Result<Option<Value>> {
        Ok(self.next_row()?.map(Value::from))
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        match name.text() {
            "line_num" => Some(Ok(self.line_number.get().into())),
            "dialect" => Some(Ok(Value::object(self.dialect.clone()))),
            _ => None,
        }
    }
}
