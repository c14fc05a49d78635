//! One server under one workload, from its start to its end.

use std::fs;
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use gateway_tests::{Finished, Process, free_port, owed_headers};

use crate::contender::{Contender, Prepared};
use crate::workload::Workload;

const WARM_UP: &str = "1s";
const MEASURED: &str = "1s";

pub(crate) struct Figures {
    pub(crate) cpu_us: f64,
    pub(crate) per_second: f64,
    pub(crate) p50_ms: f64,
    pub(crate) p99_ms: f64,
    pub(crate) peak_mb: f64,
    pub(crate) start_ms: f64,
}

#[expect(clippy::cast_precision_loss, reason = "it is a measurement")]
pub(crate) fn run(contender: Contender, workload: Workload) -> Figures {
    let address = format!("127.0.0.1:{}", free_port());
    let Prepared { installation, mut command, credentials, services: _running } =
        contender.prepare(&address);
    let (url, request) = (format!("http://{address}/mcp"), workload.request());
    let mut headers = owed_headers(workload.revision(), &request);
    headers.extend([
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
    ]);

    let started = Instant::now();
    let server = Process::start(installation, &mut command);
    while TcpStream::connect(&address).is_err() {
        assert!(
            started.elapsed().as_secs() < 60,
            "{} did not start: {}",
            contender.name(),
            server.log()
        );
        std::thread::sleep(Duration::from_micros(500));
    }
    let first =
        headers.iter().fold(ureq::post(&url), |first, (name, value)| first.header(*name, *value));
    let first = first
        .header("authorization", format!("Bearer {}", credentials[0]))
        .config()
        .http_status_as_error(false)
        .proxy(None)
        .build();
    let expected = first.send(request.to_string()).unwrap().body_mut().read_to_string().unwrap();
    let start = started.elapsed();
    assert!(
        expected.parse().is_ok_and(|reply| workload.is_answered_by(&reply)),
        "{}: {expected}",
        contender.name()
    );

    for (name, content) in [
        ("body", request.to_string()),
        ("expected", expected),
        ("credentials", credentials.join("\n")),
    ] {
        fs::write(server.path(name), content).unwrap();
    }
    let load = |duration, sent_before: f64| {
        let mut wrk = Command::new("taskset");
        wrk.args([
            "--cpu-list",
            "1",
            "wrk",
            "--threads",
            "1",
            "--timeout",
            "10s",
            "--connections",
            workload.connections(),
            "--duration",
            duration,
        ]);
        wrk.args(
            headers
                .iter()
                .flat_map(|(name, value)| ["--header".into(), format!("{name}: {value}")]),
        );
        let finished = Finished::of(
            wrk.args([
                "--script",
                concat!(env!("CARGO_MANIFEST_DIR"), "/benchmarks/speed/load.lua"),
                &url,
                "--",
                &sent_before.to_string(),
            ])
            .current_dir(server.path("")),
        );
        let figures: Option<Vec<f64>> =
            finished.stdout.lines().last().and_then(|line| {
                line.split_whitespace().map(|figure| figure.parse().ok()).collect()
            });
        <[f64; 5]>::try_from(figures.unwrap_or_else(|| panic!("{finished:?}"))).unwrap()
    };
    let [_, warming_replies, ..] = load(WARM_UP, 0.0);
    let before = server.cpu_time();
    // It goes on past the credentials just used, those of the requests left in flight too.
    let [correct, replies, duration_us, p50_us, p99_us] = load(MEASURED, warming_replies + 100.0);
    let cpu = server.cpu_time().saturating_sub(before);
    if correct < replies {
        eprintln!(
            "{}: {} of {replies} replies were wrong, and are not counted",
            contender.name(),
            replies - correct
        );
    }
    Figures {
        cpu_us: cpu.as_secs_f64() * 1e6 / correct,
        per_second: correct / duration_us * 1e6,
        p50_ms: p50_us / 1e3,
        p99_ms: p99_us / 1e3,
        peak_mb: server.peak_memory() as f64 / 1e6,
        start_ms: start.as_secs_f64() * 1e3,
    }
}
