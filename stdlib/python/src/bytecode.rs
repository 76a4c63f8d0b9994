//! The glue's bytecode, kept in the user's cache folder. Compiling the glue takes longer than all the rest of Python's
//! start. The cache only saves time, so none of its failures is reported.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{env, io, process};

use super::ffi::{Gil, Py, Raised};

/// The permissions that let another user write.
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// The code object of a file of the glue.
pub fn of(gil: Gil, source: &str, file_name: &str) -> Result<Py, Raised> {
    let (sys, marshal) = (gil.import(c"sys")?, gil.import(c"marshal")?);
    let (version, level) =
        (gil.attribute(&sys, "version")?, gil.attribute(&gil.attribute(&sys, "flags")?, "optimize")?);
    let key = digest((gil.as_str(&version)?, gil.as_int(&level), source, file_name));
    let Some(path) = folder().map(|folder| folder.join(format!("glue-{key:016x}"))) else {
        return gil.compile(source, file_name);
    };
    if let Some(data) = read(&path, key) {
        return gil.call(&gil.attribute(&marshal, "loads")?, [&gil.bytes(&data)?], None);
    }
    let code = gil.compile(source, file_name)?;
    let data = gil.call(&gil.attribute(&marshal, "dumps")?, [&code], None)?;
    let _ = write(&path, key, gil.as_bytes(&data)?);
    Ok(code)
}

fn digest(subject: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    subject.hash(&mut hasher);
    hasher.finish()
}

fn folder() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(".cache"))).filter(|it| it.is_absolute())?.join("catnipc"))
}

/// Under `sudo`, the folder may be another user's, whose code must not run.
fn is_own(metadata: &fs::Metadata) -> bool {
    fs::metadata("/proc/self").is_ok_and(|own| own.uid() == metadata.uid())
}

/// A file has a checksum at its end, since Python may crash on damaged bytecode.
fn read(path: &Path, key: u64) -> Option<Vec<u8>> {
    let (mut file, mut contents) = (File::open(path).ok()?, Vec::new());
    file.metadata().ok().filter(|it| is_own(it) && it.mode() & WRITABLE_BY_OTHERS == 0)?;
    file.read_to_end(&mut contents).ok()?;
    let (data, checksum) = contents.split_last_chunk()?;
    (digest((key, data)).to_le_bytes() == *checksum).then(|| data.to_vec())
}

fn write(path: &Path, key: u64, data: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("the file is in the cache folder");
    // Nothing is made in the home of another user, nor for a user who has none.
    let existing = folder.ancestors().take(3).find_map(|each| fs::metadata(each).ok());
    existing.filter(is_own).ok_or(io::ErrorKind::PermissionDenied)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let partial = path.with_extension(process::id().to_string());
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&partial)?;
    let written = file.write_all(&[data, &digest((key, data)).to_le_bytes()].concat());
    written.and_then(|()| fs::rename(&partial, path)).inspect_err(|_| _ = fs::remove_file(&partial))
}
