//! Compares the cost of a call with that of other frameworks. It needs Linux, two cores, wrk and redis-server.
//!
//! Words after `--` choose the rows whose workload and server, as in "a call: rmcp", hold one of them.

mod chart;
mod contender;
#[path = "../../end_to_end/access/issuer.rs"]
mod issuer;
mod round;
mod workload;

use std::process::Command;

use contender::Contender;
use round::Figures;
use workload::Workload;

/// A plain call is measured in each, and any other work in every third.
const ROUNDS: usize = 15;
const CHART: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/performance.svg");

struct Row {
    workload: Workload,
    contender: Contender,
    rounds: Vec<Figures>,
}

fn main() {
    assert!(
        Command::new(gateway_tests::interop("install")).arg("speed").status().unwrap().success()
    );
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let mut rows = Vec::new();
    for workload in Workload::ALL {
        let mut contenders = Vec::from(Contender::SIDE_BY_SIDE);
        if workload == Workload::Call {
            contenders = [&[Contender::Floor], &contenders[..], &Contender::VARIANTS].concat();
        }
        let is_chosen = |contender: &Contender| {
            let name = format!("{}: {}", workload.name(), contender.name());
            chosen.is_empty()
                || *contender == Contender::Floor
                || chosen.iter().any(|word| name.contains(word))
        };
        rows.extend(contenders.into_iter().filter(is_chosen).map(|contender| Row {
            workload,
            contender,
            rounds: Vec::new(),
        }));
    }
    for round in 1..=ROUNDS {
        eprintln!("round {round} of {ROUNDS}");
        for row in rows.iter_mut().filter(|row| row.workload == Workload::Call || round % 3 == 0) {
            row.rounds.push(round::run(row.contender, row.workload));
        }
    }

    let floor = rows[0].spread(|figures| figures.cpu_us)[1];
    println!(
        "| Work | Server | CPU per call, µs | Over the floor | Calls a second | p50, ms | p99, ms | Peak memory, MB | First answer, ms |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for row in &rows {
        row.print(floor);
    }
    let compared = rows.iter().filter(|row| {
        row.workload == Workload::Call && Contender::SIDE_BY_SIDE.contains(&row.contender)
    });
    let bars: Vec<_> = compared
        .map(|row| (row.contender.name(), row.spread(|figures| figures.cpu_us)[1]))
        .collect();
    std::fs::write(CHART, chart::svg(&bars)).unwrap();
    eprintln!("the chart is in {CHART}");
}

impl Row {
    /// The three quartiles.
    fn spread(&self, figure: fn(&Figures) -> f64) -> [f64; 3] {
        let mut figures: Vec<_> = self.rounds.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        [1, 2, 3].map(|quarters| figures[figures.len() * quarters / 4])
    }

    fn print(&self, floor: f64) {
        let cell = |figure| {
            let [lower, median, upper] = self.spread(figure);
            let decimals = usize::from(median < 100.0) + usize::from(median < 10.0);
            format!("{median:.decimals$} ±{:.0}%", 50.0 * (upper - lower) / median)
        };
        let cells = [
            self.workload.name().into(),
            self.contender.name().into(),
            cell(|figures| figures.cpu_us),
            format!("{:.2}×", self.spread(|figures| figures.cpu_us)[1] / floor),
            cell(|figures| figures.per_second),
            cell(|figures| figures.p50_ms),
            cell(|figures| figures.p99_ms),
            cell(|figures| figures.peak_mb),
            cell(|figures| figures.start_ms),
        ];
        println!("| {} |", cells.join(" | "));
    }
}
