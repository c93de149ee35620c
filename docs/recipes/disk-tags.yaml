# yaml-language-server: $schema=../../settings.schema.json
# Tags for disks, through k8s-pvc-tagger. It reads this annotation on a claim, and tags the claim's
# volume. A team can still turn it off, with the annotation k8s-pvc-tagger/ignore.
# A claim that still uses aws-ebs-tagger/tags is held, and `status` names it.
rules:
  - name: disks
    match: {kinds: [PersistentVolumeClaim]}
    annotations:
      - {key: k8s-pvc-tagger/tags, tags: [cost-center, team], format: json}
    onMissing: remove
    onHeld: reject
