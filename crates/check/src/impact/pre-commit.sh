#!/bin/sh
# RunEcho's pre-commit hook. `ai-ir check --uninstall` puts back what was here.
kept="$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd -P).before-runecho/pre-commit"
if [ -x "$kept" ]; then
	"$kept" "$@" || exit
fi

ai_ir=@AI_IR@
[ -x "$ai_ir" ] || exit 0
"$ai_ir" check --hook @ROOT@
# Only a limit stops the commit. A failure of the check itself does not.
[ $? != @OVER_LIMIT@ ] || exit 1
