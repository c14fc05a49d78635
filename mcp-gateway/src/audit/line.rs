//! Spells an event as the fields of a line. `docs/audit-format.md` gives their names and order.

use serde::Serialize;

use super::key::Digest;
use super::record::{CallRecord, Event, KeyChange, Who};
use crate::access::Caller;
use crate::util::json::{self, append};

/// Adds to an object that has a field already. The names need no escapes, so they are only copied.
pub(super) struct Fields<'a>(pub(super) &'a mut Vec<u8>);

impl Fields<'_> {
    #[inline]
    pub(super) fn add(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        json::write(self.named(name), value);
        self
    }

    #[inline]
    pub(super) fn named(&mut self, name: &str) -> &mut Vec<u8> {
        append(self.0, [",\"", name, "\":"]);
        self.0
    }

    pub(super) fn event(&mut self, event: &Event) -> &mut Self {
        match event {
            Event::Call(call) => self.add("event", "call").call(call),
            Event::List { who, tools } => self.add("event", "list").who(who).add("tools", tools),
            Event::Start { gateway, version, key_id, manifest, reach, sandbox } => self
                .add("event", "start")
                .add("gateway", gateway)
                .add("version", version)
                .add("key_id", key_id)
                .add("manifest", manifest)
                .add("reach", reach)
                .add("sandbox", sandbox),
            Event::Prune { who, before, records, cuts } => self
                .add("event", "prune")
                .who(who)
                .add("before", before)
                .add("records", records)
                .add("cuts", cuts),
            Event::Keys { who, change } => self.add("event", "keys").who(who).key_change(change),
            Event::Stop => self.add("event", "stop"),
        }
    }

    fn call(&mut self, call: &CallRecord) -> &mut Self {
        let CallRecord { who, tool, outcome, duration_us, count, fingerprint, touched } = call;
        self.who(who)
            .add("tool", tool)
            .add("outcome", outcome)
            .add("duration_us", duration_us)
            .add("count", count)
            .digest("fingerprint", *fingerprint)
            .add("touched", touched)
    }

    fn who(&mut self, who @ Who { caller, transport, peer, trace }: &Who) -> &mut Self {
        let caller = caller.as_ref();
        self.add("auth", &who.auth())
            .add("caller", &who.name())
            .add("credential_id", &caller.and_then(Caller::credential_id))
            .add("subject", &caller.and_then(Caller::subject))
            .add("tenant", &caller.and_then(Caller::tenant))
            .add("transport", transport)
            .add("peer", peer)
            .add("trace_id", trace)
    }

    /// The names differ from those for the operator who made it.
    fn key_change(&mut self, change: &KeyChange) -> &mut Self {
        self.add("action", &change.action)
            .add("key_name", &change.name)
            .add("key_credential_id", &change.key_credential_id)
            .add("key_tools", &change.key_tools)
            .add("key_tenant", &change.key_tenant)
            .add("key_delegate", &change.key_delegate)
            .add("key_expires", &change.key_expires)
            .add("old_keys_end", &change.old_keys_end)
    }

    /// Hex needs no escapes either.
    #[inline]
    pub(super) fn digest(&mut self, name: &str, digest: Option<Digest>) -> &mut Self {
        let Some(digest) = digest else { return self.add(name, &()) };
        let out = self.named(name);
        out.push(b'"');
        out.extend_from_slice(&digest.digits());
        out.push(b'"');
        self
    }
}
