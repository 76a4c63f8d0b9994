//! `strptime`. Python turns the format into a regular expression, so a field gives digits back when
//! the rest would not match otherwise: `%m%d` reads `131` as January 31.

use catnipc_runtime::{CodePoint, Error, Result, Text, TextBuf, Value, concat_text};
use jiff::civil::Date;

use super::format::split_while;
use super::{HOUR, MINUTE, MONTHS, SECOND, WEEKDAYS, add_days, local, weekday};

pub(crate) struct Parsed {
    pub date: Date,
    pub hour: i64,
    pub minute: i64,
    /// Up to 61.
    pub second: i64,
    pub microsecond: i64,
    /// The one that was read, even if the date is another.
    pub weekday: i64,
    pub offset: Option<i64>,
    /// Its name, and whether that means summer time.
    pub zone: Option<(TextBuf, bool)>,
}

/// What was read for each directive, by its letter.
struct Readings<'a> {
    numbers: [Option<i64>; 64],
    zone: &'a str,
}

impl Readings<'_> {
    fn slot(directive: u8) -> usize {
        usize::from(directive) % 64
    }

    fn get(&self, directive: u8) -> Option<i64> {
        self.numbers[Self::slot(directive)]
    }
}

/// The fewest and most digits, and the lowest and highest value, of a directive that reads a number.
fn numeric(directive: u8) -> Option<(usize, usize, i64, i64)> {
    Some(match directive {
        b'd' | b'e' => (1, 2, 1, 31),
        b'f' => (1, 6, 0, 999_999),
        b'H' | b'k' => (1, 2, 0, 23),
        b'I' | b'l' | b'm' => (1, 2, 1, 12),
        b'j' => (1, 3, 1, 366),
        b'M' => (1, 2, 0, 59),
        b'S' => (1, 2, 0, 61),
        b'U' | b'W' => (1, 2, 0, 53),
        b'V' => (1, 2, 1, 53),
        b'u' => (1, 1, 1, 7),
        b'w' => (1, 1, 0, 6),
        b'y' => (2, 2, 0, 99),
        b'Y' | b'G' => (4, 4, 0, 9999),
        _ => return None,
    })
}

/// The format with its shorthands spelled out. Each field is in it at most once.
fn expand(format: &Text) -> Result<String> {
    let (format, shown) = (format.classified(), format.escaped());
    let (mut expanded, mut characters) = (String::with_capacity(format.len()), format.chars());
    while let Some(character) = characters.next() {
        if character != '%' {
            expanded.push(character);
            continue;
        }
        // The flags that pad a field when it is written mean nothing here.
        match characters.find(|flag| !"-_0^#".contains(*flag)) {
            Some('c') => expanded.push_str("%a %b %d %H:%M:%S %Y"),
            Some('x') => expanded.push_str("%m/%d/%y"),
            Some('X' | 'T') => expanded.push_str("%H:%M:%S"),
            Some('R') => expanded.push_str("%H:%M"),
            Some('r') => expanded.push_str("%I:%M:%S %p"),
            Some('h') => expanded.push_str("%b"),
            Some('P') => expanded.push_str("%p"),
            Some(letter) if "aAbBdefGHIjklmMpSuUVwWyYzZ%".contains(letter) => expanded.extend(['%', letter]),
            None | Some(' ') => return Err(Error::value(format!("stray % in format '{shown}'"))),
            Some(letter) => return Err(Error::value(format!("'{letter}' is a bad directive in format '{shown}'"))),
        }
    }
    let (mut seen, mut bytes) = (0u64, expanded.bytes());
    while let Some(letter) = bytes.find(|&byte| byte == b'%').and_then(|_| bytes.next()) {
        let bit = if letter == b'%' { 0 } else { 1 << Readings::slot(letter) };
        if seen & bit != 0 {
            return Err(Error::value(format!("'%{}' is repeated in format '{shown}'", char::from(letter))));
        }
        seen |= bit;
    }
    Ok(expanded)
}

/// The number that the first `count` characters spell.
pub(crate) fn digits(text: &str, count: usize) -> Option<(i64, &str)> {
    let (digits, rest) = text.split_at_checked(count)?;
    let number =
        digits.bytes().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0')));
    Some((number?, rest))
}

