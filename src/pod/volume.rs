//! Volumes, and the files that the kubelet writes into them.

use super::{List, Present, Text, view};

view! {
    pub struct Volume<'a> {
        "name" => name: Text<'a>,
        "hostPath" => host_path: Option<HostPath<'a>>,
        "emptyDir" => empty_dir: Option<EmptyDir<'a>>,
        "projected" => projected: Option<Projected<'a>>,
        "secret" => secret: Option<Files<'a>>,
        "configMap" => config_map: Option<Files<'a>>,
        "downwardAPI" => downward_api: Option<Files<'a>>,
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
    }

    pub struct Csi<'a> {
        "driver" => driver: Text<'a>,
    }

    pub struct Claim<'a> {
        "claimName" => name: Text<'a>,
    }

    pub struct Projected<'a> {
        "defaultMode" => default_mode: Option<i32>,
        "sources" => sources: List<Projection<'a>>,
    }

    pub struct Projection<'a> {
        "serviceAccountToken" => token: Option<Credential<'a>>,
        "clusterTrustBundle" => trust_bundle: Option<Credential<'a>>,
        "secret" => secret: Option<Files<'a>>,
        "configMap" => config_map: Option<Files<'a>>,
        "downwardAPI" => downward_api: Option<Files<'a>>,
    }

    pub struct Credential<'a> {
        "path" => path: Text<'a>,
        "audience" => audience: Text<'a>,
    }

    pub struct Files<'a> {
        "defaultMode" => default_mode: Option<i32>,
        "items" => items: List<Item<'a>>,
    }

    pub struct Item<'a> {
        "path" => path: Text<'a>,
        "mode" => mode: Option<i32>,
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
    /// The kubelet gives such a file to the pod's common UID, whatever `mode` says.
    pub is_credential: bool,
}

impl VolumeFile<'_> {
    pub const DEFAULT_MODE: i32 = 0o644;
}

impl<'a> Files<'a> {
    fn files(&self, default_mode: Option<i32>) -> impl Iterator<Item = VolumeFile<'_>> {
        let every_key = self.items.is_empty().then_some((None, None));
        let items = self.items.iter().map(|item| (Some(&*item.path), item.mode));
        items.chain(every_key).map(move |(path, mode)| VolumeFile {
            path,
            mode: mode.or(default_mode).unwrap_or(VolumeFile::DEFAULT_MODE),
            is_credential: false,
        })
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
            sources.flat_map(|source| source.files(projected.default_mode))
        });
        plain.flat_map(|it| it.files(it.default_mode)).chain(projected)
    }
}

impl Projection<'_> {
    fn files(&self, default_mode: Option<i32>) -> impl Iterator<Item = VolumeFile<'_>> {
        let credentials = [&self.token, &self.trust_bundle].into_iter().flatten();
        let credentials = credentials.map(move |credential| VolumeFile {
            path: Some(&credential.path),
            mode: default_mode.unwrap_or(VolumeFile::DEFAULT_MODE),
            is_credential: true,
        });
        let plain = [&self.secret, &self.config_map, &self.downward_api].into_iter().flatten();
        credentials.chain(plain.flat_map(move |it| it.files(default_mode)))
    }
}
