apiVersion: v2
name: warren
description: Distributed symbolic execution of compiled programs
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
