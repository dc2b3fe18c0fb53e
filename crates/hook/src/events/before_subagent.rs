//! A subagent is about to start: check the caps and give it its model. The permission is left to the host.

use anyhow::Result;
use runecho_governor::enforcement::CapCheck;
use runecho_governor::metering::Metered;
use runecho_governor::route::{self, SubagentRequest};
use runecho_host::{Hook, Outcome};
use runecho_workspace::Workspace;

pub(super) fn handle(
    workspace: &Workspace,
    request: &SubagentRequest,
    caps: &CapCheck,
    outcome: &mut Outcome,
) -> Result<()> {
    let Outcome { messages, halt, subagent_model, .. } = outcome;
    let metered = Metered::open(workspace, messages)?;
    *halt = caps.run(workspace, &metered, messages);
    let status = metered.finish(messages)?;
    if halt.is_some() {
        return Ok(());
    }
    *subagent_model =
        route::route_subagent(workspace, Hook::ModelEnforcer.name(), request, &status, messages)?;
    messages.attempt("loop", runecho_audit_loop::hooks::note_subagent(workspace, &request.kind));
    Ok(())
}
