//! Tells the milestones of exemptions as Events, and keeps those that could not be stored.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::ObjectMeta;
use kube::{Api, Client};
use parking_lot::Mutex;
use tokio::time::timeout;
use tracing::warn;

use super::fields::Milestone;
use crate::cluster::client::causes;

/// Events may have a store of their own, whose trouble must not keep the status from being written.
const DEADLINE: Duration = Duration::from_secs(2);
/// As long as an API server keeps an event by default.
const WORTH_TELLING: SignedDuration = SignedDuration::from_hours(1);

#[derive(Default)]
pub struct Events {
    untold: Mutex<VecDeque<Event>>,
}

impl Events {
    /// Every replica and every try gives the event the same name, so it is stored once.
    pub async fn tell(&self, client: &Client, subject: ObjectReference, milestone: Milestone) {
        let (reason, now) = (milestone.reason, Some(Time(Timestamp::now())));
        let uid = subject.uid.as_deref().unwrap_or_default();
        let name = format!("{uid}.{}.{}", reason.to_lowercase(), milestone.generation);
        let event = Event {
            metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
            involved_object: subject,
            reason: Some(reason.into()),
            message: Some(milestone.message),
            type_: Some(if milestone.is_warning { "Warning" } else { "Normal" }.into()),
            source: Some(EventSource { component: Some("plimsoll".into()), host: None }),
            count: Some(1),
            first_timestamp: now.clone(),
            last_timestamp: now,
            ..Event::default()
        };
        if !store(client, &event).await {
            self.keep(event);
        }
    }

    /// Ends at the first failure, so that a sick store costs a round one deadline.
    pub async fn retell(&self, client: &Client) {
        let oldest = Some(Time(Timestamp::now() - WORTH_TELLING));
        self.untold.lock().retain(|it| it.first_timestamp > oldest);
        let next = || self.untold.lock().pop_front();
        while let Some(event) = next() {
            if !store(client, &event).await {
                return self.keep(event);
            }
        }
    }

    fn keep(&self, event: Event) {
        let mut untold = self.untold.lock();
        if untold.iter().all(|it| it.metadata.name != event.metadata.name) {
            untold.push_back(event);
        }
    }
}

async fn store(client: &Client, event: &Event) -> bool {
    // Events about cluster-scoped objects live in `default`.
    let events = Api::namespaced(client.clone(), "default");
    let error = match timeout(DEADLINE, events.create(&<_>::default(), event)).await {
        Ok(Ok(_)) => return true,
        Ok(Err(kube::Error::Api(status))) if status.is_already_exists() => return true,
        Ok(Err(error)) => causes(&error),
        Err(elapsed) => elapsed.to_string(),
    };
    let (exemption, reason) = (&event.involved_object.name, &event.reason);
    warn!(exemption, reason, error, "cannot record an event yet");
    false
}
