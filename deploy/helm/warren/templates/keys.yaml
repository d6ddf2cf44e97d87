{{- /* A template cannot compute a public key, so a Job makes the keys, before anything else is installed. */}}
{{- define "warren.hook" -}}
{{ include "warren.metadata" (list (first .) "keys") }}
annotations:
  helm.sh/hook: pre-install,pre-upgrade
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- if .Values.keys.generate }}
{{- $name := include "warren.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "warren.hook" (list . 0) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "warren.hook" (list . 0) | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [{{ $name }}-coordinator]}
  - {apiGroups: [""], resources: [secrets], verbs: [delete], resourceNames: [{{ $name }}-worker, {{ $name }}-client]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "warren.hook" (list . 1) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-keys}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-keys, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "warren.hook" (list . 2) | nindent 2 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "warren.labels" (list . "keys") | nindent 8 }}
    spec:
      {{- include "warren.pod" . | nindent 6 }}
      {{- with .Values.coordinator.placement }}{{ toYaml . | nindent 6 }}{{ end }}
      serviceAccountName: {{ $name }}-keys
      restartPolicy: Never
      containers:
        - name: keys
          {{- include "warren.container" . | nindent 10 }}
          command:
            - bash
            - -c
            {{- include "warren.words" (list (.Files.Get "make-keys") "make-keys" $name) | indent 12 }}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory}
{{- end }}
