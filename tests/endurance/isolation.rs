use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use gateway_tests::eventually;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use crate::client::{Client, modern_call, post, slowest_for_another_caller};
use crate::{assert_quick, serve, totals};

const SLOTS: usize = 8;

/// Repeats `work` on `threads` threads for as long as `during` runs.
fn meanwhile<T>(threads: usize, work: impl Fn() + Sync, during: impl FnOnce() -> T) -> T {
    struct Done<'a>(&'a AtomicBool);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    work();
                }
            });
        }
        let _even_on_a_panic = Done(&is_done);
        during()
    })
}

#[test]
fn a_caller_is_served_beside_2000_connections_that_idle_or_dribble() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let server = serve();
    let whole = post(&[], &" ".repeat(100_000));
    let starts = ["", "", "POST /mcp HTTP/1.1\r\nx-slow: a", whole.trim_end_matches(' ')];
    let crowd: Vec<_> = starts
        .iter()
        .cycle()
        .take(2000)
        .map(|start| (start.is_empty(), server.connect(start)))
        .collect();
    eventually("them to be accepted", || (server.descriptors() > 2000).then_some(()));

    let dribble = || {
        crowd
            .iter()
            .filter(|(is_idle, _)| !is_idle)
            .for_each(|(_, stream)| drop((&*stream).write_all(b" ")));
        thread::sleep(Duration::from_millis(20));
    };
    assert_quick(
        "the slowest call beside 2,000 connections",
        meanwhile(1, dribble, || slowest_for_another_caller(&server)),
        100,
    );
    println!("peak memory with them: {} MB", server.peak_memory() >> 20);
    assert!(server.peak_memory() < 150 << 20);
}

#[test]
fn a_tool_that_hangs_blocks_or_panics_at_its_limit_refuses_further_calls_while_other_tools_answer()
{
    let server = serve();
    let requests = ["hang", "block"].map(|tool| modern_call(tool, json!({})));
    let stuck: Vec<_> =
        requests.iter().cycle().take(2 * SLOTS).map(|request| server.connect(request)).collect();
    eventually("every slot to be taken", || {
        (server.log().matches("stuck").count() == 2 * SLOTS).then_some(())
    });

    let crash = || {
        Client::of(&server).expect(&modern_call("crash", json!({})), r#""isError":true"#);
        thread::sleep(Duration::from_millis(5));
    };
    meanwhile(2 * SLOTS, crash, || {
        let mut client = Client::of(&server);
        let refusals =
            requests.iter().cycle().take(500).map(|request| client.expect(request, "is busy"));
        assert_quick("the slowest refusal of a busy tool", refusals.max().unwrap(), 100);
        assert_quick(
            "the slowest call beside stuck and panicking tools",
            slowest_for_another_caller(&server),
            100,
        );
    });
    drop(stuck);
    let totals = totals(server);
    assert!(
        totals["cancelled"] == 2 * SLOTS as u64
            && totals["overloaded"] >= 500
            && totals["panicked"] > SLOTS as u64,
        "{totals:?}"
    );
}
