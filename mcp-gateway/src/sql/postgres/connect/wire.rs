//! Sends the protocol's messages on a stream, and reads the server's. Each method may be cancelled and called again.

use std::io;
use std::sync::Arc;

use anyhow::Context;
use bytes::BytesMut;
use postgres_protocol::IsNull;
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_postgres::fallible_iterator::FallibleIterator;
use tokio_postgres::types::{self, ToSql, Type};

use super::long_report::LongReport;
use super::request::{UNNAMED, prepare};
use super::row::Row;
use super::server_error::ServerError;
use super::shared_stream::Stream;

/// The least room for one read, which is what the server sends at a time.
const READ_SIZE: usize = 8192;

pub(crate) struct Wire {
    stream: Stream,
    outgoing: BytesMut,
    incoming: BytesMut,
    peeked: Option<Message>,
    /// While this is set, it collects the detail of each notice.
    pub(crate) notices: Option<Vec<String>>,
    /// The statements of `kept_rows` that the server has, or `None` behind a pooler.
    pub(super) kept: Option<Vec<&'static str>>,
    long_report: Option<LongReport>,
    /// How many requests the server has yet to finish.
    unanswered: usize,
}

impl Wire {
    pub(crate) fn new(stream: Stream) -> Self {
        Self {
            stream,
            outgoing: BytesMut::new(),
            incoming: BytesMut::new(),
            peeked: None,
            notices: None,
            kept: None,
            long_report: None,
            unanswered: 0,
        }
    }

    /// Returns the buffer for a request, which must be one simple query or end with one `Sync`.
    pub(crate) fn request(&mut self) -> &mut BytesMut {
        self.unanswered += 1;
        &mut self.outgoing
    }

    /// Returns the answer's next message, or `None` once the server is ready for the next request.
    pub(crate) async fn next(&mut self) -> io::Result<Option<Message>> {
        if let Some(message) = self.peeked.take() {
            return Ok(Some(message));
        }
        while self.unanswered > 0 {
            match self.parse()? {
                Some(Message::ReadyForQuery(_)) => self.unanswered -= 1,
                Some(Message::NoticeResponse(body)) if let Some(notices) = &mut self.notices => {
                    let detail = body.fields().find(|field| Ok(field.type_() == b'D'))?;
                    notices.extend(
                        detail.map(|field| String::from_utf8_lossy(field.value_bytes()).into()),
                    );
                }
                // The server may send these at any time.
                Some(
                    Message::NoticeResponse(_)
                    | Message::NotificationResponse(_)
                    | Message::ParameterStatus(_),
                ) => {}
                Some(message) => return Ok(Some(message)),
                None => self.send_and_read().await?,
            }
        }
        Ok(None)
    }

    /// Waits for the answer to begin, and returns whether it begins well.
    pub(crate) async fn is_alive(&mut self) -> bool {
        self.peeked = self.next().await.ok().flatten();
        !matches!(self.peeked, None | Some(Message::ErrorResponse(_)))
    }

    /// Reads to the end of the answer, and fails if that has an error.
    pub(crate) async fn finish(&mut self) -> anyhow::Result<()> {
        while let Some(message) = self.next().await? {
            if let Message::ErrorResponse(body) = message {
                return Err(ServerError::parse(&body)?.into());
            }
        }
        Ok(())
    }

    /// Runs statements that have no parameters, after the answer that is under way.
    pub(crate) async fn run(&mut self, sql: &str) -> anyhow::Result<()> {
        while self.next().await?.is_some() {}
        frontend::query(sql, self.request())?;
        self.finish().await
    }

    /// Runs one statement with these values, each of its own type, and returns all its rows.
    pub(crate) async fn rows(
        &mut self,
        sql: &str,
        values: &[(&(dyn ToSql + Sync), Type)],
    ) -> anyhow::Result<Vec<Row>> {
        self.rows_of(UNNAMED, Some(sql), values).await
    }

    /// Runs a statement that takes longer to plan than to run. A session of our own keeps it under this name.
    pub(crate) async fn kept_rows(
        &mut self,
        name: &'static str,
        sql: &str,
        values: &[(&(dyn ToSql + Sync), Type)],
    ) -> anyhow::Result<Vec<Row>> {
        let Some(kept) = &self.kept else { return self.rows(sql, values).await };
        let is_new = !kept.contains(&name);
        let rows = self.rows_of(name, is_new.then_some(sql), values).await?;
        self.kept.get_or_insert_default().extend(is_new.then_some(name));
        Ok(rows)
    }

    /// Without `sql`, the server has the statement already.
    async fn rows_of(
        &mut self,
        name: &str,
        sql: Option<&str>,
        values: &[(&(dyn ToSql + Sync), Type)],
    ) -> anyhow::Result<Vec<Row>> {
        const BINARY: [i16; 1] = [1];
        while self.next().await?.is_some() {}
        let write = |(value, ty): &(&(dyn ToSql + Sync), Type), request: &mut BytesMut| {
            let is_null = matches!(value.to_sql_checked(ty, request)?, types::IsNull::Yes);
            Ok(if is_null { IsNull::Yes } else { IsNull::No })
        };
        let request = self.request();
        if let Some(sql) = sql {
            prepare(request, name, sql, values.iter().map(|(_, ty)| ty.oid()))?;
        }
        frontend::bind(UNNAMED, name, BINARY, values, write, BINARY, request)
            .map_err(|_| io::Error::other("a value does not fit its type"))?;
        frontend::describe(b'P', UNNAMED, request)?;
        frontend::execute(UNNAMED, 0, request)?;
        frontend::sync(request);
        let (mut columns, mut rows) = (Arc::default(), Vec::new());
        while let Some(message) = self.next().await? {
            match message {
                Message::RowDescription(body) => {
                    let fields =
                        body.fields().map(|field| Ok((field.name().into(), field.type_oid())));
                    columns = fields.collect::<Vec<_>>()?.into();
                }
                Message::DataRow(body) => rows.push(Row { columns: Arc::clone(&columns), body }),
                Message::ErrorResponse(body) => return Err(ServerError::parse(&body)?.into()),
                _ => {}
            }
        }
        Ok(rows)
    }

    pub(crate) async fn row(&mut self, sql: &str) -> anyhow::Result<Row> {
        self.rows(sql, &[]).await?.pop().context("the server gave no row")
    }

    fn parse(&mut self) -> io::Result<Option<Message>> {
        // The notices that are collected have a query's tree, which is needed whole.
        if self.long_report.is_none() && self.notices.is_none() {
            self.long_report = LongReport::start(&mut self.incoming);
        }
        let Some(report) = &mut self.long_report else { return Message::parse(&mut self.incoming) };
        let Some(mut shortened) = report.read(&mut self.incoming)? else { return Ok(None) };
        self.long_report = None;
        Message::parse(&mut shortened)
    }

    async fn send_and_read(&mut self) -> io::Result<()> {
        self.stream.write_all_buf(&mut self.outgoing).await?;
        self.stream.flush().await?;
        self.incoming.reserve(READ_SIZE);
        match self.stream.read_buf(&mut self.incoming).await? {
            0 => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection was closed")),
            _ => Ok(()),
        }
    }
}
