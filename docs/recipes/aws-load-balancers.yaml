# yaml-language-server: $schema=../../settings.schema.json
# Tags for the load balancers that the AWS Load Balancer Controller makes of Services and Ingresses.
# A team's own tags stay. Activate the two keys as cost allocation tags in AWS Billing.
rules:
  - name: network-load-balancers
    match: {kinds: [Service], serviceTypes: [LoadBalancer]}
    annotations:
      - {key: service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags, tags: [cost-center, team]}
    onMissing: remove
    onHeld: reject
  - name: application-load-balancers
    # An Ingress can share its load balancer through its class, which does not show on the Ingress. Two values
    # for one tag would stop the whole group. So label those that have a load balancer of their own.
    match: {kinds: [Ingress], objectSelector: {matchLabels: {example.com/own-load-balancer: "true"}}}
    annotations:
      - {key: alb.ingress.kubernetes.io/tags, tags: [cost-center, team]}
    onMissing: remove
    onHeld: reject
