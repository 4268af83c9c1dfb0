{{- $name := include "plimsoll.fullname" . -}}
{{- $ownCertificate := eq .Values.tls.source "self" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  {{- /* The Service reaches a pod a moment after it is ready, and whoever waits should wait for that. */}}
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "plimsoll.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "plimsoll.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- $checksum := dict "checksum/config" (include "plimsoll.configMapData" . | sha256sum) }}
        {{- merge $checksum (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- /* The delay, then 10 s to drain, then time to write the last counts of uses. */}}
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 25 }}
      {{- include "plimsoll.podSettings" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- /*
        The scheduler drops all soft constraints where nodes have no zone, so the one for nodes is hard.
        It counts only nodes that could take the pod, and never holds back the first replica.
        */}}
        {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          maxSkew: 1
          whenUnsatisfiable: {{ $otherwise }}
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "plimsoll.selector" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: plimsoll
          {{- include "plimsoll.containerSettings" . | nindent 10 }}
          args:
            - serve
            - --config=/etc/plimsoll/config/config.yaml
            - --listen=:{{ .Values.ports.webhook }}
            - --admin-listen=:{{ .Values.ports.admin }}
            - --shutdown-delay={{ .Values.shutdownDelaySeconds }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            {{- range include "plimsoll.excludedNamespaces" . | fromJsonArray }}
            - --excluded-namespace={{ . }}
            {{- end }}
            {{- if $ownCertificate }}
            - --tls-secret={{ include "plimsoll.secretName" . }}
            - --tls-service={{ $name }}
            - --tls-lifetime={{ .Values.tls.lifetime }}
            - --validating-configuration={{ $name }}
            - --mutating-configuration={{ include "plimsoll.mutatingName" . }}
            {{- else }}
            - --tls-cert=/etc/plimsoll/tls/tls.crt
            - --tls-key=/etc/plimsoll/tls/tls.key
            {{- end }}
            {{- if .Values.tls.clientCA }}
            - --client-ca=/etc/plimsoll/config/client-ca.crt
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.ports.webhook }}
              protocol: TCP
            - name: admin
              containerPort: {{ .Values.ports.admin }}
              protocol: TCP
          readinessProbe:
            httpGet:
              path: /readyz
              port: admin
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /livez
              port: admin
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - name: config
              mountPath: /etc/plimsoll/config
              readOnly: true
            {{- if not $ownCertificate }}
            - name: tls
              mountPath: /etc/plimsoll/tls
              readOnly: true
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
        {{- if not $ownCertificate }}
        - name: tls
          secret:
            secretName: {{ include "plimsoll.secretName" . }}
        {{- end }}
