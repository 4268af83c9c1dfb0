# Generated from the code by `make docs`.
failurePolicy: Fail
variables:
- name: namespaceLabels
  expression: dyn(namespaceObject.metadata).?labels.orValue({})
- name: level
  expression: |-
    'plimsoll.dev/enforce' in dyn(variables).namespaceLabels ? dyn(variables).namespaceLabels['plimsoll.dev/enforce'] :
    !('pod-security.kubernetes.io/enforce' in dyn(variables).namespaceLabels) ? dyn(variables).settings.enforce :
    !dyn(variables).settings.manageAll ? 'privileged' :
    dyn(variables).namespaceLabels['pod-security.kubernetes.io/enforce'] == 'hardened' ? 'restricted' : dyn(variables).namespaceLabels['pod-security.kubernetes.io/enforce']
- name: isRestricted
  expression: dyn(variables).level != 'baseline'
- name: registries
  expression: string(dyn(variables).settings.registries)
- name: hardenedControls
  expression: |-
    dyn(variables).level != 'hardened' ? [] :
    dyn(variables).settings.?hardenedControls.orValue(["readOnlyRootFilesystem", "rootGroup", "defaultAccountToken", "controlPlaneNodes"]) + (dyn(variables).registries == '' ? [] : ['imageRegistries'])
- name: release
  expression: int(params.spec.release)
- name: versionLabel
  expression: |-
    [dyn(variables).namespaceLabels[?'plimsoll.dev/enforce-version'].or(dyn(variables).namespaceLabels[?'pod-security.kubernetes.io/enforce-version']).orValue(dyn(variables).settings.version)]
    .map(v, v.matches('^v1[.](0|[1-9][0-9]{0,8})$') ? string(v) : 'latest')[0]
- name: version
  expression: "dyn(variables).versionLabel != 'latest' && int(dyn(variables).versionLabel.substring(3)) < dyn(variables).release ? int(dyn(variables).versionLabel.substring(3)) : dyn(variables).release"
- name: spec
  expression: dyn(object.spec)
- name: debugContainers
  expression: dyn(variables).spec.?ephemeralContainers.orValue([])
- name: ownContainers
  expression: dyn(variables).spec.?initContainers.orValue([]) + dyn(variables).spec.containers
- name: containers
  expression: dyn(variables).ownContainers + dyn(variables).debugContainers
- name: contexts
  expression: "[dyn(variables).spec] + dyn(variables).containers"
- name: volumes
  expression: dyn(variables).spec.?volumes.orValue([])
- name: annotations
  expression: dyn(object.metadata).?annotations.orValue({})
- name: podLabels
  expression: dyn(object.metadata).?labels.orValue({})
- name: isWindows
  expression: dyn(variables).spec.?os.?name.orValue('') == 'windows'
- name: isTooLarge
  expression: |-
    size(dyn(variables).containers) > 3000 ||
    size(dyn(variables).volumes) + size(dyn(variables).annotations) + size(dyn(variables).podLabels) +
    size(dyn(variables).spec.?securityContext.?sysctls.orValue([])) + size(dyn(variables).spec.?tolerations.orValue([])) +
    dyn(variables).containers.map(c, 1 + size(c.?ports.orValue([])) + size(c.?volumeMounts.orValue([])) +
      size(c.?env.orValue([])) + size(c.?envFrom.orValue([])) +
      size(c.?volumeDevices.orValue([])) + size(c.?securityContext.?capabilities.?add.orValue([]))).sum() > 3000
