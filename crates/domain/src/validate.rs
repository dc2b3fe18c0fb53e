//! What a binding has to satisfy beyond its shape.

use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};

use crate::Binding;
use crate::binding::{MAX_BUDGET_CHARS, Pattern, SENTINELS};

pub(crate) fn binding(it: &Binding) -> Result<()> {
    id("id", &it.id)?;
    let (unit, gate) = (&it.unit_of_work, &it.gate);
    let texts = [
        ("unitOfWork.noun", Some(&unit.noun)),
        ("unitOfWork.description", Some(&unit.description)),
        ("unitOfWork.minSize", Some(&unit.min_size)),
        ("unitOfWork.maxSize", Some(&unit.max_size)),
        ("unitOfWork.leafSkill", Some(&unit.leaf_skill)),
        ("verify.passing", Some(&it.verify.passing)),
        ("gate.irreversibleAction", Some(&gate.irreversible_action)),
        ("gate.authoriser", Some(&gate.authoriser)),
        ("gate.killSwitch", gate.kill_switch.as_ref()),
        ("gate.vetoAgent", gate.veto_agent.as_ref()),
        ("gate.vetoNotice", gate.veto_notice.as_ref()),
        ("evidence.kind", Some(&it.evidence.kind)),
    ];
    texts
        .into_iter()
        .try_for_each(|(field, text)| text.map_or(Ok(()), |text| prose(field, text)))?;
    rungs(it)?;
    gate_rules(it)?;
    evidence(it)?;
    labels(it)
}

fn rungs(it: &Binding) -> Result<()> {
    ensure!(it.verify.evidence_required, "verify.evidenceRequired: must be true");
    ensure!(!it.verify.rungs.is_empty(), "verify.rungs: needs a rung");
    ensure!(
        it.first_rung().reversible,
        "verify.rungs[0].reversible: must be true, since work starts there"
    );
    for (at, rung) in it.verify.rungs.iter().enumerate() {
        let field = format!("verify.rungs[{at}]");
        id(&format!("{field}.id"), &rung.id)?;
        ensure!(it.height(Some(&rung.id))? == at, "{field}.id: `{}` is used twice", rung.id);
        prose(&format!("{field}.name"), &rung.name)?;
        rung.check.iter().try_for_each(|check| prose(&format!("{field}.check"), check))?;
        for required in &rung.requires {
            let is_inside =
                Path::new(&required.file).components().all(|it| matches!(it, Component::Normal(_)));
            ensure!(
                is_inside && !required.file.is_empty(),
                "{field}.requires: `file` must be a path inside the project"
            );
        }
    }
    it.height(Some(&it.verify.default_rung)).map(drop).context("verify.defaultRung")
}

fn gate_rules(it: &Binding) -> Result<()> {
    it.height(it.gate.only_on_rung.as_deref()).context("gate.onlyOnRung")?;
    patterns("gate.actions", &it.gate.actions)?;
    for (at, entry) in it.gate.auto_deny.iter().enumerate() {
        prose(&format!("gate.autoDeny[{at}]"), &entry.rule)?;
        patterns(&format!("gate.autoDeny[{at}].match"), &entry.patterns)?;
    }
    for (at, spending) in it.gate.spending.iter().enumerate() {
        prose(&format!("gate.spending[{at}].amount"), &spending.amount)?;
        patterns(&format!("gate.spending[{at}].match"), &spending.patterns)?;
    }
    Ok(())
}

fn evidence(it: &Binding) -> Result<()> {
    let rules = &it.evidence;
    let at = SENTINELS.iter().position(|name| *name == rules.sentinel);
    let has_file = at
        .with_context(|| format!("evidence.sentinel: must be one of {}", SENTINELS.join(", ")))?
        < 3;
    ensure!(
        has_file != rules.path_template.is_empty(),
        "evidence.pathTemplate: must {}be empty for the sentinel `{}`",
        if has_file { "not " } else { "" },
        rules.sentinel
    );
    ensure!(
        (1..=MAX_BUDGET_CHARS).contains(&rules.budget_chars),
        "evidence.budgetChars: must be from 1 to {MAX_BUDGET_CHARS}"
    );
    Ok(())
}

fn labels(it: &Binding) -> Result<()> {
    let namespace = format!("domain:{}", it.id);
    ensure!(it.labels.namespace == namespace, "labels.namespace: must be `{namespace}`");
    for (at, label) in it.labels.extra.iter().enumerate() {
        prose(&format!("labels.extra[{at}].name"), &label.name)?;
        let is_hex = label.color.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        ensure!(
            is_hex && label.color.len() == 6,
            "labels.extra[{at}].color: must be six lower-case hex digits"
        );
    }
    Ok(())
}

fn patterns(field: &str, patterns: &[Pattern]) -> Result<()> {
    for (at, Pattern { tool, command, branch }) in patterns.iter().enumerate() {
        ensure!(
            tool.is_some() != command.is_some(),
            "{field}[{at}]: needs either `tool` or `command`"
        );
        for text in [tool, command, branch].into_iter().flatten() {
            prose(&format!("{field}[{at}]"), text)?;
            // A glob that cannot match would be a rule that only seems to be enforced.
            let is_balanced = |part: &str| {
                [('{', '}'), ('[', ']')].iter().all(|(open, close)| {
                    part.matches(*open).count() == part.matches(*close).count()
                })
            };
            ensure!(
                text.split([' ', '/']).all(is_balanced),
                "{field}[{at}]: brackets must close before the next space or slash"
            );
        }
    }
    Ok(())
}

fn id(field: &str, id: &str) -> Result<()> {
    let is_plain = id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    ensure!(
        is_plain && id.starts_with(|c: char| c.is_ascii_lowercase()),
        "{field}: must be lower-case letters, digits and dashes, and start with a letter"
    );
    Ok(())
}

fn prose(field: &str, text: &str) -> Result<()> {
    ensure!(!text.trim().is_empty(), "{field}: must not be empty");
    Ok(())
}
