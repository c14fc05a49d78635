//! Reads a request's body, within bounds on size and time.

use std::time::Duration;

use http::HeaderMap;
use http::header::EXPECT;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::timeout;

use super::refusal::Refusal;
use crate::protocol::MAX_REQUEST;

const READ_WITHIN: Duration = Duration::from_secs(30);
const DISCARD_WITHIN: Duration = Duration::from_secs(2);

/// A body that, if dropped unread, is discarded in the background for a moment. Closing on a client
/// that is still sending would reset the connection, and it would never see why it was refused.
pub(super) struct UnreadBody {
    incoming: Option<Incoming>,
    /// A client that sent `Expect: 100-continue` waits to be asked for its body.
    is_being_sent: bool,
}

impl UnreadBody {
    pub(super) fn new(incoming: Incoming, headers: &HeaderMap) -> Self {
        Self { incoming: Some(incoming), is_being_sent: !headers.contains_key(EXPECT) }
    }

    pub(super) fn check_declared_length(&self) -> Result<(), Refusal> {
        let declared = self.incoming.as_ref().map_or(0, |incoming| incoming.size_hint().lower());
        if declared > MAX_REQUEST as u64 { Err(Refusal::TooLarge) } else { Ok(()) }
    }

    pub(super) async fn read(mut self) -> Result<Vec<u8>, Refusal> {
        self.is_being_sent = true;
        let mut bytes = Vec::new();
        let reading = async {
            while let Some(incoming) = &mut self.incoming {
                match incoming.frame().await.transpose().map_err(|_| Refusal::BodyBroken)? {
                    Some(frame) => {
                        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
                    }
                    None => self.incoming = None,
                }
                if bytes.len() > MAX_REQUEST {
                    return Err(Refusal::TooLarge);
                }
            }
            Ok(())
        };
        timeout(READ_WITHIN, reading).await.map_err(|_| Refusal::BodyStalled)??;
        Ok(bytes)
    }
}

impl Drop for UnreadBody {
    fn drop(&mut self) {
        let unread =
            self.incoming.take().filter(|incoming| self.is_being_sent && !incoming.is_end_stream());
        if let (Some(mut incoming), Ok(runtime)) = (unread, tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move {
                timeout(DISCARD_WITHIN, async { while let Some(Ok(_)) = incoming.frame().await {} })
                    .await
            });
        }
    }
}
