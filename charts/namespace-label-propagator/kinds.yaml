# Always served.
workloads:
  - {group: "", version: v1, kind: Pod, resource: pods}
  - {group: "", version: v1, kind: ReplicationController, resource: replicationcontrollers}
  - {group: apps, version: v1, kind: DaemonSet, resource: daemonsets}
  - {group: apps, version: v1, kind: Deployment, resource: deployments}
  - {group: apps, version: v1, kind: ReplicaSet, resource: replicasets}
  - {group: apps, version: v1, kind: StatefulSet, resource: statefulsets}
  - {group: batch, version: v1, kind: CronJob, resource: cronjobs}
  - {group: batch, version: v1, kind: Job, resource: jobs}
# Served where the settings name them. The value `kinds` adds to these, and wins.
others:
  - {group: "", version: v1, kind: Namespace, resource: namespaces}
  - {group: "", version: v1, kind: Node, resource: nodes}
  - {group: "", version: v1, kind: Service, resource: services}
  - {group: "", version: v1, kind: ServiceAccount, resource: serviceaccounts}
  - {group: "", version: v1, kind: ConfigMap, resource: configmaps}
  - {group: "", version: v1, kind: Secret, resource: secrets}
  - {group: "", version: v1, kind: PersistentVolumeClaim, resource: persistentvolumeclaims}
  - {group: networking.k8s.io, version: v1, kind: Ingress, resource: ingresses}
  - {group: networking.k8s.io, version: v1, kind: NetworkPolicy, resource: networkpolicies}
  - {group: policy, version: v1, kind: PodDisruptionBudget, resource: poddisruptionbudgets}
  - {group: autoscaling, version: v2, kind: HorizontalPodAutoscaler, resource: horizontalpodautoscalers}
  - {group: resource.k8s.io, version: v1, kind: ResourceClaim, resource: resourceclaims}
  - {group: argoproj.io, version: v1alpha1, kind: Rollout, resource: rollouts}
  - {group: serving.knative.dev, version: v1, kind: Service, resource: services}
  - {group: apps.openshift.io, version: v1, kind: DeploymentConfig, resource: deploymentconfigs}
  - {group: apps.kruise.io, version: v1alpha1, kind: CloneSet, resource: clonesets}
  - {group: apps.kruise.io, version: v1beta1, kind: CloneSet, resource: clonesets}
  - {group: apps.kruise.io, version: v1beta1, kind: StatefulSet, resource: statefulsets}
  - {group: kubevirt.io, version: v1, kind: VirtualMachine, resource: virtualmachines}
  - {group: argoproj.io, version: v1alpha1, kind: Workflow, resource: workflows}
  - {group: monitoring.coreos.com, version: v1, kind: Prometheus, resource: prometheuses}
  - {group: argoproj.io, version: v1alpha1, kind: CronWorkflow, resource: cronworkflows}
  - {group: keda.sh, version: v1alpha1, kind: ScaledJob, resource: scaledjobs}
  - {group: jobset.x-k8s.io, version: v1alpha2, kind: JobSet, resource: jobsets}
  - {group: leaderworkerset.x-k8s.io, version: v1, kind: LeaderWorkerSet, resource: leaderworkersets}
  - {group: ray.io, version: v1, kind: RayCluster, resource: rayclusters}
  - {group: kubeflow.org, version: v1, kind: PyTorchJob, resource: pytorchjobs}
  - {group: sparkoperator.k8s.io, version: v1beta2, kind: SparkApplication, resource: sparkapplications}
# Kubernetes' own kinds that no rule can reach, since they have no namespace.
unreachable: [PersistentVolume, StorageClass, VolumeAttachment, CSIDriver, CSINode, ClusterRole, ClusterRoleBinding,
  CustomResourceDefinition, PriorityClass, RuntimeClass, IngressClass, APIService, MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration]
