# Redirects and the API as two deployments that scale apart. Set the image, the
# settings below and the host in ingress.yaml, then:
#   kubectl create secret generic shortkit --from-literal=SHORTKIT_STORE=postgres://... \
#     --from-literal=SHORTKIT_CACHE=redis://... --from-literal=SHORTKIT_API_KEY=admin:...
#   kubectl apply -k .
resources: [redirect, api, ingress.yaml]
images:
  - {name: shortkit, newName: registry.example/shortkit, newTag: v1}
configMapGenerator:
  - name: shortkit-settings
    literals:
      - SHORTKIT_BASE_URL=https://s.example
      # The network of the ingress controller's pods.
      - SHORTKIT_TRUSTED_PROXIES=10.0.0.0/8
      - SHORTKIT_REDIRECT_LISTEN=:8081
      - SHORTKIT_METRICS_LISTEN=:9100
      # Long enough for the ingress to learn that a pod is leaving.
      - SHORTKIT_DRAIN=10s
      - SHORTKIT_JSON=true
      - GOMEMLIMIT=768MiB
