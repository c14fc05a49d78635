//! Extracts the text of an XML element.

use roxmltree::Node;

use crate::section::collapse_whitespace;

/// Returns an element's text on one line, with `^` before each superscript.
pub(super) fn text(node: Node<'_, '_>) -> String {
    let mut text = String::new();
    for inner in node.descendants() {
        text.push_str(match inner.tag_name().name() {
            _ if inner.is_text() => inner.text().unwrap_or(""),
            "sup" | "SU" => "^",
            "E" if inner.attribute("T") == Some("51") => "^",
            "img" => " [image not shown] ",
            "br" | "P" | "PSPACE" | "FR" | "LI" => " ",
            _ => "",
        });
    }
    collapse_whitespace(&text)
}
