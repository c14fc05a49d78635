//! The notifications that are sent before a request's response.

use serde_json::json;
use tokio::sync::broadcast::{self, error::RecvError};

use super::id::Id;
use crate::tool::Progress;

const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
/// The number of progress reports to buffer. A client that falls further behind loses the oldest
/// reports, and never blocks the tool.
const REPORTS_KEPT: usize = 64;

/// The stream of notifications for one request, which ends no later than the request does.
pub(crate) struct Notifications(Kind);

enum Kind {
    Progress { token: Id, reports: broadcast::Receiver<(u64, Option<u64>)> },
    Acknowledgement { subscription: Option<Id> },
}

impl Notifications {
    pub(super) fn of_progress(token: Id) -> (Progress, Self) {
        let (reporter, reports) = broadcast::channel(REPORTS_KEPT);
        // Sending fails only if the client has disconnected.
        let progress = Progress::to(move |done, total| drop(reporter.send((done, total))));
        (progress, Self(Kind::Progress { token, reports }))
    }

    pub(super) fn of_subscription(id: Id) -> Self {
        Self(Kind::Acknowledgement { subscription: Some(id) })
    }

    /// Returns the next notification as JSON. Dropping the future loses no notification.
    pub(crate) async fn next(&mut self) -> Option<String> {
        let (method, params) = match &mut self.0 {
            Kind::Progress { token, reports } => {
                let (done, total) = loop {
                    match reports.recv().await {
                        Ok(report) => break report,
                        Err(RecvError::Lagged(_)) => {}
                        Err(RecvError::Closed) => return None,
                    }
                };
                let mut params = json!({ "progressToken": token, "progress": done });
                if let Some(total) = total {
                    params["total"] = total.into();
                }
                ("notifications/progress", params)
            }
            // The tool list never changes, so the acknowledgement accepts no notification types.
            Kind::Acknowledgement { subscription } => {
                let id = subscription.take()?;
                let params = json!({ "_meta": { META_SUBSCRIPTION: id }, "notifications": {} });
                ("notifications/subscriptions/acknowledged", params)
            }
        };
        Some(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string())
    }
}
