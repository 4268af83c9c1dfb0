//! The answer to a review, and what is to be counted of it.

use std::ops::ControlFlow::{self, Break, Continue};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation};
use kube::core::Status;
use kube::core::response::{StatusCause, StatusDetails};
use serde::Serialize;

use super::request::{Operation, Request, Resource};
use super::warnings::Warnings;
use crate::cluster::status::Use;
use crate::patch::PatchKind;
use crate::pod::Unreadable;
use crate::standard::{GoQuoted, LabelError, Mode, Standard, shortened};

/// Goes in a new pod's `metadata.selfLink`, which is never stored. With standby on, the chart sends a
/// marked pod to the webhook that fails closed, and any other to the standby policy. A client can
/// forge the mark, and so only chooses between two judges.
const MARK: &str = "plimsoll.dev/marked";

/// In bytes. The built-in's words list every offending name and value, however many.
pub(super) const LONGEST_MESSAGE: usize = 512 << 10;

/// A step of a review, which may end it early with its reply.
pub type Step<T = Reply> = ControlFlow<Reply, T>;

pub fn readable<T>(which: &str, read: Result<T, Unreadable>) -> Step<T> {
    read.map_or_else(|error| Break(Reply::unreadable(which, &error)), Continue)
}

#[derive(Debug, Default)]
pub struct Reply {
    pub(super) denial: Option<Box<Status>>,
    pub(super) warnings: Warnings,
    pub(super) audit: Vec<(&'static str, String)>,
    pub(super) patch: Vec<PatchOperation>,
    /// The last operation of `patch` is the mark.
    pub(super) is_marked: bool,
    pub outcome: Outcome,
}

/// For metrics and exemptions' status. The caller never sees it.
#[derive(Debug, Default)]
pub struct Outcome {
    /// By mode: the standard, and whether the pod met it. As upstream, only enforce records passes.
    pub evaluations: [Option<(Standard, bool)>; 3],
    pub is_statically_exempt: bool,
    pub error: Option<&'static str>,
    pub patches: Vec<PatchKind>,
    pub uses: Vec<Use>,
    /// The exemptions that excused anything, in a dry run or a template too.
    pub relied_on: Vec<String>,
    pub is_lowering: bool,
    /// The token rule that was broken, or `ok`.
    pub token_rule: Option<&'static str>,
}

impl Reply {
    pub fn allow() -> Self {
        Self::default()
    }

    pub fn unreadable(which: &str, error: &Unreadable) -> Self {
        let mut reply = Self::default();
        let message = format!("failed to decode {which}: {}", shortened(&error.to_string(), 1024));
        reply.note_error("unreadable_object", message.clone());
        reply.deny(400, "BadRequest", message, None);
        reply
    }

    pub(super) fn statically_exempt(reason: &str) -> Self {
        let mut reply = Self::default();
        reply.audit.push(("exempt", reason.to_owned()));
        reply.outcome.is_statically_exempt = true;
        reply
    }

    /// A failed read of the cluster: the caller may try again.
    pub fn internal_error(reason: &'static str, what: String) -> Self {
        let mut reply = Self::default();
        reply.deny(500, "InternalError", format!("Internal error occurred: {what}"), None);
        reply.note_error(reason, what);
        reply
    }

    pub(super) fn deny_for_now(&mut self, resource: &str, name: &str, message: String) {
        let details = StatusDetails { retry_after_seconds: 1, ..details(resource, name) };
        self.deny(503, "ServiceUnavailable", message, Some(details));
    }

    /// The API server puts no `pods "NAME" is forbidden:` before a webhook's message.
    pub(super) fn forbid(&mut self, resource: &str, name: &str, why: &str) {
        let message = match name {
            "" => format!("{resource} is forbidden: {why}"),
            _ => format!("{resource} {} is forbidden: {why}", GoQuoted(name)),
        };
        self.deny(403, "Forbidden", message, Some(details(resource, name)));
    }

