//! Goldens of the resolved tree. Each `resolve/NAME.cat` gives the text, or the diagnostics, in
//! `resolve/NAME.hir`. `UPDATE_GOLDENFILES=1` rewrites them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use catnipc_frontend::hir::{Expr, Program};
use catnipc_frontend::settings::{Inline, NdMode, Overrides, Settings};
use catnipc_frontend::{Analysis, FileSystem, Request, analyze};

struct Disk;

impl FileSystem for Disk {
    fn locate(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok().filter(|path| path.is_file())
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        fs::read_to_string(path)
    }
}

fn cases() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/resolve"))
}

fn request(text: &str) -> Request<'_> {
    Request {
        name: "main.cat",
        text,
        path: None,
        current_dir: cases(),
        search_path: &[],
        preludes: &[],
        overrides: Overrides::default(),
        files: &Disk,
        catalogue: catnipc_stdlib::catalogue(),
    }
}

fn render(Analysis { sources, diagnostics, program, .. }: Analysis) -> String {
    let diagnostics = diagnostics.iter().map(|diagnostic| diagnostic.render(&sources, false));
    let text: String = diagnostics.chain(program.as_ref().map(Program::to_string)).collect();
    text.replace(cases().to_str().unwrap(), "CASES")
}

#[test]
fn goldens() {
    let mut mint = goldenfile::Mint::new(cases());
    for entry in fs::read_dir(cases()).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "cat") {
            let text = fs::read_to_string(&path).unwrap();
            let name = path.file_name().unwrap().to_str().unwrap();
            let analysis = analyze(Request { name, path: Some(&path), ..request(&text) });
            let mut golden = mint.new_goldenfile(Path::new(name).with_extension("hir")).unwrap();
            golden.write_all(render(analysis).as_bytes()).unwrap();
        }
    }
}

#[test]
fn preludes_come_first_and_use_the_search_path() {
    let preludes = ["os.path", "shapes:s", "charts:!"].map(|prelude| prelude.parse().unwrap());
    let text = render(analyze(Request { preludes: &preludes, search_path: &["lib".into()], ..request("draw()") }));
    let expected = r#"
  @path = import("os.path" from Any)
  @s = import("shapes" as m1)
  import("charts" as m2, @draw = draw)
  @draw()
"#;
    assert!(text.contains(expected), "{text}");
}

#[test]
fn pragmas_hold_for_their_own_file_and_yield_to_overrides() {
    let text = r#"
        pragma("optimize", 1); pragma("nd_workers", 8); pragma("tco", True)
        never = () => { pragma("optimize", 3, "surplus"); pragma("nd_mode", "THREAD") }
        pragma("jit", "all"); pragma("pure", "f"); pragma("pure", "g"); pragma("pure", "g", enable=False)
        pragma("warning", False); pragma("warning", True, name="W1"); pragma("inline", "never", function="f")
        import("lib.shapes")
    "#;
    let program = analyze(Request { overrides: "tco:off".parse().unwrap(), ..request(text) }).program.unwrap();
    let [main, shapes] = [0, 1].map(|position| &program.modules.as_values_slice()[position].settings);
    assert_eq!((main.optimize, main.nd_workers, main.nd_mode), (3, 8, NdMode::Thread));
    assert!(main.jit && !main.tco);
    assert!(main.pure.get("f") && !main.pure.get("g"));
    assert!(main.warns("W1") && !main.warns("W2"));
    assert_eq!((main.inline.get("f"), main.inline.get("g")), (Inline::Never, Inline::Auto));
    assert_eq!(*shapes, Settings { tco: false, ..Settings::default() });
}

#[test]
fn nested_comparison_chains_do_not_multiply() {
    fn size(expr: &Expr) -> usize {
        let mut total = 1;
        expr.for_each_child(|child| total += size(child));
        total
    }

    let depth = 30;
    let text = format!("{}x{}", "0 < f(".repeat(depth), ") < 9".repeat(depth));
    let program = analyze(request(&text)).program.unwrap();
    assert!(size(&program.functions[program.modules[Program::MAIN].top_level].body) < 40 * depth);
}
