# yaml-language-server: $schema=../../settings.schema.json
# Tags for the public IP address of a Service on Azure. The load balancer itself is shared by the
# cluster, and takes no tags from a Service. Azure takes Cost-Center for cost-center, and we do not.
rules:
  - name: public-addresses
    match: {kinds: [Service], serviceTypes: [LoadBalancer]}
    annotations:
      - {key: service.beta.kubernetes.io/azure-pip-tags, tags: [cost-center, team]}
    onMissing: remove
    onHeld: reject
