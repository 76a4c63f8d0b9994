//! Passes that rewrite a loop as a whole.

pub mod first_iterations;
pub mod table_walks;
pub mod versions;
pub mod waiting;
