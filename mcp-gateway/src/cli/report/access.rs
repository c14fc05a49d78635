//! The report section that shows who may call which tools.

use maud::{Markup, html};

use super::markup::{plain, prose};
use super::review::Review;
use crate::util::text::counted;

const MAX_ROWS: usize = 100;

pub(super) fn of(Review { grants, .. }: &Review<'_>) -> Markup {
    html! {
        h3 { "Who may call what" }
        @match grants {
            Err(error) => p.missing { "This is not shown: " (prose(&format!("{error:#}"))) "." },
            Ok(grants) => {
                // Grants with warnings come first, so that a long list drops the others before them.
                @let without_warnings = grants.iter().filter(|grant| grant.warnings.is_empty());
                @let shown = grants.iter().filter(|grant| !grant.warnings.is_empty()).chain(without_warnings).take(MAX_ROWS);
                table #access {
                    thead { tr { th { "Caller" } th { "May call" } th { "Notes" } } }
                    @for grant in shown {
                        tr {
                            th { (prose(&grant.who)) }
                            td { (plain(&grant.tools)) }
                            td {
                                @for warning in &grant.warnings { div.missing { (prose(warning)) } }
                                @for term in &grant.terms { div.aside { (prose(term)) } }
                            }
                        }
                    }
                }
                p.aside {
                    "By the keys and settings as they stand where this page was written."
                    @if grants.len() > MAX_ROWS { " It leaves out " (counted((grants.len() - MAX_ROWS) as u64, "caller")) "; " code { "check" } " lists all." }
                }
            }
        }
    }
}
