//! Carries out a plan, and tells the transport what it needs to know beforehand.

use std::collections::BTreeSet;
use std::mem;

use super::endpoint::Endpoint;
use super::envelope::Envelope;
use super::error::RpcError;
use super::id::Id;
use super::notifications::Notifications;
use super::plan::{Action, Plan, Planner, Step, Task};
use super::response::Response;
use super::revision::Revision;
use super::{batch, content, cursor, results};
use crate::access::{Auth, Caller};
use crate::audit::{Outcome, Recorded, Unrecorded};
use crate::server::pipeline::{Call, CancelOnDrop, Cancellation, Sender};
use crate::telemetry::{Ending, Request};
use crate::tool::Entry;

/// A message or batch that has been parsed and checked, but not yet answered.
#[must_use = "refusals and calls are recorded only when `answer` is awaited"]
pub(crate) struct Work {
    plan: Plan,
    is_public: bool,
    /// Whether the message came on a shared stream, which keeps a subscription open. HTTP ends one at once.
    is_on_a_stream: bool,
}

impl Work {
    pub(crate) fn read(
        endpoint: &Endpoint,
        sender: &Sender,
        envelope: Envelope<'_>,
        bytes: &[u8],
    ) -> Self {
        let planner = Planner { pipeline: &endpoint.pipeline, sender, envelope };
        Self {
            plan: planner.plan(bytes),
            is_public: envelope.is_public(),
            is_on_a_stream: envelope.headers().is_none(),
        }
    }

    /// Returns the revision that the last `initialize` in this work negotiates, if there is one.
    pub(crate) fn negotiated_revision(&mut self) -> Option<&'static Revision> {
        self.actions().rev().find_map(|action| match action {
            Action::Serve { task: Task::Initialize { settled }, .. } => Some(*settled),
            _ => None,
        })
    }

    /// Returns the ids of the requests that this work asks to cancel.
    pub(crate) fn cancelled_ids(&mut self) -> impl Iterator<Item = &Id> {
        self.actions().filter_map(|action| match action {
            Action::Cancel(id) => Some(&*id),
            _ => None,
        })
    }

    /// Returns a guard for each call, with the call's `id`. Dropping the guard cancels the call.
    pub(crate) fn cancellation_guards(&mut self) -> Vec<(Id, CancelOnDrop)> {
        let make_cancellable = |(id, _, call): (&Id, _, &mut Call)| {
            let (cancel_on_drop, cancellation) = Cancellation::new();
            call.cancellation = cancellation;
            (id.clone(), cancel_on_drop)
        };
        self.calls().map(make_cancellable).collect()
    }

    /// Makes `disconnect` cancel the call, if the call's revision treats a disconnect as cancellation.
    pub(crate) fn cancel_on(&mut self, disconnect: Cancellation) {
        if let Some((.., call)) = self.calls().find(|(_, revision, _)| revision.disconnect_cancels)
        {
            call.cancellation = disconnect;
        }
    }

    /// Returns the notifications to send before the response, if the transport can send them. A batch
    /// has no notifications.
    pub(crate) fn notifications_if(
        &mut self,
        can_be_sent: impl FnOnce() -> bool,
    ) -> Option<Notifications> {
        let Plan::Single(Step { action: Action::Serve { id, task, .. }, .. }) = &mut self.plan
        else {
            return None;
        };
        match task {
            Task::Listen => can_be_sent().then(|| Notifications::of_subscription(id.clone())),
            Task::Call { call, progress_token } => {
                let token = progress_token.take().filter(|_| can_be_sent())?;
                let (progress, notifications) = Notifications::of_progress(token);
                call.progress = progress;
                Some(notifications)
            }
            _ => None,
        }
    }

    /// Returns all the scopes that the calls require, if a token with more scopes would allow a call
    /// that is now forbidden.
    pub(crate) fn scopes_to_ask_for(
        &mut self,
        endpoint: &Endpoint,
        caller: &Caller,
    ) -> Option<String> {
        if caller.auth() != Auth::Oauth {
            return None;
        }
        let mut needed = BTreeSet::new();
        let mut is_lacking = false;
        for Entry { tool, .. } in
            self.calls().filter_map(|(.., call)| endpoint.pipeline.catalog.find(&call.name))
        {
            if let Some(scopes) = caller.scopes_for(tool) {
                needed.extend(scopes);
                is_lacking |= !caller.may_call(tool);
            }
        }
        is_lacking.then(|| needed.into_iter().collect::<Vec<_>>().join(" "))
    }

    /// Records every call as forbidden and runs none, because the client will resend the whole request.
    pub(crate) async fn forbid<T: Clone>(
        mut self,
        endpoint: &Endpoint,
        sender: &Sender,
        refusal: T,
    ) -> Result<Recorded<T>, Unrecorded> {
        let mut recorded = Err(Unrecorded);
        let calls: Vec<_> = self.calls().map(|(.., call)| call).collect();
        for call in calls {
            recorded = Ok(endpoint.pipeline.forbid(sender, call, refusal.clone()).await?);
        }
        recorded
    }

    /// Carries out the work. Returns `None` if no response is required, as for a notification or a
    /// cancelled call.
    pub(crate) async fn answer(mut self, endpoint: &Endpoint, sender: &Sender) -> Option<Response> {
        let Self { plan, is_public, is_on_a_stream } = &mut self;
        let worker =
            Worker { endpoint, sender, is_public: *is_public, is_on_a_stream: *is_on_a_stream };
        match plan {
            Plan::Single(step) => worker.run_step(step).await,
            Plan::Batch(steps) => Box::pin(worker.run_batch(mem::take(steps))).await,
        }
    }

    fn actions(&mut self) -> impl DoubleEndedIterator<Item = &mut Action> {
        let steps = match &mut self.plan {
            Plan::Single(step) => std::slice::from_mut(step),
            Plan::Batch(steps) => steps,
        };
        steps.iter_mut().map(|step| &mut step.action)
    }

    fn calls(&mut self) -> impl Iterator<Item = (&Id, &'static Revision, &mut Call)> {
        self.actions().filter_map(|action| match action {
            Action::Serve { id, revision, task: Task::Call { call, .. } } => {
                Some((&*id, *revision, call))
            }
            _ => None,
        })
    }
}

