# Needs KEDA, an S3 bucket, and the secrets that docs/operations.md lists. Apply with: kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spinscan
resources:
  - redis.yaml
  - gateway.yaml
  - workers.yaml
  - scaling.yaml
images:
  - name: spinscan
    newName: registry.invalid/spinscan  # where you pushed the image
    newTag: 0.1.0
