apiVersion: v2
name: plimsoll
description: Admission webhook for the Pod Security Standards, with narrow, expiring exemptions
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [admission, pod-security, policy, security, windows]
