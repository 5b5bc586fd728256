//! Reading from a Pod's status why its executor has not come, or has gone.

use firesteel_dag_scheduler::ExecutorLoss;
use k8s_openapi::api::core::v1::{Container, ContainerStateTerminated, ContainerStatus, Pod, PodCondition, PodStatus};
use kube::ResourceExt;

use crate::{agent::lone::STOPPED, launcher::fleet::Delay, ticket::SUPERVISOR_ARGUMENT};

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    /// What to say if its executor is not ready.
    Alive(Delay),
    Ended(ExecutorLoss),
}

pub(super) fn judge(pod: &Pod) -> Verdict {
    let (name, status) = (pod.name_any(), pod.status.clone().unwrap_or_default());
    if pod.metadata.deletion_timestamp.is_some() {
        return Verdict::Ended(deleted(&name, Some(&status)));
    }
    // A service mesh may have put its own container first.
    let is_executor = |container: &&Container| container.args.iter().flatten().any(|it| it == SUPERVISOR_ARGUMENT);
    let executor = pod.spec.iter().flat_map(|spec| &spec.containers).find(is_executor).map(|container| &container.name);
    let executor = status.container_statuses.iter().flatten().find(|container| Some(&container.name) == executor);
    if let Some(how) = ending(&status, executor) {
        // Like a lack of memory, an eviction by the kubelet may be for what the tasks used.
        return Verdict::Ended(ExecutorLoss { reason: format!("Pod {name} {how}"), caused_by_tasks: true });
    }
    let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    if let Some(verdict) = containers.find_map(obstacle) {
        return verdict;
    }
    let phase = status.phase.as_deref().unwrap_or("Pending");
    Verdict::Alive(match condition(&status, "PodScheduled", "False") {
        Some(condition) => Delay::Stuck(format!("an executor's Pod cannot be scheduled: {}", text(&condition.message))),
        None => Delay::Usual(format!("Pod {name} is {phase}, and has not reached the driver. Its events may say why")),
    })
}

/// By a person, a drain or a preemption, none of which the tasks are to blame for.
pub(super) fn deleted(name: &str, status: Option<&PodStatus>) -> ExecutorLoss {
    let disruption = status.and_then(|status| condition(status, "DisruptionTarget", "True"));
    let cause = disruption.map(|condition| format!(": {}", text(&condition.message))).unwrap_or_default();
    ExecutorLoss { reason: format!("Pod {name} was deleted{cause}"), caused_by_tasks: false }
}

fn ending(status: &PodStatus, executor: Option<&ContainerStatus>) -> Option<String> {
    match (status.phase.as_deref(), &status.reason, executor.and_then(termination)) {
        (Some("Failed"), Some(reason), _) => Some(format!("failed ({reason}): {}", text(&status.message))),
        (.., Some(end)) if text(&end.reason) == "OOMKilled" => Some(
            "has run out of memory (OOMKilled). Raise FIRESTEEL_K8S_MEMORY_LIMIT, lower FIRESTEEL_MEMORY, or have \
             closures hold less at once"
                .to_owned(),
        ),
        // Runtimes do not always notice that the kernel was out of memory.
        (.., Some(end)) if end.exit_code == 128 + libc::SIGKILL => {
            Some("was killed (SIGKILL), most likely because it has run out of memory".to_owned())
        }
        (.., Some(end)) if !matches!(end.exit_code, 0 | STOPPED) => {
            Some(format!("exited with {}: {}", end.exit_code, text(&end.message)))
        }
        (Some("Failed"), None, None) => Some(failed_init(status).unwrap_or_else(|| "has ended (Failed)".to_owned())),
        // The reason for stopping an agent may come only with the Pod's last phase.
        (Some(phase @ ("Failed" | "Succeeded")), ..) => Some(format!("has ended ({phase})")),
        _ => None,
    }
}

/// Sidecars are listed among init containers and are killed when one after them fails, so the last is the cause.
fn failed_init(status: &PodStatus) -> Option<String> {
    status.init_container_statuses.iter().flatten().rev().find_map(|container| {
        let end = termination(container).filter(|end| end.exit_code != 0)?;
        Some(format!("failed in its init container {}, which exited with {}", container.name, end.exit_code))
    })
}

