//! Tells whether a prompt gives any clue to the files that it is about.

use runecho_workspace::text::is_among;

use super::chatter;

/// Words with which people ask for something, and which seldom say what.
const VAGUE_WORDS: &str = "able actually address advice anymore anyway around ask available \
    believe best better bit broke broken bug bugs cannot check complete confirm consider \
    correctly couple currently deal debug didn doesn double else enough ensure everywhere explain feel \
    few figure find fix fixed fixes fixing follow following get getting give guess happen \
    happened happening idea ideas implement improve instead investigate isn issue issues jira know \
    little looking lot made makes making many maybe mean means mentioned needs opened opinion \
    plan possible probably problem problems propose properly quick quickly rather really \
    remaining respond rest resolve running runs said say says see seeing seem seems sense shall shouldn \
    something somewhere started step steps stuff suggest suggestion suggestions take task tasks \
    tell think thinking thought thoughts ticket tried trying understand update used using valid \
    wanted wasn went whether without won wonder wrong yesterday";

/// Words for the checks that a change goes through, and for what comes back from them.
const REVIEW_WORDS: &str = "build builds ci comment comments compilation compile conflict \
    conflicts error errors fail failed failing fails failure failures feedback lint linter linting \
    pass passing review reviewer reviewers reviews test tests typecheck warning warnings";

/// The programs that run those checks.
const RUNNERS: &str = "bun cargo gradle jest mise mvn npm npx pnpm pytest rake tox tsc vitest yarn";

const GIT_ERRANDS: &str = "checkout commit create merge open push rebase stage switch tag";

/// The hosts of links that lead into the product as it runs.
const LOCAL_HOSTS: &[&str] = &["localhost", "127.0.0.1", "0.0.0.0"];

/// What a prompt is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// Talk, steering or an errand: "continue", "what do you think?", "commit this".
    Nothing,
    /// The change that is under way, whatever it is: "address the review", "fix the failing tests".
    WorkAtHand,
    Code,
}

impl Subject {
    /// Returns the subject of a prompt that is [`without_references`].
    pub(super) fn of(prompt: &str) -> Self {
        let is_about_review = |word: &str| is_among(word, REVIEW_WORDS) || is_among(word, RUNNERS);
        let is_ticket = |word: &&str| is_ticket(word.trim_matches(|c: char| !c.is_alphanumeric()));
        let words = prompt.split_inclusive(char::is_whitespace).filter(|word| !is_ticket(word));
        let prompt = &words.collect::<String>();
        if chatter::has_substance(prompt, |word| is_vague(word) || is_about_review(word))
            || marks_a_name(prompt)
        {
            Self::Code
        } else if chatter::has_substance(prompt, is_vague) {
            Self::WorkAtHand
        } else {
            Self::Nothing
        }
    }
}

/// Returns whether `prompt` marks a plain word as a name: `Ticket`, "Continue", `commit()`, `merge.py`, or
/// as in "the status is wrong". After an errand for git, the name is a branch's or in a message.
fn marks_a_name(prompt: &str) -> bool {
    let words: Vec<_> = prompt.split_whitespace().collect();
    let plain = |at: usize| {
        let word = words.get(at).copied().unwrap_or_default();
        word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase()
    };
    let errand_start = |&at: &usize| {
        is_among(&plain(at), GIT_ERRANDS)
            && (at == 0 || is_among(&plain(at - 1), "and git please then"))
    };
    let is_marked = |at: usize| {
        let (word, name) = (words[at], plain(at));
        let is_file = name.rsplit_once('.').is_some_and(|(stem, extension)| {
            stem.len() > 1 && extension.starts_with(char::is_alphabetic)
        });
        let is_quoted =
            word.starts_with(['`', '"', '“']) && !is_among(&name, RUNNERS) && name != "git";
        let is_capitalised = at > 0
            && plain(at - 1) == "the"
            && word.starts_with(char::is_uppercase)
            && word.chars().skip(1).all(|c| !c.is_uppercase());
        let is_faulty = is_among(&plain(at + 1), "is are")
            && is_among(&plain(at + 2), "broken wrong")
            && ![chatter::STOP_WORDS, REVIEW_WORDS, "anything everything nothing something"]
                .iter()
                .any(|list| is_among(&name, list));
        is_file || is_quoted || is_capitalised || is_faulty || word.contains("()")
    };
    (0..words.len()).take_while(|at| !errand_start(at) || is_marked(*at)).any(is_marked)
}

