# All that a driver needs, in the namespace that this is applied to. Executors need nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: firesteel-driver
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: firesteel-driver
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: firesteel-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: firesteel-driver
subjects:
  - kind: ServiceAccount
    name: firesteel-driver