struct Worker<'a> {
    endpoint: &'a Endpoint,
    sender: &'a Sender,
    is_public: bool,
    is_on_a_stream: bool,
}

impl Worker<'_> {
    /// Runs a batch's steps one at a time, so that a batch uses no more of a tool's slots than one call does.
    async fn run_batch(&self, mut steps: Vec<Step>) -> Option<Response> {
        let waiting = steps.iter().skip(1).map(|step| step.action.memory_of_arguments()).sum();
        let reservation = self.endpoint.batch_memory.reserve_arguments(waiting);
        if reservation.is_none() {
            let refused = |step: Step| Step { action: step.action.refused_for_memory(), ..step };
            steps = steps.into_iter().map(refused).collect();
        }
        let mut reply = batch::Reply::within(&self.endpoint.batch_memory);
        for mut step in steps {
            if !reply.has_room() {
                step.action = step.action.refused_for_memory();
            }
            self.run_step(&mut step).await.inspect(|response| reply.add(&response.json));
            // Yield, because requests that never wait would otherwise occupy the thread for the whole batch.
            tokio::task::yield_now().await;
        }
        reply.finish().map(Response::of_batch)
    }

    /// Runs one step. The step is borrowed, because each nested future would otherwise store a copy of it.
    async fn run_step(&self, Step { action, trace }: &mut Step) -> Option<Response> {
        let pipeline = &self.endpoint.pipeline;
        let mut sender = self.sender.clone();
        sender.origin.trace = trace.or(sender.origin.trace);
        match action {
            Action::Ignore | Action::Cancel(_) => None,
            Action::RecordUnanswerable { tool } => {
                // A notification gets no response, even when its record cannot be written.
                let _ =
                    pipeline.refuse(sender.who(), tool.as_deref(), Outcome::Malformed, ()).await;
                None
            }
            Action::Refuse { error, id, revision, tool } => {
                let respond = |error: &RpcError| match &*id {
                    Some(id) => error.response(id),
                    None => error.response_without_id(*revision),
                };
                Some(
                    match pipeline
                        .refuse(sender.who(), tool.as_deref(), error.outcome, &*error)
                        .await
                    {
                        Ok(recorded) => respond(recorded.into_inner()),
                        Err(unrecorded) => respond(&unrecorded.into()),
                    },
                )
            }
            Action::Serve { id, revision, task } => {
                let span = pipeline.spans.as_ref().map(|spans| {
                    let tool = task.tool().and_then(|name| pipeline.catalog.find(name));
                    spans.open(&Request {
                        method: task.method().name(),
                        revision: revision.name,
                        id: id.as_value(),
                        tool: tool.map(|entry| entry.tool.name()),
                        origin: sender.origin,
                    })
                });
                let (response, ending) = match self.serve(&sender, id, revision, task).await {
                    Ok(served) => served,
                    Err(error) => (Some(error.response(id)), Ending::Error(error.code)),
                };
                if let Some(mut span) = span {
                    span.end(ending);
                }
                response
            }
        }
    }

    async fn serve(
        &self,
        sender: &Sender,
        id: &Id,
        revision: &'static Revision,
        task: &mut Task,
    ) -> Result<(Option<Response>, Ending), RpcError> {
        let Endpoint { pipeline, server, .. } = self.endpoint;
        let response = match task {
            Task::Initialize { settled } => {
                server.response(id, revision, server.initialized(settled))
            }
            Task::Ping => server.response(id, revision, ()),
            Task::Discover => server.response(
                id,
                revision,
                results::cacheable(server.discovered(), revision, self.is_public),
            ),
            Task::Listen if self.is_on_a_stream => return Ok((None, Ending::Answered)),
            Task::Listen => server.subscription_ended(id, revision),
            Task::List { start } => {
                let listing = pipeline.list(sender, *start, cursor::PAGE_SIZE).await?;
                let page = server.listed(listing).map_err(RpcError::rate_limited)?;
                server.response(id, revision, results::cacheable(page, revision, self.is_public))
            }
            Task::Call { call, .. } => {
                let result = match content::call_result(pipeline.call(sender, call).await?) {
                    Ok(result) => result,
                    Err(content::NoResult::UnknownTool) => return Err(RpcError::unknown_tool()),
                    Err(content::NoResult::Cancelled) => return Ok((None, Ending::Cancelled)),
                };
                let ending = if result.is_error() { Ending::ToolError } else { Ending::Answered };
                return Ok((
                    Some(server.response(id, revision, result.in_revision(revision))),
                    ending,
                ));
            }
        };
        Ok((Some(response), Ending::Answered))
    }
}
