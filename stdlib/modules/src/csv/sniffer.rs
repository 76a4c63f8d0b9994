//! `csv.Sniffer`: guesses a sample's dialect, and whether it has a header, by Python's rules of thumb.

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::protocol::compare;
use catnipc_runtime::types::complex::Complex;
use catnipc_runtime::{
    Builtin, CodePoint, Keywords, Object, OrNone, Piece, Result, Text, Trace, Value, builtins, concat_text,
};

use super::dialect::{Dialect, Draft};
use super::error;
use super::reader::{Reader, reader};

pub(super) static SNIFFER: TypeObject =
    TypeObject::new("csv.Sniffer", constructor!(new_sniffer as "Sniffer"() [pure]), |value| {
        value.downcast::<Sniffer>().is_some()
    });

pub(super) static METHODS: &[Builtin] = builtins![
    sniff(sniffer; sample, delimiters) [program_state],
    has_header(sniffer; sample) [program_state],
];

#[derive(Trace)]
struct Sniffer;

fn new_sniffer() -> Value {
    Value::object(Sniffer)
}

impl Object for Sniffer {
    fn type_name(&self) -> &str {
        "Sniffer"
    }

    fn methods(&self) -> &'static [Builtin] {
        METHODS
    }
}

fn sniff(_: &Sniffer, sample: &Text, OrNone(allowed): OrNone<&Value>) -> Result<Value> {
    let sample = sample.replace("\r\n", "\n").replace('\r', "\n");
    let is_allowed =
        |delimiter: CodePoint| allowed.map_or(Ok(true), |allowed| compare::contains(allowed, &delimiter.into()));
    let mut dialect = Dialect { doubles_quotes: false, ..Dialect::excel() };
    let shapes = [(true, true), (false, true), (true, false), (false, false)];
    let fields = shapes.into_iter().map(|shape| quoted_fields(&sample, shape)).find(|fields| !fields.is_empty());
    let (fields, mut delimiters) = (fields.unwrap_or_default(), Vec::new());
    for delimiter in fields.iter().filter_map(|field| field.delimiter) {
        delimiters.extend(is_allowed(delimiter)?.then_some(delimiter));
    }
    let quote = commonest(fields.iter().map(|field| field.quote)).map_or('"'.into(), |(quote, _)| quote);
    dialect.quote = Some(quote);
    if let Some((delimiter, count)) = commonest(delimiters) {
        dialect.delimiter = delimiter;
        dialect.skips_initial_space = count == fields.iter().filter(|field| field.is_spaced).count();
        dialect.doubles_quotes = has_doubled_quote(&sample, delimiter, quote);
    } else {
        let lines: Vec<&Text> = sample.split('\n').filter(|line| !line.is_empty()).collect();
        let delimiter = steadiest(&lines, is_allowed)?.ok_or_else(|| error("Could not determine delimiter"))?;
        dialect.delimiter = delimiter;
        dialect.skips_initial_space =
            occurrences(lines[0], delimiter) == occurrences(lines[0], concat_text![delimiter, ' ']);
    }
    Ok(Draft::of(dialect))
}

fn occurrences(text: &Text, piece: impl Piece) -> usize {
    std::iter::successors(Some(text), |rest| Some(rest.split_once(&piece)?.1)).count() - 1
}

/// The item that occurs most, the earliest of equals, and how often.
fn commonest<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Option<(T, usize)> {
    let mut counts: Vec<(T, usize)> = Vec::new();
    for item in items {
        match counts.iter_mut().find(|(known, _)| *known == item) {
            Some((_, count)) => *count += 1,
            None => counts.push((item, 1)),
        }
    }
    counts.into_iter().rev().max_by_key(|&(_, count)| count)
}

/// The body of the quoted field that `text` starts with, and what follows the field.
fn split_quoted(text: &Text, quote: CodePoint) -> Option<(&Text, &Text)> {
    let inside = text.strip_prefix(quote)?;
    let mut rest = inside.split_once(quote)?.1;
    while let Some(after_pair) = rest.strip_prefix(quote) {
        rest = after_pair.split_once(quote)?.1;
    }
    Some((&inside[..inside.len() - rest.len() - quote.len_utf8()], rest))
}

/// The character that `text` starts with if it could be a delimiter, whether a space follows, and the rest.
fn split_delimiter(text: &Text) -> Option<(CodePoint, bool, &Text)> {
    let first = text
        .code_points()
        .next()
        .filter(|&first| !first.classified().is_alphanumeric() && !Text::new("_\n\"'").contains(first))?;
    let rest = &text[first.len_utf8()..];
    Some((first, rest.starts_with(' '), rest.strip_prefix(' ').unwrap_or(rest)))
}

struct QuotedField {
    quote: CodePoint,
    delimiter: Option<CodePoint>,
    is_spaced: bool,
}

