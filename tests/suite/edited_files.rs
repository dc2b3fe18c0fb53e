//! Every file that people edit, with a sample and a way to see what was read. `variants` and
//! `limits` go through them all.

use std::fs;
use std::path::Path;

use crate::support::{Sandbox, run};

pub(crate) struct EditedFile {
    /// From the project's root.
    pub(crate) path: &'static str,
    /// It has an accent, and «marks» around each key, heading or value whose case could matter.
    pub(crate) sample: &'static str,
    /// Shell commands that bring the file into use.
    before: &'static str,
    /// Shell commands that print what was read.
    pub(crate) show: &'static str,
}

const CONFIG: &str = "«context»:\n  «budget»: 700\n«guard»:\n  «custom»:\n    mine:\n      \
                      «command»: brew café\n      «verdict»: «deny»\n";
const START_LOOP: &str = "CLAUDE_CODE_SESSION_ID=s ai-pipeline loop start";
const SHOW_LOOP: &str = "ai-pipeline loop lint";

pub(crate) const EDITED_FILES: &[EditedFile] = &[
    EditedFile {
        path: "../.claude/settings.json",
        sample: "{\n\"statusLine\": {\"type\": \"command\", \"command\": \"echo café\"}\n}\n",
        before: "",
        show: "ai-governor install --statusline | grep -v 'back up'",
    },
    EditedFile {
        path: "../.config/runecho/config.yaml",
        sample: CONFIG,
        before: "",
        show: "ai-governor config",
    },
    EditedFile { path: ".ai/config.yaml", sample: CONFIG, before: "", show: "ai-governor config" },
    EditedFile {
        path: "../.config/runecho/profiles.yaml",
        sample: "work:\n  «config_dir»: /café\n  «key_command»: pass key\n  «base_url»: http://localhost:1\n",
        before: "",
        show: "ai-governor profile list --json",
    },
    EditedFile {
        path: ".ai/tasks.json",
        sample: r#"{"«tasks»": [
{"«id»": "1", "«title»": "Open the café", "«status»": "«done»", "«unverified»": true},
{"id": "2", "title": "Hire", "status": "«in-progress»", "«claimed_by»": "s", "«added»": "today"},
{"id": "3", "title": "Serve", "«blockedBy»": ["2"], "«scope»": "src", "«verify»": "make",
 "«item»": {"«type»": "«bug»", "«state»": "«blocked»", "«labels»": ["«risk:vetoed»"], "«domain»": "dev"}}
]}
"#,
        before: "",
        show: "ai-task list --status=all --json; ai-task list",
    },
    EditedFile {
        path: ".ai/CONTRACT.yaml",
        sample: "«title»: Open the café\n«scope»: [src]\n«verify»: make\n«assumptions»: [Rent is paid]\n\
                 «non_goals»: [Tea]\n«success»: [A queue]\n",
        before: "",
        show: "ai-context --no-cache --providers contract",
    },
    EditedFile {
        path: ".ai/scope-lock.json",
        sample: "{\n\"«allowed_paths»\": [\"«café»/\"],\n\"«denied_paths»\": [\"café/«till»\"],\n\
                 \"«denied_patterns»\": [\"«recipe»\"]\n}\n",
        before: "",
        show: "for it in tea café/menu café/till café/recipe; do ai-governor explain --path $it; done",
    },
    EditedFile {
        path: ".ai/pipelines/default.yaml",
        sample: "«name»: café\n«description»: Brews\n«stages»:\n  - «id»: grind\n    «model»: «haiku»\n    \
                 «description»: Finely\n    «token_budget»: 900\n    «scope»: src\n    «verify»: make\n",
        before: "",
        show: "ai-pipeline render --json",
    },
    EditedFile {
        path: ".ai/agents/barista.yaml",
        sample: "«name»: «café»\n«model»: «haiku»\n",
        before: "",
        show: r#"hook model-enforcer '"tool_input": {"subagent_type": "café"}'"#,
    },
    EditedFile {
        path: ".ai/plans/1.yaml",
        sample: "«subtasks»:\n  - «id»: b\n    «title»: Open the café\n    «model»: «haiku»\n    «scope»: src\n    \
                 «verify»: make\n    «blocked_by»: [«a»]\n    «budget_usd»: 2\n  \
                 - {id: a, title: Hire, scope: docs, verify: make}\n",
        before: "ai-task add Open",
        show: "ai-pipeline orchestrate plan 1 --json",
    },
    EditedFile {
        path: ".ai/domains/brew.yaml",
        sample: "«id»: «brew»
«private»: true
«unitOfWork»: {noun: café, description: A cup, minSize: Small, maxSize: Large, leafSkill: Pour}
verify:
  passing: It is hot
  evidenceRequired: true
  defaultRung: «poured»
  rungs:
    - {id: poured, name: Poured, entryCriteria: [A cup], verifier: «tool-checked», reversible: true, «check»: make}
    - {id: served, name: Served, entryCriteria: [A guest], verifier: human-attested, reversible: false}
gate:
  irreversibleAction: Serving
  authoriser: The owner
  «actions»: [{«command»: serve}]
  «autoDeny»: [{rule: No refills, «match»: [{command: refill}]}]
evidence: {kind: Receipt, sentinel: «evidence», pathTemplate: '.ai/evidence/{issue}-{timestamp}.md', budgetChars: 900, pinned: true}
labels: {namespace: 'domain:brew'}
",
        before: "ai-task domain enable",
        show: "ai-task domain check && ai-task domain show brew --json",
    },
    EditedFile {
        path: ".ai/document.yaml",
        sample: "«docs»:\n  - café.md\n",
        before: "",
        show: "ai-document --dry-run",
    },
    EditedFile {
        path: ".ai/decisions/d-2025-01-31-beans-001.json",
        sample: r#"{
"«id»": "«d-2025-01-31-beans-001»", "«created_at»": "2025-01-31", "«status»": "«active»",
"«problem»": "The café needs beans", "«decision»": "Buy them green",
"«alternatives»": ["Roasted"], "«constraints»": ["Fair trade"], "«failures»": ["Instant"],
"«expiry_conditions»": ["Tea"], "«affected_files»": ["src/**"], "«affected_modules»": ["src"],
"«relations»": {"«conflicts_with»": ["d-2025-01-01-tea-001"]},
"«future_reminders»": {"«who_might_repeat»": "Buyers", "«revisit_when»": "Prices rise"},
"«source»": {"«type»": "«manual»", "«ref»": "cli"}
}
"#,
        before: "",
        show: "ai-context decision list --json",
    },
    EditedFile {
        path: ".ai/goals.md",
        sample: "- «M0»: Be the best café\n\n## «G0»: Serve faster\n«Current»: 9 min\n«Ideal»: 2 min\n«Serves»: «M0»\n",
        before: "",
        show: r#"ai-task goal check && ai-task goal list --json | grep -v '"line"'"#,
    },
    EditedFile {
        path: ".ai/milestones/G0.md",
        sample: "# «Serve faster»\n\n| «Feature» | «Description» | «Domain» |\n|-|-|-|\n| Café tabs | Pay later | know |\n",
        before: "ai-task domain enable; echo '- G0: Serve faster' >.ai/goals.md",
        show: "rm -rf .ai/tasks.json .ai/.runecho ~/.claude/hooks/.governor-state/records; ai-task goal stories G0 --domain dev && ai-task status",
    },
    EditedFile {
        path: ".ai/loop/PLAN.md",
        sample: "## Mode\n«Improvement»\n\n## «Surface inventory»\n- [ ] café: the till\n\
                 - [«x»] menu: «swept at» 1234567 - read it\n\n## «Verify command»\n«Command»: make\n\
                 «Oracle class»: known sums\n",
        before: START_LOOP,
        show: SHOW_LOOP,
    },
    EditedFile {
        path: ".ai/loop/BACKLOG.md",
        sample: "## «Now»\n- [«b»] H1 («High», «runtime», correctness): the café is shut\n\n## Converged\n\
                 «Converged»: 1234567 - 2026-01-01\n",
        before: START_LOOP,
        show: SHOW_LOOP,
    },
    EditedFile {
        path: ".ai/loop/JOURNAL.md",
        sample: "## «iter» 1/9 | @RUN@ | 2026-01-01 | «AUDIT» | «audit»\nThe café is fine.\n\
                 «Result»: 0 «High», 0 «Medium», 0 Low\n",
        before: START_LOOP,
        show: SHOW_LOOP,
    },
    EditedFile {
        path: ".ai/handoff.md",
        sample: "---\nsession_id: a\nir_hash: 12345678\nstatus: clean\n«next_session_intent»: Open the café\n---\n\n\
                 # «Session Handoff»\n\n## «Accomplished»\n- Hired\n\n## «Next Steps»\n- Buy beans\n",
        before: "",
        show: "ai-context --no-cache --providers handoff",
    },
    EditedFile {
        path: ".ai/task-core.md",
        sample: "«GOAL»: Open the café\nNEXT: Buy beans\n",
        before: "",
        show: r#"hook constraint-reinjector '"source": "compact"'"#,
    },
];

