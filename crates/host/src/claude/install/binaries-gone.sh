#!/bin/sh
# The end of each guard's wrapper. The binaries are gone, and the host would take silence for consent.
event=PreToolUse
while IFS= read -r line || [ -n "$line" ]; do
  case $line in
    *'"hook_event_name":"PreSkillShellCommand"'* | *'"hook_event_name": "PreSkillShellCommand"'*) event=PreSkillShellCommand ;;
  esac
done
[ "${RUNECHO_OFF:-}" != 1 ] || exit 0
reason="RunEcho's binaries are gone, so this call cannot be judged. To reinstall RunEcho, run its install.sh again."
reason="$reason To remove it, run install.sh and then install.sh --uninstall, or delete its hooks from Claude Code's settings.json."
printf '{"hookSpecificOutput":{"hookEventName":"%s","permissionDecision":"ask","permissionDecisionReason":"%s"}}\n' "$event" "$reason"