/// Returns whether `word`, in lower case, says little about which file is meant.
pub(super) fn is_vague(word: &str) -> bool {
    is_among(word, VAGUE_WORDS) || is_among(word, chatter::ERRAND_WORDS)
}

/// Returns `prompt` without what only stands for something elsewhere: links and attachments.
///
/// A link to a file in a repository leaves its path, and so does one to a page of the running product.
pub(super) fn without_references(prompt: &str) -> String {
    let mut kept = String::with_capacity(prompt.len());
    let mut is_in_attachment = false;
    for word in prompt.split_inclusive(char::is_whitespace) {
        is_in_attachment |= matches!(word.trim_end(), "[Image" | "[Image:" | "[Pasted");
        let space = &word[word.trim_end().len()..];
        if is_in_attachment {
            is_in_attachment = !word.contains([']', '\n']);
            kept.push_str(word.split_once(']').map_or(space, |(_, after)| after));
        } else if let Some(start) = word.find("https://").or_else(|| word.find("http://")) {
            kept.extend([&word[..start], useful_part_of(word[start..].trim_end()), space]);
        } else {
            kept.push_str(word);
        }
    }
    kept
}

fn useful_part_of(link: &str) -> &str {
    let address = link.split_once("://").map_or(link, |(_, address)| address);
    let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    if LOCAL_HOSTS.iter().any(|local| host.starts_with(local)) {
        path.trim_start_matches('/')
    } else {
        path.find("/blob/").map_or("", |start| &path[start + "/blob".len()..])
    }
}

/// Returns whether `word` is a key such as `SHOP-412`, and no standard such as `UTF-8`.
fn is_ticket(word: &str) -> bool {
    word.split_once('-').is_some_and(|(project, number)| {
        project.len() > 1
            && project.bytes().all(|byte| byte.is_ascii_uppercase())
            && number.parse::<u32>().is_ok()
            && !is_among(project, "AES CVE ISO RFC SHA UTF")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(subject: Subject, prompts: &[&str]) {
        for prompt in prompts {
            assert_eq!(Subject::of(&without_references(prompt)), subject, "{prompt}");
        }
    }

    #[test]
    fn steering_and_pointers_give_no_clue() {
        check(
            Subject::Nothing,
            &[
                "continue",
                "what do you think?",
                "any other ideas? I don't understand what went wrong",
                "please fix https://tracker.example/shop/cart/issues/7",
                "start on SHOP-412",
                "that is wrong",
                "please commit with the message \"Fix cart.py\"",
                "git commit -m \"wip\"",
                "checkout branch `tax`",
                "[Image #1] [Image: source: /tmp/cart page.png] thoughts?",
            ],
        );
    }

    #[test]
    fn checks_and_reviews_are_about_the_work_at_hand() {
        check(
            Subject::WorkAtHand,
            &[
                "CI fails, find out why",
                "resolve the conflicts",
                "`npm run test:ci` is failing",
                "deal with the reviewer's comments",
            ],
        );
    }

    #[test]
    fn one_word_of_substance_is_a_clue() {
        check(
            Subject::Code,
            &[
                "what do you think of the cart?",
                "fix the failing coupon test",
                "http://localhost:3000/invoices is broken",
                "see https://code.example/shop/blob/main/src/tax.py#L4",
                "[Image #1] coupon",
                "use SHA-256",
                "fix commit message parsing in git/commit.py",
                "fix `merge`",
                "fix commit()",
                "merge is broken",
                "the suggestions are wrong",
                "fix the Comments",
                "change \"Continue\" to \"Next\"",
            ],
        );
    }
}
