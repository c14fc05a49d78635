//! A call's arguments. Parsed, they can be 130 times the size of their text, so whatever makes a
//! call wait packs them first.

use crate::util::json::Document;

#[derive(Default)]
pub(crate) struct Arguments {
    document: Document,
    /// While this is set, it stands for the document's value.
    packed: Option<Box<str>>,
}

impl Arguments {
    pub(crate) fn pack(&mut self) {
        self.packed.get_or_insert_with(|| self.document.value.take().to_string().into());
    }

    pub(super) fn parsed(&mut self) -> &mut Document {
        if let Some(text) = self.packed.take() {
            self.document.value =
                serde_json::from_str::<Document>(&text).expect("it was JSON").value;
        }
        &mut self.document
    }

    pub(super) fn discard(&mut self) {
        *self = Self::default();
    }
}

impl From<Document> for Arguments {
    fn from(document: Document) -> Self {
        Self { document, packed: None }
    }
}
