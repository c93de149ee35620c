# yaml-language-server: $schema=../../settings.schema.json
# Keep the entries that you need, and add each kind to the policy's rules. Pods are labelled
# without an entry, whoever owns them: an entry labels the templates too.
#
# Argo's Workflow and CronWorkflow have none on purpose: under `templateReferencing: Strict` or
# `Secure`, Argo refuses a Workflow that has podMetadata.
propagatedLabels: [cost-center]
customKinds:
  # Beside a workloadRef, leave spec.template out: Argo refuses labels in it.
  - group: argoproj.io
    kind: Rollout
    templates: [spec.template]
  # A template that names its revision may change only with that name, so `sync --templates` fails on it.
  - group: serving.knative.dev
    kind: Service
    templates: [spec.template]
  - group: apps.openshift.io
    kind: DeploymentConfig
    templates: [spec.template]
  - group: apps.kruise.io
    kind: CloneSet
    templates: [spec.template]
  - group: apps.kruise.io
    kind: StatefulSet
    templates: [spec.template]
  - group: kubevirt.io
    kind: VirtualMachine
    templates: [spec.template]
  - group: monitoring.coreos.com
    kind: Prometheus
    metadata: [spec.podMetadata]
  - group: keda.sh
    kind: ScaledJob
    templates: [spec.jobTargetRef.template]
    selector: spec.jobTargetRef.selector
    immutable: true # by default, any change deletes its running Jobs
  - group: jobset.x-k8s.io
    kind: JobSet
    templates: ["spec.replicatedJobs[*].template.spec.template"]
    immutable: true # its webhook refuses the change, unless it is suspended
  - group: leaderworkerset.x-k8s.io
    kind: LeaderWorkerSet
    templates: [spec.leaderWorkerTemplate.leaderTemplate, spec.leaderWorkerTemplate.workerTemplate]
  - group: ray.io
    kind: RayCluster
    templates: [spec.headGroupSpec.template, "spec.workerGroupSpecs[*].template"]
  - group: kubeflow.org
    kind: PyTorchJob
    templates: ["spec.pytorchReplicaSpecs.*.template"]
  - group: sparkoperator.k8s.io
    kind: SparkApplication
    labelMaps: [spec.driver.labels, spec.executor.labels]
    immutable: true # any change runs it again, even if it has finished
