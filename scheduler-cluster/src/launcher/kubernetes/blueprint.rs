//! What executors' Pods and their Secret look like.
//!
//! A field comes from the user's template if that has it, else from the driver's own Pod or the settings. Only what
//! makes a Pod this driver's executor overrides the template.

use std::{fs, path::Path};

use bytesize::ByteSize;
use firesteel_rdd_core::Settings;
use k8s_openapi::{
    api::core::v1::{Container, Pod, PodSpec, Secret},
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};
use kube::Resource;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::ticket::{Budget, Order, Place, TICKET_VARIABLE};

/// Where the volume of that name is mounted.
pub(super) const SCRATCH: &str = "/scratch";

const MEMORY_PER_CPU: u64 = 2 << 30;

/// Below this a limit is surely a typing mistake, such as `512` for `512MiB`.
const LEAST_MEMORY: u64 = 16 << 20;

pub(super) struct Blueprint {
    /// The Secret's metadata. Each Pod is named after it.
    shared: ObjectMeta,
    pod: Pod,
    pub place: Place,
}

/// A field that Pods do not have is refused, since it is most likely a misspelling.
pub(super) fn read_template(path: &Path) -> Result<Pod, String> {
    let read = || -> Result<Pod, Box<dyn std::error::Error>> {
        let (tree, mut unknown) = (serde_saphyr::from_str::<Value>(&fs::read_to_string(path)?)?, None);
        let pod = serde_ignored::deserialize(tree, |field| unknown = Some(field.to_string().replace(".?", "")))?;
        unknown.map_or(Ok(pod), |field| Err(format!("a Pod has no field `{field}`").into()))
    };
    read().map_err(|error| format!("cannot read FIRESTEEL_K8S_POD_TEMPLATE, {}: {error}", path.display()))
}

