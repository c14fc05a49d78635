//! A query's rows, as every database gives them.

use std::ops::Range;

use serde_json::Value;

/// One value of a row.
#[derive(Clone, Copy)]
pub(crate) enum Content<'a> {
    Integer(i64),
    Real(f64),
    Text(&'a str),
    Blob(&'a [u8]),
    /// One item of a blob, which only a `u8` takes.
    Byte(u8),
    /// One valid JSON value, with no space around it. It may be null, a boolean, or a number with any digits.
    Json(&'a str),
}

/// How much a database's values say of their types.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Typing {
    #[default]
    Strict,
    /// A number may stand for a boolean, and a time with no offset for one in UTC. A row of one column is that value.
    Loose,
}

/// The values of all rows share two buffers, so that a row takes no allocation.
#[derive(Default)]
pub(crate) struct Rows {
    /// The names of the columns, if there is a row.
    pub(crate) columns: Vec<String>,
    pub(super) typing: Typing,
    /// For each row, its keys in a page, in a form that binds again as exactly the same value.
    pub(crate) keys: Vec<Vec<Value>>,
    values: Vec<Stored>,
    texts: String,
    bytes: Vec<u8>,
}

enum Stored {
    Number(Content<'static>),
    Text(Range<usize>),
    Json(Range<usize>),
    Blob(Range<usize>),
}

impl Rows {
    pub(crate) fn new(typing: Typing) -> Self {
        Self { typing, ..Self::default() }
    }

    /// Adds the next value of the current row.
    pub(crate) fn push(&mut self, content: Content<'_>) {
        let mut kept = |text: &str| {
            self.texts.push_str(text);
            self.texts.len() - text.len()..self.texts.len()
        };
        self.values.push(match content {
            Content::Integer(integer) => Stored::Number(Content::Integer(integer)),
            Content::Real(real) => Stored::Number(Content::Real(real)),
            Content::Byte(byte) => Stored::Number(Content::Byte(byte)),
            Content::Text(text) => Stored::Text(kept(text)),
            Content::Json(json) => Stored::Json(kept(json)),
            Content::Blob(bytes) => {
                self.bytes.extend(bytes);
                Stored::Blob(self.bytes.len() - bytes.len()..self.bytes.len())
            }
        });
    }

    /// Adds a text in the form that it has within a row of JSON, so that it fills the same fields. Returns how many bytes that adds.
    #[cfg(feature = "postgres")]
    pub(crate) fn push_json_string(&mut self, text: &str) -> usize {
        let start = self.texts.len();
        if text.bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
            self.texts.push_str(&Value::from(text).to_string());
        } else {
            self.texts.extend(["\"", text, "\""]);
        }
        self.values.push(Stored::Json(start..self.texts.len()));
        self.texts.len() - start - text.len()
    }

    /// Ends a row, which must have had a value for each column.
    pub(crate) fn end_row(&mut self, keys: Vec<Value>) {
        self.keys.push(keys);
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(crate) fn truncate(&mut self, rows: usize) {
        self.keys.truncate(rows);
    }

    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = Content<'_>> {
        self.values[row * self.columns.len()..][..self.columns.len()].iter().map(
            |value| match value {
                Stored::Number(number) => *number,
                Stored::Text(range) => Content::Text(&self.texts[range.clone()]),
                Stored::Json(range) => Content::Json(&self.texts[range.clone()]),
                Stored::Blob(range) => Content::Blob(&self.bytes[range.clone()]),
            },
        )
    }
}
