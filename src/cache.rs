//! The executables that `run` has made, kept in the user's cache folder under a digest of all that
//! they were made from. An entry appears in one step and never changes, so runs need no lock.

use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use catnipc_targets::link::{is_whole_executable, write_atomically};
use sha2::{Digest, Sha256};

use crate::compile::Job;
use crate::input::Question;

/// Beyond this, the entries that were used least recently are removed.
const CAPACITY_BYTES: u64 = 256 << 20;

/// The place of one program in the cache, whether or not it is there yet.
pub struct Entry {
    pub path: PathBuf,
}

impl Entry {
    /// Returns the entry of a program, or `None` if the user has no cache folder.
    pub fn of(job: &impl Hash) -> Option<Entry> {
        let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let folder = named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("catnipc");
        // Two builds of one version may differ, so the compiler is known by its file too.
        let compiler = env::current_exe().and_then(fs::metadata).ok()?;
        let mut digest = Fingerprint::default();
        (env!("CARGO_PKG_VERSION"), compiler.ino(), compiler.len(), compiler.modified().ok(), job).hash(&mut digest);
        Some(Entry { path: folder.join(format!("{:x}", digest.0.finalize())) })
    }

    /// Records a use, and returns whether the program is there. A crash of the system may have left part of it.
    pub fn is_ready(&self) -> bool {
        open_as_used(&self.path).is_ok_and(|file| is_whole_executable(&file))
    }

    pub fn store(&self, executable: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().expect("an entry is in the cache folder");
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        trim(folder, CAPACITY_BYTES.saturating_sub(executable.len() as u64))?;
        write_atomically(&self.path, executable, true)
    }
}

/// Leads from a main file to its entry without parsing it. It lists what the last analysis asked of the disk, and
/// names the entry that the same answers give.
pub struct Shortcut {
    path: PathBuf,
}

impl Shortcut {
    /// Finds the record for `job`, which must not have been analysed yet.
    pub fn of(job: &Job) -> Option<Shortcut> {
        Some(Shortcut { path: Entry::of(job)?.path.with_extension("inputs") })
    }

    pub fn follow(&self, job: &Job) -> Option<Entry> {
        let text = open_as_used(&self.path).and_then(io::read_to_string).ok()?;
        let (expected, questions): (PathBuf, Vec<Question>) = serde_json::from_str(&text).ok()?;
        job.disk.ask(&questions);
        Entry::of(job).filter(|entry| entry.path == expected)
    }

    pub fn record(&self, job: &Job, entry: &Entry) -> io::Result<()> {
        write_atomically(&self.path, &serde_json::to_vec(&(&entry.path, job.disk.questions()))?, false)
    }
}

fn open_as_used(path: &Path) -> io::Result<File> {
    // A cache that cannot be written to can still be used.
    File::open(path).inspect(|file| _ = file.set_modified(SystemTime::now()))
}

/// Keeps the most recently used files that fit in `capacity` bytes.
fn trim(folder: &Path, capacity: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?.filter_map(describe).collect();
    entries.sort_unstable();
    let mut total = 0;
    for (_, size, path) in entries.into_iter().rev() {
        total += size;
        if total > capacity {
            // Another run may have removed it first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// Feeds what `Hash` writes to a digest that is long enough never to collide.
#[derive(Default)]
struct Fingerprint(Sha256);

impl Hasher for Fingerprint {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize()[..8].iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_least_recently_used_entries_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let entries = [0, 1, 2, 3].map(|age| {
            let path = folder.path().join(age.to_string());
            fs::write(&path, [0; 10]).unwrap();
            File::open(&path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60 + age)).unwrap();
            path
        });
        open_as_used(&entries[3]).unwrap();
        trim(folder.path(), 25).unwrap();
        assert_eq!(entries.map(|path| path.exists()), [true, false, false, true]);
    }
}
