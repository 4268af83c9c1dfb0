//! Volumes, and the files that the kubelet writes into them.

use super::{List, Present, Text, view};

view! {
    pub struct Volume<'a> {
        "name" => name: Text<'a>,
        "hostPath" => host_path: Option<HostPath<'a>>,
        "emptyDir" => empty_dir: Option<EmptyDir<'a>>,
        "projected" => projected: Option<Projected<'a>>,
        "secret" => secret: Option<Box<Files<'a>>>,
        "configMap" => config_map: Option<Box<Files<'a>>>,
        "downwardAPI" => downward_api: Option<Box<Files<'a>>>,
        "csi" => csi: Option<Csi<'a>>,
        "persistentVolumeClaim" => claim: Option<Claim<'a>>,
        "ephemeral" => ephemeral: Present,
        "image" => image: Present,
        _ => other_source: OtherSource<'a>,
    }

    pub struct HostPath<'a> {
        "path" => path: Text<'a>,
    }

    pub struct EmptyDir<'a> {
        "medium" => medium: Text<'a>,
        "mode" => mode: Option<i32>,
    }

    pub struct Csi<'a> {
        "driver" => driver: Text<'a>,
    }

    pub struct Claim<'a> {
        "claimName" => name: Text<'a>,
    }

    pub struct Projected<'a> {
        "defaultMode" => default_mode: Option<i32>,
        "defaultUser" => default_user: Option<i64>,
        "sources" => sources: List<Projection<'a>>,
    }

    pub struct Projection<'a> {
        "serviceAccountToken" => token: Option<Credential<'a>>,
        "podCertificate" => certificate: Option<Box<Certificate<'a>>>,
        "clusterTrustBundle" => trust_bundle: Option<Credential<'a>>,
        "secret" => secret: Option<Box<Files<'a>>>,
        "configMap" => config_map: Option<Box<Files<'a>>>,
        "downwardAPI" => downward_api: Option<Box<Files<'a>>>,
    }

    pub struct Credential<'a> {
        "path" => path: Text<'a>,
        "audience" => audience: Text<'a>,
        "user" => user: Option<i64>,
    }

    pub struct Certificate<'a> {
        "credentialBundlePath" => bundle_path: Text<'a>,
        "keyPath" => key_path: Text<'a>,
        "certificateChainPath" => chain_path: Text<'a>,
        "user" => user: Option<i64>,
    }

    pub struct Files<'a> {
        "name" => name: Text<'a>,
        /// A `secret` volume has this in place of `name`.
        "secretName" => secret_name: Text<'a>,
        "defaultMode" => default_mode: Option<i32>,
        "defaultUser" => default_user: Option<i64>,
        "items" => items: List<Item<'a>>,
    }

    pub struct Item<'a> {
        "path" => path: Text<'a>,
        "mode" => mode: Option<i32>,
        "user" => user: Option<i64>,
        "key" => key: Text<'a>,
        "fieldRef" => field: Option<Box<FieldRef<'a>>>,
    }

    pub struct FieldRef<'a> {
        "fieldPath" => path: Text<'a>,
    }
}

/// The types that need storage or a driver outside the pod, and `unknown` for any newer one.
#[rustfmt::skip]
pub const OTHER_VOLUME_TYPES: &[&str] = &[
    "gcePersistentDisk", "awsElasticBlockStore", "gitRepo", "nfs", "iscsi", "glusterfs", "rbd",
    "flexVolume", "cinder", "cephfs", "flocker", "fc", "azureFile", "vsphereVolume", "quobyte",
    "azureDisk", "photonPersistentDisk", "portworxVolume", "scaleIO", "storageos", "unknown",
];

/// A source that no rule looks into. One that is newer than this code must still be noticed.
#[derive(Clone, Debug, Default)]
pub struct OtherSource<'a>(Option<Text<'a>>);

impl<'a> OtherSource<'a> {
    fn offer(&mut self, key: Text<'a>) {
        if self.0.is_none() || OTHER_VOLUME_TYPES.contains(&&*key) {
            self.0 = Some(key);
        }
    }
}

/// A file of a `secret`, `configMap`, `downwardAPI` or `projected` volume.
#[derive(Clone, Copy, Debug)]
pub struct VolumeFile<'a> {
    /// `None` stands for every key of a Secret or ConfigMap.
    pub path: Option<&'a str>,
    /// The mode that the spec asks for.
    pub mode: i32,
    /// The owner that the spec asks for.
    pub owner: Option<i64>,
    /// The kubelet gives such a file to the pod's common UID, whatever `mode` says.
    pub is_credential: bool,
}

impl VolumeFile<'_> {
    pub const DEFAULT_MODE: i32 = 0o644;

    /// What a volume gives each file that asks for nothing else.
    fn defaults(mode: Option<i32>, owner: Option<i64>) -> Self {
        Self { path: None, mode: mode.unwrap_or(Self::DEFAULT_MODE), owner, is_credential: false }
    }
}

