//! Passes that rewrite a loop as a whole.

mod counters;
pub mod first_iterations;
pub mod pair_loops;
pub mod reversed_loops;
pub mod table_walks;
pub mod versions;
pub mod waiting;
