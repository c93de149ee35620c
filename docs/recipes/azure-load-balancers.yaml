# yaml-language-server: $schema=../../settings.schema.json
# Tags for the public IP address of a Service on Azure. The load balancer itself is shared by the
# cluster, and takes no tags from a Service.
# Azure takes a removed tag off the address only if its cloud configuration has systemTags.
rules:
  - name: public-addresses
    match: {kinds: [Service], serviceTypes: [LoadBalancer]}
    annotations:
      - {key: service.beta.kubernetes.io/azure-pip-tags, tags: [cost-center, team]}
    onMissing: remove
    onHeld: reject
