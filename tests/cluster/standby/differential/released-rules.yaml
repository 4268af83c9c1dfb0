# charts/plimsoll/files/standby-rules.yaml as release 36751da shipped it. It must never change.
failurePolicy: Fail
variables:
- name: namespaceLabels
  expression: dyn(namespaceObject.metadata).?labels.orValue({})
- name: level
  expression: |-
    'plimsoll.dev/enforce' in dyn(variables).namespaceLabels ? dyn(variables).namespaceLabels['plimsoll.dev/enforce'] :
    !('pod-security.kubernetes.io/enforce' in dyn(variables).namespaceLabels) ? dyn(variables).settings.enforce :
    dyn(variables).settings.manageAll ? dyn(variables).namespaceLabels['pod-security.kubernetes.io/enforce'] : 'privileged'
- name: isRestricted
  expression: dyn(variables).level != 'baseline'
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
    size(dyn(variables).spec.?securityContext.?sysctls.orValue([])) +
    dyn(variables).containers.map(c, 1 + size(c.?ports.orValue([])) + size(c.?volumeMounts.orValue([])) +
      size(c.?volumeDevices.orValue([])) + size(c.?securityContext.?capabilities.?add.orValue([]))).sum() > 3000
- name: findings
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
      {'control': dyn('seccompProfile'), 'of': dyn(it), 'values': dyn(['unset']), 'reach': dyn([it])}) : [])
- name: candidates
  expression: >-
    (params.spec.?byNamespace[?request.namespace].orValue([]) +
    params.spec.?bySelector.orValue([])).map(i, params.spec.exemptions[i])
- name: exemptions
  expression: |-
    dyn(variables).candidates.filter(x,
      (!has(x.serviceAccounts) || dyn(variables).spec.?serviceAccountName.orValue('default') in x.serviceAccounts) &&
      x.?podSelector.orValue([]).all(t, t.wanted == (t.key in dyn(variables).podLabels && (!has(t.values) || dyn(variables).podLabels[t.key] in t.values))) &&
      x.?namespaceSelector.orValue([]).all(t, t.wanted == (t.key in dyn(variables).namespaceLabels && (!has(t.values) || dyn(variables).namespaceLabels[t.key] in t.values))) &&
      (!has(x.users) || request.userInfo.?username.orValue('') in x.users ||
        x.groups.exists(group, group in request.userInfo.?groups.orValue([]))) &&
      (!has(x.expires) || (request.operation == 'CREATE' && string(dyn(object.metadata).creationTimestamp) < x.expires)))
- name: open
  expression: |-
    dyn(variables).findings.filter(f, !f.values.map(v, f.control != 'hostPathVolumes' ? v : dyn(
      size(v) > 512 || v.matches(r'(^|[/\\])[. ]*[.][.][. ]*([/\\]|$)') ? '' :
      dyn(variables).isWindows || v.matches(r'^(\\|[a-zA-Z]:)') ? [v.replace('\\', '/').lowerAscii()].map(p,
        (dyn(variables).isWindows ? 'windows' : 'drive') + (p.startsWith('//') ? '2/' : p.startsWith('/') ? '1/' : '0/') + p.split('/').map(step, step != '' && step != '.', string(step) + '/').join())[0] :
      [v].map(p, (p.startsWith('/') ? 'posix1/' : 'posix0/') + p.split('/').map(step, step != '' && step != '.', string(step) + '/').join())[0]
    )).all(v, dyn(variables).exemptions.exists(x, x.allow.exists(e, e.control == f.control &&
      (!has(e.values) || v in e.values || (has(e.readOnly) && e.values.exists(above, v.startsWith(above)))) &&
      (!has(e.ports) || e.ports.exists(range, range[0] <= v && v <= range[1])) &&
      (!has(e.readOnly) || f.reach.all(c, c.?volumeMounts.orValue([]).all(m, m.name != f.of.name || m.?readOnly.orValue(false)))) &&
      (f.of in dyn(variables).debugContainers ? has(e.ephemeral) : !has(e.ephemeralOnly)) &&
      f.reach.all(c, (!has(e.containers) || c.name in e.containers) && (!has(e.images) || c.?image.orValue('').matches(e.images))) &&
      (f.of in dyn(variables).debugContainers || dyn(variables).ownContainers.exists(c, (!has(e.containers) || c.name in e.containers) && (!has(e.images) || c.?image.orValue('').matches(e.images))))))))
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
    violates PodSecurity; plimsoll is down, so no patch was applied and only its
    standby policy was asked
  messageExpression: |-
    dyn(variables).isAllowed ? '' :
    (dyn(variables).isTooLarge ? 'has over 3000 containers, volumes, mounts, ports, labels and the like, too many to check against' : 'violates') +
    ' PodSecurity "' + (dyn(variables).isRestricted ? 'restricted' : 'baseline') + ':' + dyn(variables).versionLabel + '"' +
    (dyn(variables).isTooLarge ? '' : ': ' + ["appArmorProfile","capabilities","hostNamespaces","hostPathVolumes","hostPorts","hostProbesAndHostLifecycle","privileged","procMount","seLinuxOptions","seccompProfile","sysctls","windowsHostProcess","allowPrivilegeEscalation","dropCapabilities","restrictedVolumes","runAsNonRoot","runAsUser"].filter(name, dyn(variables).open.exists(f, f.control == name)).join(', ')) +
    '; plimsoll is down, so no patch was applied and only its standby policy was asked'
