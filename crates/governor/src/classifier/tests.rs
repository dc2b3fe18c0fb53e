use proptest::prelude::*;

use crate::classifier::Basis::{self, Learned, Named, Unsure};
use crate::classifier::Route::{self, Haiku, Opus, Pipeline, Sonnet};
use crate::classifier::{Caution, classify, named_model, request_of};

#[track_caller]
fn check(prompt: &str, route: Route, basis: Basis) {
    let judgement = classify(prompt, &Caution::default());
    assert_eq!((judgement.route, judgement.basis), (route, basis), "{prompt}");
    assert_eq!(named_model(prompt), (basis == Named).then_some(route), "{prompt}");
}

#[derive(serde::Deserialize)]
struct Sample {
    prompt: String,
    route: Route,
}

fn development_set() -> Vec<Sample> {
    samples(include_str!("../../../../tests/fixtures/prompts.jsonl"))
}

fn samples(jsonl: &str) -> Vec<Sample> {
    jsonl.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_development_set_meets_the_targets() {
    check_targets(&development_set());
}

#[test]
fn so_does_the_held_out_set() {
    check_targets(&samples(include_str!("../../../../tests/fixtures/prompts-held-out.jsonl")));
}

fn check_targets(samples: &[Sample]) {
    let results: Vec<(Route, Route)> = samples
        .iter()
        .map(|sample| (sample.route, classify(&sample.prompt, &Caution::default()).route))
        .collect();
    let percent = |among: fn(Route) -> bool, counts: fn(Route, Route) -> bool| {
        let group = results.iter().filter(|(label, _)| among(*label));
        100.0 * group.clone().filter(|(label, answer)| counts(*label, *answer)).count() as f64
            / group.count() as f64
    };
    assert!(percent(|_| true, |label, answer| label == answer) >= 85.0, "too few are right");
    assert!(
        percent(|label| label <= Sonnet, |_, answer| answer > Sonnet) <= 3.0,
        "too many are sent up"
    );
    assert!(
        percent(|label| label != Haiku, |_, answer| answer == Haiku) <= 3.0,
        "too many are sent down"
    );
}

#[test]
fn the_request_decides_and_not_a_keyword() {
    check("review the plan for a new app from scratch", Opus, Learned);
    check("build a new app from scratch for wine reviews", Pipeline, Learned);
    check("where is the review template?", Haiku, Learned);
    check("rename the review template", Sonnet, Learned);
    check("don't review the architecture, just fix the import", Sonnet, Learned);
    check("don't fix the import, just review the architecture", Opus, Learned);
    check("不要修改，解释一下这个类", Haiku, Learned);
    check("fix this\n```\n// review the architecture and its trade-offs\n```", Sonnet, Learned);
    check("/etc/hosts: explain what this file does", Haiku, Learned);
}

#[test]
fn going_on_with_work_is_no_writing_about_it() {
    for prompt in
        ["read the handoff and continue", "resume from the handoff", "address the PR comments"]
    {
        assert_eq!(classify(prompt, &Caution::default()).route, Sonnet, "{prompt}");
    }
    check("write the handoff", Haiku, Learned);
}

#[test]
fn a_question_that_proposes_or_contradicts_stays_off_haiku() {
    for prompt in [
        "where is the limit set? can we raise it?",
        "doesn't the loader already know the format?",
        "does the refund path have tests?",
        "the total was there before and now it isn't",
    ] {
        assert_ne!(classify(prompt, &Caution::default()).route, Haiku, "{prompt}");
    }
    check("why did you choose a queue for that?", Haiku, Learned);
}

#[test]
fn a_prompt_without_a_request_is_unsure() {
    for prompt in [
        "",
        " \n",
        "🙂",
        "/model opus",
        "  /review the design",
        "/kit:go use opus",
        "KeyError: 1\n  at x",
    ] {
        check(prompt, Sonnet, Unsure);
    }
}

#[test]
fn a_named_model_wins() {
    for (prompt, route) in [
        ("use opus for this", Opus),
        ("ask haiku", Haiku),
        ("use fable for this: explain the parser", Opus),
        ("Ask Opus what it thinks of the typo", Opus),
        ("review the architecture with sonnet", Sonnet),
        ("rename it, and use Claude Opus 4.5 please", Opus),
        ("can you use the haiku model to design the system?", Haiku),
        ("have opus fix the typo", Opus),
        ("switch to opus", Opus),
        ("hand this to a haiku subagent", Haiku),
        ("opus: fix the typo", Opus),
        ("opus please", Opus),
        ("the build failed please use opus", Opus),
        ("tell me what happens here using opus", Opus),
        ("this is tricky so use opus", Opus),
        ("I think we should use opus for this", Opus),
        ("I want you to use haiku here", Haiku),
        ("use opus to find out why it fails", Opus),
        ("fix the failing test with opus", Opus),
        ("don't use opus, use haiku", Haiku),
        ("use haiku instead of opus", Haiku),
        ("instead of opus use haiku", Haiku),
        ("use sonnet not opus", Sonnet),
        ("use opus. no wait, use haiku", Haiku),
        ("usa opus para esto", Opus),
        ("используй opus", Opus),
        ("请用opus修复这个问题", Opus),
        ("haikuで直して", Haiku),
        ("opus로 고쳐줘", Opus),
    ] {
        check(prompt, route, Named);
    }
}

#[test]
fn a_mention_names_no_model() {
    for prompt in [
        "fix the opus codec",
        "write a haiku",
        "end the page with a haiku",
        "don't use opus",
        "please do not ask opus about this",
        "no need to use opus for this",
        "use opus for the audio stream",
        "use opus pricing in the table",
        "use opus_decode here",
        "use `opus` for the value",
        "why did you use opus?",
        "should I use opus or sonnet?",
        "replace sonnet with opus",
        "set the default model to opus",
        "the request fails with opus",
        "opus, sonnet and haiku are missing from the table",
        "we have opus files in the bucket",
        "I have opus files to convert",
        "use pipeline",
        "change the bot to use opus",
        "make the summariser use haiku for short texts",
        "we use haiku for titles",
        "why is opus slower here?",
        "fix the 400 error we get with haiku",
        "update the section on using haiku",
        "what happens if I use haiku for this?",
        "I tried with opus and it gave up",
        "can I use opus on my plan?",
        "have opus and sonnet got the same limits?",
        "不要用opus",
        "opusを使わないで",
        "fix this\n```\nuse opus\n```",
    ] {
        assert_eq!(named_model(prompt), None, "{prompt}");
    }
}

#[test]
fn caution_withholds_only_doubtful_answers_of_its_route() {
    let caution = Caution::about([Haiku, Opus]);
    let (mut kept, mut withheld) = (0, 0);
    for Sample { prompt, .. } in development_set() {
        let (usual, cautious) =
            (classify(&prompt, &Caution::default()), classify(&prompt, &caution));
        if !matches!(usual.route, Haiku | Opus) {
            assert_eq!(cautious, usual);
        } else if cautious == usual {
            kept += 1;
        } else {
            assert_eq!((cautious.route, cautious.basis), (Sonnet, Unsure));
            withheld += 1;
        }
    }
    assert!(kept > 0 && withheld > 0, "{kept} kept, {withheld} withheld");
    assert_eq!(classify("use opus", &caution).route, Opus);
}

#[test]
fn the_request_leaves_out_what_was_pasted() {
    for (prompt, request) in [
        ("  fix it ", "fix it"),
        ("explain\n```rust\nplain words\n```\nbriefly", "explain\nbriefly"),
        ("explain ```a b``` briefly", "explain\nbriefly"),
        ("explain\n```\nnever closed", "explain"),
        (
            "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'a'\nwhy?",
            "why?",
        ),
        ("sum up:\n2025-01-02 10:00:00 started\n[WARN] slow\nJan 2 10:00:01 host up", "sum up:"),
        ("src/a.c:3:1: expected a name\nat main (a.js:1:2)\nfix", "fix"),
        ("tidy:\nimport os\ndef f(x):\n    pass\ntotal = f(1)\n}", "tidy:"),
        ("two things:\n  - rename it\n  2. test it", "two things:\n- rename it\n2. test it"),
        (
            "Error handling is missing\nat least log it",
            "Error handling is missing\nat least log it",
        ),
        (
            "import the list (all of it)\nlet me know (briefly)",
            "import the list (all of it)\nlet me know (briefly)",
        ),
        ("KeyError: 'a' only in production, why?", "KeyError: 'a' only in production, why?"),
        ("{\"review\": [\"the\", \"design\"]}", ""),
    ] {
        assert_eq!(request_of(prompt), request);
    }
}

#[test]
fn a_huge_prompt_keeps_the_words_at_both_ends() {
    for paste in [
        "ERROR no route to host\n".repeat(50_000),
        format!("```\n{}```\n", "plain words\n".repeat(50_000)),
    ] {
        assert_eq!(request_of(&format!("look:\n{paste}summarise it")), "look:\nsummarise it");
    }
    assert!(request_of(&"語".repeat(1_000_000)).len() <= 1201);
}

#[test]
fn a_route_has_one_name_everywhere() {
    for route in Route::ALL {
        assert_eq!(Route::named(&route.to_string()), Some(route));
        assert_eq!(serde_json::to_value(route).unwrap(), route.name());
    }
    assert_eq!(Route::named("gpt"), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gets_a_judgement(
        text in "(\\PC|[ \n`'\"“「.,:/-]|```|don't |use |opus |不要|말고|İ){0,40}",
        repeats in prop_oneof![Just(1), 1..400_usize],
    ) {
        let prompt = text.repeat(repeats);
        let judgement = classify(&prompt, &Caution::default());
        prop_assert!(judgement.basis != Unsure || judgement.route == Sonnet);
        prop_assert!(request_of(&prompt).len() <= 1201);
    }
}