    pub(super) fn invalid(group: &str, kind: &str, name: &str, errors: &[LabelError]) -> Self {
        let cause = |error: &LabelError| StatusCause {
            reason: "FieldValueInvalid".into(),
            message: error.message.clone(),
            field: error.field.clone(),
        };
        let details = StatusDetails {
            group: group.into(),
            causes: errors.iter().map(cause).collect(),
            ..details(kind, name)
        };
        let message = format!("{kind} {} is invalid: {}", GoQuoted(name), aggregate(errors));
        let mut reply = Self::default();
        reply.deny(422, "Invalid", message, Some(details));
        reply
    }

    fn deny(
        &mut self,
        code: u16,
        reason: &str,
        mut message: String,
        details: Option<StatusDetails>,
    ) {
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        self.denial =
            Some(Box::new(Status { code, message, details, ..Status::failure("", reason) }));
    }

    pub fn note_error(&mut self, reason: &'static str, text: String) {
        self.audit.push(("error", text));
        self.outcome.error = Some(reason);
    }

    pub(super) fn evaluated(&mut self, mode: Mode, standard: Standard, passed: bool) {
        if mode == Mode::Enforce || !passed {
            self.outcome.evaluations[mode as usize] = Some((standard, passed));
        }
    }

    /// As a warning, so that a denial keeps the built-in's words.
    pub fn refer_to(&mut self, contact: &str) {
        if self.denial.is_some() && !contact.trim().is_empty() {
            self.warnings.verbatim(contact.trim().to_owned());
        }
    }

    pub fn denial(&self) -> Option<&str> {
        self.denial.as_ref().map(|status| &*status.message)
    }

    pub fn audited(&self, wanted: &str) -> Option<&str> {
        self.audit.iter().find(|(key, _)| *key == wanted).map(|(_, value)| &**value)
    }

    /// Marks the object if it is a new pod, even one that is exempt or could not be read.
    pub fn mark(&mut self, request: &Request) {
        if matches!(request.resource(), Resource::Pod) && request.is(Operation::Create) {
            let path = PointerBuf::from_tokens(["metadata", "selfLink"]);
            self.patch.push(PatchOperation::Add(AddOperation { path, value: MARK.into() }));
            self.is_marked = true;
        }
    }

    /// Whether it changes what will be stored.
    pub fn has_patch(&self) -> bool {
        self.patch.len() > usize::from(self.is_marked)
    }

    /// The AdmissionReview to send back.
    pub fn to_json(&self, uid: &str) -> serde_json::Result<Vec<u8>> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Review<'a> {
            api_version: &'a str,
            kind: &'a str,
            response: Response<'a>,
        }

        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Response<'a> {
            uid: &'a str,
            allowed: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            status: Option<&'a Status>,
            #[serde(skip_serializing_if = "Option::is_none")]
            patch_type: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            patch: Option<String>,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            warnings: Vec<String>,
            #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "as_map")]
            audit_annotations: &'a [(&'static str, String)],
        }

        fn as_map<S: serde::Serializer>(
            pairs: &[(&str, String)],
            out: S,
        ) -> Result<S::Ok, S::Error> {
            out.collect_map(pairs.iter().map(|(key, value)| (key, value)))
        }

        let mut patch = (!self.patch.is_empty()).then(|| Vec::with_capacity(2048));
        if let Some(json) = &mut patch {
            serde_json::to_writer(json, &self.patch)?;
        }
        let response = Response {
            uid,
            allowed: self.denial.is_none(),
            status: self.denial.as_deref(),
            patch_type: patch.as_ref().map(|_| "JSONPatch"),
            patch: patch.map(|json| STANDARD.encode(json)),
            warnings: self.warnings.fitted(),
            audit_annotations: &self.audit,
        };
        let mut json = Vec::with_capacity(if self.has_patch() { 4096 } else { 1024 });
        let review =
            Review { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response };
        serde_json::to_writer(&mut json, &review).map(|()| json)
    }
}

fn details(kind: &str, name: &str) -> StatusDetails {
    StatusDetails {
        name: name.into(),
        kind: kind.into(),
        group: String::new(),
        uid: String::new(),
        causes: Vec::new(),
        retry_after_seconds: 0,
    }
}

/// Field errors as Kubernetes lists them.
pub(super) fn aggregate(errors: &[LabelError]) -> String {
    let list = errors.iter().map(LabelError::to_string).collect::<Vec<_>>().join(", ");
    if errors.len() == 1 { list } else { format!("[{list}]") }
}
