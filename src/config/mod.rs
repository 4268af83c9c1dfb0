//! The configuration file. An upstream `PodSecurityConfiguration` is a subset of it.

mod exemption_limits;
mod values;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub use exemption_limits::{ExemptionLimits, Lifetime};

use crate::pod::{CustomKind, Unreadable, image, is_dns_label, is_dns_subdomain};
use crate::standard::{Level, Namespace, Policy, Standard, Version};
use values::{Parsed, choice, or_default};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    api_version: Option<String>,
    kind: Option<String>,
    #[serde(deserialize_with = "or_default")]
    defaults: Defaults,
    #[serde(deserialize_with = "or_default")]
    pub exemptions: StaticExemptions,
    #[serde(deserialize_with = "choice")]
    pub manage: Manage,
    #[serde(deserialize_with = "choice")]
    pub workloads: Workloads,
    #[serde(deserialize_with = "or_default")]
    pub workload_kinds: Vec<CustomKind>,
    #[serde(deserialize_with = "or_default")]
    pub patches: Patches,
    #[serde(deserialize_with = "or_default")]
    pub namespaces: Namespaces,
    #[serde(deserialize_with = "or_default")]
    pub tokens: Tokens,
    #[serde(deserialize_with = "or_default")]
    pub exemption_limits: ExemptionLimits,
    #[serde(deserialize_with = "or_default")]
    pub hardened: Hardened,
    /// Where to turn, as a warning with each denial.
    #[serde(deserialize_with = "or_default")]
    pub contact: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Defaults {
    enforce: Parsed<Level>,
    enforce_version: Parsed<Version>,
    audit: Parsed<Level>,
    audit_version: Parsed<Version>,
    warn: Parsed<Level>,
    warn_version: Parsed<Version>,
}

