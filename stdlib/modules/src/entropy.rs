//! Unpredictable bytes from the operating system.

use std::io;

use catnipc_runtime::Result;
use rustix::rand::{GetRandomFlags, getrandom};

pub(crate) fn fill(mut buffer: &mut [u8]) -> Result<()> {
    while !buffer.is_empty() {
        let count = getrandom(&mut *buffer, GetRandomFlags::empty()).map_err(io::Error::from)?;
        buffer = &mut buffer[count..];
    }
    Ok(())
}
