//! The signals that a gateway handles: the request to stop, and that of a file which is too large.

use std::io;

/// SIGTERM or Ctrl-C. It listens from the moment that it is called, so that none is missed before the first poll.
#[cfg(unix)]
pub(super) fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
pub(super) fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

/// Makes a write past `ulimit -f` fail as one to a full disk does, where it would end the process.
#[cfg(unix)]
pub(super) fn ignore_file_size_signal() -> io::Result<()> {
    // The handler stays for good, whether or not anyone listens.
    tokio::signal::unix::signal(rustix::process::Signal::XFSZ.as_raw().into()).map(drop)
}
