//! The methods of a path that only look at its text.

use std::fmt::Write;

use catnipc_builtins::filesystem::names;
use catnipc_runtime::{Error, Rest, Result, Text, Value, concat_text};

use super::{Path, segment};

pub(super) fn as_posix(path: &Path) -> Value {
    path.text.as_text().into()
}

pub(super) fn is_absolute(path: &Path) -> bool {
    path.text.starts_with('/')
}

pub(super) fn as_uri(path: &Path) -> Result<String> {
    if !is_absolute(path) {
        return Err(Error::value("relative path can't be expressed as a file URI"));
    }
    let mut uri = String::from("file://");
    for byte in path.text.to_os()?.as_encoded_bytes().iter().copied() {
        if byte.is_ascii_alphanumeric() || b"/_.-~".contains(&byte) {
            uri.push(byte.into());
        } else {
            let _ = write!(uri, "%{byte:02X}");
        }
    }
    Ok(uri)
}

pub(super) fn joinpath(path: &Path, segments: Rest) -> Result<Value> {
    path.extended(segments.0)
}

pub(super) fn with_segments(path: &Path, segments: Rest) -> Result<Value> {
    Path::new("".into(), path.is_pure).extended(segments.0)
}

fn is_within(path: &Path, base: &Path) -> bool {
    path.root() == base.root() && names::shared_parts(&path.text, &base.text) == names::parts(&base.text).count()
}

pub(super) fn is_relative_to(path: &Path, other: &Value) -> Result<bool> {
    Ok(is_within(path, &Path::new(&segment(other)?, true)))
}

pub(super) fn relative_to(path: &Path, other: &Value, walk_up: Option<bool>) -> Result<Value> {
    let base = Path::new(&segment(other)?, true);
    let (own, other) = (as_posix(path), as_posix(&base));
    if walk_up != Some(true) && !is_within(path, &base) {
        return Err(Error::value(format!("{own:?} is not in the subpath of {other:?}")));
    }
    if path.root() != base.root() {
        return Err(Error::value(format!("{own:?} and {other:?} have different anchors")));
    }
    if names::parts(&base.text).skip(names::shared_parts(&path.text, &base.text)).any(|part| part == "..") {
        return Err(Error::value(format!("'..' segment in {other:?} cannot be walked")));
    }
    Ok(path.derive(&names::relative(&path.text, &base.text)))
}

fn require_name(path: &Path) -> Result<()> {
    if path.name().is_empty() {
        return Err(Error::value(format!("{:?} has an empty name", path.derive(&path.text))));
    }
    Ok(())
}

pub(super) fn with_name(path: &Path, name: &Text) -> Result<Value> {
    if name.is_empty() || name == "." || name.contains('/') {
        return Err(Error::value(format!("Invalid name {:?}", Value::from(name))));
    }
    require_name(path)?;
    Ok(path.derive(&names::joined(names::split(&path.text).0, name)))
}

pub(super) fn with_stem(path: &Path, stem: &Text) -> Result<Value> {
    let suffix = path.stem_and_suffix().1;
    if stem.is_empty() && !suffix.is_empty() {
        return Err(Error::value(format!("{:?} has a non-empty suffix", path.derive(&path.text))));
    }
    with_name(path, &concat_text![stem, suffix])
}

pub(super) fn with_suffix(path: &Path, suffix: &Text) -> Result<Value> {
    if suffix == "." || !(suffix.is_empty() || suffix.starts_with('.')) {
        return Err(Error::value(format!("Invalid suffix {:?}", Value::from(suffix))));
    }
    require_name(path)?;
    with_name(path, &concat_text![path.stem_and_suffix().0, suffix])
}
