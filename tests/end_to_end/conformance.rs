//! Runs MCP's conformance suite, and the official clients on features that the reference tools lack.

mod with_sdks {
    use std::process::Command;

    use gateway_tests::{CLIENTS, Finished, Installation, interop};
    use serde_json::json;

    use crate::fixture;

    /// The suite fails on an unlisted failure or warning, and on a listed scenario that passes.
    fn assert_conforms(revision: &str) {
        let server = Installation::of(env!("CARGO_BIN_EXE_conformance-gateway")).serve();
        let mut suite = Command::new(interop("node_modules/.bin/node"));
        suite
            .arg(interop("node_modules/.bin/conformance"))
            .args(["server", "--url", &server.url(), "--suite", "all", "--spec-version", revision])
            .arg("--expected-failures")
            .arg(interop(&format!("not-applicable/{revision}.yaml")));
        let Finished { code, stdout, stderr } = Finished::of(suite.current_dir(server.path("")));
        println!("{stdout}{stderr}");
        assert_eq!(code, Some(0));
        assert!(server.outcomes().contains(&"ok".into()));
    }

    #[test]
    #[ignore = "needs the suite; run tests/interop/install"]
    fn revision_2026_07_28_conforms() {
        assert_conforms("2026-07-28");
    }

    #[test]
    #[ignore = "needs the suite; run tests/interop/install"]
    fn revision_2025_11_25_conforms() {
        assert_conforms("2025-11-25");
    }

    #[test]
    #[ignore = "needs the SDKs; run tests/interop/install"]
    fn each_client_takes_blocks_progress_and_mirrored_arguments() {
        let routed = json!({ "region": " é\n", "shard": -7, "options": { "fresh": true } });
        let calls = json!([
            { "name": "media", "arguments": {} },
            { "name": "route", "arguments": routed },
            { "name": "wait", "arguments": {} },
        ]);
        let server = fixture().serve();
        for entry in [json!({ "url": server.url() }), server.client_config(&["--stdio"])] {
            for client in CLIENTS {
                // `wait` returns only once its report has reached the client.
                let report = client.run(&entry, &calls, &server.path("gate"));
                std::fs::remove_file(server.path("gate")).unwrap();
                assert_eq!(report["results"][0]["content"][5]["type"], "resource_link");
                assert_eq!(report["results"][1]["structuredContent"], routed);
                assert_eq!(report["results"][2]["content"][0]["text"], "through");
            }
        }
    }
}
