# What the cluster needs, for a server on this machine that signs in as the user `pools`.
# Put the base64 of the server's apiserver.crt in place of CA_BUNDLE.
apiVersion: v1
kind: Service
metadata: {name: pools, namespace: default}
spec: {type: ExternalName, externalName: 127.0.0.1}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.pools.example.com}
spec:
  group: pools.example.com
  version: v1
  groupPriorityMinimum: 1000
  versionPriority: 20
  service: {name: pools, namespace: default, port: 8443}
  caBundle: CA_BUNDLE
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.pools.example.com}
spec:
  group: pools.example.com
  version: v1beta1
  groupPriorityMinimum: 1000
  versionPriority: 10
  service: {name: pools, namespace: default, port: 8443}
  caBundle: CA_BUNDLE
---
# It may ask the cluster about tokens and requests,
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pools-auth-delegator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:auth-delegator'}
subjects: [{kind: User, name: pools}]
---
# and read which certificates the cluster believes.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: pools-authentication-reader, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: User, name: pools}]
