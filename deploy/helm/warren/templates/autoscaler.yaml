{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "warren.metadata" (list . "worker") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "warren.name" . }}-worker}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: External
      external:
        metric:
          name: warren_wanted_workers
          selector:
            matchLabels: {pod: {{ include "warren.name" . }}-coordinator-0}
        target: {type: AverageValue, averageValue: "{{ int64 .Values.autoscaling.workersPerPod }}"}
{{- end }}
