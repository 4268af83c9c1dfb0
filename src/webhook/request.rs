//! An AdmissionReview's request, borrowed from its body.
//!
//! The API server writes `kind` before `object`, so a pod is read in the same pass as its envelope.
//! With any other order or kind, and after any failure, the objects are kept as text until they are
//! used, so that a broken object is denied and only a broken envelope goes unanswered.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::exemption::{self, Requester};
use crate::pod::{
    Controller, List, Map, Pod, Text, Unreadable, Workload, WorkloadKind, bounded, view,
};

/// No Kubernetes object comes near this.
const MAX_NESTING: usize = 1000;

#[derive(Debug, thiserror::Error)]
#[error("not an AdmissionReview: {0}")]
pub struct NotAReview(String);

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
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
    pub struct User<'a> {
        "username" => name: Text<'a>,
        "uid" => uid: Text<'a>,
        "groups" => groups: List<Text<'a>>,
        "extra" => extra: Map<'a, List<Text<'a>>>,
    }

    pub struct Type<'a> {
        "group" => group: Text<'a>,
        "kind" => kind: Text<'a>,
        "resource" => resource: Text<'a>,
    }
}

#[derive(Debug, Default)]
pub enum Object<'a> {
    #[default]
    Absent,
    TooDeep,
    Text(&'a RawValue),
    Pod(Box<Pod<'a>>),
    Controller(Box<Controller<'a>>),
}

impl<'a> Object<'a> {
    pub fn read<T: Deserialize<'a>>(&self) -> Result<T, Unreadable> {
        match self {
            Self::Text(text) => Unreadable::read_text(text.get()),
            Self::Absent => Err(Unreadable::at("", "the review has none")),
            Self::TooDeep => {
                Err(Unreadable::at("", &format!("nested deeper than {MAX_NESTING} levels")))
            }
            Self::Pod(_) | Self::Controller(_) => {
                Err(Unreadable::at("", "its kind does not fit the resource"))
            }
        }
    }

    pub fn take_pod(&mut self) -> Result<Workload<'a>, Unreadable> {
        let pod = match std::mem::take(self) {
            Self::Pod(pod) => *pod,
            other => other.read()?,
        };
        Workload::new(WorkloadKind::Pod, pod)
    }

    pub fn take_workload(
        &mut self,
        kind: WorkloadKind,
    ) -> Result<Option<Workload<'a>>, Unreadable> {
        let controller = match std::mem::take(self) {
            Self::Controller(controller) => *controller,
            other => other.read()?,
        };
        Workload::from_controller(kind, controller)
    }
}

#[derive(Debug, Default)]
pub struct Request<'a> {
    pub uid: Text<'a>,
    pub kind: Type<'a>,
    resource: Type<'a>,
    pub sub_resource: Text<'a>,
    pub name: Text<'a>,
    pub namespace: Text<'a>,
    operation: Option<Operation>,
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
            let request = Self::read::<false>(body)?;
            return Ok(Self { object: Object::TooDeep, old_object: Object::TooDeep, ..request });
        }
        Self::read::<true>(body).or_else(|_| Self::read::<false>(body))
    }

    /// The request again, with both objects as text.
    pub fn reread(&self) -> Result<Self, NotAReview> {
        Self::read::<false>(self.body)
    }

    fn read<const EAGER: bool>(body: &'a str) -> Result<Self, NotAReview> {
        let review = bounded(|| serde_json::from_str::<Review<EAGER>>(body));
        review.map_err(|error| NotAReview(error.to_string()))?.into_request(body)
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
        self.operation == Some(operation)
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

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object", bound(deserialize = "'a: 'de"))]
struct Review<'a, const EAGER: bool> {
    #[serde(borrow, default)]
    api_version: Text<'a>,
    #[serde(borrow, default)]
    kind: Text<'a>,
    #[serde(borrow, default)]
    request: Option<Envelope<'a, EAGER>>,
}

impl<'a, const EAGER: bool> Review<'a, EAGER> {
    fn into_request(self, body: &'a str) -> Result<Request<'a>, NotAReview> {
        let refuse = |cause: &str| Err(NotAReview(cause.to_owned()));
        match self.request {
            _ if self.kind != "AdmissionReview" => refuse("kind must be AdmissionReview"),
            _ if self.api_version != "admission.k8s.io/v1" => {
                refuse("apiVersion must be admission.k8s.io/v1")
            }
            None => refuse("request is missing"),
            Some(Envelope(it)) if it.uid.is_empty() => refuse("request.uid is missing"),
            Some(Envelope(it)) if it.resource.resource.is_empty() => {
                refuse("request.resource is missing")
            }
            Some(Envelope(it)) if it.operation.is_none() => refuse("request.operation is missing"),
            Some(Envelope(request)) => Ok(Request { body, ..request }),
        }
    }
}

struct Envelope<'a, const EAGER: bool>(Request<'a>);

impl<'de: 'a, 'a, const EAGER: bool> Deserialize<'de> for Envelope<'a, EAGER> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Fields::<EAGER>).map(Envelope)
    }
}

struct Fields<const EAGER: bool>;

impl<'a, const EAGER: bool> Visitor<'a> for Fields<EAGER> {
    type Value = Request<'a>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a request")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Request<'a>, M::Error> {
        fn value<'a, T: Deserialize<'a> + Default, M: MapAccess<'a>>(
            map: &mut M,
        ) -> Result<T, M::Error> {
            map.next_value::<Option<T>>().map(Option::unwrap_or_default)
        }
        let mut request = Request::default();
        while let Some(key) = map.next_key::<Text>()? {
            match &*key {
                "uid" => request.uid = value(&mut map)?,
                "kind" => request.kind = value(&mut map)?,
                "resource" => request.resource = value(&mut map)?,
                "subResource" => request.sub_resource = value(&mut map)?,
                "name" => request.name = value(&mut map)?,
                "namespace" => request.namespace = value(&mut map)?,
                "operation" => request.operation = map.next_value()?,
                "userInfo" => request.user = value(&mut map)?,
                "dryRun" => request.dry_run = value(&mut map)?,
                "object" if !matches!(request.object, Object::Absent) => {
                    return Err(de::Error::duplicate_field("object"));
                }
                "object" => request.object = Self::object(&mut map, &request.kind, true)?,
                "oldObject" => request.old_object = Self::object(&mut map, &request.kind, false)?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(request)
    }
}

impl<const EAGER: bool> Fields<EAGER> {
    fn object<'a, M: MapAccess<'a>>(
        map: &mut M,
        kind: &Type,
        is_new: bool,
    ) -> Result<Object<'a>, M::Error> {
        let is_named =
            |it: &WorkloadKind| EAGER && kind.kind == it.name() && kind.group == it.group();
        let object = match WorkloadKind::ALL.into_iter().find(is_named) {
            Some(WorkloadKind::Pod) => map.next_value::<Option<_>>()?.map(Object::Pod),
            Some(_) if is_new => map.next_value::<Option<_>>()?.map(Object::Controller),
            _ => map.next_value::<Option<_>>()?.map(Object::Text),
        };
        Ok(object.unwrap_or_default())
    }
}
