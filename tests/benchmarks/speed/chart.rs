//! Draws a bar chart of each server's calls per second of CPU time.

const LEFT: f64 = 230.0;
const LONGEST: f64 = 400.0;
const ROW: u32 = 34;

/// Each row has a name and the microseconds of CPU time for a call. The first is ours.
pub(crate) fn svg(rows: &[(&str, f64)]) -> String {
    let least = rows.iter().map(|(_, cpu_us)| *cpu_us).fold(f64::MAX, f64::min);
    let bar = |(row, (name, cpu_us)): (u32, &(&str, f64))| {
        let (top, length, fill) = (
            44 + row * ROW,
            LONGEST * least / cpu_us,
            if row == 0 { "#1f6feb" } else { "#8c959f" },
        );
        let (baseline, guards) = (top + 17, if row == 0 { ", every guard on" } else { "" });
        format!(
            "<text x='{}' y='{baseline}' text-anchor='end'>{name}{guards}</text>\
             <rect x='{LEFT}' y='{top}' width='{length:.1}' height='24' fill='{fill}'/>\
             <text x='{:.1}' y='{baseline}'>{:.0}</text>",
            LEFT - 10.0,
            LEFT + length + 8.0,
            1e6 / cpu_us
        )
    };
    let bars: Vec<_> = (0..).zip(rows).map(bar).collect();
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='{}' font-family='sans-serif' font-size='14'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LEFT}' y='26' font-weight='bold'>Calls for each second of CPU time</text>\n{}\n</svg>\n",
        50 + ROW as usize * rows.len(),
        bars.join("\n")
    )
}
