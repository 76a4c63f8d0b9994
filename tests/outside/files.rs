//! What a program writes reaches its file however it ends, and a write that fails is an error.

use std::fs;

use crate::{back_ends, outcome};

#[test]
fn open_files_are_flushed_however_the_program_ends() {
    let writes = "f = open('global', 'w'); f.write('kept')
        ring = [open('cycle', 'wb')]; ring.append(ring); ring[0].write(b'kept')
        open('dropped', 'a').write('kept')
        finish = (ending) => { g = open('local', 'w'); g.write('kept'); ending(); g.name }";
    for (ending, status) in [("0", 0), ("import('sys').exit(3)", 3), ("1 / 0", 1)] {
        for mut command in back_ends(&["-c", &format!("{writes}\nfinish(() => {{ {ending} }})\nf.name")]) {
            let folder = tempfile::tempdir().unwrap();
            // The leak check would close the files by freeing them.
            let ended = outcome(command.current_dir(&folder).env_remove("CATNIP_LEAK_CHECK"));
            assert_eq!(ended.0, Some(status), "{ended:?}");
            for name in ["global", "cycle", "dropped", "local"] {
                assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), "kept", "{name} after {ending}");
            }
        }
    }
}

#[test]
fn a_failed_write_is_an_error() {
    for rest in
        ["f.flush()", "f.close()", "with g = f { 0 }", "f.write('x' * 100000)", "f = None", "import('sys').exit(0)"]
    {
        for mut command in back_ends(&["-c", &format!("f = open('/dev/full', 'w'); f.write('x')\n{rest}")]) {
            let (status, _, stderr) = outcome(&mut command);
            assert!(status == Some(1) && stderr.contains("No space left on device"), "{rest}: {status:?} {stderr}");
        }
    }
}
