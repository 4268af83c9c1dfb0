//! What the user asks `recommend` for.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::checks::Danger;
use crate::commands::flags::{moment, words};
use crate::commands::survey::Identity;
use crate::exemption::Spec;

#[derive(clap::Args)]
pub struct Request {
    /// Why the exemptions are needed
    #[arg(long, value_name = "TEXT", value_parser = words::<4096>, required_unless_present_any = ["prune", "renew"])]
    pub reason: Option<String>,

    /// Who answers for them
    #[arg(long, value_name = "TEXT", value_parser = words::<256>, required_unless_present_any = ["prune", "renew"])]
    pub owner: Option<String>,

    /// When they end, as a date or an RFC 3339 time [default: never]
    #[arg(long, value_name = "DATE", value_parser = moment)]
    pub expires: Option<Timestamp>,

    /// Where the decision is recorded, such as a ticket
    #[arg(long, value_name = "URL", value_parser = words::<2048>)]
    pub link: Option<String>,

    /// Leave out each workload that needs something more dangerous: container, host or node
    #[arg(long, value_name = "LEVEL", default_value_t = Danger::Node)]
    pub max_danger: Danger,

    /// Which exemptions to pin to the programs that need them. Alone it means all [default: node]
    #[arg(long, value_enum, value_name = "DANGER", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    pub pin: Option<Pinned>,

    /// Also exempt the workloads that would pass with patches, so that none is hardened
    #[arg(long)]
    pub as_written: bool,

    /// Write for this workload alone, even if its namespace refuses it today; repeatable
    #[arg(long = "workload", value_name = "NAMESPACE/KIND/NAME", value_parser = workload)]
    pub workloads: Vec<[String; 3]>,

    /// Keep a file for each exemption in this directory, and add to those that are there
    #[arg(long, value_name = "DIR")]
    pub output_dir: Option<PathBuf>,

    /// Take out of those files what nothing needs any more, and tie what is left to its programs
    #[arg(long, requires = "output_dir")]
    pub prune: bool,

    /// Set --expires in each of those files that is still needed
    #[arg(long, requires_all = ["output_dir", "expires"])]
    pub renew: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Pinned {
    #[value(alias = "container")]
    All,
    Host,
    Node,
    None,
}

fn workload(text: &str) -> Result<[String; 3], &'static str> {
    let parts = Vec::from_iter(text.split('/').map(str::to_owned));
    parts.try_into().map_err(|_| "must be like monitoring/DaemonSet/node-exporter")
}

pub fn is_named([namespace, kind, name]: &[String; 3], within: &str, owner: &Identity) -> bool {
    namespace == within && kind.eq_ignore_ascii_case(&owner.kind) && *name == owner.name
}

impl Request {
    pub fn pins(&self, danger: Danger) -> bool {
        match self.pin.unwrap_or(Pinned::Node) {
            Pinned::All => true,
            Pinned::Host => danger >= Danger::Host,
            Pinned::Node => danger == Danger::Node,
            Pinned::None => false,
        }
    }

    pub fn is_for(&self, namespace: &str, owner: &Identity) -> bool {
        self.workloads.is_empty() || self.workloads.iter().any(|it| is_named(it, namespace, owner))
    }

    /// The spec, as something that is agreed to in this run.
    pub fn agreed(&self, spec: Spec) -> Option<Spec> {
        Some(Spec {
            reason: self.reason.clone()?,
            owner: self.owner.clone()?,
            link: self.link.clone(),
            expires: self.expires.or(spec.expires),
            ..spec
        })
    }
}
