//! The text within an element.

use roxmltree::Node;

use crate::section::collapse_whitespace;

/// An element's text on one line, with `^` before what is set as a superscript.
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
