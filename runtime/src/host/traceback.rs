//! The report of an uncaught exception: the calls that it passed through, innermost last.

use catnipc_abi::ids::{FunctionId, LocationId, ModuleId};
use catnipc_abi::metadata::Metadata;

use crate::Error;
use crate::core::error::{MODULE_NOT_FOUND_ERROR, NAME_ERROR};
use crate::core::program::program;
use crate::core::trail::Omission;

/// The longest cycle of calls that is recognised as a recursion.
const LONGEST_CYCLE: usize = 8;
/// A cycle is folded when it comes more times than this.
const SHOWN_REPEATS: usize = 3;
/// How many lines are kept at each end of a traceback that folding leaves long.
const END_LINES: usize = 20;

#[derive(Clone, Copy, PartialEq)]
struct Frame {
    module: ModuleId,
    function: FunctionId,
    line: u32,
}

#[derive(Debug, PartialEq)]
enum Line<F> {
    Frame(F),
    Repeated { lines: usize, times: usize },
    Omitted(usize),
}

/// Frames that the trail has not kept.
struct Gap {
    /// The index of the frame that follows them.
    at: usize,
    frames: usize,
    /// If they are whole turns of a cycle, its length in frames.
    cycle: Option<usize>,
}

pub fn render(error: &Error) -> String {
    let metadata = &program().metadata;
    let (frames, gaps) = frames(error, metadata);
    let mut lines = fold(&frames, &gaps);
    if lines.len() > 2 * END_LINES + 1 {
        let middle = lines.drain(END_LINES..lines.len() - END_LINES);
        let left_out = middle.map(|line| if let Line::Omitted(lines) = line { lines } else { 1 }).sum();
        lines.insert(END_LINES, Line::Omitted(left_out));
    }
    let calls: String = lines.iter().map(|line| describe(line, metadata)).collect();
    let heading = if lines.is_empty() { "" } else { "Traceback (most recent call last):\n" };
    let (inner_calls, advice) = error.origin().map_or(("", ""), |origin| (&origin.frames, &origin.advice));
    let suggestion = error.suggestion().or_else(|| foreseen(error, frames.last()?, metadata));
    format!(
        "{advice}{heading}{calls}{inner_calls}{}{}\n",
        summary(error),
        suggestion.map_or(String::new(), |hint| format!("; {hint}"))
    )
}

/// The hint that the compiler left for this error.
fn foreseen(error: &Error, innermost: &Frame, metadata: &Metadata) -> Option<String> {
    let hint =
        metadata.hints.iter().find(|hint| hint.function == innermost.function && *error.message() == *hint.message);
    hint.filter(|_| error.is(&NAME_ERROR) || error.is(&MODULE_NOT_FOUND_ERROR)).map(|hint| hint.text.clone())
}

/// Outermost first, with the calls that were inlined.
fn frames(error: &Error, metadata: &Metadata) -> (Vec<Frame>, Vec<Gap>) {
    let (location, kept) = (|id: LocationId| &metadata.locations[id], error.trail().locations());
    let with_callers = |&id: &LocationId| std::iter::successors(Some(location(id)), |inner| inner.caller.map(location));
    let mut frames: Vec<_> = (kept.iter().flat_map(with_callers))
        .map(|location| Frame { module: location.module, function: location.function, line: location.line })
        .collect();
    frames.reverse();
    let count_frames = |locations: &[LocationId]| locations.iter().flat_map(with_callers).count();
    let gap = |&Omission { at, count, cycle }: &Omission| {
        let turn = cycle.map(|cycle| (count_frames(&kept[at..at + cycle]), count / cycle));
        let frames = turn.map_or(count, |(frames, turns)| frames * turns);
        Gap { at: count_frames(&kept[at..]), frames, cycle: turn.map(|(frames, _)| frames) }
    };
    (frames, error.trail().omissions().iter().rev().map(gap).collect())
}

