//! An AdmissionReview's request, borrowed from its body.
//!
//! Objects stay text until they are used, so that a broken one is denied and only a broken envelope
//! goes unanswered. Pods are most of all reviews, so a sound one is read with its envelope.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::cluster::User;
use crate::exemption::{self, Requester};
use crate::pod::{Pod, Text, Unreadable, Workload, WorkloadKind, bounded, view};

/// No Kubernetes object comes near this.
const MAX_NESTING: usize = 1000;

#[derive(Debug, thiserror::Error)]
#[error("not an AdmissionReview: {0}")]
pub struct NotAReview(String);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Validate,
    Mutate,
    /// As `Mutate`, and marks a new pod for the standby policy.
    Mark,
}

impl Route {
    pub fn name(self) -> &'static str {
        if self == Self::Validate { "validate" } else { "mutate" }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

/// What a review is about, as far as it is ours to judge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Pod,
    /// `exec` or `attach`.
    Entering,
    Workload(WorkloadKind),
    Namespace,
    Exemption,
    Token,
    Other,
}

impl Resource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pod => "pods",
            Self::Entering => "pods/exec",
            Self::Workload(kind) => kind.resource(),
            Self::Namespace => "namespaces",
            Self::Exemption => exemption::RESOURCE,
            Self::Token => "serviceaccounts/token",
            Self::Other => "other",
        }
    }
}

view! {
    pub struct Type<'a> {
        "group" => group: Text<'a>,
        "kind" => kind: Text<'a>,
        "resource" => resource: Text<'a>,
    }

    pub struct Review<'a, O> {
        "apiVersion" => api_version: Text<'a>,
        "kind" => kind: Text<'a>,
        "request" => request: Option<Envelope<'a, O>>,
    }

    pub struct Envelope<'a, O> {
        "uid" => uid: Text<'a>,
        "kind" => kind: Type<'a>,
        "resource" => resource: Type<'a>,
        "subResource" => sub_resource: Text<'a>,
        "name" => name: Text<'a>,
        "namespace" => namespace: Text<'a>,
        "operation" => operation: Option<Operation>,
        "userInfo" => user: User<'a>,
        "dryRun" => dry_run: bool,
        "object" => object: O,
        "oldObject" => old_object: O,
    }
}

#[derive(Debug, Default)]
pub enum Object<'a> {
    #[default]
    Absent,
    TooDeep,
    Text(&'a RawValue),
    Pod(Box<Pod<'a>>),
}

impl<'a> Object<'a> {
    pub fn read<T: Deserialize<'a>>(&self) -> Result<T, Unreadable> {
        match self {
            Self::Text(text) => Unreadable::read_text(text.get()),
            Self::Absent => Err(Unreadable::at("", "the review has none")),
            Self::TooDeep => {
                Err(Unreadable::at("", &format!("nested deeper than {MAX_NESTING} levels")))
            }
            Self::Pod(_) => Err(Unreadable::at("", "it is a pod")),
        }
    }

    pub fn take_pod(&mut self) -> Result<Workload<'a>, Unreadable> {
        let pod = match std::mem::take(self) {
            Self::Pod(pod) => *pod,
            other => other.read()?,
        };
        Workload::new(WorkloadKind::Pod, pod)
    }
}

pub struct Request<'a> {
    pub uid: Text<'a>,
    pub kind: Type<'a>,
    resource: Type<'a>,
    pub sub_resource: Text<'a>,
    pub name: Text<'a>,
    pub namespace: Text<'a>,
    operation: Operation,
    pub user: User<'a>,
    pub dry_run: bool,
    pub object: Object<'a>,
    pub old_object: Object<'a>,
    body: &'a str,
}

