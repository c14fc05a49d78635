//! A thread started before the sandbox is applied, which does the gateway's own work that the
//! sandbox forbids.

use std::io;
use std::sync::mpsc;
use std::thread;

pub(crate) struct Unconfined(mpsc::Sender<Box<dyn FnOnce() + Send>>);

impl Unconfined {
    pub(crate) fn start(name: &str) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        thread::Builder::new()
            .name(name.into())
            .spawn(move || jobs.into_iter().for_each(|job| job()))?;
        Ok(Self(sender))
    }

    pub(crate) fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let (done, result) = mpsc::channel();
        // If the thread has ended, `done` is dropped, so `recv` returns an error.
        let _ = self.0.send(Box::new(move || drop(done.send(job()))));
        result.recv().map_err(io::Error::other)?
    }
}
