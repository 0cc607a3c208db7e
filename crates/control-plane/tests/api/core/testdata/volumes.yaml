- at: /api/v1/persistentvolumes
  object:
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteMany, ReadWriteOnce]
      claimRef: {namespace: a, name: b}
      csi: {driver: a.test, volumeHandle: h}
      nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: beta.kubernetes.io/os, operator: Exists}]}]}}
  reported: {phase: Bound}
  row: [1Gi, "RWO,RWX", Retain, Bound, a/b, "", <unset>, "", AGE, Filesystem]
  create:
    - [{status: {phase: Bound}}, {status: {phase: Pending}}]
    - [{}, "beta.kubernetes.io/os is deprecated"]
    - [{spec: {csi: null}}, [spec Required]]
    - [{spec: {nfs: {server: a, path: /b}}}, [spec.csi Forbidden]]
    - [{spec: {accessModes: [ReadWriteOncePod, ReadWriteOnce, Some]}}, [spec.accessModes Forbidden, spec.accessModes NotSupported]]
    - [{spec: {capacity: {storage: "0", cpu: "1"}}}, [spec.capacity NotSupported, "spec.capacity[storage] Invalid"]]
    - [{spec: {csi: null, nodeAffinity: null, local: {path: /a/../b}}}, [spec.local.path Invalid, spec.nodeAffinity Required]]
    - [{spec: {csi: null, hostPath: {path: //.}, persistentVolumeReclaimPolicy: Recycle}}, [spec.persistentVolumeReclaimPolicy Forbidden]]
    - [{spec: {csi: null, gcePersistentDisk: {}}}, [spec.persistentDisk.pdName Required]]
    - [{spec: {csi: null, rbd: {monitors: [m], image: i}}}, {spec: {rbd: {pool: rbd, user: admin}}}]
    - [{spec: {csi: null, cephfs: {monitors: [m]}}}, "spec.cephfs: deprecated in v1.28"]
    - [{spec: {csi: null, cinder: {volumeID: v, secretRef: {name: s}}}}, [spec.cinder.secretRef.namespace Required]]
    - [{spec: {csi: {nodePublishSecretRef: {name: S}}}}, [spec.csi.nodePublishSecretRef.name Invalid, spec.csi.nodePublishSecretRef.namespace Required]]
    - [{metadata: {annotations: {volume.beta.kubernetes.io/mount-options: ro}}}, [metadata.annotations.volume.beta.kubernetes.io/mount-options Forbidden]]
  update:
    - [{spec: {csi: {volumeHandle: other}, volumeMode: Block}}, [spec.persistentvolumesource Forbidden, volumeMode Invalid]]
    - [{spec: {csi: {controllerExpandSecretRef: {namespace: a, name: b}}}}, {}]
    - [{spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}}}, {}]
    - [{spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}}, [nodeAffinity Invalid]]
    - [{spec: {nodeAffinity: null}}, [nodeAffinity Invalid]]
  status:
    - [{status: {phase: Released, lastPhaseTransitionTime: "2020-01-01T00:00:00Z"}}, {status: {lastPhaseTransitionTime: "2020-01-01T00:00:00Z"}}]

- at: /api/v1/namespaces/rules/persistentvolumeclaims
  object: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}, volumeName: v, volumeAttributesClassName: gold}}
  reported: {phase: Bound, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], currentVolumeAttributesClassName: gold}
  row: [Bound, v, 1Gi, RWO, "", gold, AGE, Filesystem]
  create:
    - [{spec: {accessModes: null, resources: null}}, [spec.accessModes Required, "spec.resources[storage] Required"]]
    - [{spec: {resources: {requests: {storage: 1500m}}}}, "fractional byte value"]
    - [{spec: {dataSource: {kind: PersistentVolumeClaim, name: a}}}, {spec: {dataSourceRef: {name: a}}}]
    - [{spec: {dataSource: {kind: Secret, name: a}}}, {spec: {dataSource: null}}]
    - [{spec: {dataSourceRef: {kind: PersistentVolumeClaim, name: a, namespace: other}}}, {spec: {dataSourceRef: null}}]
    - [{spec: {dataSource: {kind: PersistentVolumeClaim, name: a}, dataSourceRef: {kind: PersistentVolumeClaim, name: b}}}, [spec Invalid]]
  update:
    - [{spec: {resources: {requests: {storage: 2Gi}}, storageClassName: fast, volumeAttributesClassName: silver}}, {}]
    - [{spec: {resources: {requests: {storage: 1Gi}}}}, [spec.resources.requests.storage Forbidden]]
    - [{spec: {volumeName: other}}, [spec Forbidden]]
    - [{spec: {volumeAttributesClassName: null}}, [spec.volumeAttributesClassName Forbidden]]
    - [{metadata: {annotations: {volume.beta.kubernetes.io/storage-class: fast}}}, [metadata.annotations.volume.beta.kubernetes.io/storage-class Invalid]]
  status:
    - [{status: {capacity: {storage: "-1"}, allocatedResources: {cpu: "1"}}}, [status.allocatedResources NotSupported, "status.capacity[storage] Invalid"]]
    - [{status: {allocatedResourceStatuses: {storage: Odd}}}, [status.allocatedResourceStatuses NotSupported]]
