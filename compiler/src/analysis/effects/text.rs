//! The text form of effect summaries, which `catnipc ir --phase effects` prints.

use std::collections::BTreeSet;
use std::fmt;

use super::Summaries;
use crate::analysis::aliases::{Object, Part, Place, Position};
use crate::ssa::Terminator;

impl fmt::Display for Summaries<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables = &self.program.tables;
        for id in self.program.functions.keys() {
            let (summary, info) = (&self[id], &tables.metadata.functions[id]);
            let params = || info.params.iter().map(|&name| tables.names.text(name)).zip(&summary.params);
            let changed = params().flat_map(|(name, it)| it.changed.iter().map(move |&part| self.part(name, part)));
            let lists: [(&str, BTreeSet<String>); 4] = [
                ("reads", summary.reads.iter().filter_map(|&place| self.place(place)).collect()),
                ("writes", summary.writes.iter().filter_map(|&place| self.place(place)).collect()),
                ("changes", changed.collect()),
                ("lets escape", params().filter(|(_, it)| it.escapes).map(|(name, _)| name.to_owned()).collect()),
            ];
            writeln!(f, "function {id}:{}", info.name)?;
            for (verb, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
                writeln!(f, "  {verb} {}", Vec::from_iter(list).join(", "))?;
            }
            if summary.touches_outside {
                writeln!(f, "  uses the outside world")?;
            }
            if summary.runs_unknown_code {
                writeln!(f, "  runs unknown code")?;
            }
        }
        Ok(())
    }
}

impl Summaries<'_> {
    /// Returns `None` for the items of a function or a type, which has none.
    fn place(&self, place: Place) -> Option<String> {
        let tables = &self.program.tables;
        let (object, part) = match place {
            Place::Global(global) => return Some(self.program.global_names[global].clone()),
            Place::Part(object, part) => (object, part),
        };
        let owner = match object {
            Object::Made(position) => format!("<object{}>", self.line(position)),
            Object::Instance(position, id) => {
                format!("<{}{}>", tables.names.text(tables.metadata.declarations[id].name), self.line(position))
            }
            Object::Closure(function) if part != Part::Items => {
                format!("<closure {}>", self.program.function_name(function))
            }
            Object::File(module) => format!("<module {}>", tables.metadata.modules[module].name),
            Object::Library(name) => format!("<module {}>", tables.names.text(name)),
            Object::Builtin(Some(module), name) => {
                format!("<{}.{}>", tables.names.text(module), tables.names.text(name))
            }
            Object::ProgramState => "<state of the library>".to_owned(),
            Object::Unknown => "<unknown>".to_owned(),
            _ => return None,
        };
        Some(self.part(&owner, part))
    }

    fn part(&self, owner: &str, part: Part) -> String {
        match part {
            Part::Items => format!("{owner}[]"),
            Part::Keys => format!("{owner} keys"),
            Part::Field(name) => format!("{owner}.{}", self.program.tables.names.text(name)),
            Part::Capture(index) => format!("{owner} capture {index}"),
        }
    }

    fn line(&self, position: Position) -> String {
        let data = &self.program.functions[position.function].blocks[position.block];
        let location = match (data.insts.get(position.index as usize), &data.terminator) {
            (Some(inst), _) => inst.location,
            (None, &Terminator::TailCallValue { location, .. }) => location,
            _ => None,
        };
        match location.map(|location| self.program.tables.metadata.locations[location].line) {
            Some(line) => format!(" of line {line}"),
            None => format!(" of {}", self.program.function_name(position.function)),
        }
    }
}
