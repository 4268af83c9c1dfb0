{{- /* Installed with standby off too, so that the table is full by the time it is turned on. */ -}}
{{- if or .Values.crds.enabled (.Values.standby).enabled -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: standbytables.plimsoll.dev
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
  annotations:
    {{- /* A policy that outlived this CRD would refuse every pod that it matches. */}}
    {{- include "plimsoll.keep" . | nindent 4 }}
spec:
  group: plimsoll.dev
  scope: Cluster
  names:
    kind: StandbyTable
    listKind: StandbyTableList
    plural: standbytables
    singular: standbytable
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: The exemptions, as data for the standby policy. plimsoll writes it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              {{- /* Or managedFields would list every key, and double the object's size. */}}
              x-kubernetes-map-type: atomic
              x-kubernetes-preserve-unknown-fields: true
              required: [release]
              properties:
                release:
                  description: The minor version of Kubernetes that `latest` means.
                  type: integer
{{- end }}
