# Build and push the image, name it below, fill in team.env, then: kubectl apply --kustomize .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/spanway.yaml
  - kubernetes/redis.yaml
images:
  - {name: spanway, newName: registry.example.com/spanway, newTag: 0.1.0}
configMapGenerator:
  - name: spanway
    files: [spanway.yaml=team.yaml]
secretGenerator:
  - name: spanway
    envs: [team.env]