- name: allFindings
  expression: |-
    dyn(variables).contexts.map(it, !(it.?securityContext.?appArmorProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']),
      {'control': dyn('appArmorProfile'), 'of': dyn(it), 'values': dyn([it.?securityContext.?appArmorProfile.?type.orValue('RuntimeDefault')]), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?appArmorProfile.hasValue()) : [it])}) +
    dyn(variables).annotations.map(it, it.startsWith('container.apparmor.security.beta.kubernetes.io/') && !(object.metadata.annotations[it] in ['', 'runtime/default']) && !object.metadata.annotations[it].startsWith('localhost/'),
      {'control': dyn('appArmorProfile'), 'of': dyn(it), 'values': dyn([object.metadata.annotations[it] == 'unconfined' ? 'Unconfined' : object.metadata.annotations[it]]), 'reach': dyn(dyn(variables).containers.filter(c, !it.startsWith('container.apparmor.security.beta.kubernetes.io/') || it == 'container.apparmor.security.beta.kubernetes.io/' + c.name))}) +
    (!(dyn(variables).isRestricted && dyn(variables).version >= 22) ?
      dyn(variables).containers.map(it, it.?securityContext.?capabilities.?add.orValue([]).exists(v, !(v in ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT'])),
      {'control': dyn('capabilities'), 'of': dyn(it), 'values': dyn(it.?securityContext.?capabilities.?add.orValue([]).map(v, !(v in ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT']), v)), 'reach': dyn([it])}) : []) +
    [dyn(variables).spec].map(it, ['hostNetwork', 'hostPID', 'hostIPC'].exists(v, v in it && it[v]),
      {'control': dyn('hostNamespaces'), 'of': dyn(it), 'values': dyn(['hostNetwork', 'hostPID', 'hostIPC'].map(v, v in it && it[v], v)), 'reach': dyn(dyn(variables).containers)}) +
    (!(dyn(variables).isRestricted) ?
      dyn(variables).volumes.map(it, has(it.hostPath),
      {'control': dyn('hostPathVolumes'), 'of': dyn(it), 'values': dyn([it.hostPath.path]), 'reach': dyn(dyn(variables).containers.filter(c, (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).exists(m, m.name == it.name)))}) : []) +
    dyn(variables).containers.map(it, it.?ports.orValue([]).exists(v, v.?hostPort.orValue(0) != 0),
      {'control': dyn('hostPorts'), 'of': dyn(it), 'values': dyn(it.?ports.orValue([]).map(v, v.?hostPort.orValue(0) != 0, v.hostPort)), 'reach': dyn([it])}) +
    (dyn(variables).version >= 34 ?
      dyn(variables).containers.map(it, [it.?livenessProbe.?httpGet.?host.orValue(''), it.?livenessProbe.?tcpSocket.?host.orValue(''), it.?readinessProbe.?httpGet.?host.orValue(''), it.?readinessProbe.?tcpSocket.?host.orValue(''), it.?startupProbe.?httpGet.?host.orValue(''), it.?startupProbe.?tcpSocket.?host.orValue(''), it.?lifecycle.?postStart.?httpGet.?host.orValue(''), it.?lifecycle.?postStart.?tcpSocket.?host.orValue(''), it.?lifecycle.?preStop.?httpGet.?host.orValue(''), it.?lifecycle.?preStop.?tcpSocket.?host.orValue('')].exists(v, v != ''),
      {'control': dyn('hostProbesAndHostLifecycle'), 'of': dyn(it), 'values': dyn([it.?livenessProbe.?httpGet.?host.orValue(''), it.?livenessProbe.?tcpSocket.?host.orValue(''), it.?readinessProbe.?httpGet.?host.orValue(''), it.?readinessProbe.?tcpSocket.?host.orValue(''), it.?startupProbe.?httpGet.?host.orValue(''), it.?startupProbe.?tcpSocket.?host.orValue(''), it.?lifecycle.?postStart.?httpGet.?host.orValue(''), it.?lifecycle.?postStart.?tcpSocket.?host.orValue(''), it.?lifecycle.?preStop.?httpGet.?host.orValue(''), it.?lifecycle.?preStop.?tcpSocket.?host.orValue('')].map(v, v != '', v)), 'reach': dyn([it])}) : []) +
    dyn(variables).containers.map(it, it.?securityContext.?privileged.orValue(false),
      {'control': dyn('privileged'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) +
    (!(dyn(variables).isRestricted && dyn(variables).version >= 35) && !(dyn(variables).version >= 35 && !dyn(variables).spec.?hostUsers.orValue(true)) ?
      dyn(variables).containers.map(it, it.?securityContext.?procMount.orValue('Default') != 'Default',
      {'control': dyn('procMount'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
    dyn(variables).contexts.map(it, it.?securityContext.?seLinuxOptions.orValue({}).exists(v, v in ['user', 'role'] || (v == 'type' && !(it.securityContext.seLinuxOptions.type in ['', 'container_t', 'container_init_t', 'container_kvm_t']) && !(it.securityContext.seLinuxOptions.type == 'container_engine_t' && dyn(variables).version >= 31))),
      {'control': dyn('seLinuxOptions'), 'of': dyn(it), 'values': dyn(it.?securityContext.?seLinuxOptions.orValue({}).map(v, v in ['user', 'role'] || (v == 'type' && !(it.securityContext.seLinuxOptions.type in ['', 'container_t', 'container_init_t', 'container_kvm_t']) && !(it.securityContext.seLinuxOptions.type == 'container_engine_t' && dyn(variables).version >= 31)), v == 'type' ? it.securityContext.seLinuxOptions.type : v)), 'reach': dyn(has(it.containers) ? dyn(variables).containers : [it])}) +
    (!(dyn(variables).isRestricted && dyn(variables).version >= 19) && !(dyn(variables).version >= 19) ?
      dyn(variables).annotations.map(it, (it == 'seccomp.security.alpha.kubernetes.io/pod' || (it.startsWith('container.seccomp.security.alpha.kubernetes.io/') && dyn(variables).containers.exists(c, it == 'container.seccomp.security.alpha.kubernetes.io/' + c.name))) && !(object.metadata.annotations[it] in ['runtime/default', 'docker/default']) && !object.metadata.annotations[it].startsWith('localhost/'),
      {'control': dyn('seccompProfile'), 'of': dyn(it), 'values': dyn([object.metadata.annotations[it] == 'unconfined' ? 'Unconfined' : object.metadata.annotations[it]]), 'reach': dyn(dyn(variables).containers.filter(c, !it.startsWith('container.seccomp.security.alpha.kubernetes.io/') || it == 'container.seccomp.security.alpha.kubernetes.io/' + c.name))}) : []) +
    (!(dyn(variables).isRestricted && dyn(variables).version >= 19) && !(dyn(variables).version < 19) ?
      dyn(variables).contexts.map(it, !(it.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']),
      {'control': dyn('seccompProfile'), 'of': dyn(it), 'values': dyn([it.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault')]), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?seccompProfile.hasValue()) : [it])}) : []) +
    [dyn(variables).spec].map(it, it.?securityContext.?sysctls.orValue([]).exists(v, {'kernel.shm_rmid_forced': 0, 'net.ipv4.ip_local_port_range': 0, 'net.ipv4.tcp_syncookies': 0, 'net.ipv4.ping_group_range': 0, 'net.ipv4.ip_unprivileged_port_start': 0, 'net.ipv4.ip_local_reserved_ports': 27, 'net.ipv4.tcp_keepalive_time': 29, 'net.ipv4.tcp_fin_timeout': 29, 'net.ipv4.tcp_keepalive_intvl': 29, 'net.ipv4.tcp_keepalive_probes': 29, 'net.ipv4.tcp_rmem': 32, 'net.ipv4.tcp_wmem': 32, 'net.ipv4.tcp_slow_start_after_idle': 37, 'net.ipv4.tcp_notsent_lowat': 37}[?v.name].orValue(1000) > dyn(variables).version),
      {'control': dyn('sysctls'), 'of': dyn(it), 'values': dyn(it.?securityContext.?sysctls.orValue([]).map(v, {'kernel.shm_rmid_forced': 0, 'net.ipv4.ip_local_port_range': 0, 'net.ipv4.tcp_syncookies': 0, 'net.ipv4.ping_group_range': 0, 'net.ipv4.ip_unprivileged_port_start': 0, 'net.ipv4.ip_local_reserved_ports': 27, 'net.ipv4.tcp_keepalive_time': 29, 'net.ipv4.tcp_fin_timeout': 29, 'net.ipv4.tcp_keepalive_intvl': 29, 'net.ipv4.tcp_keepalive_probes': 29, 'net.ipv4.tcp_rmem': 32, 'net.ipv4.tcp_wmem': 32, 'net.ipv4.tcp_slow_start_after_idle': 37, 'net.ipv4.tcp_notsent_lowat': 37}[?v.name].orValue(1000) > dyn(variables).version, v.name)), 'reach': dyn(dyn(variables).containers)}) +
    dyn(variables).contexts.map(it, it.?securityContext.?windowsOptions.?hostProcess.orValue(false),
      {'control': dyn('windowsHostProcess'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(has(it.containers) ? dyn(variables).containers : [it])}) +
    (dyn(variables).isRestricted && dyn(variables).version >= 8 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
      dyn(variables).containers.map(it, it.?securityContext.?allowPrivilegeEscalation.orValue(true),
      {'control': dyn('allowPrivilegeEscalation'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
    (dyn(variables).isRestricted && dyn(variables).version >= 22 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
      dyn(variables).containers.map(it, !('ALL' in it.?securityContext.?capabilities.?drop.orValue([])),
      {'control': dyn('dropCapabilities'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
    (dyn(variables).isRestricted && dyn(variables).version >= 22 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
      dyn(variables).containers.map(it, it.?securityContext.?capabilities.?add.orValue([]).exists(v, !(v in ['NET_BIND_SERVICE'])),
      {'control': dyn('capabilities'), 'of': dyn(it), 'values': dyn(it.?securityContext.?capabilities.?add.orValue([]).map(v, !(v in ['NET_BIND_SERVICE']), v)), 'reach': dyn([it])}) : []) +
    (dyn(variables).isRestricted && dyn(variables).version >= 35 ?
      dyn(variables).containers.map(it, it.?securityContext.?procMount.orValue('Default') != 'Default',
      {'control': dyn('procMount'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
    (dyn(variables).isRestricted ?
      dyn(variables).volumes.map(it, has(it.hostPath),
      {'control': dyn('hostPathVolumes'), 'of': dyn(it), 'values': dyn([it.hostPath.path]), 'reach': dyn(dyn(variables).containers.filter(c, (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).exists(m, m.name == it.name)))}) : []) +
    (dyn(variables).isRestricted ?
      dyn(variables).volumes.map(it, it.exists(v, !(v in ['name', 'hostPath', 'configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'persistentVolumeClaim', 'projected', 'secret']) && !(v == 'image' && dyn(variables).release >= 33)),
      {'control': dyn('restrictedVolumes'), 'of': dyn(it), 'values': dyn(it.map(v, !(v in ['name', 'hostPath', 'configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'persistentVolumeClaim', 'projected', 'secret']) && !(v == 'image' && dyn(variables).release >= 33), v in ['gcePersistentDisk', 'awsElasticBlockStore', 'gitRepo', 'nfs', 'iscsi', 'glusterfs', 'rbd', 'flexVolume', 'cinder', 'cephfs', 'flocker', 'fc', 'azureFile', 'vsphereVolume', 'quobyte', 'azureDisk', 'photonPersistentDisk', 'portworxVolume', 'scaleIO', 'storageos', 'unknown'] ? v : 'unknown')), 'reach': dyn(dyn(variables).containers.filter(c, (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).exists(m, m.name == it.name)))}) : []) +
    (dyn(variables).isRestricted && !(dyn(variables).version >= 35 && !dyn(variables).spec.?hostUsers.orValue(true)) ?
      dyn(variables).contexts.map(it, !it.?securityContext.?runAsNonRoot.orValue(has(it.containers) || dyn(variables).spec.?securityContext.?runAsNonRoot.hasValue()),
      {'control': dyn('runAsNonRoot'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?runAsNonRoot.hasValue()) : [it])}) : []) +
    (dyn(variables).isRestricted && dyn(variables).version >= 23 && !(dyn(variables).version >= 35 && !dyn(variables).spec.?hostUsers.orValue(true)) ?
      dyn(variables).contexts.map(it, it.?securityContext.?runAsUser.orValue(1) == 0,
      {'control': dyn('runAsUser'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?runAsUser.hasValue()) : [it])}) : []) +
    (dyn(variables).isRestricted && dyn(variables).version >= 19 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
      dyn(variables).contexts.map(it, !(it.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']),
      {'control': dyn('seccompProfile'), 'of': dyn(it), 'values': dyn([it.?securityContext.?seccompProfile.?type.orValue('RuntimeDefault')]), 'reach': dyn(has(it.containers) ? dyn(variables).containers.filter(c, !c.?securityContext.?seccompProfile.hasValue()) : [it])}) : []) +
    (dyn(variables).isRestricted && dyn(variables).version >= 19 && !(dyn(variables).version >= 25 && dyn(variables).isWindows) ?
      dyn(variables).containers.map(it, !it.?securityContext.?seccompProfile.hasValue() && !dyn(variables).spec.?securityContext.?seccompProfile.hasValue(),
      {'control': dyn('seccompProfile'), 'of': dyn(it), 'values': dyn(['unset']), 'reach': dyn([it])}) : []) +
    ('readOnlyRootFilesystem' in dyn(variables).hardenedControls && !(dyn(variables).isWindows) ?
      dyn(variables).ownContainers.map(it, !it.?securityContext.?readOnlyRootFilesystem.orValue(false),
      {'control': dyn('readOnlyRootFilesystem'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
    ('rootGroup' in dyn(variables).hardenedControls && !(dyn(variables).isWindows || !dyn(variables).spec.?hostUsers.orValue(true)) ?
      dyn(variables).ownContainers.map(it, it.?securityContext.?runAsGroup.orValue(dyn(variables).spec.?securityContext.?runAsGroup.hasValue() ? 1 : 0) == 0,
      {'control': dyn('rootGroup'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
    ('rootGroup' in dyn(variables).hardenedControls && !(dyn(variables).isWindows || !dyn(variables).spec.?hostUsers.orValue(true)) ?
      [dyn(variables).spec].map(it, it.?securityContext.?runAsGroup.orValue(1) == 0 && size(dyn(variables).ownContainers.filter(c, !c.?securityContext.?runAsGroup.hasValue())) > 0,
      {'control': dyn('rootGroup'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(dyn(variables).ownContainers.filter(c, !c.?securityContext.?runAsGroup.hasValue()))}) : []) +
    ('rootGroup' in dyn(variables).hardenedControls && !(dyn(variables).isWindows || !dyn(variables).spec.?hostUsers.orValue(true)) ?
      [dyn(variables).spec].map(it, it.?securityContext.?fsGroup.orValue(1) == 0 || 0 in it.?securityContext.?supplementalGroups.orValue([]),
      {'control': dyn('rootGroup'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(dyn(variables).ownContainers)}) : []) +
    ('defaultAccountToken' in dyn(variables).hardenedControls ?
      [dyn(variables).spec].map(it, it.?serviceAccountName.orValue('') in ['', 'default'] && it.?automountServiceAccountToken.orValue(true),
      {'control': dyn('defaultAccountToken'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(dyn(variables).ownContainers)}) : []) +
    ('controlPlaneNodes' in dyn(variables).hardenedControls ?
      [dyn(variables).spec].map(it, (request.operation == 'CREATE' && it.?nodeName.orValue('') != '') || size(it.?tolerations.orValue([]).filter(t, t.?key.orValue('') in ['', 'node-role.kubernetes.io/control-plane'] && t.?effect.orValue('') in ['', 'NoSchedule'] && (t.?operator.orValue('') == 'Exists' || t.?value.orValue('') == ''))) > 0,
      {'control': dyn('controlPlaneNodes'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn(dyn(variables).ownContainers)}) : []) +
    ('secretsInEnv' in dyn(variables).hardenedControls ?
      dyn(variables).containers.map(it, it.?env.orValue([]).exists(v, v.?valueFrom.?secretKeyRef.hasValue()) || it.?envFrom.orValue([]).exists(v, has(v.secretRef)),
      {'control': dyn('secretsInEnv'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : []) +
    ('imageRegistries' in dyn(variables).hardenedControls ?
      dyn(variables).containers.map(it, !it.?image.orValue('').matches(dyn(variables).registries),
      {'control': dyn('imageRegistries'), 'of': dyn(it), 'values': dyn(['']), 'reach': dyn([it])}) : [])
- name: findings
  expression: |-
    request.operation == 'CREATE' ||
    ['containers', 'initContainers', 'ephemeralContainers'].exists(list,
      dyn(object.spec)[?list].orValue([]).map(c, c.image) != dyn(oldObject.spec)[?list].orValue([]).map(c, c.image)) ?
    dyn(variables).allFindings : dyn(variables).allFindings.filter(f, f.control == 'controlPlaneNodes')
- name: candidates
  expression: |-
    (params.spec.?byNamespace[?request.namespace].orValue([]) + params.spec.?bySelector.orValue([]) +
    params.spec.?byNamespace[?'v2/' + request.namespace].orValue([]) + params.spec.?byNamespace[?'v2/'].orValue([])).map(i, params.spec.exemptions[i])
- name: exemptions
  expression: |-
    dyn(variables).candidates.filter(x,
      (!has(x.serviceAccounts) || dyn(variables).spec.?serviceAccountName.orValue('default') in x.serviceAccounts) &&
      x.?podSelector.orValue([]).all(t, t.wanted == (t.key in dyn(variables).podLabels && (!has(t.values) || dyn(variables).podLabels[t.key] in t.values))) &&
      x.?namespaceSelector.orValue([]).all(t, t.wanted == (t.key in dyn(variables).namespaceLabels && (!has(t.values) || dyn(variables).namespaceLabels[t.key] in t.values))) &&
      (!has(x.runtimeClasses) || dyn(variables).spec.?runtimeClassName.orValue('') in x.runtimeClasses) &&
      (!has(x.userNamespace) || !dyn(variables).spec.?hostUsers.orValue(true)) &&
      (!has(x.users) || request.userInfo.?username.orValue('') in x.users ||
        x.groups.exists(group, group in request.userInfo.?groups.orValue([]))) &&
      (!has(x.expires) || (request.operation == 'CREATE' && string(dyn(object.metadata).creationTimestamp) < x.expires)))
- name: containerNames
  expression: dyn(variables).containers.map(c, c.name)
- name: volumeNames
  expression: dyn(variables).volumes.map(v, v.name)
- name: writableVolumes
  expression: >-
    dyn(variables).volumes.map(v, !v.exists(key, key in ["configMap", "secret",
    "projected", "downwardAPI", "image"]), v.name)
- name: sources
  expression: |-
    dyn(variables).volumes.map(v,
      has(v.hostPath) ? 'hostPath*' + v.hostPath.path + (v.hostPath.path.endsWith('/') ? '' : '/') :
      has(v.configMap) ? 'configMap*' + v.configMap.?name.orValue('') :
      has(v.secret) ? 'secret*' + v.secret.?secretName.orValue('') :
      size(v.?projected.?sources.orValue([])) in [1, 2, 3, 4] && v.projected.sources.all(s, size(s) == 1 && (
        has(s.serviceAccountToken) ? s.serviceAccountToken.path == 'token' && !has(s.serviceAccountToken.audience) :
        size(s.?configMap.?items.orValue([])) == 1 ? s.configMap.items.all(i, i.key == i.path &&
          s.configMap.?name.orValue('') + '/' + i.key in ['kube-root-ca.crt/ca.crt', 'openshift-service-ca.crt/service-ca.crt']) :
        size(s.?downwardAPI.?items.orValue([])) == 1 && s.downwardAPI.items.all(i,
          i.path == 'namespace' && i.?fieldRef.?fieldPath.orValue('') == 'metadata.namespace'))) ? 'projected*token' :
      v.map(key, key != 'name', string(key)).join() + '*')
- name: programs
  expression: |-
    dyn(variables).containers.map(c, {
      'name': dyn(c.name),
      'image': dyn(c.?image.orValue('')),
      'sizes': dyn([size(c.?command.orValue([])), size(c.?args.orValue([]))]),
      'words': dyn(c.?command.orValue([]) + c.?args.orValue([])),
      'env': dyn(c.?env.orValue([])),
      'attached': dyn(c.?envFrom.orValue([]).map(s, 'envFrom*' + s.?configMapRef.or(s.?secretRef).?name.orValue('')) +
        (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).map(m, [
          string(m.?mountPath.or(m.?devicePath).orValue('')), string(m.?subPathExpr.or(m.?subPath).orValue('')),
          string(dyn(variables).sources[dyn(variables).volumeNames.indexOf(string(m.name))])
        ]).map(m, m != ['/var/run/secrets/kubernetes.io/serviceaccount', '', 'projected*token'],
          (m[0] + m[1]).contains('*') ? '' : m[0] + (m[0].endsWith('/') ? '*' : '/*') + m[1] + '*' + m[2])),
      'exec': dyn([c.?livenessProbe, c.?readinessProbe, c.?startupProbe, c.?lifecycle.?postStart, c.?lifecycle.?preStop]
        .map(h, h.?exec.hasValue(), h.?exec.?command.orValue([]))),
      'workingDir': dyn(c.?workingDir.orValue('')),
      'volumes': dyn((c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).map(m, m.name in dyn(variables).writableVolumes, m.name)),
      'writes': dyn((c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).map(m, !m.?readOnly.orValue(false), m.name))
    })
- name: pinned
  expression: |-
    dyn(variables).exemptions.map(x, {'allow': dyn(x.allow), 'pinned': dyn(
      !has(x.pins) ? dyn(variables).containerNames : dyn(variables).programs.map(c, x.pins.exists(p,
        (!has(p.container) || p.container == c.name) && p.sizes == c.sizes && p.workingDir == c.workingDir && c.image.matches(p.image) &&
        p.exact.all(i, c.words[i] == p.words[i]) && p.globs.all(i, c.words[i].matches(p.words[i])) &&
        c.env.all(v, v.name in p.env || (!has(v.valueFrom) && v.name + '=' + v.?value.orValue('') in p.env)) &&
        c.attached.all(text, text in p.attached || p.starts.exists(start, text.startsWith(start))) &&
        c.exec.all(command, command in p.exec)), c.name))})
- name: cleared
  expression: |-
    dyn(variables).pinned.map(x, {'allow': dyn(x.allow), 'pinned': dyn(x.pinned), 'cleared': dyn(
      size(x.pinned) == size(dyn(variables).containers) ? x.pinned :
      dyn(variables).spec.?shareProcessNamespace.orValue(false) ? dyn([]) :
      dyn([dyn(variables).programs.map(c, c.name in x.pinned && dyn(variables).programs.all(other,
        other.name in x.pinned || !other.writes.exists(volume, volume in c.volumes)), c.name)].map(safe,
        safe.filter(name, dyn(variables).debugContainers.all(d, d.?targetContainerName.orValue('') != name || d.name in safe)))[0]))})
- name: grants
  expression: |-
    dyn(variables).cleared.map(x, x.allow.map(e, {'entry': dyn(e), 'cleared': dyn(x.cleared), 'named': dyn(
      dyn(variables).containers.map(c, c.name in x.pinned && (!has(e.containers) || c.name in e.containers) &&
        (!has(e.images) || c.?image.orValue('').matches(e.images)), c.name))}))
- name: open
  expression: |-
    dyn(variables).findings.filter(f, !f.values.map(v, f.control != 'hostPathVolumes' ? v : dyn(
      size(v) > 512 || v.matches(r'(^|[/\\])[. ]*[.][.][. ]*([/\\]|$)') ? '' :
      dyn(variables).isWindows || v.matches(r'^(\\|[a-zA-Z]:)') ? [v.replace('\\', '/').lowerAscii()].map(p,
        (dyn(variables).isWindows ? 'windows' : 'drive') + (p.startsWith('//') ? '2/' : p.startsWith('/') ? '1/' : '0/') + p.split('/').map(step, step != '' && step != '.', string(step) + '/').join())[0] :
      [v].map(p, (p.startsWith('/') ? 'posix1/' : 'posix0/') + p.split('/').map(step, step != '' && step != '.', string(step) + '/').join())[0]
    )).all(v, dyn(variables).grants.exists(grants, grants.exists(g, g.entry.control == f.control &&
      (!has(g.entry.values) || v in g.entry.values || (has(g.entry.readOnly) && g.entry.values.exists(above,
        v.startsWith(above) && !(above in ["posix1/proc/", "windows1/proc/"] && v.matches('(?i)^[^/]*/proc/([0-9]+|self|thread-self)/'))))) &&
      (!has(g.entry.ports) || g.entry.ports.exists(range, range[0] <= v && v <= range[1])) &&
      (!has(g.entry.readOnly) || f.reach.all(c, c.?volumeMounts.orValue([]).all(m, m.name != f.of.name || m.?readOnly.orValue(false)))) &&
      (f.of in dyn(variables).debugContainers ? has(g.entry.ephemeral) : !has(g.entry.ephemeralOnly)) &&
      f.reach.all(c, c.name in g.named && c.name in g.cleared) &&
      (f.of in dyn(variables).debugContainers || dyn(variables).ownContainers.exists(c, c.name in g.named))))))
- name: isAllowed
  expression: |-
    dyn(variables).level == 'privileged' ||
    request.namespace in dyn(variables).settings.namespaces ||
    request.userInfo.?username.orValue('') in dyn(variables).settings.usernames ||
    dyn(variables).spec.?runtimeClassName.orValue('') in dyn(variables).settings.runtimeClasses ||
    (dyn(variables).isTooLarge ? false : size(dyn(variables).open) == 0)
validations:
- expression: dyn(variables).isAllowed == true
  reason: Forbidden
  message: >-
    violates PodSecurity; plimsoll did not answer for this pod, so no patch was
    applied and only its standby policy was asked
  messageExpression: |-
    dyn(variables).isAllowed ? '' :
    (dyn(variables).isTooLarge ? 'has over 3000 containers, volumes, mounts, ports, labels and the like, too many to check against' : 'violates') +
    ' PodSecurity "' + (dyn(variables).level in ['baseline', 'hardened'] ? string(dyn(variables).level) : 'restricted') + ':' + dyn(variables).versionLabel + '"' +
    (dyn(variables).isTooLarge ? '' : ': ' + ["appArmorProfile","capabilities","hostNamespaces","hostPathVolumes","hostPorts","hostProbesAndHostLifecycle","privileged","procMount","seLinuxOptions","seccompProfile","sysctls","windowsHostProcess","allowPrivilegeEscalation","dropCapabilities","restrictedVolumes","runAsNonRoot","runAsUser","readOnlyRootFilesystem","rootGroup","defaultAccountToken","controlPlaneNodes","secretsInEnv","imageRegistries"].filter(name, dyn(variables).open.exists(f, f.control == name)).join(', ')) +
    '; plimsoll did not answer for this pod, so no patch was applied and only its standby policy was asked'
