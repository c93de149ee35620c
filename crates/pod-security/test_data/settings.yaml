rules:
  - {name: pass-admission, standard: namespace}
