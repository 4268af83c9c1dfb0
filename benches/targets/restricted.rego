# The restricted level of Kubernetes 1.34, as a plain OPA admission webhook. It is one policy that
# reads the pod once and knows no namespaces or versions, which is the best case for OPA.
package system

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {
		"uid": input.request.uid,
		"allowed": count(deny) == 0,
		"status": {"message": concat(", ", deny)},
	},
}

pod := input.request.object

containers := [c |
	some list in ["initContainers", "containers", "ephemeralContainers"]
	some c in pod.spec[list]
]

contexts := [holder.securityContext | some holder in array.concat([pod.spec], containers)]

confining := {"RuntimeDefault", "Localhost"}

effective(c, field) := c.securityContext[field]

effective(c, field) := pod.spec.securityContext[field] if not field in object.keys(object.get(c, "securityContext", {}))

deny contains sprintf("host namespaces (%s=true)", [field]) if {
	some field in ["hostNetwork", "hostPID", "hostIPC"]
	pod.spec[field]
}

deny contains "hostProcess" if contexts[_].windowsOptions.hostProcess

deny contains "privileged" if contexts[_].privileged

deny contains "procMount" if contexts[_].procMount != "Default"

deny contains "runAsUser=0" if contexts[_].runAsUser == 0

deny contains "runAsNonRoot=false" if contexts[_].runAsNonRoot == false

deny contains sprintf("hostPort (container %q)", [c.name]) if {
	some c in containers
	c.ports[_].hostPort != 0
}

deny contains sprintf("probe or lifecycle host (container %q)", [c.name]) if {
	some c in containers
	some path in [["livenessProbe"], ["readinessProbe"], ["startupProbe"], ["lifecycle", "postStart"], ["lifecycle", "preStop"]]
	object.get(c, path, {})[_].host != ""
}

deny contains sprintf("forbidden %s %q", [field, type]) if {
	some field in ["appArmorProfile", "seccompProfile"]
	type := contexts[_][field].type
	not type in confining
}

deny contains sprintf("forbidden AppArmor profile %q", [profile]) if {
	some key, profile in pod.metadata.annotations
	startswith(key, "container.apparmor.security.beta.kubernetes.io/")
	not regex.match(`^(runtime/default|localhost/.*|)$`, profile)
}

deny contains sprintf("seLinuxOptions (type %q)", [type]) if {
	type := contexts[_].seLinuxOptions.type
	not type in {"", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"}
}

deny contains sprintf("seLinuxOptions (%s may not be set)", [field]) if {
	some field in ["user", "role"]
	contexts[_].seLinuxOptions[field] != ""
}

deny contains sprintf("forbidden sysctl %q", [sysctl.name]) if {
	some sysctl in pod.spec.securityContext.sysctls
	not sysctl.name in {
		"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.tcp_syncookies",
		"net.ipv4.ping_group_range", "net.ipv4.ip_unprivileged_port_start",
		"net.ipv4.ip_local_reserved_ports", "net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_fin_timeout",
		"net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_rmem",
		"net.ipv4.tcp_wmem",
	}
}

deny contains sprintf("restricted volume type (volume %q)", [volume.name]) if {
	some volume in pod.spec.volumes
	some key, _ in volume
	not key in {
		"name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image",
		"persistentVolumeClaim", "projected", "secret",
	}
}

deny contains sprintf("allowPrivilegeEscalation != false (container %q)", [c.name]) if {
	some c in containers
	not c.securityContext.allowPrivilegeEscalation == false
}

deny contains sprintf("container %q must drop ALL", [c.name]) if {
	some c in containers
	not "ALL" in object.get(c, ["securityContext", "capabilities", "drop"], [])
}

deny contains sprintf("capability %q", [added]) if {
	added := contexts[_].capabilities.add[_]
	added != "NET_BIND_SERVICE"
}

deny contains sprintf("container %q must set %s", [c.name, field]) if {
	some c in containers
	some field in ["runAsNonRoot", "seccompProfile"]
	not effective(c, field)
}