/// Requests that are not judged at all.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct StaticExemptions {
    #[serde(deserialize_with = "or_default")]
    pub usernames: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub namespaces: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub runtime_classes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Manage {
    #[default]
    Labelled,
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Workloads {
    #[default]
    Warn,
    Deny,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Patches {
    pub os: bool,
    #[serde(rename = "defaultOS")]
    pub default_os: Option<DefaultOs>,
    #[serde(deserialize_with = "choice")]
    pub fs_group: FsGroup,
    pub harden: Vec<Hardening>,
    pub run_as_user: Option<i64>,
}

impl Default for Patches {
    fn default() -> Self {
        use Hardening::*;
        Self {
            os: true,
            default_os: None,
            fs_group: FsGroup::Safe,
            harden: vec![AllowPrivilegeEscalation, DropCapabilities, SeccompProfile, RunAsNonRoot],
            run_as_user: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DefaultOs {
    Linux,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FsGroup {
    Never,
    Safe,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Hardening {
    AllowPrivilegeEscalation,
    DropCapabilities,
    SeccompProfile,
    RunAsNonRoot,
}

/// What the level `hardened` asks beyond `restricted`.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hardened {
    #[serde(deserialize_with = "or_default")]
    pub controls: Vec<String>,
    /// Patterns, of which every image must match one if there are any.
    #[serde(deserialize_with = "or_default")]
    pub registries: Vec<String>,
}

impl Default for Hardened {
    /// No release may change these, or upgrading plimsoll would refuse pods.
    fn default() -> Self {
        let controls =
            ["readOnlyRootFilesystem", "rootGroup", "defaultAccountToken", "controlPlaneNodes"];
        Self { controls: controls.map(String::from).into(), registries: Vec::new() }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Namespaces {
    pub require_reason: bool,
    pub guard: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Tokens {
    pub mode: TokenMode,
    #[serde(deserialize_with = "or_default")]
    pub agents: Vec<String>,
    pub require_mounted: bool,
    pub restrict_audiences: bool,
    #[serde(deserialize_with = "or_default")]
    pub audiences: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TokenMode {
    Off,
    #[default]
    Warn,
    Enforce,
}

impl<'a> Deserialize<'a> for TokenMode {
    fn deserialize<D: Deserializer<'a>>(value: D) -> Result<Self, D::Error> {
        match Value::deserialize(value)? {
            // YAML reads an unquoted `off` as false.
            mode if mode == "off" || mode == false => Ok(Self::Off),
            mode if mode == "warn" => Ok(Self::Warn),
            mode if mode == "enforce" => Ok(Self::Enforce),
            mode => Err(D::Error::custom(format!("{mode} must be one of off, warn, enforce"))),
        }
    }
}

const UPSTREAM_GROUP: &str = "pod-security.admission.config.k8s.io";

impl Config {
    pub fn from_value(file: &Value) -> Result<Self, Unreadable> {
        check_kind(file)?;
        check_sections(file)?;
        let config: Self = Unreadable::read(file)?;
        let exempt = &config.exemptions;
        check_list("exemptions.usernames", &exempt.usernames, "a username", |it| !it.is_empty())?;
        check_list("exemptions.namespaces", &exempt.namespaces, "a DNS label", is_dns_label)?;
        let classes = &exempt.runtime_classes;
        check_list("exemptions.runtimeClasses", classes, "a DNS subdomain", is_dns_subdomain)?;
        let account = "a username such as system:serviceaccount:NAMESPACE:NAME";
        check_list("tokens.agents", &config.tokens.agents, account, is_service_account)?;
        let pattern = "a repository or a `*` glob, such as registry.example.com/*";
        let can_match = |it: &str| image::validate(it).is_ok();
        check_list("hardened.registries", &config.hardened.registries, pattern, can_match)?;
        if config.patches.run_as_user.is_some_and(|uid| !(1..=i32::MAX.into()).contains(&uid)) {
            return Err(Unreadable::at("patches.runAsUser", "must be from 1 to 2147483647"));
        }
        for (index, kind) in config.workload_kinds.iter().enumerate() {
            let within = |it: Unreadable| Unreadable {
                path: format!("workloadKinds[{index}].{}", it.path),
                ..it
            };
            kind.validate().map_err(within)?;
        }
        let contact = config.contact.trim();
        if contact.chars().count() > 256 || contact.contains(char::is_control) {
            return Err(Unreadable::at("contact", "must be one line of at most 256 characters"));
        }
        Ok(config)
    }

    pub fn defaults(&self) -> Policy {
        let it = &self.defaults;
        let modes = [
            (&it.enforce, &it.enforce_version),
            (&it.audit, &it.audit_version),
            (&it.warn, &it.warn_version),
        ];
        Policy(modes.map(|(level, version)| Standard { level: level.0, version: version.0 }))
    }

    pub fn namespace<'a>(
        &self,
        name: &'a str,
        labels: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Namespace {
        let is_exempt = self.exemptions.namespaces.iter().any(|it| it == name);
        let manage_all = self.manage == Manage::All;
        Namespace {
            is_exempt,
            ..Namespace::new(name, labels.into_iter(), self.defaults(), manage_all)
        }
    }
}

impl StaticExemptions {
    /// What exempts a request, in the words of the built-in's `exempt` audit annotation.
    pub fn reason(&self, namespace: &str, user: &str, runtime_class: &str) -> Option<&'static str> {
        let lists = [
            ("namespace", &self.namespaces, namespace),
            ("user", &self.usernames, user),
            ("runtimeClass", &self.runtime_classes, runtime_class),
        ];
        let listed = lists.into_iter().find(|(_, list, name)| list.iter().any(|it| it == name));
        listed.map(|(reason, ..)| reason)
    }
}

fn check_kind(file: &Value) -> Result<(), Unreadable> {
    if !file.is_object() {
        return Err(Unreadable::at("", "must be a mapping of keys to values"));
    }
    let upstream =
        ["v1", "v1beta1", "v1alpha1"].map(|version| format!("{UPSTREAM_GROUP}/{version}"));
    let own = ["plimsoll.dev/v1".to_owned()];
    let versions = match file["kind"].as_str() {
        None | Some("Configuration") => &own[..],
        Some("PodSecurityConfiguration") => &upstream[..],
        Some(_) => {
            return Err(Unreadable::at(
                "kind",
                "must be Configuration (plimsoll.dev/v1) or an upstream PodSecurityConfiguration",
            ));
        }
    };
    match file["apiVersion"].as_str() {
        Some(given) if !versions.iter().any(|version| version == given) => {
            Err(Unreadable::at("apiVersion", &format!("must be {}", versions.join(" or "))))
        }
        _ => Ok(()),
    }
}

/// serde would fill a struct from a list, by position.
fn check_sections(file: &Value) -> Result<(), Unreadable> {
    for (section, example) in [
        ("defaults", "enforce: baseline"),
        ("exemptions", "namespaces: [kube-system]"),
        ("patches", "fsGroup: never"),
        ("namespaces", "guard: true"),
        ("tokens", "mode: enforce"),
        ("hardened", "registries: [registry.example.com/*]"),
        ("exemptionLimits", "node: {maxLifetime: 90d}"),
    ] {
        if !file[section].is_object() && !file[section].is_null() {
            return Err(Unreadable::at(
                section,
                &format!("must be a mapping, such as {{{example}}}"),
            ));
        }
    }
    Ok(())
}

fn check_list(
    key: &str,
    items: &[String],
    wanted: &str,
    is_valid: fn(&str) -> bool,
) -> Result<(), Unreadable> {
    for (index, item) in items.iter().enumerate() {
        let cause = if !is_valid(item) {
            format!("{item:?} must be {wanted}")
        } else if items[..index].contains(item) {
            format!("{item:?} is a duplicate")
        } else {
            continue;
        };
        return Err(Unreadable::at(format!("{key}[{index}]"), &cause));
    }
    Ok(())
}

fn is_service_account(username: &str) -> bool {
    let account = username.strip_prefix("system:serviceaccount:").and_then(|it| it.split_once(':'));
    account.is_some_and(|(namespace, name)| is_dns_label(namespace) && is_dns_subdomain(name))
}
