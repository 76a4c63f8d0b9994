//! `csv.Sniffer`: guesses a sample's dialect, and whether it has a header, by Python's rules of thumb.

use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::protocol::compare;
use catnipc_runtime::types::complex::Complex;
use catnipc_runtime::{Builtin, Keywords, Object, OrNone, Result, Trace, Value, builtins};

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

fn sniff(_: &Sniffer, sample: &str, OrNone(allowed): OrNone<&Value>) -> Result<Value> {
    let sample = sample.replace("\r\n", "\n").replace('\r', "\n");
    let is_allowed =
        |delimiter: char| allowed.map_or(Ok(true), |allowed| compare::contains(allowed, &delimiter.into()));
    let mut dialect = Dialect { doubles_quotes: false, ..Dialect::excel() };
    let shapes = [(true, true), (false, true), (true, false), (false, false)];
    let fields = shapes.into_iter().map(|shape| quoted_fields(&sample, shape)).find(|fields| !fields.is_empty());
    let (fields, mut delimiters) = (fields.unwrap_or_default(), Vec::new());
    for delimiter in fields.iter().filter_map(|field| field.delimiter) {
        delimiters.extend(is_allowed(delimiter)?.then_some(delimiter));
    }
    let quote = commonest(fields.iter().map(|field| field.quote)).map_or('"', |(quote, _)| quote);
    dialect.quote = Some(quote);
    if let Some((delimiter, count)) = commonest(delimiters) {
        dialect.delimiter = delimiter;
        dialect.skips_initial_space = count == fields.iter().filter(|field| field.is_spaced).count();
        dialect.doubles_quotes = has_doubled_quote(&sample, delimiter, quote);
    } else {
        let lines: Vec<&str> = sample.split('\n').filter(|line| !line.is_empty()).collect();
        let delimiter = steadiest(&lines, is_allowed)?.ok_or_else(|| error("Could not determine delimiter"))?;
        dialect.delimiter = delimiter;
        dialect.skips_initial_space =
            lines[0].matches(delimiter).count() == lines[0].matches(&format!("{delimiter} ")).count();
    }
    Ok(Draft::of(dialect))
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
fn split_quoted(text: &str, quote: char) -> Option<(&str, &str)> {
    let inside = text.strip_prefix(quote)?;
    let mut rest = inside.split_once(quote)?.1;
    while let Some(after_pair) = rest.strip_prefix(quote) {
        rest = after_pair.split_once(quote)?.1;
    }
    Some((&inside[..inside.len() - rest.len() - 1], rest))
}

/// The character that `text` starts with if it could be a delimiter, whether a space follows, and the rest.
fn split_delimiter(text: &str) -> Option<(char, bool, &str)> {
    let first = text.chars().next().filter(|&first| !first.is_alphanumeric() && !"_\n\"'".contains(first))?;
    let rest = &text[first.len_utf8()..];
    Some((first, rest.starts_with(' '), rest.strip_prefix(' ').unwrap_or(rest)))
}

struct QuotedField {
    quote: char,
    delimiter: Option<char>,
    is_spaced: bool,
}

/// The quoted fields that have a delimiter on the sides that `shape` gives, and the edge of a line on the others.
fn quoted_fields(sample: &str, (follows_delimiter, precedes_delimiter): (bool, bool)) -> Vec<QuotedField> {
    let mut fields = Vec::new();
    scan(sample, |before, text| {
        let (delimiter, is_spaced, text) = match follows_delimiter {
            true => split_delimiter(text).map(|(delimiter, is_spaced, rest)| (Some(delimiter), is_spaced, rest))?,
            false => matches!(before, None | Some('\n')).then_some((None, false, text))?,
        };
        let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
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

fn has_doubled_quote(sample: &str, delimiter: char, quote: char) -> bool {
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
fn scan<'a>(sample: &'a str, mut read: impl FnMut(Option<char>, &'a str) -> Option<&'a str>) {
    let mut rest = sample;
    while let Some(first) = rest.chars().next() {
        let before = sample[..sample.len() - rest.len()].chars().next_back();
        rest = read(before, rest).unwrap_or(&rest[first.len_utf8()..]);
    }
}

/// The ASCII character that most steadily occurs the same number of times in a line, judged ten lines at a time.
fn steadiest(lines: &[&str], is_allowed: impl Fn(char) -> Result<bool>) -> Result<Option<char>> {
    const CHUNK: usize = 10;
    // For each character: its count in each line, with the number of lines that have that count.
    let mut tallies: Vec<Vec<(usize, usize)>> = vec![Vec::new(); 127];
    let mut seen = 0;
    for chunk in lines.chunks(CHUNK) {
        seen += chunk.len();
        let mut candidates = Vec::new();
        for (character, tally) in ('\0'..).zip(&mut tallies) {
            for count in chunk.iter().map(|line| line.matches(character).count()) {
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
            let preferred = ",\t; :".chars().find(|&preferred| steady().any(|found| found.2 == preferred));
            if let Some(delimiter) = preferred.or(steady().max().map(|found| found.2)) {
                return Ok(Some(delimiter));
            }
        }
    }
    Ok(None)
}

/// Each column whose cells are all numbers, or all of one length, votes for a header if its first cell differs.
fn has_header(sniffer: &Sniffer, sample: &str) -> Result<bool> {
    const ROWS_CHECKED: usize = 21;
    let lines: Vec<Value> = sample.split_inclusive('\n').map(Value::from).collect();
    let rows = reader(&lines.into(), Some(&sniff(sniffer, sample, OrNone(None))?), Keywords::default())?;
    let rows: &Reader = rows.downcast().expect("`reader` made it");
    let header = rows.next_row()?.unwrap_or_default();
    let mut body = std::iter::from_fn(|| rows.next_row().transpose()).take(ROWS_CHECKED).collect::<Result<Vec<_>>>()?;
    body.retain(|row| row.len() == header.len());
    let length = |cell: &Value| cell.as_str().unwrap_or_default().chars().count();
    let length_of_text = |cell: &Value| cell.as_str().and_then(Complex::parse).is_none().then(|| length(cell));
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
