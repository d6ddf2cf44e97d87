{{- $self := list . "worker" }}
{{- $values := .Values.worker }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "warren.metadata" $self | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  # Workers keep nothing, so an upgrade need not wait for spare room in the cluster.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 50%}
  selector:
    matchLabels: {{- include "warren.selector" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "warren.labels" $self | nindent 8 }}
      annotations: {{ toJson $values.podAnnotations }}
    spec:
      {{- include "warren.pod" . | nindent 6 }}
      {{- with $values.placement }}{{ toYaml . | nindent 6 }}{{ end }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 20 # a worker hands back its states within 5
      containers:
        - name: worker
          {{- include "warren.container" . | nindent 10 }}
          args:
            - worker
            - --health-file=/tmp/health
            - --log-format={{ .Values.logFormat }}
            {{- include "warren.words" $values.extraArgs | indent 12 }}
          env: {{- include "warren.environment" . | nindent 12 }}
          # Ready while the coordinator answers, so that a rollout stops at pods that cannot reach it.
          readinessProbe:
            exec: {command: [grep, -qx, working, /tmp/health]}
            periodSeconds: 5
            timeoutSeconds: 5
          # A worker that waits for its coordinator is alive.
          livenessProbe:
            exec: {command: [sh, -c, "find /tmp/health -mmin -2 | grep -q ."]}
            periodSeconds: 30
            timeoutSeconds: 10
          resources: {{ toJson $values.resources }}
          volumeMounts: {{- include "warren.mounts" . | nindent 12 }}
      volumes: {{- include "warren.volumes" $self | nindent 8 }}
