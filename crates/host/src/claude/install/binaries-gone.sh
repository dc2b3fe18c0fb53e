#!/usr/bin/env bash
# The end of each guard's wrapper. The binaries are gone, and the host would take silence for consent.
IFS= read -r -d '' payload
[ "${RUNECHO_OFF:-}" != 1 ] || exit 0
event=PreToolUse
[[ ! $payload =~ \"hook_event_name\":\ ?\"PreSkillShellCommand\" ]] || event=PreSkillShellCommand
reason="RunEcho's binaries are gone, so this call cannot be judged. To reinstall RunEcho, run its install.sh again."
reason+=" To remove it, run install.sh and then install.sh --uninstall, or delete its hooks from Claude Code's settings.json."
printf '{"hookSpecificOutput":{"hookEventName":"%s","permissionDecision":"ask","permissionDecisionReason":"%s"}}\n' "$event" "$reason"
