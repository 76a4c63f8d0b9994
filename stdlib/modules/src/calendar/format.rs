//! `strftime`, as the GNU C library does it in the C locale. jiff's own directives differ from those.

use std::fmt::Write;

use catnipc_runtime::{Error, Result, Text, TextBuf};
use jiff::civil::DateTime;

use super::{HOUR, MINUTE, MONTHS, SECOND, WEEKDAYS, instant_of, local};

/// The widest field, as in `%10d`.
const WIDEST: usize = 1024;

/// What the directives read. A time tuple may give them values that contradict each other.
pub(crate) struct Fields<'a> {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    /// From 0 for Monday.
    pub weekday: i64,
    pub day_of_year: i64,
    /// `None` in the `time` module, which knows neither `%f` nor `%:z`.
    pub microsecond: Option<i64>,
    pub offset: Option<i64>,
    pub zone: &'a Text,
}

enum Field<'a> {
    /// With its usual width and padding.
    Number(i64, usize, char),
    Text(&'a str),
    Zone,
    Composite(&'static str),
    Offset(&'static str),
}

impl<'a> Fields<'a> {
    pub fn of(wall: DateTime) -> Fields<'a> {
        Fields {
            year: wall.year().into(),
            month: wall.month().into(),
            day: wall.day().into(),
            hour: wall.hour().into(),
            minute: wall.minute().into(),
            second: wall.second().into(),
            weekday: super::weekday(wall.date()),
            day_of_year: wall.day_of_year().into(),
            microsecond: Some(i64::from(wall.subsec_nanosecond()) / 1000),
            offset: None,
            zone: "".into(),
        }
    }

    /// The instant at which a clock in UTC shows these fields, each carrying over into the next.
    pub fn carried(&self) -> Option<i64> {
        let months = self.year.checked_mul(12)?.checked_add(self.month)?.checked_sub(1)?;
        let first = super::date(months.div_euclid(12), months.rem_euclid(12) + 1, 1).ok()?;
        let parts =
            [(self.day.checked_sub(1)?, super::DAY), (self.hour, HOUR), (self.minute, MINUTE), (self.second, SECOND)];
        parts.iter().try_fold(instant_of(first.into()), |sum, &(count, unit)| sum.checked_add(count.checked_mul(unit)?))
    }

    /// The ISO year and week, which are those of the week's Thursday.
    fn iso_week(&self) -> (i64, i64) {
        let length = |year: i64| 365 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
        let (year, thursday) = match self.day_of_year - 1 - self.weekday + 3 {
            day if day < 0 => (self.year - 1, day + length(self.year - 1)),
            day if day >= length(self.year) => (self.year + 1, day - length(self.year)),
            day => (self.year, day),
        };
        (year, thursday / 7 + 1)
    }

    fn field(&self, directive: char) -> Option<Field<'a>> {
        let (two, spaced) = (|number| Field::Number(number, 2, '0'), |number| Field::Number(number, 2, ' '));
        let year = |number| Field::Number(number, 1, '0');
        let (weekday, month) = (WEEKDAYS[self.weekday as usize], MONTHS[self.month as usize - 1]);
        let since_sunday = (self.weekday + 1) % 7;
        Some(match directive {
            'a' => Field::Text(&weekday[..3]),
            'A' => Field::Text(weekday),
            'b' | 'h' => Field::Text(&month[..3]),
            'B' => Field::Text(month),
            'c' => Field::Composite("%a %b %e %H:%M:%S %Y"),
            'C' => year(self.year.div_euclid(100)),
            'd' => two(self.day),
            'D' | 'x' => Field::Composite("%m/%d/%y"),
            'e' => spaced(self.day),
            'f' => Field::Number(self.microsecond?, 6, '0'),
            'F' => Field::Composite("%Y-%m-%d"),
            'g' => two(self.iso_week().0.rem_euclid(100)),
            'G' => year(self.iso_week().0),
            'H' => two(self.hour),
            'I' => two((self.hour + 11) % 12 + 1),
            'j' => Field::Number(self.day_of_year, 3, '0'),
            'k' => spaced(self.hour),
            'l' => spaced((self.hour + 11) % 12 + 1),
            'm' => two(self.month),
            'M' => two(self.minute),
            'n' => Field::Text("\n"),
            'p' => Field::Text(if self.hour < 12 { "AM" } else { "PM" }),
            'P' => Field::Text(if self.hour < 12 { "am" } else { "pm" }),
            'r' => Field::Composite("%I:%M:%S %p"),
            'R' => Field::Composite("%H:%M"),
            's' => Field::Number(local::instant(super::wall_at(self.carried()?)?, false) / SECOND, 1, ' '),
            'S' => two(self.second),
            't' => Field::Text("\t"),
            'T' | 'X' => Field::Composite("%H:%M:%S"),
            'u' => Field::Number(self.weekday + 1, 1, '0'),
            'U' => two((self.day_of_year + 6 - since_sunday) / 7),
            'V' => two(self.iso_week().1),
            'w' => Field::Number(since_sunday, 1, '0'),
            'W' => two((self.day_of_year + 6 - self.weekday) / 7),
            'y' => two(self.year.rem_euclid(100)),
            'Y' => year(self.year),
            'z' => Field::Offset(""),
            'Z' => Field::Zone,
            '%' => Field::Text("%"),
            _ => return None,
        })
    }

    /// A directive that is unknown is copied. So is a surrogate, which no directive holds.
    pub fn write(&self, format: &Text, out: &mut TextBuf) -> Result<()> {
        format.chunks().try_for_each(|(part, surrogate)| self.write_part(part, out).map(|()| out.extend(surrogate)))
    }

    fn write_part(&self, format: &str, out: &mut TextBuf) -> Result<()> {
        let mut rest = format;
        while let Some((before, after)) = rest.split_once('%') {
            out.push_str(before);
            let (flags, after_flags) = split_while(after, |flag| "-_0^#".contains(flag));
            let (width, after_width) = split_while(after_flags, |digit| digit.is_ascii_digit());
            let mut characters = after_width.strip_prefix(['E', 'O']).unwrap_or(after_width).chars();
            let field = match characters.next() {
                Some(':') if self.microsecond.is_some() && after.starts_with(":z") => {
                    characters.next().map(|_| Field::Offset(":"))
                }
                directive => directive.and_then(|directive| self.field(directive)),
            };
            rest = characters.as_str();
            let width = if width.is_empty() { Some(0) } else { width.parse().ok().filter(|&width| width <= WIDEST) };
            match field {
                Some(field) => {
                    self.write_field(field, flags, width.ok_or_else(|| Error::value("Invalid format string"))?, out)?
                }
                None => out.extend(["%", &after[..after.len() - rest.len()]]),
            }
        }
        out.push_str(rest);
        Ok(())
    }

    fn write_field(&self, field: Field, flags: &str, width: usize, out: &mut TextBuf) -> Result<()> {
        let (start, padding) = (out.len(), flags.chars().rfind(|flag| "-_0".contains(*flag)));
        let mut swaps_to_lower = false;
        let mut write_name = |name: &Text| {
            swaps_to_lower = flags.contains('#') && name.position(char::is_lowercase).is_none();
            out.push_text(name);
        };
        match field {
            Field::Number(number, usual_width, usual_padding) => {
                let width = if padding == Some('-') { width } else { width.max(usual_width) };
                let _ = match padding.unwrap_or(usual_padding) {
                    '0' => write!(out, "{number:0width$}"),
                    _ => write!(out, "{number:width$}"),
                };
                return Ok(());
            }
            Field::Text(text) => write_name(text.into()),
            Field::Zone => write_name(self.zone),
            Field::Composite(format) => self.write_part(format, out)?,
            Field::Offset(separator) => {
                if let Some(offset) = self.offset {
                    write_offset(offset, separator, out);
                }
            }
        }
        if swaps_to_lower {
            out.make_ascii_lowercase(start);
        } else if flags.contains(['^', '#']) {
            out.make_ascii_uppercase(start);
        }
        let fill = if padding == Some('0') { "0" } else { " " };
        out.insert(start, fill.repeat(width.saturating_sub(out.len() - start)));
        Ok(())
    }
}

pub(crate) fn split_while(text: &str, keeps: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !keeps(character)).unwrap_or(text.len()))
}

/// `+HH:MM`, with seconds and microseconds if there are any.
pub(crate) fn write_offset(offset: i64, separator: &str, out: &mut TextBuf) {
    let (sign, size) = (if offset < 0 { '-' } else { '+' }, offset.abs());
    let _ = write!(out, "{sign}{:02}{separator}{:02}", size / HOUR, size % HOUR / MINUTE);
    if size % MINUTE != 0 {
        let _ = write!(out, "{separator}{:02}", size % MINUTE / SECOND);
    }
    if size % SECOND != 0 {
        let _ = write!(out, ".{:06}", size % SECOND);
    }
}
