//! The modules of the standard library.

mod atexit;
mod base64;
mod bisect;
mod calendar;
mod collections;
mod contextlib;
mod copy;
mod csv;
mod datetime;
mod decimal;
mod entropy;
mod functools;
mod hashlib;
mod heapq;
mod http;
mod io;
mod itertools;
mod json;
mod math;
mod operator;
mod os;
mod pathlib;
mod random;
mod re;
mod signal;
mod statistics;
mod string;
mod sys;
mod time;
mod types;
mod walk;

use catnipc_runtime::LibraryModule;

/// No code of an executable reads this list, so that it links just what it uses.
pub static ALL: &[&LibraryModule] = &[
    &atexit::MODULE,
    &base64::MODULE,
    &bisect::MODULE,
    &collections::MODULE,
    &contextlib::MODULE,
    &copy::MODULE,
    &csv::MODULE,
    &datetime::MODULE,
    &decimal::MODULE,
    &functools::MODULE,
    &hashlib::MODULE,
    &heapq::MODULE,
    &http::MODULE,
    &io::MODULE,
    &itertools::MODULE,
    &json::MODULE,
    &math::MODULE,
    &operator::MODULE,
    &os::MODULE,
    &os::path::MODULE,
    &pathlib::MODULE,
    &random::MODULE,
    &re::MODULE,
    &signal::MODULE,
    &statistics::MODULE,
    &string::MODULE,
    &sys::MODULE,
    &time::MODULE,
    &types::MODULE,
];