impl<'a> Request<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, NotAReview> {
        let body = std::str::from_utf8(body).map_err(|error| NotAReview(error.to_string()))?;
        if is_too_deep(body) {
            return Self::read(body, |_: &RawValue| Object::TooDeep);
        }
        match Self::read(body, Object::Pod) {
            Ok(request) if request.resource() == Resource::Pod => Ok(request),
            _ => Self::read(body, Object::Text),
        }
    }

    fn read<O: Deserialize<'a>>(
        body: &'a str,
        wrap: fn(O) -> Object<'a>,
    ) -> Result<Self, NotAReview> {
        let review: Review<Option<O>> = bounded(|| serde_json::from_str(body))
            .map_err(|error| NotAReview(error.to_string()))?;
        let refuse = |cause: &str| Err(NotAReview(cause.to_owned()));
        let request = match review.request {
            _ if review.kind != "AdmissionReview" => refuse("kind must be AdmissionReview"),
            _ if review.api_version != "admission.k8s.io/v1" => {
                refuse("apiVersion must be admission.k8s.io/v1")
            }
            None => refuse("request is missing"),
            Some(it) if it.uid.is_empty() => refuse("request.uid is missing"),
            Some(it) if it.resource.resource.is_empty() => refuse("request.resource is missing"),
            Some(request) => Ok(request),
        }?;
        Ok(Self {
            uid: request.uid,
            kind: request.kind,
            resource: request.resource,
            sub_resource: request.sub_resource,
            name: request.name,
            namespace: request.namespace,
            operation: request
                .operation
                .ok_or_else(|| NotAReview("request.operation is missing".into()))?,
            user: request.user,
            dry_run: request.dry_run,
            object: request.object.map(wrap).unwrap_or_default(),
            old_object: request.old_object.map(wrap).unwrap_or_default(),
            body,
        })
    }

    /// The request again, with the objects that were taken from it.
    pub fn afresh(&self) -> Result<Self, NotAReview> {
        Self::parse(self.body.as_bytes())
    }

    /// Whether the pod came with an `fsGroup`. The API server lists the fields that its client sent
    /// in managedFields before it calls any webhook, and only a key can hold these bare quotes.
    pub fn was_sent_with_fs_group(&self) -> bool {
        self.body.contains(r#""f:fsGroup":"#)
    }

    pub fn requester(&self) -> Requester<'_> {
        Requester::User { name: &self.user.name, groups: &self.user.groups }
    }

    pub fn is(&self, operation: Operation) -> bool {
        self.operation == operation
    }

    pub fn resource(&self) -> Resource {
        let (group, resource) = (&*self.resource.group, &*self.resource.resource);
        match (WorkloadKind::from_resource(group, resource), &*self.sub_resource) {
            (Some(WorkloadKind::Pod), "exec" | "attach") if self.is(Operation::Connect) => {
                Resource::Entering
            }
            _ if self.is(Operation::Delete)
                && (group, resource) == (exemption::GROUP, exemption::RESOURCE) =>
            {
                Resource::Exemption
            }
            _ if !self.is(Operation::Create) && !self.is(Operation::Update) => Resource::Other,
            // Any other subresource, a future one too, is judged as an update of the pod.
            (
                Some(WorkloadKind::Pod),
                "exec" | "attach" | "binding" | "eviction" | "log" | "portforward" | "proxy"
                | "status",
            ) => Resource::Other,
            (Some(WorkloadKind::Pod), _) => Resource::Pod,
            (Some(kind), "") => Resource::Workload(kind),
            (_, sub_resource) => match (group, resource, sub_resource) {
                ("", "namespaces", _) => Resource::Namespace,
                ("", "serviceaccounts", "token") => Resource::Token,
                (exemption::GROUP, exemption::RESOURCE, "") => Resource::Exemption,
                _ => Resource::Other,
            },
        }
    }
}

/// serde_json skips unread fields to any depth, so the limit is kept here.
fn is_too_deep(body: &str) -> bool {
    let bytes = body.as_bytes();
    let count = |bracket| memchr::memchr_iter(bracket, bytes).count();
    if count(b'{') + count(b'[') <= MAX_NESTING {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    bytes.iter().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    })
}
