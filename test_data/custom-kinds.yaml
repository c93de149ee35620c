# The skeleton of each kind in docs/recipes/custom-kinds.yaml. The test fills in the placeholders.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: example}
spec: {template: {metadata: {labels: HERE}}}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: example}
spec: {template: {metadata: {labels: HERE}}}
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata: {name: example}
spec: {template: {metadata: {labels: HERE}}}
---
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata: {name: example}
spec: {template: {metadata: {labels: HERE}}}
---
apiVersion: apps.kruise.io/v1beta1
kind: StatefulSet
metadata: {name: example}
spec: {template: {metadata: {labels: HERE}}}
---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: example}
spec: {template: {metadata: {labels: HERE}}}
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: example}
spec: {podMetadata: {labels: HERE}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: example}
spec: {jobTargetRef: {template: {metadata: {labels: HERE}}}}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: example}
spec: {replicatedJobs: [{template: {spec: {template: {metadata: {labels: HERE}}}}}]}
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: example}
spec: {leaderWorkerTemplate: {leaderTemplate: {metadata: {labels: HERE}}, workerTemplate: {metadata: {labels: HERE}}}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: example}
spec: {headGroupSpec: {template: {metadata: {labels: HERE}}}, workerGroupSpecs: [{template: {metadata: {labels: HERE}}}]}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: example}
spec: {pytorchReplicaSpecs: {Worker: {template: {metadata: {labels: HERE}}}}}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: example}
spec: {driver: {labels: HERE}, executor: {labels: HERE}}
