//! Reads one exemption's status, and writes it back unless another has written in between.

use std::time::Duration;

use anyhow::Context;
use kube::api::{DynamicObject, PostParams};
use kube::{Api, Client, Resource};
use serde::Deserialize;
use tokio::time::timeout;

use super::events::Events;
use super::fields::{Milestone, Status};
use crate::snapshot::Kind;

const DEADLINE: Duration = Duration::from_secs(5);
pub(super) const WRITES_AT_ONCE: usize = 4;

pub struct StatusWriter {
    pub(super) client: Client,
    pub(super) events: Events,
    exemptions: Api<DynamicObject>,
}

impl StatusWriter {
    pub fn new(client: Client) -> Self {
        let exemptions = Api::all_with(client.clone(), &Kind::Exemption.api_resource());
        Self { client, events: Events::default(), exemptions }
    }

    /// `None` if it is gone, though another may have its name.
    pub(super) async fn read(
        &self,
        name: &str,
        uid: &str,
    ) -> anyhow::Result<Option<(DynamicObject, Status)>> {
        let object = match timeout(DEADLINE, self.exemptions.get_status(name)).await? {
            Err(kube::Error::Api(status)) if status.is_not_found() => return Ok(None),
            object => object?,
        };
        let status = Option::deserialize(&object.data["status"])?.unwrap_or_default();
        Ok((object.metadata.uid.as_deref() == Some(uid)).then_some((object, status)))
    }

    /// False if another got there first. After an error, it may have been written or not.
    pub(super) async fn write(
        &self,
        mut object: DynamicObject,
        status: Status,
        milestone: Option<Milestone>,
    ) -> anyhow::Result<bool> {
        // Told first: once the status shows a milestone, no replica would tell of it again.
        if let Some(milestone) = milestone {
            let subject = object.object_ref(&Kind::Exemption.api_resource());
            self.events.tell(&self.client, subject, milestone).await;
        }
        object.data["status"] = serde_json::to_value(status)?;
        let name = object.metadata.name.as_deref().context("it has no name")?;
        let params = PostParams::default();
        match timeout(DEADLINE, self.exemptions.replace_status(name, &params, &object)).await? {
            Err(kube::Error::Api(status)) if status.is_conflict() => Ok(false),
            written => Ok(written.map(|_| true)?),
        }
    }
}