impl Blueprint {
    /// `program` is the path of the driver's executable in its image.
    pub(super) fn new(mut pod: Pod, driver: &Pod, program: &Path, settings: &Settings) -> Result<Self, String> {
        let name = format!("firesteel-{:010x}", rand::random::<u64>() >> 24);
        let shared: ObjectMeta = object(json!({
            "name": name,
            "labels": {"app.kubernetes.io/managed-by": "firesteel", "app.kubernetes.io/instance": name},
            "ownerReferences": [driver.owner_ref(&())],
        }));
        let mut labels = pod.metadata.labels.unwrap_or_default();
        labels.extend(shared.labels.clone().unwrap_or_default());
        pod.metadata = ObjectMeta { labels: Some(labels), annotations: pod.metadata.annotations, ..shared.clone() };

        let spec = pod.spec.get_or_insert_default();
        if spec.containers.is_empty() {
            spec.containers.push(Container::default());
        }
        inherit(spec, driver.spec.clone().unwrap_or_default());
        add_scratch(spec);
        spec.restart_policy = Some("Never".to_owned());
        spec.automount_service_account_token.get_or_insert(false);
        spec.enable_service_links.get_or_insert(false);

        let container = &mut spec.containers[0];
        if container.name.is_empty() {
            container.name = "executor".to_owned();
        }
        container.command.get_or_insert_with(|| vec![program.to_string_lossy().into_owned()]);
        container.termination_message_policy.get_or_insert_with(|| "FallbackToLogsOnError".to_owned());
        container.env.get_or_insert_default().extend([
            object(json!({"name": TICKET_VARIABLE, "valueFrom": {"secretKeyRef": {"name": name, "key": "ticket"}}})),
            object(json!({"name": "FIRESTEEL_NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}})),
        ]);
        let cpus = settings.cluster.executor_cores.map_or(1, Into::into);
        set_resources(container, cpus, settings)?;
        let memory = settings.memory.map_or(Budget::Share { executors: 1, ceiling: None }, Budget::Bytes);
        // The kubelet expands the variable in the container's arguments.
        Ok(Self { shared, pod, place: Place { host: "$(FIRESTEEL_NODE)".to_owned(), cpus, memory } })
    }

    pub(super) fn secret(&self, ticket: String) -> Secret {
        object(json!({"metadata": self.shared, "immutable": true, "stringData": {"ticket": ticket}}))
    }

    pub(super) fn pod(&self, order: &Order) -> Pod {
        let mut pod = self.pod.clone();
        pod.metadata.name = self.shared.name.as_ref().map(|name| format!("{name}-{}", order.executor));
        pod.spec.get_or_insert_default().containers[0].args = Some(order.arguments().into());
        pod
    }
}

/// Executors run as the driver does, so a cluster that admits one admits the others, and they share files as one user.
fn inherit(spec: &mut PodSpec, driver: PodSpec) {
    fn fill<T>(field: &mut Option<T>, inherited: Option<T>) {
        *field = field.take().or(inherited);
    }
    fill(&mut spec.image_pull_secrets, driver.image_pull_secrets);
    fill(&mut spec.node_selector, driver.node_selector);
    fill(&mut spec.security_context, driver.security_context);
    fill(&mut spec.tolerations, driver.tolerations);

    // A sidecar may have been put ahead of the driver's container.
    let is_driver = |container: &Container| container.env.iter().flatten().any(|it| it.name.starts_with("FIRESTEEL_"));
    let driver = driver.containers.into_iter().min_by_key(|container| !is_driver(container)).unwrap_or_default();
    let executor = &mut spec.containers[0];
    fill(&mut executor.image, driver.image);
    fill(&mut executor.image_pull_policy, driver.image_pull_policy);
    fill(&mut executor.security_context, driver.security_context);
}

fn add_scratch(spec: &mut PodSpec) {
    let mounts = spec.containers[0].volume_mounts.get_or_insert_default();
    if mounts.iter().any(|mount| mount.mount_path == SCRATCH) {
        return;
    }
    mounts.push(object(json!({"name": "scratch", "mountPath": SCRATCH})));
    let volumes = spec.volumes.get_or_insert_default();
    if !volumes.iter().any(|volume| volume.name == "scratch") {
        volumes.push(object(json!({"name": "scratch", "emptyDir": {}})));
    }
}

/// Requests equal limits, which makes a Pod the last to be evicted. An amount that the template gives is left alone.
fn set_resources(container: &mut Container, cpus: u32, settings: &Settings) -> Result<(), String> {
    let resources = container.resources.get_or_insert_default();
    let (requests, limits) = (resources.requests.get_or_insert_default(), resources.limits.get_or_insert_default());
    if !requests.contains_key("cpu") && !limits.contains_key("cpu") {
        requests.insert("cpu".to_owned(), Quantity(cpus.to_string()));
        limits.insert("cpu".to_owned(), Quantity(cpus.to_string()));
    }
    // Memory always has a limit. With none, each executor would take half of its node for its budget.
    if !limits.contains_key("memory") {
        let limit = match (requests.get("memory"), settings.cluster.k8s_memory_limit) {
            (Some(request), None) => request_as_limit(request, settings)?,
            _ => memory_limit(cpus, settings)?,
        };
        requests.entry("memory".to_owned()).or_insert_with(|| limit.clone());
        limits.insert("memory".to_owned(), limit);
    }
    Ok(())
}

fn request_as_limit(request: &Quantity, settings: &Settings) -> Result<Quantity, String> {
    match (request.0.parse(), settings.memory) {
        (Ok(ByteSize(limit)), Some(budget)) if limit <= budget => Err(format!(
            "the Pod template's request for {} of memory is also its limit, so must be more than FIRESTEEL_MEMORY",
            request.0
        )),
        _ => Ok(request.clone()),
    }
}

fn memory_limit(cpus: u32, settings: &Settings) -> Result<Quantity, String> {
    let limit = settings.cluster.k8s_memory_limit.unwrap_or(MEMORY_PER_CPU * u64::from(cpus));
    if limit <= settings.memory.unwrap_or(0).max(LEAST_MEMORY) {
        return Err(format!(
            "FIRESTEEL_K8S_MEMORY_LIMIT is {}, but must be more than FIRESTEEL_MEMORY and than {}",
            ByteSize(limit),
            ByteSize(LEAST_MEMORY)
        ));
    }
    Ok(Quantity(limit.to_string()))
}

fn object<T: DeserializeOwned>(fields: Value) -> T {
    serde_json::from_value(fields).expect("the fields are those of its type")
}

#[cfg(test)]
mod tests {
    use firesteel_rdd_core::ExecutorId;

    use super::*;

    fn executor_pod(template: &str, settings: &Settings) -> Result<Value, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, template).unwrap();
        let driver = object(json!({
            "metadata": {"name": "driver", "uid": "1234"},
            "spec": {"serviceAccountName": "mighty", "securityContext": {"runAsUser": 7}, "containers": [
                {"name": "proxy", "image": "proxy"},
                {"name": "main", "image": "ours", "env": [{"name": "FIRESTEEL_MASTER", "value": "k8s"}]},
            ]},
        }));
        let blueprint = Blueprint::new(read_template(file.path())?, &driver, Path::new("/program"), settings)?;
        Ok(json!(blueprint.pod(&Order { executor: ExecutorId(3), place: blueprint.place.clone() })))
    }

    #[test]
    fn a_pod_runs_as_its_driver_does_but_without_its_permissions() {
        let pod = executor_pod("{}", &Settings::default()).unwrap();
        let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
        assert_eq!(pod["metadata"]["ownerReferences"][0]["uid"], "1234");
        assert_eq!((&container["image"], &spec["securityContext"]["runAsUser"]), (&json!("ours"), &json!(7)));
        assert_eq!((&spec["serviceAccountName"], &spec["automountServiceAccountToken"]), (&json!(null), &json!(false)));
        let amounts = json!({"cpu": "1", "memory": "2147483648"});
        assert_eq!(container["resources"], json!({"requests": amounts, "limits": amounts}));
    }

    #[test]
    fn a_template_has_its_way_even_when_saved_on_windows() {
        let template = "\u{feff}spec:\r\n  volumes: [{name: scratch, hostPath: {path: /ssd}}]\r\n  containers:\r\n  \
                        - image: theirs\r\n    resources: {requests: {cpu: 0.5}}\r\n";
        let pod = executor_pod(template, &Settings::default()).unwrap();
        let container = &pod["spec"]["containers"][0];
        assert_eq!(pod["spec"]["volumes"], json!([{"name": "scratch", "hostPath": {"path": "/ssd"}}]));
        assert_eq!(container["image"], "theirs");
        assert_eq!(container["resources"]["requests"]["cpu"], "0.5");
        assert_eq!(container["resources"]["limits"], json!({"memory": "2147483648"}));
    }

    #[test]
    fn a_template_that_only_requests_memory_still_gets_a_limit() {
        let template = "spec: {containers: [{resources: {requests: {memory: 4Gi}}}]}";
        let memory = |settings: &Settings| {
            let pod = executor_pod(template, settings).unwrap();
            ["requests", "limits"].map(|kind| pod["spec"]["containers"][0]["resources"][kind]["memory"].clone())
        };
        let mut settings = Settings::default();
        assert_eq!(memory(&settings), ["4Gi", "4Gi"]);
        for budget in [1 << 30, 3 << 30] {
            settings.memory = Some(budget);
            assert_eq!(memory(&settings), ["4Gi", "4Gi"]);
        }
        settings.memory = Some(6 << 30);
        assert!(executor_pod(template, &settings).unwrap_err().contains("must be more than FIRESTEEL_MEMORY"));
        settings.cluster.k8s_memory_limit = Some(8 << 30);
        assert_eq!(memory(&settings), ["4Gi", "8589934592"]);
    }

    #[test]
    fn mistakes_are_named() {
        let mut settings = Settings::default();
        let misspelt = executor_pod("spec: {nodeSelektor: {disk: ssd}}", &settings).unwrap_err();
        assert!(misspelt.contains("no field `spec.nodeSelektor`"), "{misspelt}");
        assert!(executor_pod("kind: Job", &settings).unwrap_err().contains("expected Pod"));
        settings.memory = Some(4 << 30);
        assert!(executor_pod("{}", &settings).unwrap_err().contains("FIRESTEEL_K8S_MEMORY_LIMIT is 2.0 GiB"));
    }
}
