//! The groups in which a long list of subcommands is shown.

/// A heading, and the names of the subcommands below it.
type Group = (&'static str, &'static str);

/// The groups of each command that has many subcommands, with the everyday ones first.
pub(super) const GROUPS: [(&str, &[Group]); 13] = [
    (
        "runecho",
        &[
            ("Cost", "spend savings budget dashboard"),
            ("Work", "task search"),
            ("Safety", "changes undo explain approve trust"),
            ("Set-up", "config doctor status"),
        ],
    ),
    ("ai-context", &[("The brief", "compile rank"), ("Decisions", "decision")]),
    (
        "ai-context decision",
        &[
            ("Look up", "recall list show graph check"),
            ("Record", "add extract supersede expire"),
            ("Set-up", "init migrate"),
        ],
    ),
    (
        "ai-governor",
        &[
            ("Everyday", "status budget config"),
            ("Guards and routing", "explain approve trust classify"),
            ("Set-up", "doctor install uninstall profile"),
        ],
    ),
    (
        "ai-ir",
        &[
            ("Ask about the code", "find impact"),
            ("Check", "check validate-claims"),
            ("History", "verify diff churn symbol-lineage log snapshot"),
        ],
    ),
    ("ai-pipeline", &[("Unattended work", "loop orchestrate"), ("Pipelines", "exec render")]),
    (
        "ai-pipeline loop",
        &[
            ("For you", "status report cancel approve drive"),
            ("For the agent", "start guide checkpoint lint"),
        ],
    ),
    ("ai-provenance", &[("Look", "serve list export runs"), ("Share", "report otlp")]),
    (
        "ai-session",
        &[
            ("Cost", "spend savings cost"),
            ("Undo", "changes undo"),
            ("Past sessions", "search show review validate forget"),
        ],
    ),
    (
        "ai-task",
        &[
            ("Everyday", "add list show next claim update edit remove"),
            ("Scope and proof", "verify contract sync drift-check replan"),
            ("Planning", "goal design"),
            ("Domains", "status domain place climb evidence gate block close branch"),
            ("Team", "github"),
        ],
    ),
    ("ai-task goal", &[("Look", "list tree check facts memory"), ("Plan", "milestone stories")]),
    ("ai-task design", &[("Write", "new plan tasks"), ("Look", "show check")]),
    ("ai-task github", &[("Sync", "sync setup"), ("Issues and pull requests", "show post pr")]),
];
