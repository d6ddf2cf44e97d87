image:
  # Built from deploy/Dockerfile, and pushed where your nodes can pull it.
  repository: warren
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: [] # as in a pod: {name: NAME}

logFormat: json # or text

keys:
  # Make the Secrets NAME-coordinator, NAME-worker and NAME-client if the first is missing.
  # Helm never changes or deletes them. With false, make them yourself.
  generate: true

coordinator:
  extraArgs: [] # such as [--lease, "30"]
  storage:
    # A block volume or a local disk, never a network file system. Neither value can change in an upgrade.
    size: 20Gi
    className: null # the cluster's default
  serviceType: ClusterIP
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 4Gi}
  podAnnotations: {}
  placement: {} # nodeSelector, affinity, tolerations, topologySpreadConstraints, priorityClassName

worker:
  replicas: 2
  extraArgs: []
  # A pod runs a process for each core of its limit, and shares 80% of its memory limit among them.
  # These requests fit a laptop. For real work, make them equal to the limits.
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {cpu: 2, memory: 4Gi}
  podAnnotations: {}
  placement: {}

autoscaling:
  # Needs a metrics adapter that serves the coordinator's warren_wanted_workers as an external metric.
  enabled: false
  minReplicas: 1
  maxReplicas: 32
  workersPerPod: 2 # the cores of a pod

networkPolicy:
  enabled: true
  # Peers, as in a NetworkPolicy's `from`, beside the release's own pods.
  clients: [] # may reach the port for commands and workers
  observers: [] # may reach the port for metrics and the dashboard

# For `helm template --show-only templates/job.yaml`: a Job that submits to the cluster, and waits.
job:
  name: ""
  args: [] # what `warren submit` takes
  volume: null # a volume's source, such as {configMap: {name: NAME}}; it becomes the current folder
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 4Gi}
