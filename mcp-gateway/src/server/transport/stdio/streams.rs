//! Claims standard input and output for the exclusive use of a transport or the audit trail.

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

/// Claims standard output. Anything else that prints there afterwards, including C code and child
/// processes, writes to standard error instead.
#[cfg(unix)]
pub(crate) fn claim_output() -> io::Result<Box<dyn Write + Send>> {
    let output = blocking_copy(io::stdout())?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(Box::new(output))
}

/// Claims standard input. Anything else that reads it afterwards finds it empty.
#[cfg(unix)]
fn claim_input() -> io::Result<Box<dyn Read + Send>> {
    let input = blocking_copy(io::stdin())?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(Box::new(input))
}

#[cfg(unix)]
fn blocking_copy(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    // A parent process that shared its own pipes may have left them non-blocking.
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
