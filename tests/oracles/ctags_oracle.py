"""Definitions according to universal-ctags. See score_definitions.py for the protocol.

Usage: ctags_oracle.py CTAGS LANGUAGE

Every kind that ctags reports by default counts, and so do prototypes and `extern`
variables, but for what `is_definition` and `is_local` leave out.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from typing import Any

Tag = dict[str, Any]

LANGUAGES = {"c": "C", "cpp": "C++", "csharp": "C#", "kotlin": "Kotlin"}
LANGUAGES |= {"php": "PHP", "ruby": "Ruby"}
FUNCTIONS = {"function", "method", "singletonMethod"}
# Without these, ctags calls every GoogleTest case `TEST`.
TEST_MACROS = ["TEST", "TEST_F", "TEST_P", "TYPED_TEST", "TYPED_TEST_P"]


def is_definition(tag: Tag) -> bool:
    """Namespaces are parents in the index, and PHP's aliases are its imports."""
    is_import = tag["kind"] == "alias" and tag["language"] == "PHP"
    is_anonymous = "anonymous" in tag.get("extras", "") or tag["name"] == "<lambda>"
    return not (tag["kind"] in {"namespace", "package"} or is_import or is_anonymous)


def is_local(tag: Tag, functions: list[Tag]) -> bool:
    """Whether ctags puts the tag inside a function, by its scope or by its line."""
    return tag.get("scopeKind") in FUNCTIONS or any(
        function["line"] < tag["line"] < function.get("end", 0)
        for function in functions
    )


ctags, language = sys.argv[1:]
command = [
    ctags,
    "--quiet",
    "--options=NONE",
    f"--language-force={LANGUAGES[language]}",
]
command += ["--kinds-C=+px", "--kinds-C++=+px", "--fields=+nelE", "--sort=no"]
command += [f"-D{macro}(suite,name)=void suite::name()" for macro in TEST_MACROS]
output = subprocess.check_output(
    [*command, "--output-format=json", "-L", "-", "-f", "-"]
)
files: dict[str, list[Tag]] = defaultdict(list)
for line in output.splitlines():
    tag = json.loads(line)
    if tag["_type"] == "tag":
        files[tag["path"]].append(tag)

for path, tags in files.items():
    functions = [tag for tag in tags if tag["kind"] in FUNCTIONS]
    for tag in tags:
        if is_definition(tag) and not is_local(tag, functions):
            scopes = re.split(r"::|[.\\]", tag.get("scope", ""))
            print(path, scopes[-1], tag["name"], tag["kind"], tag["line"], sep="\t")
