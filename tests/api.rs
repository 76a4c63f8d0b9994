//! The Rust API, as another crate meets it.

use std::fs;
use std::process::Command;

use catnipc::{Backend, Error, Script, Severity};

fn runs_in_a_process_of_its_own(backend: Backend) {
    let run = |source| Script::new(source).run(backend, &["a b"]).unwrap();
    let exited = run("print(argv[1:]); eprint(\"note\"); import(\"sys\").exit(3)");
    assert_eq!((&*exited.stdout, &*exited.stderr), (&b"['a b']\n"[..], &b"note\n"[..]));
    assert_eq!(exited.status.code(), Some(3));
    let raised = run("print(1); 1 // 0");
    assert_eq!((&*raised.stdout, raised.status.code()), (&b"1\n"[..], Some(1)));
    assert!(String::from_utf8(raised.stderr).unwrap().contains("ZeroDivisionError"));
}

#[test]
fn the_vm_gives_output_and_status() {
    runs_in_a_process_of_its_own(Backend::Vm);
}

#[test]
fn native_code_gives_output_and_status() {
    runs_in_a_process_of_its_own(Backend::Native);
}

#[test]
fn settings_outrank_pragmas_and_earlier_settings() {
    let script = Script::new("pragma(\"optimize\", 1); [catnip.optimize, catnip.tco]");
    let script = script.optimize("0,tco:off").unwrap().optimize("level:high").unwrap();
    assert_eq!(script.run(Backend::Vm, &[]).unwrap().stdout, b"[3, False]\n");
    assert!(matches!(script.optimize("level:9"), Err(Error::Failed(_))));
}

#[test]
fn diagnostics_are_data() {
    let warnings = Script::new("x = 1\nprint(2)").check().unwrap();
    assert_eq!(warnings.iter().map(|it| (it.severity, it.code)).collect::<Vec<_>>(), [(Severity::Warning, "unused")]);
    let Err(Error::Refused(errors)) = Script::new("1\ny = )").run(Backend::Vm, &[]) else { panic!("it ran") };
    assert_eq!((errors[0].code, errors[0].line, errors[0].column), ("SyntaxError", 2, 5));
    assert!(errors[0].to_string().contains("y = )"));
}

#[test]
fn a_file_is_built_with_its_imports() {
    let folder = tempfile::tempdir().unwrap();
    let [main, module, program] = ["main.cat", "geo.cat", "app"].map(|name| folder.path().join(name));
    fs::write(&main, "import(\"geo\").SIDES").unwrap();
    fs::write(&module, "SIDES = 4").unwrap();
    let script = Script::read(main).unwrap();
    assert!(matches!(script.build(module), Err(Error::Failed(_))));
    script.build(&program).unwrap();
    // Through a shell, since a file that a parallel test's child still holds open cannot be run.
    assert_eq!(
        Command::new("sh").args(["-c", "cp \"$0\" \"$0.copy\" && \"$0.copy\""]).arg(program).output().unwrap().stdout,
        b"4\n"
    );
}
