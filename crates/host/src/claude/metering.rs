//! The transcript lines that bear on cost and turns.
//!
//! Most of a transcript's bytes are tool output. Searching a line for a few words is several times
//! faster than parsing it, so only lines that may matter are parsed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use runecho_model::{ApiUsage, Usage};
use runecho_workspace::digest;
use runecho_workspace::transcript::{ApiMessage, Reading, ReadingKind, StatedModel, Statement};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::activity;

/// The words but the last are quoted, and inside a JSON string a quote is escaped, so content cannot match.
struct Cues {
    assistant: Finder<'static>,
    tool_result: Finder<'static>,
    user: Finder<'static>,
    statement: Finder<'static>,
    compaction: Finder<'static>,
    missing_model: Finder<'static>,
    progress: Finder<'static>,
    command: Finder<'static>,
    commit: Finder<'static>,
}

static CUES: LazyLock<Cues> = LazyLock::new(|| Cues {
    assistant: Finder::new(r#""assistant""#),
    tool_result: Finder::new(r#""tool_result""#),
    user: Finder::new(r#""user""#),
    statement: Finder::new(r#""cost-state""#),
    compaction: Finder::new(r#""compact_boundary""#),
    missing_model: Finder::new(r#""model_not_found""#),
    progress: Finder::new(r#""progress""#),
    command: Finder::new(r#""command""#),
    commit: Finder::new("git commit"),
});

/// The host writes a line's message first, so its kind shows this early.
const HEAD_BYTES: usize = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: Option<&'a str>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    uuid: Option<&'a str>,
    request_id: Option<&'a str>,
    cwd: Option<PathBuf>,
    git_branch: Option<String>,
    session_id: Option<&'a str>,
    /// The session that made the request. Only a fork's copy of a line has it.
    request_session_id: Option<&'a str>,
    is_sidechain: Option<bool>,
    agent_id: Option<String>,
    error: Option<IgnoredAny>,
    trigger: Option<IgnoredAny>,
    compact_metadata: Option<Compaction>,
    #[serde(rename = "totalCostUSD")]
    total_cost_usd: Option<f64>,
    model_usage: Option<BTreeMap<String, ModelUsage>>,
    has_unknown_model_cost: Option<bool>,
}

/// A subagent's line, as hosts of early 2026 repeated it in the session's transcript.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProgressLine<'a> {
    cwd: Option<PathBuf>,
    git_branch: Option<String>,
    #[serde(borrow)]
    data: SubagentProgress<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SubagentProgress<'a> {
    agent_id: Option<String>,
    #[serde(borrow)]
    message: Line<'a>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<&'a str>,
    #[serde(borrow, default)]
    model: Cow<'a, str>,
    #[serde(borrow)]
    usage: Option<ApiUsage<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Compaction {
    pre_tokens: u64,
    post_tokens: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ModelUsage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    #[serde(rename = "cacheCreationEphemeral1hInputTokens")]
    cache_creation_1h_tokens: u64,
    web_search_requests: u64,
    #[serde(rename = "costUSD")]
    cost_usd: f64,
}

pub(super) fn reading(bytes: &[u8]) -> Option<Reading> {
    let has = |cue: &Finder<'_>, bytes| cue.find(bytes).is_some();
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    let is_reply = has(&CUES.assistant, head);
    if !is_reply && has(&CUES.tool_result, head) {
        return Some(Reading { at: None, kind: ReadingKind::ToolResult });
    }
    let has_reply = is_reply || bytes.len() > HEAD_BYTES && has(&CUES.assistant, bytes);
    if has_reply
        && has(&CUES.progress, head)
        && let Some(line) = subagent_line(&text_of(bytes))
    {
        return billing(line, bytes);
    }
    let cues = [&CUES.statement, &CUES.compaction, &CUES.missing_model];
    if (has_reply || cues.iter().any(|cue| has(cue, bytes)))
        && let Ok(line) = serde_json::from_str::<Line<'_>>(&text_of(bytes))
        && line.kind != "user"
    {
        let may_lack_model = line.error.is_some() || line.trigger.is_some();
        if may_lack_model && let Some(reading) = missing_model(bytes) {
            return Some(reading);
        }
        return billing(line, bytes);
    }
    if has(&CUES.user, bytes) { activity::prompt_reading(bytes) } else { None }
}

/// Returns a line as text. Checked once here, the encoding need not be checked again for each string.
fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}

/// Returns the subagent's line that a line of progress holds.
fn subagent_line(text: &str) -> Option<Line<'_>> {
    let ProgressLine { cwd, git_branch, data } = serde_json::from_str(text).ok()?;
    Some(Line {
        cwd,
        git_branch,
        is_sidechain: Some(true),
        agent_id: data.agent_id,
        ..data.message
    })
}

fn billing(line: Line<'_>, bytes: &[u8]) -> Option<Reading> {
    let fingerprint = |id: Option<&str>| digest::fingerprint(id.map_or(bytes, str::as_bytes));
    let kind = match line.kind {
        "assistant" => {
            let message = line.message?;
            let reported = message.usage?;
            let (tariff, usage) = reported.billed_as(&message.model);
            if usage == Usage::default() {
                // The host's own error messages use nothing.
                return None;
            }
            let is_subagents = line.is_sidechain == Some(true);
            let origin = line.request_session_id.filter(|id| Some(*id) != line.session_id);
            ReadingKind::Message(ApiMessage {
                id: fingerprint(message.id.or(line.uuid)),
                request_id: line.request_id.map_or(0, digest::fingerprint),
                tariff,
                usage,
                advisor_calls: reported.advisor_calls(&message.model),
                context_tokens: reported.context_tokens(),
                commits: CUES.commit.find(bytes).is_some() && CUES.command.find(bytes).is_some(),
                is_summary: false,
                folder: line.cwd,
                branch: line.git_branch.filter(|name| !name.is_empty()),
                subagent: if is_subagents { Some(line.agent_id.unwrap_or_default()) } else { None },
                copied_from: origin.and_then(|id| id.parse().ok()),
            })
        }
        "system" => {
            let Compaction { pre_tokens, post_tokens } = line.compact_metadata?;
            ReadingKind::Compaction {
                id: fingerprint(line.uuid),
                tokens_before: pre_tokens,
                tokens_after: post_tokens,
            }
        }
        "cost-state" => ReadingKind::Statement(Statement {
            total_usd: line.total_cost_usd?,
            models: line.model_usage.into_iter().flatten().map(stated_model).collect(),
            has_unknown_model: line.has_unknown_model_cost.unwrap_or(false),
        }),
        _ => return None,
    };
    Some(Reading { at: line.timestamp.and_then(|time| time.parse::<Timestamp>().ok()), kind })
}

/// Reads the host's note that it fell back to another model, or that a turn failed for want of one.
fn missing_model(bytes: &[u8]) -> Option<Reading> {
    let line: Value = serde_json::from_slice(bytes).ok()?;
    let id = if line["trigger"] == "model_not_found" {
        line["originalModel"].as_str()?
    } else if line["error"] == "model_not_found" {
        // Only the text names it: "There's an issue with the selected model (ID)."
        let text = line["message"]["content"][0]["text"].as_str()?;
        text.split_once('(')?.1.split_once(')')?.0
    } else {
        return None;
    };
    let at = line["timestamp"].as_str().and_then(|time| time.parse().ok());
    Some(Reading { at, kind: ReadingKind::ModelNotFound(id.to_owned()) })
}

fn stated_model((model, used): (String, ModelUsage)) -> StatedModel {
    let usage = Usage {
        input_tokens: used.input_tokens,
        output_tokens: used.output_tokens,
        cache_read_tokens: used.cache_read_input_tokens,
        cache_write_5m_tokens: used
            .cache_creation_input_tokens
            .saturating_sub(used.cache_creation_1h_tokens),
        cache_write_1h_tokens: used.cache_creation_1h_tokens,
        web_searches: used.web_search_requests,
    };
    StatedModel { model, cost_usd: used.cost_usd, usage }
}
