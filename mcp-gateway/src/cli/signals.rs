//! Handles the stop signals and the file size limit signal.

use std::io;

/// Returns a future that completes on SIGTERM or Ctrl-C. The handlers are installed immediately, so a
/// signal that arrives before the first poll is not missed.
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

/// Makes a write that exceeds `ulimit -f` return an error, as on a full disk, instead of killing the process.
#[cfg(unix)]
pub(super) fn ignore_file_size_signal() -> io::Result<()> {
    // Tokio never removes a signal handler, so the listener can be dropped.
    tokio::signal::unix::signal(rustix::process::Signal::XFSZ.as_raw().into()).map(drop)
}
