//! `open`: a file on a path or on a descriptor.

use std::io::SeekFrom;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use catnipc_runtime::host::standard::Standard;
use catnipc_runtime::protocol::{call, foreign};
use catnipc_runtime::sys::descriptor::Descriptor;
use catnipc_runtime::{Args, Error, OrNone, Result, Value};

use super::mode::Mode;
use super::shared::Shared;
use super::source::Source;
use super::stream::{BUFFER_BYTES, Stream};
use super::system::{self, SystemFile};
use super::text::{Newline, Settings, TextLayer};
use super::{File, Layer};
use crate::codec;
use crate::filesystem::{Concerning, PathText};

/// The permissions of a new file, before the umask.
const PERMISSIONS: u32 = 0o666;

#[expect(clippy::too_many_arguments, reason = "they are Python's")]
pub fn open(
    file: &Value,
    mode: Option<&str>,
    buffering: Option<i64>,
    OrNone(encoding): OrNone<&str>,
    OrNone(errors): OrNone<&str>,
    OrNone(newline): OrNone<&str>,
    closefd: Option<bool>,
    OrNone(opener): OrNone<&Value>,
) -> Result<Value> {
    let mode_name = mode.unwrap_or("r");
    let mode = Mode::parse(mode_name)?;
    let layer = if mode.is_binary {
        let given = [("an encoding", encoding), ("an errors", errors), ("a newline", newline)];
        if let Some((parameter, _)) = given.iter().find(|(_, argument)| argument.is_some()) {
            return Err(Error::value(format!("binary mode doesn't take {parameter} argument")));
        }
        if buffering == Some(0) { Layer::Raw } else { Layer::Buffered }
    } else if buffering == Some(0) {
        return Err(Error::value("can't have unbuffered text I/O"));
    } else {
        let settings = Settings::new(encoding, errors, Newline::parse(newline)?);
        codec::handler(errors)?;
        Layer::of_text(Settings { is_line_buffered: buffering == Some(1), ..settings }).map_err(Error::declined)?
    };
    let (source, name) = match foreign::stand_in(file).unwrap_or(file).as_int() {
        Some(number) => (on_descriptor(number, mode, closefd.unwrap_or(true))?, number.into()),
        None => {
            let path = PathText::of(file)?;
            if closefd == Some(false) {
                return Err(Error::value("Cannot use closefd=False with file name"));
            }
            (on_path(&path, mode, opener)?, path.to_value())
        }
    };
    Ok(over(source, name, (mode, mode_name), layer, buffering))
}

impl Layer {
    pub(super) fn of_text(settings: Settings) -> Result<Layer> {
        Ok(Layer::Text(Box::new(TextLayer::new(settings)?.into())))
    }
}

fn on_descriptor(number: i64, mode: Mode, closes: bool) -> Result<SystemFile> {
    let number = match RawFd::try_from(number) {
        Ok(..0) => return Err(Error::value("negative file descriptor")),
        Ok(number) => number,
        Err(_) => return Err(Error::type_error("expected str, bytes or os.PathLike object, not int")),
    };
    // A descriptor that is refused stays open.
    let mut file = SystemFile::new(Descriptor::lent(number), !mode.writes())?;
    // Were a standard descriptor closed, the next file would take its number and get what is printed.
    if closes && number > Standard::Error as RawFd {
        file.descriptor = Descriptor::owned(number);
    }
    Ok(file)
}

fn on_path(path: &PathText, mode: Mode, opener: Option<&Value>) -> Result<SystemFile> {
    let name = path.to_system()?;
    let descriptor = match opener {
        None => system::open(None, name.as_ref(), mode.flags(), PERMISSIONS)?.concerning(path)?.into(),
        Some(opener) => {
            let answer = call::call(opener, Args::new(&[path.to_value(), mode.flags().bits().into()]))?;
            match answer.as_int().map(RawFd::try_from) {
                Some(Ok(number @ 0..)) => Descriptor::owned(number),
                Some(Ok(number)) => return Err(Error::value(format!("opener returned {number}"))),
                Some(Err(_)) => return Err(Error::overflow("Python int too large to convert to C int")),
                None => return Err(Error::type_error("expected integer from opener")),
            }
        }
    };
    SystemFile::new(descriptor, !mode.writes()).concerning(path)
}

fn over(
    mut source: SystemFile,
    name: Value,
    (mode, mode_name): (Mode, &str),
    mut layer: Layer,
    buffering: Option<i64>,
) -> Value {
    if mode.appends() {
        // A pipe or a terminal has no end to go to.
        let _ = source.seek(SeekFrom::End(0));
    }
    if let Layer::Text(text) = &mut layer {
        text.get_mut().settings.is_line_buffered |= buffering.is_none_or(|size| size < 0) && source.is_terminal();
    }
    let size = match buffering {
        Some(0) => 0,
        Some(size @ 2..) if mode.is_binary => size as usize,
        _ => BUFFER_BYTES,
    };
    // The console has the buffer of standard output.
    let capacity = if mode.writes() && source.console().is_none() { size } else { 0 };
    let stream = Stream::new(Source::System(source), size.clamp(1, BUFFER_BYTES), capacity);
    let mut file = File::new(Shared::new(stream), mode, layer).named(Some(name));
    file.text_mode = (!mode.is_binary).then(|| mode_name.to_owned());
    Value::object(file)
}

/// A text file on one end of a pipe. `mode_name` is `r` or `w`.
pub fn over_pipe(end: OwnedFd, mode_name: &str) -> Result<Value> {
    let (mode, name) = (Mode::parse(mode_name)?, end.as_raw_fd().into());
    let layer = Layer::of_text(Settings::new(None, None, Newline::Translated))?;
    Ok(over(SystemFile::new(end.into(), !mode.writes())?, name, (mode, mode_name), layer, None))
}
