//! Passes that rewrite a loop for the containers that it is speculated to read.

pub mod table_walks;
pub mod versions;
