//! The baseline level: no known way out of the container.

pub mod app_armor;
pub mod capabilities;
pub mod host_namespaces;
pub mod host_path_volumes;
pub mod host_ports;
pub mod host_probes;
pub mod host_process;
pub mod privileged;
pub mod proc_mount;
pub mod se_linux;
pub mod seccomp;
pub mod sysctls;
