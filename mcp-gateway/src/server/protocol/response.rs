//! A JSON-RPC response, ready to be sent.

use super::batch::Reservation;

#[derive(Debug)]
pub(crate) struct Response {
    pub(crate) status: Status,
    /// A JSON-RPC response, or a batch of them, on one line.
    pub(crate) json: String,
    /// A batch's reply counts against the limit until the transport drops the response.
    _reservation: Option<Reservation>,
}

impl Response {
    pub(super) fn new(status: Status, json: String) -> Self {
        Self { status, json, _reservation: None }
    }

    pub(super) fn of_batch((json, reservation): (String, Reservation)) -> Self {
        Self { status: Status::Answered, json, _reservation: Some(reservation) }
    }
}

impl AsRef<[u8]> for Response {
    fn as_ref(&self) -> &[u8] {
        self.json.as_bytes()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Answered,
    /// The message could not be taken up at all.
    Rejected,
    NoSuchMethod,
}
