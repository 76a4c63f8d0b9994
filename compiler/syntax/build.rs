//! Generates the parser from its grammar.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const GRAMMAR: &str = "src/grammar.lalrpop";
    println!("cargo::rerun-if-changed={GRAMMAR}");
    lalrpop::Configuration::new().emit_whitespace(false).set_out_dir(std::env::var("OUT_DIR")?).process_file(GRAMMAR)
}
