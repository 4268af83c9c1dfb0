//! Reads a review's body, within limits on its size, its time and the bytes in flight.

use std::pin::pin;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use http_body_util::{BodyExt, Limited};
use tokio::time::{Instant, sleep_until, timeout};

use super::connections::Place;
use super::lanes::{Lanes, MOST_BYTES, ORDINARY_BYTES};
use super::room::Share;
use crate::webhook;

const READ_DEADLINE: Duration = Duration::from_secs(10);
/// While others wait for room, each byte of a body buys time for the next at this rate,
const BYTES_A_SECOND: f64 = (4 << 20) as f64;
/// up to this.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// A caller that was made to wait has had that time to send, so its next bytes are due sooner.
const PAUSE_AFTER_WAITING: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("the body is larger than the limit of 32 MiB")]
    TooLarge,
    #[error("the body did not arrive within 10 s")]
    TooSlow,
    #[error("the body came too slowly while others were waiting")]
    GaveWay,
    #[error("the body broke off: {0}")]
    Broken(#[from] axum::Error),
}

impl Unread {
    /// The HTTP status, and the reason under which it is counted.
    pub fn kind(&self) -> (StatusCode, &'static str) {
        match self {
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "body_too_large"),
            Self::TooSlow | Self::GaveWay => (StatusCode::REQUEST_TIMEOUT, "body_too_slow"),
            Self::Broken(_) => (StatusCode::BAD_REQUEST, "body_broken"),
        }
    }
}

/// A body of more than the ordinary size comes with its room, to be held for as long as it is.
pub async fn read(mut body: Body, lanes: &Lanes, place: &Place) -> Result<(Bytes, Share), Unread> {
    let read = timeout(READ_DEADLINE, collect(&mut body, lanes, place)).await;
    if let Ok(Err(Unread::TooLarge)) = read {
        // Most clients read no answer until they have sent everything.
        let mut body = Limited::new(body, 2 * MOST_BYTES);
        let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
        tokio::spawn(timeout(READ_DEADLINE, discard));
    }
    read.unwrap_or(Err(Unread::TooSlow))
}

async fn collect(body: &mut Body, lanes: &Lanes, place: &Place) -> Result<(Bytes, Share), Unread> {
    let declared = body.size_hint().exact().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
    let whole = declared.unwrap_or(MOST_BYTES);
    if whole > MOST_BYTES {
        return Err(Unread::TooLarge);
    }
    let room = lanes.room(whole);
    let (mut bytes, mut share, mut due) = (Vec::new(), room.share(), None);
    loop {
        let overdue = async move {
            sleep_until(due?).await;
            room.until_wanted().await;
            Some(())
        };
        let frame = tokio::select! {
            biased;
            frame = body.frame() => frame,
            Some(()) = overdue => return Err(Unread::GaveWay),
        };
        let Some(frame) = frame else {
            return Ok((bytes.into(), share));
        };
        let Ok(chunk) = frame?.into_data() else {
            continue;
        };
        let size = bytes.len() + chunk.len();
        if size > MOST_BYTES {
            return Err(Unread::TooLarge);
        } else if size > ORDINARY_BYTES {
            if due.is_none()
                && let Some(short) = webhook::abridged(&[&bytes, &chunk[..]].concat())
            {
                while body.frame().await.transpose()?.is_some() {}
                return Ok((short.into(), share));
            }
            place.note_activity();
            let earned = Duration::from_secs_f64(chunk.len() as f64 / BYTES_A_SECOND);
            let (now, latest) = (Instant::now(), Instant::now() + LONGEST_PAUSE);
            // Being late may be this server's own fault, so it is not carried forward.
            due = Some(due.map_or(latest, |due| latest.min(now.max(due) + earned)));
            let grown = place.wait_for(pin!(share.grow(size, whole)), || lanes.queue(&bytes)).await;
            if grown.ok_or(Unread::GaveWay)? {
                due = due.max(Some(Instant::now() + PAUSE_AFTER_WAITING));
            }
        } else if chunk.len() == whole {
            return Ok((chunk, share));
        }
        if size > bytes.capacity() {
            // In few steps, as each one copies.
            let step = if size > ORDINARY_BYTES { size * 4 } else { ORDINARY_BYTES };
            bytes.reserve_exact(whole.min(step) - bytes.len());
        }
        bytes.extend_from_slice(&chunk);
    }
}