/// Shows each recursion once, with the number of its repetitions.
fn fold<F: Copy + PartialEq>(frames: &[F], mut gaps: &[Gap]) -> Vec<Line<F>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < frames.len() {
        while let Some(gap) = gaps.first().filter(|gap| gap.at <= start) {
            lines.push(Line::Omitted(gap.frames));
            gaps = &gaps[1..];
        }
        let rest = &frames[start..gaps.iter().find(|gap| gap.cycle.is_none()).map_or(frames.len(), |gap| gap.at)];
        let repeats = |length| rest.chunks_exact(length).take_while(|&chunk| chunk == &rest[..length]).count();
        let mut cycles = (1..=LONGEST_CYCLE).map(|length| (length, repeats(length)));
        let (length, count) = cycles.find(|&(_, count)| count > SHOWN_REPEATS).unwrap_or((1, 1));
        let (end, mut times) = (start + length * count, count - 1);
        // A recursion that spans a turn on either side of a gap goes on through it.
        let is_spanned = |gap: &&Gap| gap.cycle.is_some_and(|cycle| start + cycle <= gap.at && gap.at + cycle <= end);
        while let Some(gap) = gaps.first().filter(is_spanned) {
            times += gap.frames / length;
            gaps = &gaps[1..];
        }
        lines.extend(rest[..length].iter().copied().map(Line::Frame));
        if times > 0 {
            lines.push(Line::Repeated { lines: length, times });
        }
        start = end;
    }
    lines
}

fn describe(line: &Line<Frame>, metadata: &Metadata) -> String {
    match *line {
        Line::Omitted(lines) => format!("  [{lines} more lines]\n"),
        Line::Frame(Frame { module, function, line }) => {
            let (file, function) = (&metadata.modules[module].shown_path, &metadata.functions[function].name);
            format!("  File \"{file}\", line {line}, in {function}\n")
        }
        Line::Repeated { lines: 1, times } => format!("  [Previous line repeated {times} more times]\n"),
        Line::Repeated { lines, times } => format!("  [Previous {lines} lines repeated {times} more times]\n"),
    }
}

/// Handlers see only the name of an unknown variable, which is too terse for a report.
fn summary(error: &Error) -> String {
    let message = error.message().escaped();
    let is_name = !message.is_empty() && message.chars().all(|letter| letter == '_' || letter.is_alphanumeric());
    if error.class_name() == NAME_ERROR.name && is_name {
        format!("NameError: Name '{message}' is not defined")
    } else {
        error.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::Line::{Frame, Repeated};
    use super::*;

    #[test]
    fn short_repetitions_are_shown_in_full() {
        assert_eq!(fold(&[1, 2, 2, 2], &[]), [Frame(1), Frame(2), Frame(2), Frame(2)]);
    }

    #[test]
    fn direct_and_mutual_recursions_are_folded() {
        let frames = [vec![0], vec![1; 1000], [2, 3].repeat(50), vec![2]].concat();
        let (direct, mutual) = (Repeated { lines: 1, times: 999 }, Repeated { lines: 2, times: 49 });
        assert_eq!(fold(&frames, &[]), [Frame(0), Frame(1), direct, Frame(2), Frame(3), mutual, Frame(2)]);
    }

    #[test]
    fn a_gap_adds_to_the_repetitions_only_of_its_own_cycle() {
        let gap = |cycle| [Gap { at: 10, frames: 600, cycle }];
        assert_eq!(fold(&[7; 20], &gap(Some(2))), [Frame(7), Repeated { lines: 1, times: 619 }]);
        let half = || [Frame(7), Repeated { lines: 1, times: 9 }].into_iter();
        assert_eq!(fold(&[7; 20], &gap(None)), Vec::from_iter(half().chain([Line::Omitted(600)]).chain(half())));
    }

    #[test]
    fn only_a_bare_name_is_reworded() {
        assert_eq!(summary(&Error::name("totl")), "NameError: Name 'totl' is not defined");
        assert_eq!(summary(&Error::name("no such user")), "NameError: no such user");
    }
}