fn termination(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    container.state.as_ref()?.terminated.as_ref()
}

fn obstacle(container: &ContainerStatus) -> Option<Verdict> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let (image, message) = (&container.image, text(&waiting.message));
    let unpullable = |reason| format!("the image {image} cannot be pulled ({reason}): {message}");
    Some(match waiting.reason.as_deref()? {
        "ContainerCreating" | "PodInitializing" => return None,
        reason @ ("InvalidImageName" | "ErrImageNeverPull") => {
            Verdict::Ended(ExecutorLoss { reason: unpullable(reason), caused_by_tasks: false })
        }
        reason @ ("ErrImagePull" | "ImagePullBackOff") => Verdict::Alive(Delay::Stuck(unpullable(reason))),
        reason => Verdict::Alive(Delay::Stuck(format!("an executor's Pod cannot start ({reason}): {message}"))),
    })
}

fn condition<'a>(status: &'a PodStatus, kind: &str, value: &str) -> Option<&'a PodCondition> {
    status.conditions.iter().flatten().find(|condition| condition.type_ == kind && condition.status == value)
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default().trim()
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use serde_json::{Value, json};

    use super::*;

    fn pod(status: Value) -> Pod {
        let spec = json!({"containers": [{"name": "sidecar"}, {"name": "executor", "args": [SUPERVISOR_ARGUMENT]}]});
        serde_json::from_value(json!({"metadata": {"name": "p"}, "spec": spec, "status": status})).unwrap()
    }

    fn with_container(name: &str, state: Value) -> Pod {
        pod(json!({"phase": "Running", "containerStatuses": [{"name": name, "image": "i", "state": state}]}))
    }

    fn ended(reason: &str, caused_by_tasks: bool) -> Verdict {
        Verdict::Ended(ExecutorLoss { reason: reason.to_owned(), caused_by_tasks })
    }

    #[test]
    fn an_eviction_counts_against_tasks_and_a_preemption_does_not() {
        let evicted = pod(json!({"phase": "Failed", "reason": "Evicted", "message": "scratch is full"}));
        assert_eq!(judge(&evicted), ended("Pod p failed (Evicted): scratch is full", true));

        let condition = json!({"type": "DisruptionTarget", "status": "True", "message": "preempted"});
        let mut preempted = pod(json!({"phase": "Running", "conditions": [condition]}));
        preempted.metadata.deletion_timestamp = serde_json::from_value(json!("2026-01-01T00:00:00Z")).unwrap();
        assert_eq!(judge(&preempted), ended("Pod p was deleted: preempted", false));
    }

    #[test]
    fn a_pod_ends_with_its_executor_whatever_its_sidecars_do() {
        let crash = json!({"terminated": {"exitCode": 1, "message": "no driver\n"}});
        assert_eq!(judge(&with_container("executor", crash.clone())), ended("Pod p exited with 1: no driver", true));
        assert_matches!(judge(&with_container("sidecar", crash)), Verdict::Alive(Delay::Usual(_)));
    }

    #[test]
    fn an_init_container_that_fails_is_named() {
        let init = |name, code| json!({"name": name, "state": {"terminated": {"exitCode": code}}});
        let failed = pod(json!({"phase": "Failed", "initContainerStatuses": [init("proxy", 143), init("fetch", 2)]}));
        assert_eq!(judge(&failed), ended("Pod p failed in its init container fetch, which exited with 2", true));
    }

    #[test]
    fn only_an_image_that_can_never_come_ends_the_wait() {
        let waiting = |reason| judge(&with_container("executor", json!({"waiting": {"reason": reason}})));
        assert_matches!(waiting("ContainerCreating"), Verdict::Alive(Delay::Usual(_)));
        assert_matches!(waiting("ImagePullBackOff"), Verdict::Alive(Delay::Stuck(_)));
        assert_matches!(waiting("CreateContainerConfigError"), Verdict::Alive(Delay::Stuck(_)));
        assert_matches!(waiting("InvalidImageName"), Verdict::Ended(_));
    }
}
