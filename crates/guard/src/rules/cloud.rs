//! Infrastructure and hosted resources.

use super::{Family, Rule};
use crate::act::{Act, Invocation};
use crate::options::is_among;
use crate::{Guard, Verdict};

pub(super) static FAMILY: Family = Family { rules: &[&DESTROY, &DELETE], judge };

static DESTROY: Rule = Rule {
    id: "destroy-infrastructure",
    verdict: Verdict::Ask,
    reason: "This tears down deployed infrastructure.",
    instead: "Show the plan, as with `terraform plan -destroy`, and have the user apply it.",
    catches: &[
        "terraform -chdir=a destroy",
        "tofu apply -destroy",
        "terragrunt run-all destroy",
        "pulumi destroy --yes",
        "npx cdk destroy",
        "sls remove",
    ],
    spares: &[
        "terraform plan -destroy",
        "terraform apply",
        "terraform destroy -help",
        "pulumi destroy --preview-only",
    ],
};

static DELETE: Rule = Rule {
    id: "delete-cloud-resource",
    verdict: Verdict::Ask,
    reason: "This deletes something hosted, which may hold the only copy of its data.",
    instead: "List or describe it first, and have the user confirm it.",
    catches: &[
        "aws --profile a s3 rb s3://b",
        "aws ec2 terminate-instances --instance-ids a",
        "aws s3 sync . s3://b --delete",
        "gcloud -q compute instances delete a",
        "gcloud storage rm -r gs://a",
        "az vm delete -n a",
        "heroku pg:reset",
        "fly apps destroy a",
        "gh repo delete a/b",
        "gh api -X DELETE repos/a/b",
        "eksctl delete cluster a",
    ],
    spares: &[
        "aws s3 ls",
        "aws s3 rm s3://a --dryrun",
        "aws s3 cp delete-me s3://a",
        "aws logs tail delete-worker",
        "az vm show --name delete",
        "gcloud help projects delete",
        "gh issue create --title delete",
        "gh pr merge --delete-branch",
        "heroku run rm a",
    ],
};

/// Programs whose commands are nouns and then a verb.
const PROVIDERS: &str = "gcloud az doctl gsutil bq heroku fly flyctl eksctl vercel netlify wrangler linode-cli hcloud oci s3cmd rclone firebase";
const DELETING_VERBS: &str = "delete destroy rm rb remove purge reset";
const OTHER_VERBS: &str = "help list ls describe show get logs create deploy run ssh cp config auth components extension plugins";
const SWITCHES: &str = "-q -m -y -f -r --quiet --yes --force";

fn judge(_: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    let Act::Run(run) = act else { return None };
    let words = command_words(run);
    let says = |options| run.args.iter().any(|arg| is_among(arg, options));
    let (rule, applies) = match (&*run.program, &words[..]) {
        (_, [.., "help"]) => return None,
        (
            "terraform" | "tofu" | "terragrunt",
            ["destroy", ..] | ["run-all" | "run", "destroy", ..],
        )
        | ("cdk" | "cdktf", ["destroy", ..])
        | ("serverless" | "sls" | "sst", ["remove", ..])
        | ("sam", ["delete", ..]) => (&DESTROY, true),
        ("terraform" | "tofu" | "terragrunt", ["apply", ..]) => {
            (&DESTROY, says("-destroy --destroy -destroy=true"))
        }
        ("pulumi", ["destroy" | "down", ..] | ["stack", "rm", ..]) => {
            (&DESTROY, !says("--preview-only"))
        }
        ("gh", ["api", ..]) => {
            let options = run.options("-X -H -f -F --method");
            let is_repository = |path: &&str| {
                path.trim_matches('/').split('/').count() == 3 && path.contains("repos/")
            };
            (
                &DELETE,
                options.value("-X --method") == Some("DELETE")
                    && options.operands.iter().any(is_repository),
            )
        }
        ("aws", ["s3", "sync", ..]) => (&DELETE, says("--delete")),
        ("aws", ["s3", "rm" | "rb", ..]) | ("gh", ["repo" | "release", "delete", ..]) => {
            (&DELETE, true)
        }
        ("aws", [_, operation, ..]) => {
            let starts = [
                "delete-",
                "terminate-",
                "batch-delete-",
                "purge-",
                "deregister-",
                "schedule-key-deletion",
            ];
            (&DELETE, starts.iter().any(|start| operation.starts_with(start)))
        }
        (program, words) if is_among(program, PROVIDERS) => {
            // In `gcloud run services delete`, `run` is a noun.
            let words = words
                .iter()
                .skip(usize::from(program == "gcloud" && words.first() == Some(&"run")));
            let verb = words
                .flat_map(|word| word.split(':'))
                .find(|word| is_among(word, DELETING_VERBS) || is_among(word, OTHER_VERBS));
            (
                &DELETE,
                verb.is_some_and(|verb| {
                    is_among(verb, DELETING_VERBS) && (verb != "reset" || program == "heroku")
                }),
            )
        }
        _ => return None,
    };
    if applies { Some(rule) } else { None }
}

/// The arguments that are neither an option nor, as far as one can tell, an option's value.
fn command_words(run: &Invocation) -> Vec<&str> {
    let takes_value = |arg: &str| {
        arg.starts_with('-')
            && !arg.contains('=')
            && !arg.starts_with("--no-")
            && !is_among(arg, SWITCHES)
            && !is_among(arg, "--all --debug")
    };
    let previous = [""].into_iter().chain(run.args.iter().map(String::as_str));
    let words = previous
        .zip(&run.args)
        .filter(|(previous, arg)| !arg.starts_with('-') && !takes_value(previous));
    words.map(|(_, word)| word.as_str()).collect()
}