/// The microseconds that the digits after a decimal point stand for.
pub(crate) fn fraction(text: &str) -> Option<(i64, &str)> {
    let (all, rest) = split_while(text, |digit| digit.is_ascii_digit());
    let kept = Some(all.len().min(6)).filter(|&kept| kept > 0)?;
    Some((digits(all, kept)?.0 * 10i64.pow(6 - kept as u32), rest))
}

/// `Z`, or `+HH[:]MM[[:]SS[.ffffff]]`.
fn offset(text: &str) -> Option<(i64, &str)> {
    if let Some(rest) = text.strip_prefix('Z') {
        return Some((0, rest));
    }
    let (hours, rest) = digits(text.strip_prefix(['+', '-'])?, 2)?;
    let separator = if rest.starts_with(':') { ":" } else { "" };
    let sixtieth = |text| digits(str::strip_prefix(text, separator)?, 2).filter(|&(number, _)| number < 60);
    let (minutes, rest) = sixtieth(rest)?;
    let (microseconds, rest) = sixtieth(rest).map_or((0, rest), |(seconds, rest)| {
        let (part, rest) = rest.strip_prefix('.').and_then(fraction).unwrap_or((0, rest));
        (seconds * SECOND + part, rest)
    });
    Some(((hours * HOUR + minutes * MINUTE + microseconds) * if text.starts_with('-') { -1 } else { 1 }, rest))
}

/// The position in `names` of the one that `text` begins with, in any case.
fn name<'a, 'b>(text: &'a str, names: impl IntoIterator<Item = &'b str>) -> Option<(i64, &'a str)> {
    (0..).zip(names).find_map(|(at, name)| {
        text.split_at_checked(name.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(name))
            .map(|(_, rest)| (at, rest))
    })
}

