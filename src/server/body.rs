//! Reads a review's body, within limits on its size, its time and the bytes in flight.

use std::time::Duration;

use axum::http::StatusCode;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body, Bytes, Incoming};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

/// The API server takes objects of 3 MiB, but its own encoding can make a review ten times that.
const MOST_BYTES: usize = 32 << 20;
/// Up to here a body waits for no other, so that large ones cannot hold up ordinary reviews.
const ORDINARY_BYTES: usize = 64 << 10;
const MEDIUM_BYTES: usize = 1 << 20;
const READ_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("the body is larger than the limit of 32 MiB")]
    TooLarge,
    #[error("the body did not arrive within 10 s")]
    TooSlow,
    #[error("the body broke off: {0}")]
    Broken(#[from] hyper::Error),
}

impl Unread {
    /// The HTTP status, and the reason under which it is counted.
    pub fn kind(&self) -> (StatusCode, &'static str) {
        match self {
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "body_too_large"),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, "body_too_slow"),
            Self::Broken(_) => (StatusCode::BAD_REQUEST, "body_broken"),
        }
    }
}

/// The room for bodies that are not ordinary, in bytes.
pub struct Bodies {
    medium: Semaphore,
    large: Semaphore,
}

impl Default for Bodies {
    fn default() -> Self {
        Self { medium: Semaphore::new(8 << 20), large: Semaphore::new(MOST_BYTES + (4 << 20)) }
    }
}

impl Bodies {
    /// A body that is not ordinary comes with its room, to be held for as long as it is.
    pub async fn read(
        &self,
        mut body: Incoming,
    ) -> Result<(Bytes, Option<SemaphorePermit<'_>>), Unread> {
        let read =
            timeout(READ_DEADLINE, self.collect(&mut body)).await.unwrap_or(Err(Unread::TooSlow));
        if let Err(Unread::TooLarge) = read {
            // Most clients read no answer until they have sent everything.
            let mut body = Limited::new(body, 2 * MOST_BYTES);
            let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(timeout(READ_DEADLINE, discard));
        }
        read
    }

    async fn collect(
        &self,
        body: &mut Incoming,
    ) -> Result<(Bytes, Option<SemaphorePermit<'_>>), Unread> {
        let declared =
            body.size_hint().exact().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        let expected = declared.unwrap_or(MOST_BYTES);
        if expected > MOST_BYTES {
            return Err(Unread::TooLarge);
        }
        let (mut bytes, mut room) = (Vec::new(), None);
        while let Some(frame) = body.frame().await {
            let Ok(chunk) = frame?.into_data() else {
                continue;
            };
            let size = bytes.len() + chunk.len();
            if size > MOST_BYTES {
                return Err(Unread::TooLarge);
            } else if chunk.len() == expected {
                return Ok((chunk, None));
            } else if size > ORDINARY_BYTES && room.is_none() {
                // Only now: a client that declares much and sends little takes no room.
                let lane = if expected <= MEDIUM_BYTES { &self.medium } else { &self.large };
                room = lane.acquire_many(expected as u32).await.ok();
                bytes.reserve_exact(expected - bytes.len());
            } else if bytes.is_empty() && expected <= ORDINARY_BYTES {
                bytes.reserve_exact(expected);
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes.into(), room))
    }
}
