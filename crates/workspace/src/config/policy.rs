//! What a repository's settings may change: freely, only once trusted, or never.

use crate::config::Settings;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Permit {
    Free,
    NeedsTrust,
    UserOnly,
}

/// Judges the step from `before` to `after`. Every field is named, so that a new setting does not
/// compile until it has been judged too.
pub(crate) fn permit(before: &Settings, after: &Settings) -> Permit {
    let Settings {
        context: _,
        index,
        governor,
        budget,
        routing,
        models,
        classifier,
        guard,
        contract: _,
        verify,
        cache: _,
        check,
        checkpoint: _,
        claims: _,
        test_evidence,
        undo,
        compaction,
        lean,
        decisions,
        document,
        audit_loop,
        orchestrate,
        handoff,
        domains,
        otlp,
        health: _,
        api,
        prices,
    } = after;
    if api.url != before.api.url || classifier.key_command != before.classifier.key_command {
        // The user's key is sent there, or comes from there.
        return Permit::UserOnly;
    }
    if domains.model_is_on_device && !before.domains.model_is_on_device {
        // Only the user knows where their model runs.
        return Permit::UserOnly;
    }
    if *lean != before.lean {
        // It is installed for all projects at once, and changes what the agent remembers.
        return Permit::UserOnly;
    }
    let was = &before.governor;
    let relaxes = [
        was.enabled && !governor.enabled,
        !governor.turns.is_within(&was.turns),
        !governor.cost_usd.is_within(&was.cost_usd),
        !governor.tokens.is_within(&was.tokens),
        // Token levels switch the cost levels off.
        governor.tokens.is_set() && !was.tokens.is_set(),
        budget.relaxes(&before.budget),
        // Less routing means dearer models, and more overrules the user's choice of one.
        routing.mode != before.routing.mode,
        *models != before.models,
        classifier.enabled && !before.classifier.enabled,
        classifier.timeout_ms > before.classifier.timeout_ms,
        guard.relaxes(&before.guard),
        verify.at_session_end && !before.verify.at_session_end,
        // Sending the agent back spends money.
        verify.at_stop && !before.verify.at_stop,
        verify.max_returns > before.verify.max_returns,
        !test_evidence.enabled && before.test_evidence.enabled,
        // Without the record a loss is final, and with it the project's files are copied.
        undo.enabled != before.undo.enabled,
        check.relaxes(&before.check),
        audit_loop.enabled && !before.audit_loop.enabled,
        orchestrate.relaxes(&before.orchestrate),
        // Each nudge has the agent spend tokens on a note.
        compaction.nudge && !before.compaction.nudge,
        compaction.nudge_at != before.compaction.nudge_at,
        compaction.at_tokens != before.compaction.at_tokens,
        decisions.relaxes(&before.decisions),
        document.at_session_end && !before.document.at_session_end,
        handoff.enabled && !before.handoff.enabled,
        handoff.narrative && !before.handoff.narrative,
        index.max_file_kb > before.index.max_file_kb,
        index.linked != before.index.linked,
        index.workspace && !before.index.workspace,
        otlp.endpoint != before.otlp.endpoint,
        domains.relaxes(&before.domains),
        api.model != before.api.model,
        *prices != before.prices,
    ];
    if relaxes.contains(&true) { Permit::NeedsTrust } else { Permit::Free }
}
