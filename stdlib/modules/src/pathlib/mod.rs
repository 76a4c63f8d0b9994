//! `pathlib`: paths as objects.

mod disk;
mod glob;
mod pure;

use catnipc_abi::operator::{BinaryOp, CompareOp};
use catnipc_builtins::filesystem::{PathText, names};
use catnipc_builtins::type_object::{TypeObject, constructor};
use catnipc_runtime::core::delegation::Recipe;
use catnipc_runtime::protocol::{compare, hash, text};
use catnipc_runtime::{
    Args, Builtin, Error, List, Name, Object, Result, Text, TextBuf, Trace, Tuple, Value, builtins, concat_text,
    library_module, members, serialize_fields,
};

use self::disk::*;
use self::glob::{full_match, glob, matches, rglob};
use self::pure::*;

library_module! {
    pathlib,
    values: members![
        "PurePath": type PURE_PATH,
        "PurePosixPath": type PURE_POSIX_PATH,
        "Path": type PATH,
        "PosixPath": type POSIX,
    ],
    methods: &[("PosixPath", METHODS)],
}

const NEW_PURE: Builtin = constructor!("PurePath" = |args| construct(args, true), [pure]);
/// Making a path touches no file, but whoever has one can.
const NEW_CONCRETE: Builtin = constructor!("Path" = |args| construct(args, false), [io]);

static PURE_PATH: TypeObject = TypeObject::new("pathlib._local.PurePath", NEW_PURE, is_path).with_methods(PURE_METHODS);

static PURE_POSIX_PATH: TypeObject =
    TypeObject::new("pathlib._local.PurePosixPath", NEW_PURE, is_path).with_parent(&PURE_PATH);

static PATH: TypeObject = TypeObject::new("pathlib._local.Path", NEW_CONCRETE, is_concrete)
    .with_parent(&PURE_PATH)
    .with_statics(builtins![cwd()[program_state], home()[program_state],])
    .with_methods(METHODS);

static POSIX: TypeObject = TypeObject::new("pathlib._local.PosixPath", NEW_CONCRETE, is_concrete).with_parent(&PATH);

/// The methods that do not look at the disk come first, and end with `full_match`.
static PURE_METHODS: &[Builtin] = METHODS.split_at(14).0;

static METHODS: &[Builtin] = builtins![
    as_posix as "__fspath__"(path) [pure],
    as_posix as "__str__"(path) [pure],
    as_posix(path) [pure],
    as_uri(path) [pure],
    is_absolute(path) [pure],
    is_relative_to(path; other) [pure],
    relative_to(path, other; ; walk_up) [pure],
    joinpath(path, segments) [pure],
    with_segments(path, segments) [pure],
    with_name(path; name) [pure],
    with_stem(path; stem) [pure],
    with_suffix(path; suffix) [pure],
    matches as "match"(path; path_pattern; case_sensitive) [pure],
    full_match(path; pattern; case_sensitive) [pure],
    absolute(path) [program_state],
    resolve(path; strict) [io],
    expanduser(path) [program_state],
    readlink(path) [io],
    stat(path; ; follow_symlinks) [io],
    lstat(path) [io],
    exists(path; ; follow_symlinks) [io],
    is_file(path; ; follow_symlinks) [io],
    is_dir(path; ; follow_symlinks) [io],
    is_symlink(path) [io],
    is_mount(path) [io],
    is_fifo(path) [io],
    is_socket(path) [io],
    is_block_device(path) [io],
    is_char_device(path) [io],
    owner(path; ; follow_symlinks) [io],
    group(path; ; follow_symlinks) [io],
    samefile(path; other_path) [io],
    open(path; mode, buffering, encoding, errors, newline) [io, finalized],
    read_text(path; encoding, errors, newline) [io],
    read_bytes(path) [io],
    write_text(path; data, encoding, errors, newline) [io],
    write_bytes(path; data) [io],
    iterdir(path) [io],
    glob(path; pattern; case_sensitive, recurse_symlinks) [io],
    rglob(path; pattern; case_sensitive, recurse_symlinks) [io],
    walk(path; top_down, on_error, follow_symlinks) [io],
    touch(path; mode, exist_ok) [io],
    mkdir(path; mode, parents, exist_ok) [io],
    chmod(path; mode) [io],
    symlink_to(path; target, target_is_directory) [io],
    hardlink_to(path; target) [io],
    rename(path; target) [io],
    rename as "replace"(path; target) [io],
    unlink(path; missing_ok) [io],
    rmdir(path) [io],
];

#[derive(Trace)]
struct Path {
    /// With no empty or `.` names, but for the empty path, which is `.`.
    text: TextBuf,
    is_pure: bool,
}

fn is_path(value: &Value) -> bool {
    value.downcast::<Path>().is_some()
}

fn is_concrete(value: &Value) -> bool {
    value.downcast::<Path>().is_some_and(|path| !path.is_pure)
}

