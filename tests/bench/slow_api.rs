//! The prompt hook when the classifier's API accepts a call and never answers.

use std::fs;
use std::net::TcpListener;

use anyhow::{Result, ensure};
use runecho_workspace::config::Settings;
use serde_json::json;

use crate::measure::{Bench, medians, report, sample};

/// After three failures in a row there are no more calls.
const ROUNDS: usize = 3;

pub(crate) fn measure(bench: &Bench) -> Result<()> {
    let project = &bench.path("waiting");
    fs::create_dir_all(project.join(".git"))?;
    let api = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", api.local_addr()?);
    let prompt = |text: String, key: &str| {
        let mut hook = bench.hook("session-governor", project);
        hook.env("RUNECHO_API_URL", &url).env("RUNECHO_CLASSIFIER_KEY", key);
        sample(
            &mut hook,
            &json!({"session_id": "waiting", "cwd": project, "prompt": text}).to_string(),
        )
    };
    prompt("hello".to_owned(), "")?;
    let [local, waiting] = medians(ROUNDS, |round| {
        Ok([
            prompt(format!("rename the cart's field {round}"), "")?,
            prompt(format!("where is coupon {round} validated?"), "dummy")?,
        ])
    })?;
    api.set_nonblocking(true)?;
    ensure!(api.incoming().map_while(Result::ok).count() == ROUNDS, "the API was not called");
    let deadline_ms = Settings::default().classifier.timeout_ms as f64;
    let delay_ms = (waiting.wall_s - local.wall_s) * 1e3;
    report("A prompt's delay when the API never answers", delay_ms, deadline_ms, " ms", "");
    Ok(())
}
