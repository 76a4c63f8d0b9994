//! Passes within one function, on the values that it computes.

pub mod dse;
pub mod fold;
pub mod gvn;
pub mod induction_variables;
pub mod licm;
pub mod literals;
pub mod sccp;
pub mod simplify;
pub mod simplify_cfg;
pub mod slices;
pub mod unused_values;
