//! Compares the cost of a call with that of other frameworks. It needs Linux, two cores, wrk and redis-server.
//!
//! Words after `--` select the rows whose label, such as "a call: rmcp", contains one of them.

mod chart;
mod contender;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../end_to_end/access/issuer.rs"]
mod issuer;
mod round;
mod workload;

use std::collections::BTreeMap;
use std::process::Command;

use contender::Contender;
use round::Figures;
use workload::Workload;

/// Rows that have a target are measured in every round, and the others in every third round.
const ROUNDS: usize = 21;
const CHART: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/performance.svg");

struct Row {
    workload: Workload,
    contender: Contender,
    by_round: BTreeMap<usize, Figures>,
}

fn main() {
    assert!(
        Command::new(gateway_tests::interop("install")).arg("speed").status().unwrap().success()
    );
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let mut rows = Vec::new();
    for workload in Workload::ALL {
        let contenders = match workload {
            Workload::Call => {
                let baseline = std::env::var_os(contender::BASELINE).map(|_| Contender::Baseline);
                [
                    &[Contender::Floor],
                    &Contender::SIDE_BY_SIDE[..],
                    &Contender::VARIANTS,
                    baseline.as_slice(),
                ]
                .concat()
            }
            Workload::LoneCall => vec![Contender::Floor, Contender::Gateway, Contender::Rmcp],
            _ => Contender::SIDE_BY_SIDE.into(),
        };
        let is_chosen = |contender: &Contender| {
            let name = format!("{}: {}", workload.name(), contender.name());
            chosen.is_empty() || chosen.iter().any(|word| name.contains(word))
        };
        rows.extend(contenders.into_iter().filter(is_chosen).map(|contender| Row {
            workload,
            contender,
            by_round: BTreeMap::new(),
        }));
    }
    for round in 1..=ROUNDS {
        eprintln!("round {round} of {ROUNDS}");
        let mut due: Vec<_> =
            rows.iter_mut().filter(|row| row.has_target() || round % 3 == 0).collect();
        due.sort_by_key(|row| row.contender.is_slow());
        for side_by_side in
            due.chunk_by_mut(|one, next| one.workload == next.workload && !next.contender.is_slow())
        {
            let servers: Vec<_> =
                side_by_side.iter().map(|row| (row.contender, row.workload)).collect();
            for (row, figures) in side_by_side.iter_mut().zip(round::run(&servers)) {
                row.by_round.insert(round, figures);
            }
        }
    }

    println!(
        "| Work | Server | CPU per call, µs | Over the floor | Over the gateway | Calls a second | p50, ms | p99, ms | Peak memory, MB | First answer, ms |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|");
    for row in &rows {
        let beside = |contender| {
            rows.iter().find(|other| other.workload == row.workload && other.contender == contender)
        };
        row.print(beside(Contender::Floor), beside(Contender::Gateway));
    }
    let row_of = |contender| rows.iter().find(|row| row.contender == contender);
    if let Some((ours, baseline)) = row_of(Contender::SyncInterval).zip(row_of(Contender::Baseline))
    {
        println!("\nOver the baseline: {}", cell(ours.cost_over(baseline), "×"));
    }
    let compared = rows.iter().filter(|row| {
        row.workload == Workload::Call && Contender::SIDE_BY_SIDE.contains(&row.contender)
    });
    let bars: Vec<_> = compared
        .map(|row| (row.contender.name(), quartiles(row.each(|figures| figures.cpu_us))[1]))
        .collect();
    std::fs::write(CHART, chart::svg(&bars)).unwrap();
    eprintln!("the chart is in {CHART}");
}

impl Row {
    fn has_target(&self) -> bool {
        use Contender::{Baseline, Floor, Gateway, ManyKeys, ManyTools, Rmcp, SyncInterval};
        self.workload == Workload::Call
            && matches!(
                self.contender,
                Floor | Gateway | Rmcp | ManyTools | ManyKeys | SyncInterval | Baseline
            )
    }

    fn each(&self, figure: fn(&Figures) -> f64) -> Vec<f64> {
        self.by_round.values().map(figure).collect()
    }

    /// Compares the costs round by round, since a shared machine's speed drifts.
    fn cost_over(&self, other: &Self) -> Vec<f64> {
        let ratio =
            |(round, own): (_, &Figures)| Some(own.cpu_us / other.by_round.get(round)?.cpu_us);
        self.by_round.iter().filter_map(ratio).collect()
    }

    fn print(&self, floor: Option<&Self>, gateway: Option<&Self>) {
        let over = |other: Option<&Self>| {
            other
                .filter(|other| other.contender != self.contender)
                .map_or_else(String::new, |other| cell(self.cost_over(other), "×"))
        };
        let cells = [
            self.workload.name().into(),
            self.contender.name().into(),
            cell(self.each(|figures| figures.cpu_us), ""),
            over(floor),
            over(gateway),
            cell(self.each(|figures| figures.per_second), ""),
            cell(self.each(|figures| figures.p50_ms), ""),
            cell(self.each(|figures| figures.p99_ms), ""),
            cell(self.each(|figures| figures.peak_mb), ""),
            cell(self.each(|figures| figures.start_ms), ""),
        ];
        println!("| {} |", cells.join(" | "));
    }
}

fn quartiles(mut figures: Vec<f64>) -> [f64; 3] {
    figures.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarters| figures[figures.len() * quarters / 4])
}

fn cell(figures: Vec<f64>, unit: &str) -> String {
    let [lower, median, upper] = quartiles(figures);
    let decimals = usize::from(median < 100.0) + usize::from(median < 10.0);
    format!("{median:.decimals$}{unit} ±{:.0}%", 50.0 * (upper - lower) / median)
}
