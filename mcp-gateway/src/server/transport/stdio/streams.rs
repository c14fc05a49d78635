//! Takes standard input and output for one user alone.

use std::fs::File;
use std::io::{self, Read, Write};

pub(crate) struct Streams {
    pub(super) input: Box<dyn Read + Send>,
    pub(super) output: Box<dyn Write + Send>,
}

impl Streams {
    pub(crate) fn claim() -> io::Result<Self> {
        Ok(Self { input: claim_input()?, output: claim_output()? })
    }
}

/// From here on, whatever else prints to standard output reaches standard error, be it C code or a
/// child process.
#[cfg(unix)]
pub(crate) fn claim_output() -> io::Result<Box<dyn Write + Send>> {
    let output = blocking_copy(io::stdout())?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(Box::new(output))
}

/// From here on, whatever else reads standard input finds it empty.
#[cfg(unix)]
fn claim_input() -> io::Result<Box<dyn Read + Send>> {
    let input = blocking_copy(io::stdin())?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(Box::new(input))
}

#[cfg(unix)]
fn blocking_copy(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    // A launcher that shared its own pipes may have left them non-blocking.
    rustix::io::ioctl_fionbio(&stream, false)?;
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

#[cfg(windows)]
use filedescriptor::{FileDescriptor, StdioDescriptor};

#[cfg(windows)]
pub(crate) fn claim_output() -> io::Result<Box<dyn Write + Send>> {
    let output = FileDescriptor::redirect_stdio(&io::stderr(), StdioDescriptor::Stdout);
    Ok(Box::new(output.map_err(io::Error::other)?))
}

#[cfg(windows)]
fn claim_input() -> io::Result<Box<dyn Read + Send>> {
    let input = FileDescriptor::redirect_stdio(&File::open("NUL")?, StdioDescriptor::Stdin);
    Ok(Box::new(input.map_err(io::Error::other)?))
}