impl EditedFile {
    /// A project in which the file would be read.
    pub(crate) fn project(&self) -> Sandbox {
        let sandbox = with_binaries(Sandbox::shop());
        sandbox.write(".ai/.runecho/present", "");
        run(sandbox.command("bash").args(["-ec", self.before]), "").ok();
        sandbox
    }

    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap()
    }

    pub(crate) fn extension(&self) -> &str {
        self.path.rsplit('.').next().unwrap()
    }

    pub(crate) fn remove(&self, sandbox: &Sandbox) {
        let path = sandbox.project.join(self.path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir(&path));
    }
}

/// With RunEcho's binaries on its PATH, and no host.
pub(crate) fn with_binaries(mut sandbox: Sandbox) -> Sandbox {
    sandbox.confine_path(None);
    let folders: [&Path; 2] = [Sandbox::bin_dir(), &sandbox.home.join("tools")];
    sandbox.set_env("PATH", std::env::join_paths(folders).unwrap());
    sandbox
}

/// All that `script` prints. In it, `hook NAME FIELDS` calls a hook in a session of its own.
pub(crate) fn printed_by(sandbox: &Sandbox, script: &str) -> String {
    let hook = r#"hook() { echo "{\"session_id\": \"s$$\", $2}" | ai-governor hook "$1"; }"#;
    run(sandbox.command("bash").args(["-c", &format!("exec 2>&1; {hook}; {script}")]), "").stdout
}