/// The quoted fields that have a delimiter on the sides that `shape` gives, and the edge of a line on the others.
fn quoted_fields(sample: &Text, (follows_delimiter, precedes_delimiter): (bool, bool)) -> Vec<QuotedField> {
    let mut fields = Vec::new();
    scan(sample, |before, text| {
        let (delimiter, is_spaced, text) = match follows_delimiter {
            true => split_delimiter(text).map(|(delimiter, is_spaced, rest)| (Some(delimiter), is_spaced, rest))?,
            false => before.is_none_or(|before| before == '\n').then_some((None, false, text))?,
        };
        let quote = text.code_points().next().filter(|first| matches!(first.classified(), '"' | '\''))?;
        let (mut field, mut rest) = (QuotedField { quote, delimiter, is_spaced }, split_quoted(text, quote)?.1);
        match delimiter {
            _ if !precedes_delimiter => {
                if !rest.is_empty() && !rest.starts_with('\n') {
                    return None;
                }
            }
            Some(delimiter) => rest = rest.strip_prefix(delimiter)?,
            None => {
                let (delimiter, is_spaced, after) = split_delimiter(rest)?;
                (field.delimiter, field.is_spaced, rest) = (Some(delimiter), is_spaced, after);
            }
        }
        fields.push(field);
        Some(rest)
    });
    fields
}

fn has_doubled_quote(sample: &Text, delimiter: CodePoint, quote: CodePoint) -> bool {
    let mut is_found = false;
    scan(sample, |before, text| {
        let text = before.is_none_or(|before| before == '\n' || before == delimiter).then_some(text)?;
        let (body, rest) = split_quoted(if delimiter == ' ' { text } else { text.trim_start_matches(' ') }, quote)?;
        let rest = rest.strip_prefix(delimiter).or((rest.is_empty() || rest.starts_with('\n')).then_some(rest))?;
        is_found |= body.contains(quote);
        Some(rest)
    });
    is_found
}

/// Tries `read` at each place, with the character before it. Where it succeeds, it returns the text that is left.
fn scan<'a>(sample: &'a Text, mut read: impl FnMut(Option<CodePoint>, &'a Text) -> Option<&'a Text>) {
    let mut rest = sample;
    while let Some(first) = rest.code_points().next() {
        let before = sample[..sample.len() - rest.len()].code_points().next_back();
        rest = read(before, rest).unwrap_or(&rest[first.len_utf8()..]);
    }
}

/// The ASCII character that most steadily occurs the same number of times in a line, judged ten lines at a time.
fn steadiest(lines: &[&Text], is_allowed: impl Fn(CodePoint) -> Result<bool>) -> Result<Option<CodePoint>> {
    const CHUNK: usize = 10;
    // For each character: its count in each line, with the number of lines that have that count.
    let mut tallies: Vec<Vec<(usize, usize)>> = vec![Vec::new(); 127];
    let mut seen = 0;
    for chunk in lines.chunks(CHUNK) {
        seen += chunk.len();
        let mut candidates = Vec::new();
        for (character, tally) in ('\0'..).map(CodePoint::from).zip(&mut tallies) {
            for count in chunk.iter().map(|line| occurrences(line, character)) {
                match tally.iter_mut().find(|(known, _)| *known == count) {
                    Some((_, lines)) => *lines += 1,
                    None => tally.push((count, 1)),
                }
            }
            let (usual, agreeing) = tally.iter().rev().copied().max_by_key(|&(_, lines)| lines).unwrap_or_default();
            if usual > 0 && is_allowed(character)? {
                candidates.push((usual, (2 * agreeing).saturating_sub(seen), character));
            }
        }
        for demand in std::iter::successors(Some(1.0), |demand| Some(demand - 0.01)).take_while(|&demand| demand >= 0.9)
        {
            let steady = || candidates.iter().filter(|&&(_, margin, _)| margin as f64 / seen as f64 >= demand);
            let preferred =
                Text::new(",\t; :").code_points().find(|&preferred| steady().any(|found| found.2 == preferred));
            if let Some(delimiter) = preferred.or(steady().max().map(|found| found.2)) {
                return Ok(Some(delimiter));
            }
        }
    }
    Ok(None)
}

/// Each column whose cells are all numbers, or all of one length, votes for a header if its first cell differs.
fn has_header(sniffer: &Sniffer, sample: &Text) -> Result<bool> {
    const ROWS_CHECKED: usize = 21;
    let lines = sample.as_bytes().split_inclusive(|&byte| byte == b'\n').filter_map(Text::from_bytes);
    let lines: Vec<Value> = lines.map(Value::from).collect();
    let rows = reader(&lines.into(), Some(&sniff(sniffer, sample, OrNone(None))?), Keywords::default())?;
    let rows: &Reader = rows.downcast().expect("`reader` made it");
    let header = rows.next_row()?.unwrap_or_default();
    let mut body = std::iter::from_fn(|| rows.next_row().transpose()).take(ROWS_CHECKED).collect::<Result<Vec<_>>>()?;
    body.retain(|row| row.len() == header.len());
    let length = |cell: &Value| cell.as_text().unwrap_or_default().code_points().count();
    let length_of_text = |cell: &Value| {
        cell.as_text().and_then(|text| Complex::parse(&text.classified())).is_none().then(|| length(cell))
    };
    let vote = |(column, title): (usize, &Value)| {
        let mut kinds = body.iter().map(|row| length_of_text(&row[column]));
        match kinds.next() {
            Some(kind) if kinds.any(|other| other != kind) => 0,
            Some(Some(usual)) if usual == length(title) => -1,
            Some(None) if length_of_text(title).is_none() => -1,
            _ => 1,
        }
    };
    Ok(header.iter().enumerate().map(vote).sum::<i64>() > 0)
}
