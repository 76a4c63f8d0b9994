//! The pool of `ND.thread`.

use super::Job;
use crate::{Result, Value};

pub(super) fn run(job: Job, items: &[Value]) -> Result<Vec<Value>> {
    items.iter().map(|item| job.run(item)).collect()
}
