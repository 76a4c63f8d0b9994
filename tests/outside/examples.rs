//! The tools of `examples/`, on their samples.

use crate::{assert_golden, back_ends, outcome, printed};

fn check(tool: &str, arguments: &[&str]) {
    let script = format!("examples/{tool}.cat");
    for mut command in back_ends(&[&script]) {
        assert_golden(&format!("examples/{tool}.out"), &printed(command.args(arguments)));
    }
    let (status, stdout, stderr) = outcome(&mut back_ends(&[&script]).next().unwrap());
    assert!(status == Some(1) && stdout.is_empty() && stderr.starts_with("usage:"), "{stderr}");
}

#[test]
fn log_summary() {
    check("log_summary", &["examples/samples/access.log"]);
}

#[test]
fn csv_report() {
    check("csv_report", &["examples/samples/sales.csv", "region", "amount"]);
}

#[test]
fn json_filter() {
    check("json_filter", &["examples/samples/users.json", "address.city=Orléans", "age>30"]);
}
