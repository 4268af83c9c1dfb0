//! The webhook as its users meet it: the real binary behind a real API server.
//!
//! A control plane costs about 4 s of CPU and 400 MiB, so most tests share one (`support::site`)
//! and keep to namespaces of their own. A test starts another only to configure it differently, to
//! route all of its requests, or to kill it.

#[path = "../harness/mod.rs"]
mod harness;
mod support;

mod certificates;
mod chart;
mod demo;
mod enforcement;
mod exemptions;
mod faults;
mod one_verdict;
mod patches;
mod rollout;
mod routing;
mod standby;
mod tokens;
