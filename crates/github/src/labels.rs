//! The labels that the workflow needs, and their colours.

use anyhow::Result;
use runecho_domain::Domains;
use runecho_task::{Kind, Label as Flag, State};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::api::{Client, Label, Request, escaped};
use crate::report::{Report, Side, Subject};

pub(crate) const TYPE: &str = "type:";
pub(crate) const STATUS: &str = "status:";
pub(crate) const DOMAIN: &str = "domain:";
pub(crate) const RUNG: &str = "rung:";

/// The states that have a label. An open issue has none, and a closed one keeps its own.
pub(crate) const STATES: [(State, &str); 4] = [
    (State::InProgress, "fbca04"),
    (State::Blocked, "b60205"),
    (State::Resolved, "0e8a16"),
    (State::Reopened, "d93f0b"),
];
const KINDS: [(Kind, &str); 3] =
    [(Kind::Story, "5319e7"), (Kind::Task, "1d76db"), (Kind::Bug, "d73a4a")];
const FLAGS: [(Flag, &str); 4] = [
    (Flag::GatePending, "e99695"),
    (Flag::GateApproved, "c2e0c6"),
    (Flag::Vetoed, "b60205"),
    (Flag::Private, "333333"),
];
const DOMAIN_COLOR: &str = "006b75";
const RUNG_COLOR: &str = "c5def5";
const MAX_DESCRIPTION_CHARS: usize = 100;

#[derive(Debug)]
pub(crate) enum Fix {
    Create(Label),
    Recolor(Label),
}

/// What `found` lacks or has wrong.
pub(crate) fn fixes(domains: &Domains, found: &[Label]) -> Vec<Fix> {
    let fix =
        |wanted: Label| match found.iter().find(|it| it.name.eq_ignore_ascii_case(&wanted.name)) {
            None => Some(Fix::Create(wanted)),
            Some(old) if old.color.eq_ignore_ascii_case(&wanted.color) => None,
            Some(old) => Some(Fix::Recolor(Label { name: old.name.clone(), ..wanted })),
        };
    wanted(domains).into_iter().filter_map(fix).collect()
}

impl Fix {
    pub(crate) fn apply(&self, client: &Client<'_>, report: &mut Report) -> Result<()> {
        let (request, what) = match self {
            Self::Create(label) => {
                (Request::post("labels", json!(label)), format!("create the label {}", label.name))
            }
            Self::Recolor(Label { name, color, .. }) => (
                Request::patch(format!("labels/{}", escaped(name)), json!({"color": color})),
                format!("fix the colour of {name}"),
            ),
        };
        if !report.is_dry_run {
            client.send::<IgnoredAny>(&request)?;
        }
        report.did(Side::GitHub, Subject::default(), what);
        Ok(())
    }
}

fn wanted(domains: &Domains) -> Vec<Label> {
    let label = |prefix: &str, name: &str, color: &str| Label {
        name: format!("{prefix}{name}"),
        color: color.to_owned(),
        description: None,
    };
    let mut all = Vec::from(KINDS.map(|(kind, color)| label(TYPE, kind.name(), color)));
    all.extend(STATES.map(|(state, color)| label(STATUS, state.name(), color)));
    all.extend(FLAGS.map(|(flag, color)| label("", flag.name(), color)));
    for binding in domains.all() {
        all.push(label(DOMAIN, &binding.id, DOMAIN_COLOR));
        all.extend(binding.verify.rungs.iter().map(|rung| label(RUNG, &rung.id, RUNG_COLOR)));
        all.extend(binding.labels.extra.iter().map(|extra| {
            let short = |text: &String| text.chars().take(MAX_DESCRIPTION_CHARS).collect();
            let description = extra.description.as_ref().map(short);
            Label { description, ..label("", &extra.name, &extra.color) }
        }));
    }
    // Domains may share a rung's name.
    all.sort_by_key(|label| label.name.to_lowercase());
    all.dedup_by_key(|label| label.name.to_lowercase());
    all
}