impl<'a> Readings<'a> {
    /// Matches the start of `text`, and returns what is left of it.
    fn read(&mut self, mut format: &str, mut text: &'a str) -> Option<&'a str> {
        loop {
            let mut characters = format.chars();
            let Some(wanted) = characters.next() else { return Some(text) };
            if wanted.is_whitespace() {
                (format, text) = (format.trim_start(), text.strip_prefix(char::is_whitespace)?.trim_start());
                continue;
            }
            if wanted == '%'
                && let Some(directive) = characters.next().filter(|&directive| directive != '%')
            {
                return self.read_field(directive as u8, characters.as_str(), text);
            }
            text =
                text.strip_prefix(|found: char| found == wanted || found.to_lowercase().eq(wanted.to_lowercase()))?;
            format = characters.as_str();
        }
    }

    fn read_field(&mut self, directive: u8, format: &str, text: &'a str) -> Option<&'a str> {
        let go_on = |readings: &mut Self, (number, rest): (i64, &'a str)| {
            readings.numbers[Self::slot(directive)] = Some(number);
            readings.read(format, rest)
        };
        if let Some((fewest, most, lowest, highest)) = numeric(directive) {
            let unpadded = text.strip_prefix(' ').filter(|_| b"deHkIl".contains(&directive));
            let (text, most) = unpadded.map_or((text, most), |text| (text, 1));
            return (fewest..=most).rev().find_map(|count| {
                let (number, rest) = digits(text, count).filter(|(number, _)| (lowest..=highest).contains(number))?;
                go_on(self, (if directive == b'f' { number * 10i64.pow(6 - count as u32) } else { number }, rest))
            });
        }
        let reading = match directive {
            b'a' => name(text, WEEKDAYS.map(|name| &name[..3])),
            b'A' => name(text, WEEKDAYS),
            b'b' => name(text, MONTHS.map(|name| &name[..3])),
            b'B' => name(text, MONTHS),
            b'p' => name(text, ["AM", "PM"]),
            b'z' => offset(text),
            _ => {
                let [standard, summer] = local::seasons();
                let (at, rest) = name(text, ["UTC", "GMT", &standard.name, &summer.name])?;
                self.zone = &text[..text.len() - rest.len()];
                Some((i64::from(at == 3), rest))
            }
        };
        go_on(self, reading?)
    }

    fn weekday(&self) -> Option<i64> {
        let numbered = self.get(b'w').or(self.get(b'u')).map(|day| (day + 6) % 7);
        self.get(b'a').or(self.get(b'A')).or(numbered)
    }

    fn date(&self) -> Result<Date> {
        let year = self.get(b'Y').or(self.get(b'y').map(|year| year + if year <= 68 { 2000 } else { 1900 }));
        match (self.get(b'G'), self.get(b'V'), self.weekday()) {
            (None, None, _) => {}
            (Some(_), _, _) if self.get(b'j').is_some() => {
                return Err(Error::value(
                    "Day of the year directive '%j' is not compatible with ISO year directive '%G'. Use '%Y' instead.",
                ));
            }
            (Some(year), Some(week), Some(day)) => return super::from_iso_week(year, week, day + 1),
            (None, _, Some(_)) if year.is_some() => {
                return Err(Error::value(
                    "ISO week directive '%V' is incompatible with the year directive '%Y'. Use the ISO year '%G' instead.",
                ));
            }
            (iso_year, _, _) => {
                let [week, year] = ["ISO week directive '%V'", "ISO year directive '%G'"];
                let (given, missing) = if iso_year.is_some() { (year, week) } else { (week, year) };
                return Err(Error::value(format!(
                    "{given} must be used with the {missing} and a weekday directive ('%A', '%a', '%w', or '%u')."
                )));
            }
        }
        let year = year.unwrap_or(1900);
        let first = super::date(year, 1, 1)?;
        // Week 1 begins on the year's first Monday, or Sunday, which `shift` moves to 0.
        let by_week = |directive, shift: i64| {
            let (week, day, start) =
                (self.get(directive)?, (self.weekday()? + shift) % 7, (weekday(first) + shift) % 7);
            Some(if week == 0 { day - start } else { (7 - start) % 7 + 7 * (week - 1) + day })
        };
        if let Some(days) = self.get(b'j').map(|day| day - 1).or(by_week(b'W', 0)).or(by_week(b'U', 1)) {
            return add_days(first, days).ok_or_else(|| Error::value("year is out of range"));
        }
        let month = self.get(b'm').or(self.get(b'b').or(self.get(b'B')).map(|at| at + 1));
        super::date(year, month.unwrap_or(1), self.get(b'd').or(self.get(b'e')).unwrap_or(1)).map_err(Error::declined)
    }
}

/// The code points that [`Text::classified`] makes alike. Only the literal parts of a format can match them.
fn unclassed(text: &Text) -> impl Iterator<Item = CodePoint> {
    text.code_points().filter(|point| point.classified() == CodePoint::UNCLASSED)
}

pub(crate) fn parse(text: &Text, format: &Text) -> Result<Parsed> {
    let classified = text.classified();
    let mut readings = Readings { numbers: [None; 64], zone: "" };
    let rest = readings.read(&expand(format)?, &classified).map(|rest| text.split_at(text.len() - rest.len()));
    let (_, rest) =
        rest.filter(|(read, _)| text.is_ascii() || unclassed(read).eq(unclassed(format))).ok_or_else(|| {
            Error::value(format!("time data {:?} does not match format {:?}", Value::from(text), Value::from(format)))
        })?;
    if !rest.is_empty() {
        return Err(Error::value(concat_text!["unconverted data remains: ", rest]));
    }
    let (date, get) = (readings.date()?, |directive| readings.get(directive));
    let from_clock_face = get(b'I').or(get(b'l')).map(|hour| hour % 12 + 12 * get(b'p').unwrap_or(0));
    Ok(Parsed {
        date,
        hour: get(b'H').or(get(b'k')).or(from_clock_face).unwrap_or(0),
        minute: get(b'M').unwrap_or(0),
        second: get(b'S').unwrap_or(0),
        microsecond: get(b'f').unwrap_or(0),
        weekday: readings.weekday().unwrap_or(weekday(date)),
        offset: get(b'z'),
        zone: get(b'Z').map(|is_summer| (readings.zone.into(), is_summer == 1)),
    })
}
