# kustomize build --enable-alpha-plugins --enable-exec docs/examples/kustomize
resources: [shop.yaml]
transformers: [labels.yaml]
