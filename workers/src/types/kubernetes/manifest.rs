//! The Job of an attempt. It stays untyped, so that a template keeps fields that are newer than this build.

use caseload_engine::{Attempt, Fault};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::Kubernetes;
use crate::site::Site;
use crate::types::contract::variables;

/// The label that all Jobs of one piece of work have, and no other.
pub(super) const OWNER: &str = "caseload/owner";

const INPUT_BYTES: usize = 256 << 10;
/// The cluster removes a finished Job after a week, in case no engine comes back for it.
const ABANDONED_SECONDS: u64 = 7 * 24 * 3600;
const CONTAINER: &str = "/spec/template/spec/containers/0";

/// The Job with all that its attempts share.
pub(super) struct Manifest(Value);

impl Manifest {
    pub fn new(settings: &Kubernetes, site: &Site) -> Result<Self, Fault> {
        let mut job = match &settings.template {
            Some(file) => read(&site.shared.base_dir.join(file))?,
            None => json!({"spec": {"template": {"spec": {"containers": [{"name": "work"}]}}}}),
        };
        let timeout = settings.timeout.as_secs_f64().ceil() as u64;
        let timeout = job["spec"]["activeDeadlineSeconds"].as_u64().map_or(timeout, |own| own.min(timeout));
        members(&mut job, &[]).extend([("apiVersion".into(), json!("batch/v1")), ("kind".into(), json!("Job"))]);
        members(&mut job, &["metadata"]).remove("generateName");
        if let Some(namespace) = &settings.namespace {
            members(&mut job, &["metadata"]).insert("namespace".into(), json!(namespace));
        }
        let spec = members(&mut job, &["spec"]);
        spec.extend([("backoffLimit".into(), json!(0)), ("activeDeadlineSeconds".into(), json!(timeout))]);
        if !settings.retain {
            // A template's shorter time could take the Job away before its result is read.
            spec.insert("ttlSecondsAfterFinished".into(), json!(ABANDONED_SECONDS));
        }
        members(&mut job, &["spec", "template", "spec"]).insert("restartPolicy".into(), json!("Never"));
        let container = container(&mut job)?;
        container.extend(settings.image.iter().map(|image| ("image".into(), json!(image))));
        let lists = [("command", &settings.command), ("args", &settings.args)];
        container.extend(
            lists.iter().filter(|(_, list)| !list.is_empty()).map(|(key, list)| (key.to_string(), json!(list))),
        );
        set_variables(container, site.read_all(&settings.env)?);
        Ok(Self(job))
    }

    pub fn namespace(&self) -> Option<&str> {
        self.0["metadata"]["namespace"].as_str()
    }

    /// The name of the container that does the work.
    pub fn container(&self) -> &str {
        self.0.pointer(CONTAINER).and_then(|container| container["name"].as_str()).unwrap_or_default()
    }

    pub fn for_attempt(&self, attempt: &Attempt) -> Result<Value, Fault> {
        let input = attempt.input().to_string();
        if input.len() > INPUT_BYTES {
            let limit = "the limit of CASEHUB_INPUT_DATA";
            return Err(Fault::permanent(format_args!("the input is larger than {INPUT_BYTES} bytes, {limit}")));
        }
        let mut job = self.0.clone();
        members(&mut job, &["metadata"]).insert("name".into(), json!(name(attempt)));
        members(&mut job, &["metadata", "labels"]).extend([
            ("app.kubernetes.io/managed-by".into(), json!("caseload")),
            ("caseload/case".into(), json!(attempt.case_id())),
            (OWNER.into(), json!(owner(attempt))),
        ]);
        let all = variables(attempt).into_iter().chain([("CASEHUB_INPUT_DATA", input)]);
        set_variables(container(&mut job)?, all.map(|(name, value)| (name.to_owned(), value)).collect());
        Ok(job)
    }
}

/// The same after a restart, so that the Job is adopted.
pub(super) fn name(attempt: &Attempt) -> String {
    format!("caseload-{}", attempt.dispatch_id())
}

/// Two engines that share a namespace can make the same work id, but hardly for the same tenant and input.
pub(super) fn owner(attempt: &Attempt) -> String {
    let work = (attempt.work_id(), attempt.tenant(), attempt.capability(), attempt.input());
    Sha256::digest(serde_json::to_vec(&work).unwrap_or_default())[..16]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn read(file: &std::path::Path) -> Result<Value, Fault> {
    let unfit = |why: String| Fault::retryable(format_args!("the template {}: {why}", file.display()));
    let text = std::fs::read_to_string(file).map_err(|error| unfit(error.to_string()))?;
    let job: Value = serde_saphyr::from_str(&text).map_err(|error| unfit(error.to_string()))?;
    let runs_one_pod = ["completions", "parallelism"].iter().all(|key| job["spec"][key].as_u64().unwrap_or(1) == 1);
    match job.get("kind") {
        Some(kind) if kind != "Job" => Err(unfit(format!("its kind is {kind}, not Job"))),
        _ if !runs_one_pod => {
            Err(unfit("`completions` and `parallelism` must be 1, since one pod gives the output".into()))
        }
        _ => Ok(job),
    }
}

/// The object at a path, which is made if it is not there.
fn members<'a>(value: &'a mut Value, path: &[&str]) -> &'a mut Map<String, Value> {
    match (value, path) {
        (Value::Object(members), []) => members,
        (Value::Object(inner), [key, rest @ ..]) => members(inner.entry(*key).or_insert(Value::Null), rest),
        (other, path) => {
            *other = json!({});
            members(other, path)
        }
    }
}

fn container(job: &mut Value) -> Result<&mut Map<String, Value>, Fault> {
    let container = job.pointer_mut(CONTAINER).and_then(Value::as_object_mut);
    container.ok_or_else(|| Fault::retryable("the template has no container in `spec.template.spec.containers`"))
}

/// The kubelet would replace `$(NAME)` in a value, and reads `$$` as one `$`.
fn set_variables(container: &mut Map<String, Value>, variables: Vec<(String, String)>) {
    let mut env = container.get("env").and_then(Value::as_array).cloned().unwrap_or_default();
    env.retain(|old| variables.iter().all(|(name, _)| old["name"] != *name));
    env.extend(variables.iter().map(|(name, value)| json!({"name": name, "value": value.replace('$', "$$")})));
    container.insert("env".into(), env.into());
}
