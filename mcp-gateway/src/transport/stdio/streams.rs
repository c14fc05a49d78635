//! Takes standard input and output for the protocol alone.

use std::io::{self, Read, Write};

pub(crate) struct Streams {
    pub(super) input: Box<dyn Read + Send>,
    pub(super) output: Box<dyn Write + Send>,
}

impl Streams {
    /// From here on, whatever else prints to standard output reaches standard error, be it C code
    /// or a child process, and whatever else reads standard input finds it empty.
    #[cfg(unix)]
    pub(crate) fn claim() -> io::Result<Self> {
        use std::fs::File;
        use std::os::fd::AsFd;

        let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        // A launcher that shared its own pipes may have left them non-blocking.
        for stream in [&input, &output] {
            rustix::io::ioctl_fionbio(stream, false)?;
        }
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Self { input: Box::new(input), output: Box::new(output) })
    }

    #[cfg(windows)]
    pub(crate) fn claim() -> io::Result<Self> {
        use filedescriptor::{FileDescriptor, StdioDescriptor};

        let input =
            FileDescriptor::redirect_stdio(&std::fs::File::open("NUL")?, StdioDescriptor::Stdin);
        let output = FileDescriptor::redirect_stdio(&io::stderr(), StdioDescriptor::Stdout);
        Ok(Self {
            input: Box::new(input.map_err(io::Error::other)?),
            output: Box::new(output.map_err(io::Error::other)?),
        })
    }
}
