{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "warren.metadata" (list . "coordinator") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "warren.selector" (list . "coordinator") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7170}]
      from:
        {{- range list "worker" "client" }}
        - podSelector:
            matchLabels: {{- include "warren.selector" (list $ .) | nindent 14 }}
        {{- end }}
        {{- with .Values.networkPolicy.clients }}{{ toYaml . | nindent 8 }}{{ end }}
    {{- with .Values.networkPolicy.observers }}
    - ports: [{port: 7171}]
      from: {{ toJson . }}
    {{- end }}
{{- range list "worker" "client" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "warren.metadata" (list $ .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "warren.selector" (list $ .) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 7170}]
      to:
        - podSelector:
            matchLabels: {{- include "warren.selector" (list $ "coordinator") | nindent 14 }}
{{- end }}
{{- end }}
