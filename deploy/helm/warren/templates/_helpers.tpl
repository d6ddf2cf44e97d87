{{/* Short enough that the label of a StatefulSet's revision fits in 63 characters. */}}
{{- define "warren.name" -}}
{{- $name := ternary .Release.Name (printf "warren-%s" .Release.Name) (hasPrefix "warren" .Release.Name) -}}
{{- if gt (len $name) 40 }}{{ fail (printf "the name %s has more than 40 characters" $name) }}{{ end -}}
{{- $name -}}
{{- end }}

{{/* Those that take a list want the chart's root, and then a component or a role. */}}
{{- define "warren.selector" -}}
app.kubernetes.io/name: warren
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "warren.labels" -}}
{{ include "warren.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "warren.metadata" -}}
name: {{ include "warren.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "warren.labels" . | nindent 2 }}
{{- end }}

{{- define "warren.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 7170
  runAsGroup: 7170
  fsGroup: 7170
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
{{- end }}

{{- define "warren.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "warren.environment" -}}
- {name: WARREN_CONNECT, value: "tcp://{{ include "warren.name" . }}-coordinator:7170"}
- {name: WARREN_KEYS, value: /keys}
{{- end }}

{{/* A pod gets the keys of its own role alone. */}}
{{- define "warren.volumes" -}}
- name: keys
  secret: {secretName: {{ include "warren.name" (first .) }}-{{ last . }}, defaultMode: 288} # 0440
- name: tmp
  emptyDir: {}
{{- end }}

{{- define "warren.mounts" -}}
- {name: keys, mountPath: /keys, readOnly: true}
- {name: tmp, mountPath: /tmp}
{{- end }}

{{/* Helm reads a number as a float, and Kubernetes would expand $(NAME). */}}
{{- define "warren.words" -}}
{{- range . }}
- {{ ternary . (int64 . | toString) (kindIs "string" .) | replace "$" "$$" | toJson }}
{{- end }}
{{- end }}
