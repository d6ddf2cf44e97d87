{{- $self := list . "coordinator" }}
{{- $values := .Values.coordinator }}
apiVersion: v1
kind: Service
metadata: {{- include "warren.metadata" $self | nindent 2 }}
spec:
  type: {{ $values.serviceType }}
  selector: {{- include "warren.selector" $self | nindent 4 }}
  ports:
    - {name: warren, port: 7170, targetPort: warren}
---
# HTTP is not encrypted, so it has a Service of its own, which never leaves the cluster.
apiVersion: v1
kind: Service
metadata: {{- include "warren.metadata" (list . "http") | nindent 2 }}
spec:
  selector: {{- include "warren.selector" $self | nindent 4 }}
  ports:
    - {name: http, port: 7171, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "warren.metadata" $self | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "warren.name" . }}-coordinator
  selector:
    matchLabels: {{- include "warren.selector" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "warren.labels" $self | nindent 8 }}
      annotations: {{ merge (dict) $values.podAnnotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "7171") | toJson }}
    spec:
      {{- include "warren.pod" . | nindent 6 }}
      {{- with $values.placement }}{{ toYaml . | nindent 6 }}{{ end }}
      automountServiceAccountToken: false
      containers:
        - name: coordinator
          {{- include "warren.container" . | nindent 10 }}
          args:
            - coordinator
            - --store=/var/lib/warren/store
            - --listen=tcp://*:7170
            - --keys=/keys
            - --http=0.0.0.0:7171
            - --http-token-file=/keys/http.token
            - --log-format={{ .Values.logFormat }}
            {{- include "warren.words" $values.extraArgs | indent 12 }}
          ports:
            - {name: warren, containerPort: 7170}
            - {name: http, containerPort: 7171}
          # A store may be read through at the start.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson $values.resources }}
          volumeMounts:
            {{- include "warren.mounts" . | nindent 12 }}
            - {name: store, mountPath: /var/lib/warren}
      volumes: {{- include "warren.volumes" $self | nindent 8 }}
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        {{- if kindIs "string" $values.storage.className }}
        storageClassName: {{ quote $values.storage.className }}
        {{- end }}
        resources:
          requests: {storage: {{ $values.storage.size }}}
