//! Containers' volumes and clusters' resources.

use super::{Family, Rule};
use crate::act::{Act, Invocation};
use crate::options::is_among;
use crate::trace::DOCKER_OPTIONS;
use crate::{Guard, Verdict};

pub(super) static FAMILY: Family = Family { rules: &[&VOLUMES, &CLUSTER], judge };

static VOLUMES: Rule = Rule {
    id: "delete-volumes",
    verdict: Verdict::Ask,
    reason: "This deletes container volumes, and the databases in them.",
    instead: "Stop or remove the containers and keep the volumes.",
    catches: &[
        "docker volume rm a",
        "podman volume prune -f",
        "docker system prune --volumes",
        "docker compose -f a.yml down -v",
        "docker-compose down --volumes",
    ],
    spares: &[
        "docker compose down",
        "docker volume ls",
        "docker system prune -f",
        "docker run -v a:/b img",
        "docker rm -f a",
    ],
};

static CLUSTER: Rule = Rule {
    id: "delete-in-cluster",
    verdict: Verdict::Ask,
    reason: "This deletes cluster resources that do not come back by themselves.",
    instead: "See what would go with `--dry-run=server`, and have the user confirm it.",
    catches: &[
        "kubectl delete ns a",
        "kubectl -n a delete pvc/b",
        "kubectl delete pods --all",
        "kubectl delete -f a.yaml",
        "kubectl delete pod,deploy a",
        "helm uninstall a",
    ],
    spares: &[
        "kubectl delete pod a",
        "kubectl -n delete get ns",
        "kubectl auth can-i delete ns",
        "kubectl delete ns a --dry-run=client",
        "helm list",
    ],
};

const KUBECTL_OPTIONS: &str = "-n -l -f -k -o --namespace --context --kubeconfig --kube-context --cluster --selector --filename --grace-period";

fn judge(_: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    let Act::Run(run) = act else { return None };
    match &*run.program {
        "docker" | "podman" | "nerdctl" | "docker-compose" | "podman-compose" => {
            if deletes_volumes(run) { Some(&VOLUMES) } else { None }
        }
        "kubectl" | "oc" => {
            if deletes_resources(run) {
                Some(&CLUSTER)
            } else {
                None
            }
        }
        "helm" => {
            if is_among(run.options(KUBECTL_OPTIONS).operands.first()?, "uninstall delete del un") {
                Some(&CLUSTER)
            } else {
                None
            }
        }
        _ => None,
    }
}

fn deletes_volumes(run: &Invocation) -> bool {
    // After the subcommand, `-f` is `--force` and takes no value.
    let with_volumes = run.options("").has("-v --volumes");
    match run.options(DOCKER_OPTIONS).operands[..] {
        ["volume", "rm" | "remove" | "prune", ..] | ["system", "reset", ..] => true,
        ["system", "prune", ..] | ["compose", "down", ..] | ["down", ..] => with_volumes,
        _ => false,
    }
}

fn deletes_resources(run: &Invocation) -> bool {
    let options = run.options(KUBECTL_OPTIONS);
    // A controller starts these again, or they have run their course.
    let is_transient = |kinds: &str| {
        kinds
            .split(',')
            .all(|kind| is_among(kind.split('/').next().unwrap_or(kind), "po pod pods job jobs"))
    };
    match options.operands[..] {
        ["delete", kinds, ..] => !is_transient(kinds) || options.has("--all -A --all-namespaces"),
        ["delete"] => options.has("-f -k --filename --kustomize"),
        _ => false,
    }
}
