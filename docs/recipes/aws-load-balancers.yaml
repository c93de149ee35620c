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
    match: {kinds: [Ingress]}
    # Ingresses of one group share a load balancer, and the controller stops at two values for one tag.
    exclude: {objectSelector: {matchLabels: {example.com/shared-load-balancer: "true"}}}
    annotations:
      - {key: alb.ingress.kubernetes.io/tags, tags: [cost-center, team]}
    onMissing: remove
    onHeld: reject
