{{- if .Values.job.name }}
{{- $self := list . "client" }}
{{- $values := .Values.job }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ quote $values.name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "warren.labels" $self | nindent 4 }}
spec:
  backoffLimit: 0 # a second pod would submit a second job
  template:
    metadata:
      labels: {{- include "warren.labels" $self | nindent 8 }}
    spec:
      {{- include "warren.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - name: client
          {{- include "warren.container" . | nindent 10 }}
          command:
            - sh
            - -ec
            - job=`warren submit "$@"`; echo "Submitted job $job" >&2; exec warren wait "$job"
            - sh
            - --name={{ $values.name }}
          args: {{- include "warren.words" (required "job.args is empty" ($values.args | default nil)) | indent 12 }}
          env: {{- include "warren.environment" . | nindent 12 }}
          resources: {{ toJson $values.resources }}
          volumeMounts:
            {{- include "warren.mounts" . | nindent 12 }}
            {{- if $values.volume }}
            - {name: work, mountPath: /work, readOnly: true}
            {{- end }}
      volumes:
        {{- include "warren.volumes" $self | nindent 8 }}
        {{- with $values.volume }}
        - {{ merge (dict "name" "work") . | toJson }}
        {{- end }}
{{- end }}