fn construct(args: Args, is_pure: bool) -> Result<Value> {
    if !args.keywords.is_empty() {
        return Err(Error::type_error("Path() takes no keyword arguments"));
    }
    Path::new("".into(), is_pure).extended(args.positional)
}

fn concrete(text: &Text) -> Value {
    Value::object(Path::new(text, false))
}

fn segment(value: &Value) -> Result<PathText<'_>> {
    if let Some(path) = value.downcast::<Path>() {
        return Ok(path.on_disk());
    }
    PathText::of(value).ok().filter(|segment| !segment.is_bytes).ok_or_else(|| {
        Error::type_error(format!(
            "argument should be a str or an os.PathLike object where __fspath__ returns a str, not '{}'",
            text::type_name(value)
        ))
    })
}

impl Path {
    fn new(text: &Text, is_pure: bool) -> Path {
        Path { text: names::assemble(names::split_root(text).0, names::parts(text)), is_pure }
    }

    fn on_disk(&self) -> PathText<'_> {
        PathText::string(&*self.text)
    }

    /// Another path of the same class.
    fn derive(&self, text: &Text) -> Value {
        Value::object(Path::new(text, self.is_pure))
    }

    fn extended(&self, segments: &[Value]) -> Result<Value> {
        let mut text = self.text.clone();
        for value in segments {
            names::push(&mut text, &segment(value)?);
        }
        Ok(self.derive(&text))
    }

    fn root(&self) -> &Text {
        names::split_root(&self.text).0
    }

    fn parts(&self) -> impl DoubleEndedIterator<Item = &Text> {
        Some(self.root()).filter(|root| !root.is_empty()).into_iter().chain(names::parts(&self.text))
    }

    fn name(&self) -> &Text {
        names::parts(&self.text).next_back().unwrap_or_default()
    }

    fn stem_and_suffix(&self) -> (&Text, &Text) {
        let name = self.name();
        name.split_at(name.rfind('.').filter(|&dot| dot > 0 && dot + 1 < name.len()).unwrap_or(name.len()))
    }

    fn suffixes(&self) -> Value {
        let name = if self.name().ends_with('.') { "".into() } else { self.name().trim_start_matches('.') };
        List::of(name.split('.').skip(1).map(|suffix| concat_text!['.', suffix].into()))
    }

    fn parents(&self) -> Value {
        let ancestors = std::iter::successors(Some(self.text.as_text()), |path| Some(names::split(path).0));
        let count = names::parts(&self.text).count();
        Tuple::from_vec(ancestors.skip(1).take(count).map(|path| self.derive(path)).collect())
    }
}

impl Object for Path {
    fn type_name(&self) -> &str {
        if self.is_pure { "PurePosixPath" } else { "PosixPath" }
    }

    fn counterpart(&self, _: &Value) -> Option<Result<Recipe>> {
        let class = if self.is_pure { "pathlib.PurePosixPath" } else { "pathlib.PosixPath" };
        Some(Ok(Recipe::new(class, [self.text.as_text().into()])))
    }

    fn write_repr(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_str(self.type_name());
        text::write_items("(", [as_posix(self)].into_iter(), ")", out)
    }

    fn write_str(&self, _: &Value, out: &mut TextBuf) -> Result<()> {
        out.push_text(&self.text);
        Ok(())
    }

    fn hash(&self) -> Option<Result<i64>> {
        Some(Ok(hash::of_path(&self.text)))
    }

    fn equals(&self, other: &Value) -> Option<Result<bool>> {
        Some(Ok(self.text == other.downcast::<Path>()?.text))
    }

    fn order(&self, op: CompareOp, other: &Value) -> Option<Result<bool>> {
        Some(Ok(compare::holds(op, Some(self.text.split('/').cmp(other.downcast::<Path>()?.text.split('/'))))))
    }

    fn binary(&self, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<Value>> {
        if op != BinaryOp::Div {
            return None;
        }
        Some(Ok(self.derive(&names::joined(&segment(left).ok()?, &segment(right).ok()?))))
    }

    fn methods(&self) -> &'static [Builtin] {
        if self.is_pure { PURE_METHODS } else { METHODS }
    }

    fn attribute(&self, _: &Value, name: Name) -> Option<Result<Value>> {
        Some(Ok(match name.text() {
            "name" => self.name().into(),
            "stem" => self.stem_and_suffix().0.into(),
            "suffix" => self.stem_and_suffix().1.into(),
            "suffixes" => self.suffixes(),
            "parent" => self.derive(names::split(&self.text).0),
            "parents" => self.parents(),
            "parts" => Tuple::from_vec(self.parts().map(Value::from).collect()),
            "root" | "anchor" => self.root().into(),
            "drive" => "".into(),
            _ if self.is_pure => return None,
            _ => return PATH.shared_attribute(name),
        }))
    }

    fn attribute_names(&self) -> Vec<TextBuf> {
        ["name", "stem", "suffix", "suffixes", "parent", "parents", "parts", "root", "anchor", "drive"]
            .map(TextBuf::from)
            .into()
    }

    serialize_fields!(text, is_pure);
}
