#!/bin/sh
# RunEcho's wrapper for Codex. `ai-governor install --apply` fills in the folder and undoes any other change.
bin_dir=@BIN_DIR@
unset CODEX_SESSION_ID CODEX_THREAD_ID
export RUNECHO_HOST=codex RUNECHO_CODEX_PID=$PPID RUNECHO_CODEX_FOLDER="$PWD"
[ ! -x "$bin_dir/ai-governor" ] || exec "$bin_dir/ai-governor" hook "$1" --host=codex

# The binaries are gone, and the host would take a guard's silence for consent.
cat >/dev/null
[ "${RUNECHO_OFF:-}" != 1 ] || exit 0
case $1 in
  *-guard)
    echo "RunEcho's binaries are gone, so this call cannot be judged. To reinstall RunEcho, run its install.sh again." \
      "To remove it, run install.sh and then install.sh --uninstall, or delete its hooks from Codex's hooks.json." >&2
    exit 2
    ;;
esac
