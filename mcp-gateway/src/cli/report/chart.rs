//! Draws the timeline as an SVG chart of stacked bars.

use indicatif::HumanCount;
use maud::{Markup, html};

use super::outcomes::Split;
use super::timeline::Timeline;

// Lengths are in SVG user units, which are small enough that integers give sufficient precision.
const LEFT: usize = 700;
const WIDTH: usize = 8700;
const TOP: u64 = 100;
const HEIGHT: u64 = 1700;
const MAX_BAR_WIDTH: usize = 500;
/// The minimum height of a bar segment, so that one refusal among a million calls is visible.
const MIN_SEGMENT_HEIGHT: u64 = 12;
const LABELS: usize = 6;

pub(super) fn of(timeline: &Timeline<'_>) -> Markup {
    let bars = timeline.bars();
    let most = round_up(bars.iter().map(|(_, calls)| calls.total()).max().unwrap_or(0));
    let step = WIDTH / bars.len().max(1);
    let width = (step * 4 / 5).min(MAX_BAR_WIDTH);
    let scaled = |count: u64| {
        u64::try_from(u128::from(count) * u128::from(HEIGHT) / u128::from(most)).unwrap_or(HEIGHT)
    };
    let parts = |calls: Split| {
        let mut top = TOP + HEIGHT;
        Split::PARTS.into_iter().zip(calls.0).filter(|(_, count)| *count > 0).map(
            move |(part, count)| {
                let height = scaled(count).max(MIN_SEGMENT_HEIGHT);
                top = top.saturating_sub(height);
                (part, count, top, height)
            },
        )
    };

    html! {
        figure {
            svg viewBox="0 0 9800 2100" role="img" aria-label={ "Requests per " (timeline.describe_width()) } {
                @for count in [0, most / 2, most] {
                    @let y = TOP + HEIGHT - scaled(count);
                    line x1=(LEFT) x2=(LEFT + WIDTH) y1=(y) y2=(y) {}
                    text x=(LEFT - 60) y=(y + 40) text-anchor="end" { (HumanCount(count)) }
                }
                @for (index, (start, calls)) in bars.iter().enumerate() {
                    @let (middle, label) = (LEFT + index * step + step / 2, start.strftime(timeline.label_form()).to_string());
                    @for ((class, name), count, top, height) in parts(*calls) {
                        rect class=(class) x=(middle - width / 2) y=(top) width=(width) height=(height) {
                            title { (label) ": " (name) ": " (HumanCount(count)) }
                        }
                    }
                    @if index % bars.len().div_ceil(LABELS) == 0 {
                        line x1=(middle) x2=(middle) y1=(TOP + HEIGHT) y2=(TOP + HEIGHT + 60) {}
                        text x=(middle) y=(TOP + HEIGHT + 200) text-anchor="middle" { (label) }
                    }
                }
            }
            figcaption {
                "Requests per " (timeline.describe_width())
                @for (class, name) in Split::PARTS {
                    span.key { i class=(class) {} (name) }
                }
            }
        }
    }
}

/// Returns a round, even number that is at least `count`.
fn round_up(count: u64) -> u64 {
    let power = 10_u64.pow(count.checked_ilog10().unwrap_or(0));
    let round = [2, 4, 6, 8, 10].into_iter().map(|digit| power.saturating_mul(digit));
    round.filter(|round| *round >= count).min().unwrap_or(u64::MAX)
}
