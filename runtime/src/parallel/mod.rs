//! Broadcast, the ND operators, and the thread and process pools that run them.

pub mod broadcast;
pub mod nd;
pub mod transfer;
