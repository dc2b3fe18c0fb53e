#!/bin/sh
# Runs one of the plugin's hooks: run.sh HOST HOOK. The plugin has no binaries, so it looks for installed ones.
export RUNECHO_PLUGIN=1 RUNECHO_HOST="$1"
if [ "$1" = codex ]; then
  unset CODEX_SESSION_ID CODEX_THREAD_ID
  export RUNECHO_CODEX_PID=$PPID RUNECHO_CODEX_FOLDER="$PWD"
fi
for program in "$(command -v ai-governor)" "$HOME/.local/bin/ai-governor" "$HOME/.cargo/bin/ai-governor"; do
  # A relative folder on PATH is one that a repository could fill.
  case $program in
    /*) [ ! -x "$program" ] || exec "$program" hook "$2" --host="$1" ;;
  esac
done

cat >/dev/null
[ "$2" = constraint-reinjector ] && [ "${RUNECHO_OFF:-}" != 1 ] || exit 0
# The path is quoted for a shell, and that for JSON.
script=$(printf '%s' "${0%/hooks/plugin/run.sh}/install.sh" | sed -e "s/'/'\\\\''/g" -e 's/[\\"]/\\&/g')
printf '{"systemMessage":"%s %s"}\n' \
  "RunEcho's binaries are not installed, so this session has no brief, guards or caps." \
  "To build and install them, run: bash '$script' --no-hooks"