impl Files<'_> {
    fn files<'f>(&'f self, defaults: VolumeFile<'f>) -> impl Iterator<Item = VolumeFile<'f>> {
        let every_key = self.items.is_empty().then_some(defaults);
        let items = self.items.iter().map(move |item| VolumeFile {
            path: Some(&item.path),
            mode: item.mode.unwrap_or(defaults.mode),
            owner: item.user.or(defaults.owner),
            ..defaults
        });
        items.chain(every_key)
    }
}

impl<'a> Volume<'a> {
    /// The key that gives the volume its type. With none, the API server makes it an `emptyDir`.
    pub fn source(&self) -> &str {
        let sources = [
            ("configMap", self.config_map.is_some()),
            ("csi", self.csi.is_some()),
            ("downwardAPI", self.downward_api.is_some()),
            ("emptyDir", self.empty_dir.is_some()),
            ("ephemeral", self.ephemeral.is_some()),
            ("image", self.image.is_some()),
            ("persistentVolumeClaim", self.claim.is_some()),
            ("projected", self.projected.is_some()),
            ("secret", self.secret.is_some()),
        ];
        let host_path = self.host_path.as_ref().map(|_| "hostPath");
        let given = || sources.iter().find(|(_, set)| *set).map(|(name, _)| *name);
        host_path.or_else(given).or(self.other_source.0.as_deref()).unwrap_or("emptyDir")
    }

    /// Every value of [`Self::known_source`].
    pub fn types() -> impl Iterator<Item = &'static str> {
        #[rustfmt::skip]
    const READ: [&str; 10] = [
        "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "hostPath", "image",
        "persistentVolumeClaim", "projected", "secret",
    ];
        READ.into_iter().chain(OTHER_VOLUME_TYPES.iter().copied())
    }

    /// As [`Self::source`], with `unknown` for a type that is newer than this code.
    pub fn known_source(&self) -> &'static str {
        let source = self.source();
        Self::types().find(|it| *it == source).unwrap_or("unknown")
    }

    /// Whether it holds the files of the API server's token volume, and no others.
    pub(super) fn projects_only_token(&self) -> bool {
        self.projected.as_ref().is_some_and(|it| {
            (1..=4).contains(&it.sources.len()) && it.sources.iter().all(Projection::is_of_token)
        })
    }

    pub fn tokens(&self) -> impl Iterator<Item = &Credential<'a>> {
        let sources = self.projected.iter().flat_map(|it| it.sources.iter());
        sources.flat_map(|source| &source.token)
    }

    /// Whether this is the token volume that the API server adds to nearly every pod.
    pub fn is_automatic_token(&self) -> bool {
        self.name.starts_with("kube-api-access-")
    }

    pub fn files(&self) -> impl Iterator<Item = VolumeFile<'_>> {
        let plain = [&self.secret, &self.config_map, &self.downward_api].into_iter().flatten();
        let projected = self.projected.iter().flat_map(|projected| {
            let sources = projected.sources.iter();
            let defaults = VolumeFile::defaults(projected.default_mode, projected.default_user);
            sources.flat_map(move |source| source.files(defaults))
        });
        let plain =
            plain.flat_map(|it| it.files(VolumeFile::defaults(it.default_mode, it.default_user)));
        plain.chain(projected)
    }
}

impl Projection<'_> {
    fn is_of_token(&self) -> bool {
        let is_authority = |files: &Files| match &files.items[..] {
            [item] if item.key == item.path => matches!(
                (&*files.name, &*item.key),
                ("kube-root-ca.crt", "ca.crt") | ("openshift-service-ca.crt", "service-ca.crt")
            ),
            _ => false,
        };
        let is_namespace = |files: &Files| match &files.items[..] {
            [Item { path, field: Some(field), .. }] => {
                *path == "namespace" && field.path == "metadata.namespace"
            }
            _ => false,
        };
        match (&self.token, &self.config_map, &self.downward_api) {
            _ if self.secret.is_some() || self.trust_bundle.is_some() => false,
            _ if self.certificate.is_some() => false,
            (Some(token), None, None) => token.path == "token" && token.audience.is_empty(),
            (None, Some(files), None) => is_authority(files),
            (None, None, Some(files)) => is_namespace(files),
            _ => false,
        }
    }

    fn files<'f>(&'f self, defaults: VolumeFile<'f>) -> impl Iterator<Item = VolumeFile<'f>> {
        let single = [&self.token, &self.trust_bundle].into_iter().flatten();
        let of_certificate = self.certificate.iter().flat_map(|it| {
            let paths = [&it.bundle_path, &it.key_path, &it.chain_path].into_iter();
            paths.filter(|path| !path.is_empty()).map(|path| (path, it.user))
        });
        let credentials = single.map(|it| (&it.path, it.user)).chain(of_certificate);
        let credentials = credentials.map(move |(path, user)| VolumeFile {
            path: Some(path),
            owner: user.or(defaults.owner),
            is_credential: true,
            ..defaults
        });
        let plain = [&self.secret, &self.config_map, &self.downward_api].into_iter().flatten();
        credentials.chain(plain.flat_map(move |it| it.files(defaults)))
    }
}
