mod with_shared {
    use gateway_tests::{shared, text};
    use serde_json::{Value, json};

    use crate::{assert_does_the_main_job, best, pages, search, section, serve_shared};

    #[test]
    #[ignore = "needs the regulation text in ../shared"]
    fn it_does_the_main_job() {
        assert_does_the_main_job(&serve_shared("40-cfr-141"));
    }

    #[test]
    #[ignore = "needs the regulation text in ../shared"]
    fn a_table_row_is_found_with_its_labels_in_either_format() {
        let server = serve_shared("40-cfr-141");
        for (question, citation, row) in [
            (
                "What is the MCL for arsenic?",
                "40 CFR 141.62",
                "Contaminant: (16) Arsenic; MCL (mg/l): 0.010",
            ),
            (
                "maximum contaminant level for barium",
                "40 CFR 141.62",
                "Contaminant: (3) Barium; MCL (mg/l): 2",
            ),
            (
                "MCL for nitrate, 40 CFR Part 141",
                "40 CFR 141.62",
                "Contaminant: (7) Nitrate; MCL (mg/l): 10 (as Nitrogen)",
            ),
            ("bromate MCL", "40 CFR 141.64", "Disinfection byproduct: Bromate; MCL (mg/L): 0.010"),
        ] {
            let hit = best(&server, question);
            assert_eq!(
                json!([hit["citation"], hit["excerpt"]]),
                json!([citation, row]),
                "{question}"
            );
        }
        assert!(
            text(&section(&server, "141.64")).contains(
                "| Disinfection byproduct | MCL (mg/L) |\n|---|---|\n| Bromate | 0.010 |"
            )
        );
    }

    #[test]
    #[ignore = "needs the regulation text in ../shared"]
    fn appendices_count_as_sections() {
        let server = serve_shared("40-cfr-141");
        let citation = "40 CFR Appendix B to Subpart Q of Part 141";
        assert_eq!(best(&server, "health effects language for thallium")["citation"], citation);
        assert_eq!(
            section(&server, "appendix B to subpart Q")["structuredContent"]["citation"],
            citation
        );

        let status = server.call("regulations.status", json!({}));
        assert_eq!(status["structuredContent"]["sections"], 69);
        assert!(text(&status).contains("October 30, 2024") && !text(&status).contains("summary"));
    }

    #[test]
    #[ignore = "needs the regulation text in ../shared"]
    fn a_long_section_comes_in_pages_that_lose_nothing() {
        let server = serve_shared("40-cfr-141");
        let pages = pages(&server, "141.80");
        assert!(
            pages.len() > 1 && pages[0].contains("0.010 mg/L") && pages[0].contains("1.3 mg/L")
        );

        let source =
            std::fs::read_to_string(shared("corpus/40-cfr-141/markdown/section-141.80.md"))
                .unwrap();
        assert_eq!(pages.join("\n\n"), source.split_once("\n\n").unwrap().1.replace('*', ""));

        assert!(text(&section(&server, "141.80(z)")).contains("No paragraph (z) was found"));
        let cited = &section(&server, "141.86(g)")["structuredContent"];
        assert!(
            cited["page"] != 1
                && cited["text"].as_str().unwrap().lines().any(|line| line.starts_with("(g) "))
        );
    }

    #[test]
    #[ignore = "needs the regulation text in ../shared"]
    fn other_roots_load_with_their_own_titles() {
        let server = serve_shared("other-parts");
        assert_eq!(
            server.call("regulations.status", json!({}))["structuredContent"]["sections"],
            33
        );
        assert!(
            best(&server, "incorporation by reference")["citation"]
                .as_str()
                .unwrap()
                .starts_with("1 CFR 51.")
        );
        assert_eq!(
            best(&server, "financial disclosure")["url"],
            "https://www.ecfr.gov/current/title-3/part-100/section-100.1"
        );

        let abstained = search(&server, "lead in tap samples");
        assert!(
            text(&abstained).contains("1 CFR Part 51, 3 CFR Part 100")
                && !text(&abstained).contains("141")
        );
    }

    /// The figures in `docs/regulations.md` are what this prints.
    #[test]
    #[ignore = "needs the regulation text and the questions in ../shared"]
    fn search_answers_and_abstains_as_well_as_documented() {
        let server = serve_shared("40-cfr-141");
        let (mut answered, mut first, mut in_five, mut refused) = (0, 0, 0, 0);
        for line in std::fs::read_to_string(shared("corpus/questions.jsonl")).unwrap().lines() {
            let labelled: Value = serde_json::from_str(line).unwrap();
            let right = labelled["sections"].as_array().unwrap();
            let found = search(&server, labelled["question"].as_str().unwrap());
            let results = found["structuredContent"]["results"].as_array().unwrap();
            let is_right = |hit: &Value| {
                right
                    .iter()
                    .any(|name| hit["citation"] == format!("40 CFR {}", name.as_str().unwrap()))
            };

            refused += usize::from(right.is_empty() && results.is_empty());
            answered += usize::from(!right.is_empty() && !results.is_empty());
            first += usize::from(results.first().is_some_and(is_right));
            in_five += usize::from(results.iter().any(is_right));
        }
        println!(
            "answered {answered}, right first {first}, right in five {in_five}, refused {refused}"
        );
        assert!(answered >= 42 && first >= 40 && in_five >= 42 && refused >= 29);
    }
}
