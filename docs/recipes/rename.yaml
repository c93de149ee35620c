# yaml-language-server: $schema=../../settings.schema.json
# The namespace's `team` arrives as `example.com/team`, and an annotation as a label.
# `team`, which earlier settings copied as it is, goes away.
rules:
  - name: ownership
    labels:
      - {key: example.com/team, fromLabel: team}
      - {key: owner, fromAnnotation: example.com/owner, default: nobody}
retired: [team]
