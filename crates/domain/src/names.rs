//! The names of branches and commits.

use runecho_task::Task;
use runecho_workspace::text::slug;

const MAX_BRANCH_CHARS: usize = 40;

/// How the subjects that git and the audit loop write begin.
const EXEMPT_SUBJECTS: [&str; 5] = ["Merge ", "fixup! ", "squash! ", "Revert \"", "runecho: iter "];

/// Returns the name of a task's branch, such as `task/12-parse-dates`. A private title stays out of it.
pub fn branch_name(task: &Task, is_private: bool) -> String {
    let (kind, title) = (task.kind().name(), if is_private { "private" } else { &task.title });
    let name = slug(&format!("{} {title}", task.number()), MAX_BRANCH_CHARS - kind.len() - 1);
    format!("{kind}/{name}")
}

/// What is wrong with a commit's message where subjects have to name an issue.
pub fn commit_prefix_problem(message: &str) -> Option<&'static str> {
    let subject = message.trim_start().lines().next().unwrap_or_default();
    let names_issue = subject.strip_prefix('#').and_then(|rest| rest.split_once(": ")).is_some_and(
        |(number, text)| {
            !number.is_empty()
                && number.bytes().all(|byte| byte.is_ascii_digit())
                && !text.trim().is_empty()
        },
    );
    let is_exempt = EXEMPT_SUBJECTS.iter().any(|start| subject.starts_with(start));
    if !names_issue && !is_exempt {
        Some("With GitHub sync on, a commit's subject is `#<issue>: <text>`.")
    } else {
        None
    }
}
